// Two planes share each complex line of the first pass, and each pass keeps only the frequencies wanted. The
// passes write to the two buffers in turn.
#include "sixfold/compute/real_fft.hpp"

#include <cmath>
#include <numbers>
#include <vector>

#include "sixfold/compute/launch.hpp"
#include "sixfold/compute/memory_layout.hpp"

namespace sixfold {
namespace {

using kernels::FourierLines;
using kernels::FourierPlan;
using kernels::kMostLanes;
using kernels::LineForm;
using kernels::LineView;

int whole_vectors(int count) { return (count + kMostLanes - 1) / kMostLanes * kMostLanes; }
int row_pitch(const RealFftShape& shape) { return whole_vectors(shape.size[0] + kMostLanes - 1); }
/// The lines of the last pass: one for each k and l.
int last_lines(const RealFftShape& shape) {
  return whole_vectors((shape.reach[1] + 1) * (2 * shape.reach[2] + 1));
}

void run_pass(Stream& stream, const FourierLines& pass, int copies) {
  launch(stream, pass, pass.lines_per_row * pass.rows * copies);
}

}  // namespace

int fft_length(double least) {
  for (int length = 2 * std::ceil(std::clamp(least, 2.0, 1e6) / 2); length <= kernels::kLongestLine;
       length += 2) {
    int rest = length;
    for (const int prime : {2, 3, 5})
      while (rest % prime == 0) rest /= prime;
    if (rest == 1) return length;
  }
  throw ResourceError("the cell is too long for a grid at this resolution; cut the data file");
}

FourierPlan plan_lines(int length, MemoryLayout& layout) {
  FourierPlan plan{.length = length,
                   .places = layout.take<int>(length),
                   .roots = layout.take<kernels::Complex<float>>(length)};
  int span = 1;
  for (const int radix : {5, 4, 3, 2})
    for (; length % (span * radix) == 0; span *= radix)
      plan.stage[plan.stages++] = {radix, span, length / (span * radix), 1.0F / static_cast<float>(span)};
  return plan;
}

void upload_tables(Stream& stream, const FourierPlan& plan) {
  std::vector<int> places(plan.length);
  std::vector<kernels::Complex<float>> roots(plan.length);
  for (int j = 0; j < plan.length; ++j) {
    for (int s = plan.stages - 1, rest = j; s >= 0; rest /= plan.stage[s--].radix)
      places[j] += rest % plan.stage[s].radix * plan.stage[s].span;
    const double angle = 2 * std::numbers::pi * j / plan.length;
    roots[j] = {static_cast<float>(std::cos(angle)), static_cast<float>(std::sin(angle))};
  }
  upload(stream, plan.places, places);
  upload(stream, plan.roots, roots);
}

std::size_t RealFftShape::grid_floats() const {
  return copies * std::max(std::size_t{1} * row_pitch(*this) * size[1] * size[2],
                           std::size_t{2} * whole_vectors(size[0]) * last_lines(*this));
}

std::size_t RealFftShape::spectrum_floats() const {
  return copies * std::max(std::size_t{2} * whole_vectors(size[0]) * (reach[1] + 1) * size[2],
                           std::size_t{2} * last_lines(*this) * (2 * reach[0] + 1));
}

RealFft::RealFft(const RealFftShape& shape, float* grid, float* spectrum, MemoryLayout& layout)
    : grid_{grid, {shape.size[0], shape.size[1], shape.size[2]}, row_pitch(shape)},
      spectrum_{spectrum, {shape.reach[0], shape.reach[1], shape.reach[2]}, last_lines(shape)},
      copies_(shape.copies) {
  const auto [h_reach, k_reach, l_reach] = shape.reach;
  const int width = whole_vectors(shape.size[0]);
  const int lines = last_lines(shape);
  const long long row = 2LL * width;  // Its real parts, and then its imaginary parts.
  const long long layer = row * (k_reach + 1);
  const long long plane = grid_.plane_pitch();
  passes_[0] = {plan_lines(shape.size[1], layout), width, shape.size[2] / 2,
                LineView{grid, LineForm::Integers, 0, grid_.pitch, 1, 2 * plane, plane},
                LineView{spectrum, LineForm::HalfBands, k_reach, row, 1, 2 * layer, width, layer}};
  passes_[1] = {plan_lines(shape.size[2], layout), width, k_reach + 1,
                LineView{spectrum, LineForm::Floats, 0, layer, 1, row, width},
                LineView{grid, LineForm::Band, l_reach, row, 1, row * (2 * l_reach + 1), width}};
  passes_[2] = {plan_lines(shape.size[0], layout), lines, 1,
                LineView{grid, LineForm::Floats, 0, 1, row, 0, width},
                LineView{spectrum, LineForm::Band, h_reach, 2LL * lines, 1, 0, lines}};
  passes_[0].from.copy = plane * shape.size[2];
  passes_[0].to.copy = passes_[1].from.copy = layer * shape.size[2];
  passes_[1].to.copy = passes_[2].from.copy = row * lines;
  passes_[2].to.copy = spectrum_.floats();
}

void RealFft::upload_tables(Stream& stream) const {
  for (const FourierLines& pass : passes_) sixfold::upload_tables(stream, pass.plan);
}

void RealFft::clear_grid(Stream& stream) const {
  stream.clear(grid_.values, sizeof(float) * grid_.pitch * rows());
}

void RealFft::clear_spectrum(Stream& stream) const {
  stream.clear(spectrum_.values, sizeof(float) * spectrum_.floats() * copies_);
}

void RealFft::analyse(Stream& stream) const {
  for (const FourierLines& pass : passes_) run_pass(stream, pass, copies_);
}

void RealFft::synthesise(Stream& stream) const {
  // The lanes beyond the rows' ends are transformed too, and old integers there would be slow denormal
  // floats.
  if (stream.on_cpu() != nullptr) stream.clear(grid_.values, sizeof(float) * passes_[2].from.copy * copies_);
  for (int i = 2; i >= 0; --i) {
    FourierLines pass = passes_[i];
    std::swap(pass.from, pass.to);
    if (pass.to.form == LineForm::Integers) pass.to.form = LineForm::Floats;
    run_pass(stream, pass, copies_);
  }
}

}  // namespace sixfold

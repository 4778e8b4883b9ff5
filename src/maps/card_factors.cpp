#include "sixfold/maps/card_factors.hpp"

#include <algorithm>

#include "scattering.hpp"
#include "sixfold/compute/launch.hpp"
#include "sixfold/compute/memory_layout.hpp"

namespace sixfold {
namespace {

using kernels::kMostLanes;
using kernels::kWordBits;

/// Beyond this the mask's grid is too coarse to grow the solvent on.
constexpr double kCoarsestMaskSpacing = 0.85;

RealFftShape shape_for(const gemmi::UnitCell& cell, double spacing, double d_min) {
  RealFftShape shape;
  const std::array edges{cell.a, cell.b, cell.c};
  for (int i = 0; i < 3; ++i) {
    // Rounding must not lose the reflection that sets the limit.
    shape.reach[i] = static_cast<int>(edges[i] / d_min * (1 + 1e-5));
    shape.size[i] =
        fft_length(std::max({edges[i] / spacing, 2.0 * shape.reach[i] + 1, i == 0 ? kWordBits : 0.0}));
  }
  return shape;
}

double point_volume(const gemmi::UnitCell& cell, const RealFftShape& shape) {
  return cell.volume / shape.size[0] / shape.size[1] / shape.size[2];
}

double resolution_of(const gemmi::UnitCell& cell, const std::vector<gemmi::Miller>& rows) {
  double s2 = 0;
  for (const gemmi::Miller& hkl : rows) s2 = std::max(s2, cell.calculate_1_d2(hkl));
  return 1 / std::sqrt(s2);
}

std::size_t words_of(const kernels::BitGrid& grid) {
  return std::size_t{1} * grid.pitch * grid.size[1] * grid.size[2];
}

/// A row's places in one loop, which the compiler then vectorises.
template <typename Kernel>
void for_places_of_rows(CpuStream& stream, const Kernel& kernel, int count) {
  constexpr int kRowsAtATime = 1024;
  stream.over(count / kMostLanes, kRowsAtATime, [&](int begin, int end) {
    for (long long row = begin; row < end; ++row) {
      Kernel own = kernel;
      own.grid.values += row * own.grid.pitch;
#pragma omp simd
      for (int place = 0; place < kMostLanes - 1; ++place) own(place);
    }
  });
}

}  // namespace

void kernels::ExtendRows::on_cpu(CpuStream& stream, int count) const {
  for_places_of_rows(stream, *this, count);
}
void kernels::FoldRows::on_cpu(CpuStream& stream, int count) const {
  for_places_of_rows(stream, *this, count);
}

kernels::Matrix3 in_floats(const gemmi::Mat33& matrix) {
  kernels::Matrix3 result;
  for (int i = 0; i < 3; ++i) std::ranges::copy(matrix.a[i], result.a[i]);
  return result;
}

std::vector<kernels::Complex<float>> translation_phases() {
  static_assert(kernels::kTranslationSteps == gemmi::Op::DEN);
  std::vector<kernels::Complex<float>> phases;
  for (int j = 0; j < gemmi::Op::DEN; ++j) {
    const std::complex<float> phase(std::polar(1.0, 2 * gemmi::pi() * j / gemmi::Op::DEN));
    phases.push_back({phase.real(), phase.imag()});
  }
  return phases;
}

void kernels::DrawGaussians::on_cpu(CpuStream& stream, int count) const {
  // Each slab's thread looks through all the Gaussians, so there are few slabs.
  const int slabs = stream.threads().size() == 1 ? 1 : 3 * stream.threads().size();
  const DrawPlanes planes{*this, count / kMostLanes};
  stream.over(grid.size[2], (grid.size[2] + slabs - 1) / slabs,
              [&](int begin, int end) { run_range(stream.instruction_set(), planes, begin, end); });
}

FactorPlan::FactorPlan(const gemmi::Structure& structure, std::vector<gemmi::Miller> rows, double solvent_b)
    : cell(structure.cell),
      space_group(structure.find_spacegroup()),
      hkl(std::move(rows)),
      d_min(resolution_of(cell, hkl)),
      scatterers(make_scatterers(structure, d_min)),
      density_shape(shape_for(cell, d_min / 3, d_min)) {
  const double mask_limit = std::max(d_min, kFinestMaskResolution);
  mask_shape = shape_for(cell, std::clamp(d_min / 4.5, kMaskSpacing, kCoarsestMaskSpacing), mask_limit);
  for (const auto& [u, v, w] : offsets_within(CellGrid(cell, mask_shape.size), kShrinkRadius))
    shrink_offsets.push_back({u, v, w});

  const double atom_scale =
      point_volume(cell, density_shape) * space_group->operations().cen_ops.size() / scatterers.unit;
  for (const gemmi::Miller& index : hkl) {
    const double s2 = cell.calculate_1_d2(index);
    const bool has_solvent = s2 > 0 && s2 * mask_limit * mask_limit <= 1 + 1e-6;
    atom_factors.push_back(s2 > 0 ? atom_scale * carbon_form_factor(s2) * std::exp(scatterers.blur * s2 / 4)
                                  : 0);
    mask_factors.push_back(has_solvent ? point_volume(cell, mask_shape) * std::exp(-solvent_b * s2 / 4) : 0);
  }
}

CardFactors::CardFactors(const FactorPlan& plan, MemoryLayout& layout)
    : plan_(plan),
      grid_(layout.take<float>(std::max(plan.density_shape.grid_floats(), plan.mask_shape.grid_floats()))),
      spectrum_(layout.take<float>(
          std::max(plan.density_shape.spectrum_floats(), plan.mask_shape.spectrum_floats()))),
      density_(plan.density_shape, grid_, spectrum_, layout),
      solvent_(plan.mask_shape, grid_, spectrum_, layout),
      gaussians_(layout.take<kernels::Gaussian>(gaussian_count())),
      first_gaussian_(layout.take<int>(plan.scatterers.first_gaussian.size())),
      placed_(layout.take<kernels::PlacedGaussian>(gaussian_count())),
      gathered_(layout.take<float>(std::size_t{4} * kMostLanes * gaussian_count())),
      offsets_(layout.take<kernels::GridOffset>(plan.shrink_offsets.size())) {
  const gemmi::GroupOps operations = plan.space_group->operations();
  atom_rows_ = {.hkl = layout.take<int>(3 * plan.hkl.size()),
                .factors = layout.take<float>(plan.hkl.size()),
                .operators = layout.take<kernels::IndexOperator>(operations.sym_ops.size()),
                .operator_count = static_cast<int>(operations.sym_ops.size()),
                .phases = layout.take<kernels::Complex<float>>(kernels::kTranslationSteps),
                .spectrum = density_.spectrum()};
  // The mask fills the cell, so it needs only the first operator, the identity.
  mask_rows_ = atom_rows_;
  mask_rows_.factors = layout.take<float>(plan.hkl.size());
  mask_rows_.operator_count = 1;
  mask_rows_.spectrum = solvent_.spectrum();

  const auto [nu, nv, nw] = plan.mask_shape.size;
  const QuadraticForm metric({1, 1, 1, 0, 0, 0}, CellGrid(plan.cell, plan.mask_shape.size).steps());
  kernels::BitGrid excluded{nullptr, {nu, nv, nw}, (nu + kWordBits - 1) / kWordBits + 1};
  excluded.words = layout.take<std::uint32_t>(words_of(excluded));
  spheres_ = {nullptr,
              layout.take<float>(plan.scatterers.sites()),
              layout.take<kernels::CopyTransform>(operations.order()),
              plan.scatterers.sites(),
              metric.u,
              metric.v,
              metric.w,
              metric.uv,
              metric.uw,
              metric.vw,
              excluded};
}

void CardFactors::upload_plan(Stream& stream) const {
  density_.upload_tables(stream);
  solvent_.upload_tables(stream);
  upload(stream, gaussians_, plan_.scatterers.gaussians);
  upload(stream, first_gaussian_, plan_.scatterers.first_gaussian);
  upload(stream, offsets_, plan_.shrink_offsets);
  upload(stream, atom_rows_.hkl, std::span(plan_.hkl.front().data(), 3 * plan_.hkl.size()));
  upload(stream, atom_rows_.factors, plan_.atom_factors);
  upload(stream, mask_rows_.factors, plan_.mask_factors);

  std::vector<float> radii = plan_.scatterers.mask_radii;
  for (float& radius : radii) radius += radius > 0 ? kProbeRadius : 0;
  upload(stream, spheres_.radii, radii);

  upload(stream, atom_rows_.phases, translation_phases());

  const gemmi::GroupOps operations = plan_.space_group->operations();
  std::vector<kernels::IndexOperator> operators;
  for (const gemmi::Op& op : operations.sym_ops) {
    kernels::IndexOperator& out = operators.emplace_back();
    for (int i = 0; i < 9; ++i) out.rotation[i / 3][i % 3] = op.rot[i / 3][i % 3] / gemmi::Op::DEN;
    std::ranges::copy(op.tran, out.translation);
  }
  upload(stream, atom_rows_.operators, operators);
  std::vector<kernels::CopyTransform> copies;
  for (const gemmi::Op op : operations) {
    const gemmi::Vec3 shift = gemmi::tran_as_vec3(op);
    copies.push_back(
        {in_floats(gemmi::rot_as_mat33(op).multiply(plan_.cell.frac.mat)),
         {static_cast<float>(shift.x), static_cast<float>(shift.y), static_cast<float>(shift.z)}});
  }
  upload(stream, spheres_.copies, copies);
}

void CardFactors::atoms(Stream& stream, const float* sites, kernels::ComplexColumn factors) const {
  const auto [nu, nv, nw] = plan_.density_shape.size;
  const gemmi::Mat33 steps = plan_.cell.orth.mat.multiply_by_diagonal({1.0 / nu, 1.0 / nv, 1.0 / nw});
  launch(stream,
         kernels::PlaceGaussians{
             gaussians_, sites, {nu, nv, nw}, in_floats(plan_.cell.frac.mat), in_floats(steps), placed_},
         gaussian_count());
  density_.clear_grid(stream);
  launch(stream, kernels::DrawGaussians{placed_, density_.grid()}, gaussian_count() * kMostLanes);
  launch(stream, kernels::FoldRows{density_.grid()}, density_.rows() * kMostLanes);
  density_.analyse(stream);
  launch(stream, kernels::CollectFactors{atom_rows_, factors}, row_count());
}

void CardFactors::mask(Stream& stream, const float* sites, kernels::ComplexColumn factors) const {
  kernels::ExcludeSpheres spheres = spheres_;
  spheres.sites = sites;
  stream.clear(spheres.excluded.words, sizeof(std::uint32_t) * words_of(spheres.excluded));
  launch(stream, spheres, spheres.site_count * plan_.space_group->operations().order());
  launch(stream,
         kernels::GrowSolvent{spheres.excluded, offsets_, static_cast<int>(plan_.shrink_offsets.size()),
                              solvent_.grid()},
         solvent_.rows() * (spheres.excluded.pitch - 1));
  solvent_.analyse(stream);
  launch(stream, kernels::CollectFactors{mask_rows_, factors}, row_count());
}

void CardFactors::synthesise(Stream& stream, const kernels::SpectrumRows& rows, kernels::ComplexColumn values,
                             int count) const {
  density_.clear_spectrum(stream);
  launch(stream, kernels::DealFactors{rows, values}, count);
  density_.synthesise(stream);
}

void CardFactors::gradient(Stream& stream, kernels::ComplexColumn slopes, int rows, float weight,
                           float* gradient) const {
  synthesise(stream, atom_rows_, slopes, rows);
  launch(stream, kernels::ExtendRows{density_.grid()}, density_.rows() * kMostLanes);
  launch(stream, kernels::GatherGaussians{{}, placed_, density_.grid(), gathered_},
         gaussian_count() * kMostLanes);
  launch(stream, kernels::SumGradients{first_gaussian_, gathered_, weight, gradient},
         4 * plan_.scatterers.sites());
}

gemmi::Grid<float> CardFactors::map(Stream& stream, kernels::ComplexColumn coefficients, int rows) const {
  kernels::SpectrumRows unscaled = atom_rows_;
  unscaled.factors = nullptr;
  synthesise(stream, unscaled, coefficients, rows);
  const kernels::RealGrid& grid = density_.grid();
  gemmi::Grid<float> map;
  map.data = download(stream, grid.values, grid.plane_pitch() * grid.size[2]);
  for (std::ptrdiff_t row = 1; row < density_.rows(); ++row)
    std::copy_n(map.data.begin() + row * grid.pitch, grid.size[0], map.data.begin() + row * grid.size[0]);
  map.unit_cell = plan_.cell;
  map.set_size_without_checking(grid.size[0], grid.size[1], grid.size[2]);
  return map;
}

}  // namespace sixfold

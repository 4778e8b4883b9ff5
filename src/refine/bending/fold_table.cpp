#include "fold_table.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <numeric>

#include <gemmi/cellred.hpp>
#include <gemmi/stats.hpp>

#include "sixfold/crystal/symmetry.hpp"

namespace sixfold::refine {
namespace {

/// A model that is 1 Å off predicts nothing much beyond this, in Å⁻¹.
constexpr double kFinestFoldEdge = 0.58;
/// The model's own error is far greater than the aliasing of so coarse a grid.
constexpr double kPointsPerResolution = 2.2;
constexpr double kMostFoldGridPoints = 3e6;
constexpr std::size_t kMostRowsOfAPatch = 192;

struct PatchRow {
  std::size_t reflection;
  std::array<double, 4> place;  ///< Its direction, and its factor of translational NCS.
};

/// Halves the rows across their widest spread until each piece is small enough. Notes where the pieces end.
void cut_into_patches(std::span<PatchRow> rows, std::size_t offset, std::vector<std::size_t>& ends) {
  if (rows.size() <= kMostRowsOfAPatch) return ends.push_back(offset + rows.size());
  std::array<double, 4> spreads{};
  for (int axis = 0; axis < 4; ++axis) {
    double sum = 0;
    for (const PatchRow& row : rows) sum += row.place[axis];
    for (const PatchRow& row : rows) spreads[axis] += gemmi::sq(row.place[axis] - sum / rows.size());
  }
  const auto widest = std::ranges::max_element(spreads) - spreads.begin();
  std::ranges::sort(rows, {},
                    [&](const PatchRow& row) { return std::pair(row.place[widest], row.reflection); });
  const std::size_t half = rows.size() / 2;
  cut_into_patches(rows.first(half), offset, ends);
  cut_into_patches(rows.subspan(half), offset + half, ends);
}

bool is_in_folds(const Observation& observation, double s_max) {
  const double s = std::sqrt(observation.s2);
  return observation.usable() && s >= kFirstShellEdge && s <= s_max;
}

void add_fold_row(FoldTable& table, const gemmi::Vec3& index, const Observation& o, double mean_e2) {
  for (int axis = 0; axis < 3; ++axis) table.hkl.push_back(static_cast<int>(std::lround(index.at(axis))));
  table.s2.push_back(o.s2);
  table.inv_root_epsilon.push_back(o.weight > 0 ? 1 / std::sqrt(static_cast<float>(o.epsilon)) : 0);
  table.e2.push_back(static_cast<float>(o.e * o.e / mean_e2));
  table.d2.push_back(o.weight * o.weight);
  table.inv_w.push_back(o.centric ? 0.5F : 1.0F);
  table.patch_of_row.push_back(static_cast<int>(table.patches.size()) - 1);
}

std::vector<kernels::IndexOperator> operators_on(const gemmi::Mat33& axes,
                                                 std::span<const gemmi::SpaceGroup* const> groups) {
  std::vector<kernels::IndexOperator> operators;
  const gemmi::Mat33 inverse = axes.inverse();
  for (const gemmi::SpaceGroup* group : groups) {
    for (const gemmi::Op& op : primitive_operators(*group)) {
      const gemmi::Mat33 rotation = inverse.multiply(gemmi::rot_as_mat33(op)).multiply(axes);
      const gemmi::Vec3 shift = inverse.multiply(gemmi::tran_as_vec3(op)) * kernels::kTranslationSteps;
      kernels::IndexOperator& out = operators.emplace_back();
      for (int i = 0; i < 9; ++i) out.rotation[i / 3][i % 3] = std::lround(rotation[i / 3][i % 3]);
      for (int i = 0; i < 3; ++i) out.translation[i] = std::lround(shift.at(i));
    }
  }
  return operators;
}

/// The E² that this fraction of Wilson's distribution lies below.
double wilson_quantile(double fraction, bool centric) {
  if (!centric) return -std::log1p(-fraction);
  double x = 0;
  // Newton's method comes up to the root from below, as erf is concave.
  for (int step = 0; step < 20; ++step)
    x += (fraction - std::erf(x)) * std::exp(x * x) / (2 * std::numbers::inv_sqrtpi);
  return 2 * x * x;
}

/// Keeps the order of a shell's intensities, and gives them Wilson's distribution. A model that is unrelated
/// to them then has a mean exp(LLG) of one, even if it has learnt to look as twinned, or as modulated, as
/// they do.
void match_wilson(FoldTable& table, int begin, int end) {
  for (const bool centric : {false, true}) {
    std::vector<int> rows;
    for (int row = begin; row < end; ++row) {
      if ((table.inv_w[row] < 1) == centric) rows.push_back(row);
    }
    std::ranges::stable_sort(rows, {}, [&](int row) { return table.e2[row]; });
    for (std::size_t rank = 0; rank < rows.size(); ++rank)
      table.e2[rows[rank]] = static_cast<float>(wilson_quantile((rank + 0.5) / rows.size(), centric));
  }
}

/// Pairs the rows under the law whose mates agree best. Their correlation is 2α(1 − α)/(α² + (1 − α)²).
/// `indices` are the rows' own, in the data's cell.
void pair_twin_mates(FoldTable& table, std::span<const gemmi::Miller> indices, const ReflectionData& data,
                     std::span<const gemmi::Op> laws) {
  const gemmi::ReciprocalAsu asu(data.space_group);
  const gemmi::GroupOps operations = data.space_group->operations();
  std::map<gemmi::Miller, int> rows;
  for (std::size_t row = 0; row < indices.size(); ++row) {
    if (table.d2[row] > 0) rows.emplace(asu.to_asu(indices[row], operations).first, row);
  }
  const auto shell_of = [&](int row) { return table.patches[table.patch_of_row[row]].shell; };
  double highest = 0;
  for (const gemmi::Op& law : laws) {
    std::vector<int> mates(indices.size());
    std::iota(mates.begin(), mates.end(), 0);
    gemmi::Correlation agreement;
    for (const auto& [hkl, row] : rows) {
      const auto mate = rows.find(asu.to_asu(law.apply_to_hkl(hkl), operations).first);
      if (mate == rows.end() || mates[row] != row || mates[mate->second] != mate->second) continue;
      if (mate->second == row || shell_of(row) != shell_of(mate->second)) continue;
      std::swap(mates[row], mates[mate->second]);
      agreement.add_point(table.e2[row], table.e2[mate->second]);
    }
    if (!(agreement.coefficient() > highest)) continue;
    highest = std::min(agreement.coefficient(), 1.0);
    table.twin_mate = std::move(mates);
  }
  table.twin_fraction = static_cast<float>((1 - std::sqrt((1 - highest) / (1 + highest))) / 2);
}

}  // namespace

FoldFrame::FoldFrame(const ReflectionData& data, const Observations& observations) {
  gemmi::GruberVector reduced(data.cell, data.space_group->centring_type(), true);
  reduced.niggli_reduce();
  axes = gemmi::rot_as_mat33(*reduced.change_of_basis);
  orthogonal = data.cell.orth.mat.multiply(axes);
  double box = 1;
  for (int axis = 0; axis < 3; ++axis) box *= orthogonal.column_copy(axis).length();
  s_max = std::min({kFinestFoldEdge, 1 / observations.statistics.d_min,
                    std::cbrt(kMostFoldGridPoints / box) / kPointsPerResolution});
  shells = std::max(static_cast<int>(std::ceil((s_max - kFirstShellEdge) / kFoldShellWidth - 1e-3)), 0);
  most_rows = kernels::kMostLanes * shells +
              static_cast<int>(std::ranges::count_if(
                  observations.values, [&](const Observation& o) { return is_in_folds(o, s_max); }));
}

RealFftShape FoldFrame::shape_for(int shell_count) const {
  RealFftShape shape;
  for (int axis = 0; axis < 3; ++axis) {
    const double reach = orthogonal.column_copy(axis).length() * edge_of(shell_count) * (1 + 1e-4);
    shape.reach[axis] = static_cast<int>(reach);
    // A row must be no shorter than the vector that runs on into its padding.
    shape.size[axis] = fft_length(std::max(
        {kPointsPerResolution * reach, 2.0 * shape.reach[axis] + 1, axis == 0 ? kernels::kMostLanes : 0.0}));
  }
  return shape;
}

FoldTable::FoldTable(const FoldFrame& frame, const ReflectionData& data, const Observations& observations,
                     std::span<const gemmi::SpaceGroup* const> groups)
    : operators(operators_on(frame.axes, groups)),
      operator_count(static_cast<int>(operators.size() / groups.size())) {
  // Directions differ by up to 1, and a patch must be narrow in tau before all else.
  constexpr double kWeightOfTau = 4;
  std::vector<std::vector<PatchRow>> shells(frame.shells);
  for (std::size_t i = 0; i < data.reflections.size(); ++i) {
    const Observation& o = observations.values[i];
    if (!is_in_folds(o, frame.s_max)) continue;
    const gemmi::Vec3 s = data.cell.frac.mat.left_multiply(gemmi::Vec3(data.reflections[i].hkl)).normalized();
    const int shell = static_cast<int>((std::sqrt(o.s2) - kFirstShellEdge) / kFoldShellWidth);
    shells[std::min(shell, frame.shells - 1)].push_back({i, {s.x, s.y, s.z, kWeightOfTau * o.tau}});
  }
  const bool has_tncs = observations.statistics.tncs.has_value();
  std::vector<gemmi::Miller> indices;
  for (int shell = 0; shell < frame.shells; ++shell) {
    std::vector<std::size_t> ends;
    if (!shells[shell].empty()) cut_into_patches(shells[shell], 0, ends);
    const int end_of_shell = first_patch.back() + static_cast<int>(ends.size());
    std::size_t begin = 0;
    for (const std::size_t end : ends) {
      const std::span<const PatchRow> rows = std::span(shells[shell]).subspan(begin, end - begin);
      double mean_e2 = 1e-6, mean_tau = 0;
      for (const PatchRow& row : rows) {
        mean_e2 += gemmi::sq(observations.values[row.reflection].e) / rows.size();
        mean_tau += static_cast<double>(observations.values[row.reflection].tau) / rows.size();
      }
      const int first = static_cast<int>(s2.size());
      patches.push_back({first, first + static_cast<int>(rows.size()), shell, first_patch.back(),
                         end_of_shell, has_tncs ? static_cast<float>(mean_tau) : 0});
      for (const PatchRow& row : rows) {
        indices.push_back(data.reflections[row.reflection].hkl);
        working.push_back(data.reflections[row.reflection].flag == FreeFlag::Free ? 0 : 1);
        add_fold_row(*this, frame.axes.left_multiply(gemmi::Vec3(indices.back())),
                     observations.values[row.reflection], mean_e2);
      }
      begin = end;
    }
    match_wilson(*this, first_row.back(), static_cast<int>(s2.size()));
    while (s2.size() % kernels::kMostLanes != 0) add_fold_row(*this, {}, {}, 1);
    indices.resize(s2.size());
    working.resize(s2.size());
    first_row.push_back(static_cast<int>(s2.size()));
    first_patch.push_back(end_of_shell);
  }
  const Twinning& twinning = observations.statistics.twinning;
  if (twinning.suspected) pair_twin_mates(*this, indices, data, twinning.laws);
}

}  // namespace sixfold::refine

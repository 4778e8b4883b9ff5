#include "sixfold/mr/rigid_body/crystal.hpp"

#include <algorithm>
#include <cmath>

#include "sixfold/core/errors.hpp"
#include "sixfold/crystal/contents.hpp"
#include "sixfold/mr/rotation/fast_rotation.hpp"

namespace sixfold {
namespace {

constexpr double kFinestSearch = 2.3;
constexpr double kCoarsestSearch = 5;
constexpr int kLeastSearchReflections = 1500;
constexpr double kMostMapPoints = 64e6;

/// Sampling at these loses about a tenth of a peak's height: less than the grid of orientations does.
double map_spacing(bool with_fixed, double d_min) { return d_min / (with_fixed ? 3.0 : 3.4); }

std::vector<gemmi::Mat33> rotations_of(const ReflectionData& data) {
  if (!data.space_group->is_sohncke()) {
    throw InputError("space group " + data.space_group->xhm() +
                     " has a mirror or a centre of inversion, and cannot "
                     "hold a chiral molecule: see --space-group");
  }
  std::vector<gemmi::Mat33> rotations;
  for (const gemmi::Op& op : primitive_operators(*data.space_group))
    rotations.push_back(in_orthogonal_frame(data.cell, op));
  return rotations;
}

double explained(std::span<const Pose> poses, double s2) {
  double sum = 0;
  for (const Pose& pose : poses)
    sum += pose.scattering_fraction * std::exp(-kernels::kErrorFalloff * pose.rms * pose.rms * s2);
  return sum;
}

/// A wrong model with the symmetry that the data were merged in scores each measurement's luck once for each
/// repeat. That luck goes with the variance of the intensities, which a twin of as many domains divides
/// again.
double inflation_of(const ReflectionTable& table, int multiplicity) {
  if (multiplicity == 1) return 1;
  double variance = 0;
  double untwinned = 0;
  for (int row = 0; row < table.rows; ++row) {
    if (table.column(ReflectionTable::kInvW)[row] != 1) continue;
    const double weight = gemmi::sq(gemmi::sq(table.column(ReflectionTable::kD)[row]));
    variance += weight * gemmi::sq(gemmi::sq(table.column(ReflectionTable::kE)[row]) - 1);
    untwinned += weight;
  }
  return untwinned > 0 ? std::max(multiplicity * variance / untwinned, 1.0) : multiplicity;
}

}  // namespace

Crystal::Crystal(const ReflectionData& data, const Observations& observations, SpaceGroupChoice choice,
                 double d_min, std::optional<double> search_d_min)
    : cell_(data.cell),
      groups_(candidate_space_groups(*data.space_group, choice)),
      groups_tried_(static_cast<int>(groups_.size())),
      point_group_(rotations_of(data)),
      map_grids_(data.cell, *data.space_group),
      asu_volume_(asymmetric_unit_volume(data.cell, *data.space_group)),
      tncs_(observations.statistics.tncs),
      all_(std::make_shared<ReflectionTable>(
          make_reflection_table(data, observations, d_min, ReflectionChoice::All, search_d_min))),
      work_(std::make_shared<ReflectionTable>(
          make_reflection_table(data, observations, d_min, ReflectionChoice::WorkSet))) {
  for (const gemmi::SpaceGroup* group : candidate_space_groups(*data.space_group, SpaceGroupChoice::All)) {
    if (std::ranges::count(groups_, group) == 0 && groups_.size() < kernels::kMostGroups)
      groups_.push_back(group);
  }
  symmetry_ = make_symmetry(cell_, groups_);
  llg_inflation_ = inflation_of(*all_, data.multiplicity);
  twinning_suspected_ = observations.statistics.twinning.suspected;
  for (const gemmi::Op& law : observations.statistics.twinning.laws) {
    const gemmi::Mat33 rotation = in_orthogonal_frame(cell_, law);
    if (rotation.determinant() > 0) twin_rotations_.push_back(quaternion_of(rotation));
  }

  int row = 0;
  for (const ResolutionCut& limit : all_->limits) {
    Shell shell;
    for (; row < limit.reflections; ++row) {
      const double d2 = gemmi::sq(all_->column(ReflectionTable::kD)[row]);
      const double weight = d2 * d2 * all_->column(ReflectionTable::kInvW)[row] / 2;
      shell = {shell.s2 + weight * all_->column(ReflectionTable::kS2)[row], shell.weight + weight};
    }
    shells_.push_back({shell.s2 / std::max(shell.weight, 1e-30), shell.weight});

    const double map_points = cell_.volume /
                              static_cast<double>(data.space_group->operations().cen_ops.size()) /
                              std::pow(map_spacing(true, limit.d_min), 3);
    const bool too_fine =
        limit.d_min < search_d_min.value_or(kFinestSearch) * (1 - 1e-6) || map_points > kMostMapPoints;
    if (search_limits_.empty() || !too_fine) search_limits_.push_back(limit);
  }
  if (search_d_min) search_limits_ = {search_limits_.back()};
}

const ReflectionTable& Crystal::table(ReflectionChoice choice) const {
  return choice == ReflectionChoice::All ? *all_ : *work_;
}

LikelihoodTarget Crystal::target(const ResolutionCut& limit) const {
  return {all_, limit, {}, symmetry_, groups_tried_, {}};
}

LikelihoodTarget Crystal::full_target(ReflectionChoice choice) const {
  return {choice == ReflectionChoice::All ? all_ : work_,
          table(choice).limits.back(),
          {},
          symmetry_,
          groups_tried_,
          {}};
}

double Crystal::expected_llg(std::span<const Pose> fixed, std::span<const Pose> added,
                             const ResolutionCut& limit) const {
  double llg = 0;
  for (std::size_t i = 0; i < shells_.size() && all_->limits[i].rows <= limit.rows; ++i) {
    const double more = explained(added, shells_[i].s2);
    llg += shells_[i].weight * more * (more + 2 * explained(fixed, shells_[i].s2));
  }
  return llg;
}

ResolutionCut Crystal::search_limit(std::span<const Pose> fixed, std::span<const Pose> added,
                                    double wanted) const {
  const double aim = std::min(wanted, 0.9 * expected_llg(fixed, added, all_->limits.back()));
  const auto enough = std::ranges::find_if(search_limits_, [&](const ResolutionCut& limit) {
    return limit.d_min <= kCoarsestSearch && limit.reflections >= kLeastSearchReflections &&
           expected_llg(fixed, added, limit) >= aim;
  });
  return enough != search_limits_.end() ? *enough : search_limits_.back();
}

ResolutionCut Crystal::limit_reaching(double d_min) const {
  const auto found =
      std::ranges::find_if(all_->limits, [&](const ResolutionCut& limit) { return limit.d_min <= d_min; });
  return found != all_->limits.end() ? *found : all_->limits.back();
}

MapGrid Crystal::map_grid(bool with_fixed, const ResolutionCut& limit) const {
  return map_grids_.grid(with_fixed, map_spacing(with_fixed, limit.d_min));
}

std::vector<WeightedVector> patterson_weights(const Crystal& crystal, const Pose& model,
                                              const ResolutionCut& limit) {
  const ReflectionTable& table = crystal.table();
  std::vector<WeightedVector> vectors(limit.reflections);
  for (std::size_t i = 0; i < vectors.size(); ++i) {
    using T = ReflectionTable;
    const auto at = [&](T::Column column) { return table.column(column)[i]; };
    const gemmi::Vec3 s = crystal.cell().frac.mat.left_multiply({at(T::kH), at(T::kK), at(T::kL)});
    const float explained =
        at(T::kD) * at(T::kD) * std::exp(-kernels::kErrorFalloff * model.rms * model.rms * at(T::kS2));
    vectors[i] = {{static_cast<float>(s.x), static_cast<float>(s.y), static_cast<float>(s.z)},
                  at(T::kInvW) * (at(T::kE) * at(T::kE) - 1) * explained};
  }
  return vectors;
}

}  // namespace sixfold

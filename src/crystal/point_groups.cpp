#include "sixfold/crystal/point_groups.hpp"

#include <algorithm>
#include <set>

#include <gemmi/stats.hpp>
#include <gemmi/twin.hpp>

#include "conventional_axes.hpp"
#include "sixfold/crystal/symmetry.hpp"

namespace sixfold {
namespace {

using gemmi::Op;

Op::Rot product_of(const Op::Rot& a, const Op::Rot& b) { return Op{a, {}}.combine({b, {}}).rot; }

Rotations sorted_rotations(const std::vector<Op>& ops) {
  Rotations rotations;
  for (const Op& op : ops) rotations.push_back(op.rot);
  std::ranges::sort(rotations);
  return rotations;
}

/// Two rotations generate any chiral point group.
std::set<Rotations> every_group_in(const Rotations& whole) {
  std::set<Rotations> groups;
  for (std::size_t first = 0; first < whole.size(); ++first) {
    for (std::size_t second = first; second < whole.size(); ++second) {
      Rotations group{Op::identity().rot};
      for (std::size_t i = 0; i < group.size() && group.size() <= whole.size(); ++i) {
        for (const std::size_t generator : {first, second}) {
          const Op::Rot next = product_of(group[i], whole[generator]);
          if (std::ranges::count(group, next) == 0) group.push_back(next);
        }
      }
      std::ranges::sort(group);
      if (std::ranges::includes(whole, group)) groups.insert(std::move(group));
    }
  }
  return groups;
}

/// P·R·P⁻¹ for each rotation R.
Rotations conjugated(Rotations rotations, const Op::Rot& by) {
  const Op::Rot back = Op{by, {}}.inverse().rot;
  for (Op::Rot& rotation : rotations) rotation = product_of(product_of(by, rotation), back);
  std::ranges::sort(rotations);
  return rotations;
}

std::vector<PointGroupSetting> highest_first(std::vector<PointGroupSetting> settings) {
  std::ranges::stable_sort(settings, {}, [](const PointGroupSetting& setting) {
    return std::tuple(-setting.order(), setting.indexing.op.rot != Op::identity().rot, setting.group->number);
  });
  return settings;
}

/// What is left of each operator's translation, on the origin `origin`, less that of `wanted`.
std::vector<gemmi::Vec3> translation_errors(std::span<const gemmi::Transform> operators,
                                            const gemmi::GroupOps& wanted, const gemmi::Vec3& origin) {
  std::vector<gemmi::Vec3> errors;
  for (const Op& op : wanted.sym_ops) {
    const gemmi::Vec3 translation = with_rotation(operators, op.rot)->apply(origin) - origin;
    errors.push_back(off_lattice(translation - gemmi::tran_as_vec3(op), wanted.cen_ops));
  }
  return errors;
}

/// The metric tensor after a rotation given in fractional coordinates.
gemmi::Mat33 rotated_metric(const gemmi::UnitCell& cell, const gemmi::Op& op) {
  const gemmi::Mat33 axes = cell.orth.mat.multiply(gemmi::rot_as_mat33(op));
  return axes.transpose().multiply(axes);
}

}  // namespace

double metric_misfit(const gemmi::UnitCell& cell, const gemmi::SpaceGroup& group) {
  const gemmi::Mat33 metric = rotated_metric(cell, gemmi::Op::identity());
  double misfit = 0;
  for (const gemmi::Op& op : group.operations().sym_ops) {
    const gemmi::Mat33 rotated = rotated_metric(cell, op);
    for (int i = 0; i < 3; ++i)
      for (int j = 0; j <= i; ++j)
        misfit =
            std::max(misfit, std::abs(rotated[i][j] - metric[i][j]) / std::sqrt(metric[i][i] * metric[j][j]));
  }
  return misfit;
}

gemmi::UnitCell symmetrised_cell(const gemmi::UnitCell& cell, const gemmi::SpaceGroup& group) {
  if (metric_misfit(cell, group) < 1e-9) return cell;
  const std::vector<gemmi::Op> operators = group.operations().sym_ops;
  gemmi::Mat33 sum(0);
  for (const gemmi::Op& op : operators) sum = sum + rotated_metric(cell, op);
  // Rounding makes equal edges equal and right angles exact.
  const auto rounded = [](double x) { return std::round(x * 1e6) / 1e6; };
  const auto edge = [&](int i) {
    return rounded(std::sqrt(sum[i][i] / static_cast<double>(operators.size())));
  };
  const auto angle = [&](int i, int j) {
    return rounded(gemmi::deg(std::acos(sum[i][j] / std::sqrt(sum[i][i] * sum[j][j]))));
  };
  return {edge(0), edge(1), edge(2), angle(1, 2), angle(0, 2), angle(0, 1)};
}

Rotations rotations_in(const gemmi::SpaceGroup& group) {
  return sorted_rotations(group.operations().sym_ops);
}

Rotations rotations_before(const gemmi::SpaceGroup& group, const Op& indexing) {
  return conjugated(rotations_in(group), indexing.rot);
}

std::vector<PointGroupSetting> subgroups_of(const gemmi::UnitCell& cell, const gemmi::SpaceGroup& group) {
  const Rotations whole = rotations_in(group);
  std::vector<PointGroupSetting> all;
  for (const Rotations& rotations : every_group_in(whole)) {
    if (rotations.size() < whole.size()) all.push_back(on_conventional_axes(rotations, cell, group));
  }
  std::vector<PointGroupSetting> distinct;
  for (const PointGroupSetting& setting : highest_first(std::move(all))) {
    const auto is_known = [&](const Op::Rot& turn) {
      return std::ranges::count(distinct, conjugated(setting.rotations, turn),
                                &PointGroupSetting::rotations) > 0;
    };
    if (std::ranges::none_of(whole, is_known)) distinct.push_back(setting);
  }
  return distinct;
}

std::vector<PointGroupSetting> supergroups_of(const gemmi::UnitCell& cell, const gemmi::SpaceGroup& group) {
  const Rotations own = rotations_in(group);
  const Rotations lattice =
      sorted_rotations(gemmi::find_lattice_symmetry(cell, group.centring_type(), kMostObliquityDeg).sym_ops);
  std::vector<PointGroupSetting> settings;
  for (const Rotations& rotations : every_group_in(lattice)) {
    if (rotations.size() > own.size() && std::ranges::includes(rotations, own))
      settings.push_back(on_conventional_axes(rotations, cell, group));
  }
  return highest_first(std::move(settings));
}

bool lies_within(const Rotations& low, const Rotations& high, const Rotations& whole) {
  return std::ranges::any_of(
      whole, [&](const Op::Rot& turn) { return std::ranges::includes(high, conjugated(low, turn)); });
}

std::vector<Op> domain_rotations(const Rotations& low, const Rotations& high) {
  std::vector<Op> domains{Op::identity()};
  for (const Op::Rot& rotation : high) {
    const auto is_same = [&](const Op& known) {
      return std::ranges::binary_search(low, product_of(known.inverse().rot, rotation));
    };
    if (std::ranges::none_of(domains, is_same)) domains.push_back({rotation, {}});
  }
  return domains;
}

ReflectionData expanded(const ReflectionData& data, const PointGroupSetting& subgroup) {
  const std::vector<Op> domains = domain_rotations(subgroup.rotations, rotations_in(*data.space_group));
  ReflectionData all = data;
  all.multiplicity *= static_cast<int>(domains.size());
  for (const Op& domain : std::span(domains).subspan(1)) {
    for (Reflection mate : data.reflections) {
      mate.hkl = domain.apply_to_hkl(mate.hkl);
      all.reflections.push_back(mate);
    }
  }
  reindex(all, subgroup.indexing, *subgroup.group);
  all.reflections.erase(std::ranges::unique(all.reflections, {}, &Reflection::hkl).begin(),
                        all.reflections.end());
  all.cell.set_cell_images_from_spacegroup(all.space_group);
  return all;
}

Dataset expanded(const Dataset& dataset, const PointGroupSetting& subgroup, ThreadPool& threads) {
  Dataset low = prepare_dataset(expanded(dataset.data, subgroup), threads);
  low.indexing.op = dataset.indexing.op.combine(subgroup.indexing.op);
  return low;
}

std::vector<gemmi::Transform> operator_transforms(const gemmi::SpaceGroup& group) {
  std::vector<gemmi::Transform> operators;
  for (const Op& op : primitive_operators(group))
    operators.push_back({gemmi::rot_as_mat33(op), gemmi::tran_as_vec3(op)});
  return operators;
}

const gemmi::Transform* with_rotation(std::span<const gemmi::Transform> operators, const Op::Rot& rotation) {
  const gemmi::Mat33 wanted = gemmi::rot_as_mat33(rotation);
  const auto found = std::ranges::find_if(
      operators, [&](const gemmi::Transform& op) { return op.mat.approx(wanted, 1e-6); });
  return found == operators.end() ? nullptr : &*found;
}

gemmi::Vec3 off_lattice(const gemmi::Vec3& difference, std::span<const Op::Tran> centring) {
  gemmi::Vec3 least(1, 1, 1);
  for (const Op::Tran& shift : centring) {
    const gemmi::Vec3 left = gemmi::Fractional(difference - gemmi::Vec3(shift) / Op::DEN).wrap_to_zero();
    if (left.length_sq() < least.length_sq()) least = left;
  }
  return least;
}

IdentifiedGroup identify_space_group(const PointGroupSetting& setting,
                                     std::span<const gemmi::Transform> operators) {
  constexpr int kSteps = 8;
  const gemmi::Transform change{gemmi::rot_as_mat33(setting.indexing.op).inverse(), {}};
  std::vector<gemmi::Transform> moved;
  for (const gemmi::Transform& op : operators) moved.push_back(change.combine(op).combine(change.inverse()));

  IdentifiedGroup best{.misfit = INFINITY};
  for (const gemmi::SpaceGroup* group : candidate_space_groups(*setting.group, SpaceGroupChoice::All)) {
    const gemmi::GroupOps wanted = group->operations();
    for (int n = 0; n < kSteps * kSteps * kSteps; ++n) {
      gemmi::Vec3 origin =
          gemmi::Vec3(gemmi::Miller{n % kSteps, n / kSteps % kSteps, n / kSteps / kSteps}) / kSteps;
      // An origin that is off by δ leaves (R − 1)δ, and the mean of that over a group is −δ.
      for (const gemmi::Vec3& error : translation_errors(moved, wanted, origin))
        origin += error / setting.order();
      double sum = 0;
      for (const gemmi::Vec3& error : translation_errors(moved, wanted, origin))
        sum += setting.indexing.cell.orth.mat.multiply(error).length_sq();
      const double misfit = std::sqrt(sum / setting.order());
      if (misfit < best.misfit - 1e-6) best = {group, {change.mat, -origin}, misfit};
    }
  }
  return best;
}

std::optional<double> correlation_under(const Dataset& dataset, const Op::Rot& rotation) {
  constexpr double kLargestError = 0.25;
  constexpr std::size_t kFewestPairs = 50;
  const std::vector<Reflection>& reflections = dataset.data.reflections;
  const gemmi::ReciprocalAsu asu(dataset.data.space_group);
  const gemmi::GroupOps ops = dataset.data.space_group->operations();
  const auto is_good = [](const Observation& o) {
    return o.usable() && !o.centric && o.sigma_f < kLargestError * o.wilson_f;
  };
  gemmi::Variance all;
  double misfit = 0;
  double noise = 0;
  for (std::size_t i = 0; i < reflections.size(); ++i) {
    const gemmi::Miller mate = asu.to_asu(Op{rotation, {}}.apply_to_hkl(reflections[i].hkl), ops).first;
    const auto other = std::ranges::lower_bound(reflections, mate, {}, &Reflection::hkl);
    if (mate == reflections[i].hkl || other == reflections.end() || other->hkl != mate) continue;
    const Observation& a = dataset.observations.values[i];
    const Observation& b = dataset.observations.values[other - reflections.begin()];
    if (!is_good(a) || !is_good(b)) continue;
    all.add_point(a.f / a.wilson_f);
    misfit += gemmi::sq(a.f / a.wilson_f - b.f / b.wilson_f) / 2;
    noise += gemmi::sq(a.sigma_f / a.wilson_f);
  }
  if (all.n < std::int64_t{2 * kFewestPairs} || all.sum_sq <= 2 * noise) return {};
  return std::min(1 - (misfit - noise) / (all.sum_sq - noise), 1.0);
}

}  // namespace sixfold

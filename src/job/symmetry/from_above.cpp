#include "from_above.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "../cards.hpp"
#include "../routes.hpp"
#include "higher.hpp"

namespace sixfold {
namespace {

/// Nothing unless each component's copies can be shared out so.
std::optional<Contents> contents_in(const PointGroupSetting& higher, const ReflectionData& own,
                                    Contents contents) {
  const int index = higher.order() / static_cast<int>(rotations_in(*own.space_group).size());
  for (Component& component : contents.components) {
    if (component.most_copies < index || component.copies.value_or(index) % index != 0) return {};
    if (component.copies) *component.copies /= index;
    component.likely_copies = std::max(component.likely_copies / index, 1);
    component.most_copies /= index;
  }
  contents.asu_mass /= index;
  return contents;
}

/// Each pose under one operator of each coset of the data's own point group.
std::vector<Pose> brought_down(std::span<const Pose> poses, const gemmi::SpaceGroup& group,
                               const gemmi::UnitCell& cell, const PointGroupSetting& setting,
                               const ReflectionData& own) {
  const gemmi::Op& down = setting.indexing.op;
  const gemmi::Mat33 to_own_axes = gemmi::rot_as_mat33(down);
  const Quaternion to_own_frame =
      quaternion_of(own.cell.orth.mat.multiply(to_own_axes).multiply(setting.indexing.cell.frac.mat));
  Rotations covered;
  std::vector<Pose> all;
  for (const gemmi::Op& op : primitive_operators(group)) {
    const gemmi::Op on_own_axes = down.combine(op).combine(down.inverse());
    if (std::ranges::count(covered, on_own_axes.rot) > 0) continue;
    for (const gemmi::Op& own_op : primitive_operators(*own.space_group))
      covered.push_back(own_op.combine(on_own_axes).rot);
    const Quaternion turn = kernels::product(to_own_frame, quaternion_of(in_orthogonal_frame(cell, op)));
    for (Pose pose : poses) {
      const std::array<double, 3> mate = op.apply_to_xyz({pose.centre[0], pose.centre[1], pose.centre[2]});
      const gemmi::Vec3 centre = to_own_axes.multiply(gemmi::Vec3(mate[0], mate[1], mate[2]));
      for (int axis = 0; axis < 3; ++axis) pose.centre[axis] = static_cast<float>(centre.at(axis));
      pose.rotation = kernels::product(turn, pose.rotation);
      pose.tncs_order = 1;
      all.push_back(pose);
    }
  }
  return all;
}

}  // namespace

std::optional<PointGroupSetting> higher_group_to_search(const Dataset& dataset, const Contents& contents) {
  const ReflectionData& data = dataset.data;
  // Data that were expanded into a subgroup obey the group that they came from.
  if (data.multiplicity > 1 ||
      std::ranges::min(contents.components, {}, &Component::most_copies).most_copies < 2)
    return {};
  for (const PointGroupSetting& setting : supergroups_of(data.cell, *data.space_group)) {
    if (contents_in(setting, data, contents) && do_data_obey(dataset, setting)) return setting;
  }
  return {};
}

std::vector<Pose> copies_found_in(const PointGroupSetting& setting, const FailedSearch& failed) {
  const Contents contents = contents_in(setting, failed.dataset.data, failed.contents).value();
  const JobContext& job = failed.job;
  Indexing symmetrised = setting.indexing;
  symmetrised.cell = symmetrised_cell(symmetrised.cell, *setting.group);
  const Dataset dataset =
      thinned_to(failed.dataset.data, symmetrised, *setting.group, job.hardware.threads());
  const Crystal crystal(dataset.data, dataset.observations, SpaceGroupChoice::All, failed.d_min,
                        failed.search_d_min);
  const refine::CrossValidation cross_validation(dataset.data, dataset.observations, crystal.groups());
  const SizesOn sizes = sizes_of_search(crystal, failed.bodies, cross_validation);
  SearchOptions options = failed.options;
  options.cross_validation = &cross_validation;
  options.anomalous_peak = {};
  JudgedSolution judged;
  job.monitor.message(
      fmt::format("The data obey the point group of {}; searching there.", setting.group->xhm()));
  with_scheduler(job, JobKind::MolecularReplacement, sizes, [&](Scheduler& scheduler) {
    const Scorer scorer(crystal, failed.bodies, job.hardware, scheduler, contents.asu_mass);
    judged = search_crystal(scorer, contents, {}, options, job.monitor);
  });
  if (verdict_of(judged.finding) != Verdict::Solved || !contents.describes(judged.solution)) return {};
  return brought_down(judged.solution.whole_poses(), *crystal.groups()[judged.solution.group], crystal.cell(),
                      setting, failed.dataset.data);
}

}  // namespace sixfold

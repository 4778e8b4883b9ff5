// Searches in several subgroups at once, each as a job of its own on the cards.
#pragma once

#include "sixfold/crystal/point_groups.hpp"
#include "sixfold/job/job.hpp"

namespace sixfold {

struct SubgroupSearches {
  const Inputs& inputs;
  const Dataset& dataset;  ///< In the data's own group, with every free flag.
  const JobContext& job;
  int groups_tried;   ///< In the whole job, for the level of chance.
  bool keeps_counts;  ///< Otherwise every component has `copies=auto`.
  bool auto_goes_to_full;
};

struct SubgroupTask {
  PointGroupSetting subgroup;
  std::vector<std::string> copies;          ///< Unless empty, the name of the model of each copy to look for.
  const gemmi::SpaceGroup* only = nullptr;  ///< Unless null, the other screw axes have searches of their own.
};

struct SubgroupOutcome {
  std::optional<RigidResult> result;
  bool has_room = true;  ///< If so and there is no result, the time limit came first.
};

std::vector<SubgroupOutcome> search_side_by_side(const SubgroupSearches& searches,
                                                 std::span<const SubgroupTask> tasks, Depth depth);

/// A search takes its screw axes from its first copies. This makes a quick one in each other space group of
/// `subgroup`, but that of `known`, and gives the best that is believed, if its LLG is above `to_beat`.
std::optional<RigidResult> search_other_screw_axes(const SubgroupSearches& searches,
                                                   const PointGroupSetting& subgroup,
                                                   const RigidResult& known, double to_beat);

}  // namespace sixfold

// Data merged in too high a point group: when to search its subgroups, which of them, and how deeply.
#pragma once

#include <functional>

#include "sixfold/job/job.hpp"

namespace sixfold {

using PlaceInOwnGroup = std::function<RigidResult(const Inputs&)>;

/// What `place` gives, unless subgroups are asked for or something is amiss; then the best of all.
RigidResult place_in_best_point_group(const Inputs& inputs, const Dataset& dataset, const JobContext& job,
                                      const PlaceInOwnGroup& place);

/// The same without a search, for a placement that must stay as it is. It can only become uncertain.
RigidResult checked_in_subgroups(RigidResult result, const Inputs& inputs, const Dataset& dataset,
                                 const JobContext& job);

}  // namespace sixfold

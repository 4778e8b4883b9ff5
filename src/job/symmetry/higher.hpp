// Data merged in too low a point group, and pseudo-symmetry.
#pragma once

#include "sixfold/crystal/point_groups.hpp"
#include "sixfold/job/result.hpp"

namespace sixfold {

/// Whether the reflections that it relates agree as true mates do.
bool do_data_obey(const Dataset& dataset, const PointGroupSetting& higher);
/// One of each set of mates.
Dataset thinned_to(ReflectionData data, const Indexing& indexing, const gemmi::SpaceGroup& higher,
                   ThreadPool& threads);

/// The same result, with any higher group that its chains obey, if it is believed.
RigidResult with_further_symmetry(RigidResult result, ThreadPool& threads);

}  // namespace sixfold

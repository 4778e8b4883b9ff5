// Data merged in too low a point group, and pseudo-symmetry.
#pragma once

#include "sixfold/job/result.hpp"

namespace sixfold {

/// The same result, with any higher group that its chains obey, if it is believed.
RigidResult with_further_symmetry(RigidResult result, ThreadPool& threads);

}  // namespace sixfold

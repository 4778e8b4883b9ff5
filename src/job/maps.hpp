// The step after a placement: its R factors and maps.
#pragma once

#include "sixfold/job/job.hpp"

namespace sixfold {

/// With the warnings on its data too.
Result with_maps(RigidResult rigid, const JobContext& job);

}  // namespace sixfold

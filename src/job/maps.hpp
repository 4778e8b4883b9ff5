// The step after a placement: its R factors and maps.
#pragma once

#include "sixfold/job/job.hpp"

namespace sixfold {

/// With the warnings on its data too.
Result with_maps(RigidResult rigid, const JobContext& job, DifferenceMap when);

/// Makes the rigid model's fit anew, as that of a twin, with twin mates together in the free set.
Result as_twin(Result result, const TwinFit& twin, ThreadPool& threads);

}  // namespace sixfold

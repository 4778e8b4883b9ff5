// The last step of a job: restrained refinement of what it placed.
#pragma once

#include "sixfold/job/job.hpp"

namespace sixfold {

/// The same result, with a refined model if the settings and the verdict call for one. A failure to refine
/// is only a warning, unless refinement is the job's task.
Result with_refinement(Result result, const Inputs& inputs, const JobContext& job);

/// The memory that refining `model` would ask for. Throws InputError if it cannot be restrained.
SizesOn refinement_sizes(const gemmi::Structure& model, const Dataset& dataset, const Inputs& inputs);

}  // namespace sixfold

// The last step of a job: restrained refinement of what it placed.
#pragma once

#include "sixfold/job/job.hpp"

namespace sixfold {

/// All that follows a placement.
Result with_maps_and_refinement(RigidResult rigid, const Inputs& inputs, const JobContext& job);

/// The memory that refining `model` would ask for. Throws InputError if it cannot be restrained.
SizesOn refinement_sizes(const gemmi::Structure& model, const Dataset& dataset, const Inputs& inputs);

}  // namespace sixfold

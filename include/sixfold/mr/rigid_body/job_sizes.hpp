// The memory that a search or a validation asks the planner for.
#pragma once

#include <span>

#include "sixfold/compute/scheduler.hpp"
#include "sixfold/mr/rigid_body/bodies.hpp"
#include "sixfold/mr/rigid_body/crystal.hpp"

namespace sixfold {

/// What a job's largest calls need, from the code that lays them out.
JobSizes job_sizes(std::span<const Crystal* const> crystals, const Bodies& bodies, JobKind kind,
                   const Device& device);

}  // namespace sixfold

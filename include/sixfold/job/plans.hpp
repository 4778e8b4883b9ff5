// How a job would use each card.
#pragma once

#include "sixfold/compute/job_plan.hpp"

namespace sixfold {

struct Inputs;

struct RoutePlans {
  JobPlan search;
  JobPlan validation;
};

/// Runs nothing on the cards. Throws InputError or ResourceError.
RoutePlans plan_routes(const Inputs& inputs, Hardware& hardware);

}  // namespace sixfold

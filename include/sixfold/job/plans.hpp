// How a job would use each card.
#pragma once

#include <optional>
#include <string>

#include "sixfold/compute/job_plan.hpp"

namespace sixfold {

struct Inputs;

struct RoutePlans {
  JobPlan search;
  JobPlan validation;
  std::optional<JobPlan> refinement;  ///< With the likeliest number of copies; none if there would be none.
  std::string refinement_obstacle;    ///< The error that would stop it.
};

/// Runs nothing on the cards. Throws InputError or ResourceError.
RoutePlans plan_routes(const Inputs& inputs, Hardware& hardware);

}  // namespace sixfold

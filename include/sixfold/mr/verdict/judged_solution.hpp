// What a search or a validation hands to the job.
#pragma once

#include <optional>
#include <vector>

#include "sixfold/mr/rigid_body/solution.hpp"
#include "sixfold/mr/verdict/finding.hpp"

namespace sixfold {

struct JudgedSolution {
  Solution solution;  ///< After the last fit. May have no copies.
  std::vector<Pose> fixed;
  Finding finding;
  std::optional<double> final_llg;        ///< Of the last fit, on the work set.
  std::vector<Alternative> alternatives;  ///< Best first.
  NullDistribution null_distribution;
  bool time_limit_reached = false;
};

}  // namespace sixfold

// A job's log of how it ran: what may differ between runs, and what is still known if it fails.
#pragma once

#include <chrono>
#include <map>
#include <string>
#include <vector>

#include "sixfold/compute/job_plan.hpp"
#include "sixfold/core/stopwatch.hpp"
#include "sixfold/job/remarks.hpp"

namespace sixfold {

struct RunRecord {
  std::chrono::steady_clock::time_point started = std::chrono::steady_clock::now();
  std::map<std::string, double> seconds{{"search", 0}, {"proof", 0}, {"refine", 0}};
  std::vector<JobPlan> plans;  ///< Of its searches and validations, in order.
  std::vector<JobPlan> refinement_plans;
  Remarks remarks;  ///< Those of the step under way.
  Stopwatch stage;

  /// Charges the time since the last call to `name`.
  void lap(const std::string& name) { seconds[name] += stage.lap(); }
};

}  // namespace sixfold

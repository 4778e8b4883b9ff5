// What may differ between runs: times, cards and paths.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "sixfold/compute/scheduler.hpp"
#include "sixfold/core/stopwatch.hpp"
#include "sixfold/job/request.hpp"

namespace sixfold {

class RunRecord {
 public:
  /// Charges the time since the last call to `stage`.
  void lap(const std::string& stage) { seconds_[stage] += stage_.lap(); }
  void add_plans(const std::vector<JobPlan>& plans) {
    plans_.insert(plans_.end(), plans.begin(), plans.end());
  }
  Bytes gpu_bytes() const;
  Scheduler::Clock::time_point started() const { return started_; }
  /// The text of PREFIX_run.json.
  std::string json(const Request& request, const std::vector<std::filesystem::path>& outputs,
                   int threads) const;

 private:
  Scheduler::Clock::time_point started_ = Scheduler::Clock::now();
  Stopwatch stage_;
  std::map<std::string, double> seconds_{{"search", 0}};
  std::vector<JobPlan> plans_;
};

}  // namespace sixfold

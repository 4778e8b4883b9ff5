// The likelihood's four calls on all of a job's cards. Callers never learn how many there are, or of what
// kind.
#pragma once

#include <span>
#include <vector>

#include "sixfold/compute/scheduler.hpp"
#include "sixfold/mr/rigid_body/layout.hpp"

namespace sixfold {

/// Calls still running at the scheduler's deadline end early: scores not made are −∞, peaks are not found,
/// and fits stay as they were.
class LikelihoodCalls {
 public:
  explicit LikelihoodCalls(Scheduler& scheduler) : scheduler_(scheduler) {}

  std::vector<double> score_orientations(const LikelihoodTarget& target, const Pose& model,
                                         std::span<const Quaternion> orientations);
  /// Indexed by [item][group][peak].
  std::vector<TranslationPeakFound> translate(const LikelihoodTarget& target, const TranslationSearch& search,
                                              std::span<const Pose> items);
  std::vector<double> score_shifts(const LikelihoodTarget& target, std::span<const Pose> item,
                                   std::span<const Shift> shifts);
  void fit(const LikelihoodTarget& target, const kernels::FitOptions& options, std::span<Fit> fits);

 private:
  Scheduler& scheduler_;
};

}  // namespace sixfold

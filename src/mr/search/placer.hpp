// One step of the search: the best places for one more copy, or set of parallel copies.
#pragma once

#include <utility>

#include "nominate.hpp"
#include "sixfold/mr/rigid_body/contents.hpp"

namespace sixfold {

class Placer {
 public:
  Placer(const Scorer& scorer, std::optional<Scheduler::Clock::time_point> deadline, const Monitor& monitor)
      : scorer_(scorer), nominator_(scorer), deadline_(deadline), monitor_(monitor) {}

  /// `parent` with `order` more copies of `component`, which translational NCS relates if several, in
  /// distinct ways, best first. The new poses are refined with all reflections, and the others are as they
  /// were.
  std::vector<Solution> extend(const Solution& parent, const Component& component, int order,
                               const Effort& effort);
  /// Every solution that `extend` has refined with all reflections since the last call, returned or not.
  std::vector<Solution> take_finalists() { return std::exchange(finalists_, {}); }
  bool out_of_time() const { return deadline_ && Scheduler::Clock::now() > *deadline_; }

 private:
  struct Step;

  std::vector<Pose> items_of(const Step& step, std::span<const Quaternion> orientations) const;
  ResolutionCut choose_limit(const Step& step) const;
  std::vector<Fit> find_candidates(const Step& step, SearchStep& record);
  std::vector<Fit> best_that_pack(const Step& step, std::span<const Pose> items,
                                  std::span<const TranslationPeakFound> peaks, std::size_t count) const;
  double clash_share(const Step& step, const Fit& fit) const;
  std::vector<Fit> distinct_best(const Step& step, std::span<const Fit> fits, std::size_t count) const;

  void refine_finalists(const LikelihoodTarget& all, std::span<Fit> fits) const;

  const Scorer& scorer_;
  Nominator nominator_;
  std::optional<Scheduler::Clock::time_point> deadline_;
  const Monitor& monitor_;
  std::vector<Solution> finalists_;
};

/// What a placement is worth, given what it adds to the LLG and how much of it clashes.
double penalised_llg_of(double added_llg, double clash_share);

}  // namespace sixfold

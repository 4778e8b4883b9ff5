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
  const std::vector<Solution>& finalists() const { return finalists_; }
  /// For as many of the leading `first_copies` as `count` allows: the LLG with the best second copy that a
  /// brief search finds, unrefined. Each is one copy of `component`.
  std::vector<double> best_llgs_beside(std::span<const Solution> first_copies, const Component& component,
                                       const Effort::Count& count);
  bool out_of_time() const { return deadline_ && Scheduler::Clock::now() > *deadline_; }

 private:
  struct Step;

  Step make_step(const Solution& parent, const Component& component, int order, const Effort& effort) const;
  std::vector<Pose> items_of(const Step& step, std::span<const Quaternion> orientations) const;
  ResolutionCut choose_limit(const Step& step) const;
  std::vector<Fit> find_candidates(const Step& step, SearchStep& record);
  std::vector<Fit> proposed_by_ncs(const Step& step) const;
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

/// The LLG expected of one copy alone, with all reflections.
double expected_llg_of(const Scorer& scorer, int body, double rms);
/// Whether a further copy of `component` is so small a part of the crystal that a rotation function may well
/// miss it.
bool is_faint(const Scorer& scorer, const Solution& placed, const Component& component);

/// What a placement is worth, given what it adds to the LLG and how much of it clashes.
double penalised_llg_of(double added_llg, double clash_share);

}  // namespace sixfold

// Solutions that have been let bend.
#pragma once

#include <deque>
#include <map>

#include "sixfold/mr/rigid_body/scorer.hpp"
#include "sixfold/mr/verdict/judged_solution.hpp"
#include "sixfold/refine/bending/cross_validation.hpp"

namespace sixfold {

struct BentTrial {
  Solution solution;
  /// Its parts are any fixed part, and then the chains or domains of each copy.
  refine::BentPlacement bent;
  std::vector<int> first_part;  ///< Of each copy, and one past the last.
  Decoy::Kind kind = Decoy::Kind::OtherPlacement;
};

class Trials {
 public:
  Trials(const Scorer& scorer, const refine::CrossValidation& cross_validation,
         std::optional<Scheduler::Clock::time_point> deadline)
      : scorer_(scorer), cross_validation_(cross_validation), deadline_(deadline) {}

  const Scorer& scorer() const { return scorer_; }
  const refine::CrossValidation& cross_validation() const { return cross_validation_; }
  std::size_t size() const { return trials_.size(); }

  /// Unbent. Nothing if it is too large.
  std::optional<BentTrial> make(const Solution& solution);
  BentTrial* find(const Solution& solution);
  /// The trial of that placement, which is made if need be. Null if it is too large.
  BentTrial* enter(const Solution& solution);
  /// The same, but with the very poses, in their order and on their origin.
  BentTrial* enter_exactly(const Solution& solution);
  /// Throws TimeIsUp at the deadline.
  void advance(std::span<BentTrial* const> trials, int stages) const;

  /// Its solution, with each rigid body laid on its bent atoms.
  Solution settled(const BentTrial& trial) const;
  std::vector<BentBody> bent_bodies(const BentTrial& trial) const;

 private:
  BentTrial* add(const Solution& solution);
  std::shared_ptr<const refine::FlexibleModel> model_of(std::span<const Pose> poses);

  const Scorer& scorer_;
  const refine::CrossValidation& cross_validation_;
  std::optional<Scheduler::Clock::time_point> deadline_;
  std::map<std::vector<int>, std::shared_ptr<const refine::FlexibleModel>> models_;  ///< By their bodies.
  std::deque<BentTrial> trials_;
};

bool is_same_placement(const Scorer& scorer, const Solution& first, const Solution& second);

}  // namespace sixfold

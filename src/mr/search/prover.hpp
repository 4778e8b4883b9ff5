// Puts a search's best solution and its rivals to the proof.
#pragma once

#include "../proof/race.hpp"
#include "candidate.hpp"

namespace sixfold {

class Prover {
 public:
  /// `contents` are those that a solution may be of.
  Prover(const Scorer& scorer, const refine::CrossValidation& cross_validation,
         std::vector<const Contents*> contents, double chance_llg,
         std::optional<Scheduler::Clock::time_point> deadline)
      : contents_(std::move(contents)),
        trials_(scorer, cross_validation, deadline),
        race_(trials_, chance_llg) {}

  /// `best` or one of the `others`, judged with its cross-validated evidence. `best` as it is, if it is too
  /// large to bend. Throws TimeIsUp at the deadline.
  Candidate prove(const Candidate& best, std::span<const Solution> others, const ProofEffort& effort,
                  const SearchSoFar& search);
  /// Empty unless one of its copies was proved.
  std::vector<BentBody> bent_bodies(const Candidate& candidate) const;

 private:
  /// Makes the solution the leader, and weighs it.
  std::optional<Candidate> promote(const Solution& solution, Standings& standings, const SearchSoFar& search);
  const Contents& contents_of(const Solution& solution) const;
  Candidate judged(Candidate candidate, const Standings& standings) const;

  std::vector<const Contents*> contents_;
  Trials trials_;
  Race race_;
};

}  // namespace sixfold

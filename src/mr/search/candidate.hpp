// The best solution of a pass, with the evidence for it and the finding.
#pragma once

#include <span>

#include "sixfold/mr/rigid_body/contents.hpp"
#include "sixfold/mr/rigid_body/scorer.hpp"
#include "sixfold/mr/verdict/finding.hpp"

namespace sixfold {

struct BentTrial;

struct Candidate {
  const Contents* contents = nullptr;
  Solution solution;
  Solution believed;  ///< The copies that are believed without the help of the others, unbent.
  SearchFinding finding;
  BentTrial* trial = nullptr;  ///< Null until it has been put to the proof.

  bool is_better_than(const Candidate& other) const;
};

struct SearchSoFar {
  double chance_llg;
  bool searched_deeply;  ///< Or as deeply as was asked for.
  std::span<const Solution> seen;
  bool tests_untried_groups = true;
  int modulation = 1;
};

/// The copies that `auto` added to no purpose, as far as rigid bodies can tell.
enum class Surplus { Drop, Keep };

/// Bends hinges, and weighs the copies.
Candidate examine(const Scorer& scorer, const Contents& contents, Solution solution,
                  const SearchSoFar& search, Surplus surplus = Surplus::Drop);
/// It, its runner-up and the best of each other space group; best first.
std::vector<Alternative> alternatives_to(const Candidate& candidate, std::span<const Solution> seen,
                                         const Crystal& crystal);
/// Judges it again, against solutions seen since. Uses no card.
void reconsider(const Scorer& scorer, Candidate& candidate, const SearchSoFar& search);

}  // namespace sixfold

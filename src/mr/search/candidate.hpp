// From the outcome of a pass to a verdict.
#pragma once

#include "sixfold/mr/rigid_body/contents.hpp"
#include "sixfold/mr/rigid_body/scorer.hpp"

namespace sixfold {

/// Why a solution is not simply solved.
enum class Doubt {
  None,
  NothingPlaced,
  Chance,  ///< No copy stands out.
  Weak,    ///< One does, but not enough.
  Clashes,
  Rival,
  UntriedGroup,
  SymmetryTooHigh,
  ChainMisplaced,
  CopiesDoubtful,
  CopiesMissing,
  MayHoldMore,  ///< With `auto`: Matthews' prior favours another copy, and the search may have missed it.
  SmallShare,
};

struct Judgement {
  const Contents* contents = nullptr;
  Solution solution;
  std::vector<CopyEvidence> evidence;
  Solution core;  ///< The copies that are believed without the help of the others, unbent.
  std::optional<Solution> rival;
  std::optional<std::string> misplaced_chain;
  double chance = 0;
  Doubt doubt = Doubt::NothingPlaced;

  Verdict verdict() const;
  /// Whether a deeper search could change the verdict.
  bool is_open() const {
    return doubt != Doubt::None && doubt != Doubt::UntriedGroup && doubt != Doubt::SymmetryTooHigh &&
           doubt != Doubt::SmallShare;
  }
  bool is_better_than(const Judgement& other) const;
};

struct Circumstances {
  double chance;
  bool searched_deeply;  ///< Or as deeply as was asked for.
  std::span<const Solution> seen;
};

/// Drops copies that `auto` added to no purpose, bends hinges, and weighs what is left.
Judgement judge(const Scorer& scorer, const Contents& contents, Solution solution,
                const Circumstances& circumstances);
/// Weighs it again, against solutions seen since.
void reconsider(const Scorer& scorer, Judgement& judgement, const Circumstances& circumstances);

/// What its copies should gain if they are right, and have the error that was estimated for them.
double expected_llg(const Scorer& scorer, const Judgement& judgement);

/// Sets the verdict, its reason and the next step.
void explain(const Scorer& scorer, const Judgement& judgement, bool searched_fully, Answer& answer);

}  // namespace sixfold

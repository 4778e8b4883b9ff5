// The verdict, as a pure function of the evidence. docs/verdicts.md and docs/validation.md list the rules.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "sixfold/mr/verdict/belief.hpp"
#include "sixfold/mr/verdict/verdict.hpp"

namespace sixfold {

/// In the order in which they are tried.
enum class SearchRule {
  NotWeighed,  ///< The time limit came after a placement was found.
  NothingPlaced,
  Clashes,      ///< The only copy fails by its clashes alone.
  Chance,       ///< No copy stands out.
  Weak,         ///< One does, but not enough.
  Unconfirmed,  ///< One is enough as a rigid body, but does not predict what it has not seen.
  HalfRight,    ///< Only some of its symmetry mates agree.
  DecoyAsGood,
  UntriedGroup,
  Rival,
  ChainMisplaced,
  SymmetryTooHigh,
  CopiesDoubtful,
  PartUnsupported,
  CopiesMissing,
  MayHoldMore,  ///< With `auto`: Matthews' prior favours another copy, and the search may have missed it.
  SmallFragment,
  Solved,
};

/// These can only lower the verdict of a SearchRule.
enum class FixedPartRule { BetterElsewhere, Unsupported, NoDoubt };

/// In the order in which they are tried.
enum class ValidationRule {
  BetterElsewhere,
  DoesNotFit,
  Rival,
  Clashes,
  Weak,
  ChainUnsupported,
  ChainMisplaced,
  Solved
};

struct SearchFinding {
  Verdict verdict = Verdict::NoSolution;
  SearchRule rule = SearchRule::NothingPlaced;
  FixedPartRule fixed_part_rule = FixedPartRule::NoDoubt;
  std::optional<std::string> misplaced_chain;  ///< Whichever rule decided.
  SearchEvidence evidence;
  std::vector<Belief> beliefs;  ///< For each of the evidence's copies.
};

struct ValidationFinding {
  Verdict verdict = Verdict::NoSolution;
  ValidationRule rule = ValidationRule::DoesNotFit;
  std::vector<std::string> chains;  ///< Those that the rule is about.
  ValidationEvidence evidence;
};

using Finding = std::variant<SearchFinding, ValidationFinding>;

SearchFinding judge(SearchEvidence evidence);
/// When no proof is to come. Under translational NCS, rigid bodies must then bear its margin.
SearchFinding judge_without_proof(SearchEvidence evidence);
ValidationFinding judge(ValidationEvidence evidence);

/// Whether a deeper search could change the verdict.
bool is_open(SearchRule rule);
/// Whether it is solved, with no likely room for another copy.
bool is_complete(const SearchFinding& finding);

inline bool has_a_proved_copy(const SearchFinding& finding) {
  return std::ranges::count(finding.beliefs, Grounds::Proved, &Belief::grounds) > 0;
}
/// Whether the evidence from rigid bodies leaves doubt about any copy or part that was placed.
bool needs_proof(const SearchFinding& finding);

inline Verdict verdict_of(const Finding& finding) {
  return std::visit([](const auto& one) { return one.verdict; }, finding);
}
inline const Evidence& evidence_of(const Finding& finding) {
  return std::visit([](const auto& one) -> const Evidence& { return one.evidence; }, finding);
}

}  // namespace sixfold

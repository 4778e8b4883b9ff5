// The numbers that a verdict depends on. docs/verdicts.md and docs/proof.md give the reasons.
#pragma once

#include <algorithm>
#include <cmath>

#include "sixfold/mr/verdict/evidence.hpp"

namespace sixfold {
namespace threshold {

// A copy. "Chance" is the LLG that the best of all a search's trials reaches with an unrelated model.

/// An unrelated model passes chance by x with a probability below exp(−x). The rest of this margin is for
/// models that are partly right.
constexpr double kMarginToBelieve = 20;
/// A copy that passes chance by this much is worth a look, and `auto` keeps it.
constexpr double kMarginOfInterest = 8;
/// A strong copy has this many times the LLG needed.
constexpr double kStrong = 3;
/// With no TFZ, as for the only copy in P1, this many times the LLG is needed.
constexpr double kWithoutTfz = 2;
constexpr double kTfz = 8.5;
constexpr double kTfzOfAStrongCopy = 7;
/// Under this, `auto` takes a copy out again.
constexpr double kTfzOfInterest = 6;
/// Half the square of the TFZ is what the position alone contributes. It must pass chance by this.
constexpr double kMarginOfThePosition = 14;
/// Of the trace.
constexpr double kMostClash = 0.12;
/// Taken off the LLG of a pair, or a copy with hinges, for each further body: what its freedom adds by
/// chance.
constexpr double kChanceLlgOfABody = 7;

// The lead over another placement: a fraction of the LLG, within bounds.

constexpr double kLeadFraction = 0.15;
constexpr double kLeastLead = 12;
constexpr double kMostLead = 40;
/// Believed copies with this many times the LLG needed may have rivals, which may well be the missing copies.
constexpr double kBeyondRivals = 1.5;

// A copy that has bent. These LLGs are cross-validated.

/// With this margin over chance and over the decoys, it is believed whatever it scored as a rigid body.
constexpr double kMarginToProve = 50;
/// Over chance, without its best eighth. A wrong model can bend a few atoms onto a metal site.
constexpr double kMarginWithoutAnEighth = 20;
/// Of its net LLG. A half-right decoy reaches a quarter of a right placement's, and as much as a half-right
/// one.
constexpr double kLeadToProve = 0.35;
/// Of what the best copy of its model adds. A wrong copy can bend into the density that right ones reveal.
constexpr double kShareOfTheBestCopy = 0.4;
/// A copy that `auto` added may lie on a repeat of the fold if it has less than both of these shares of the
/// best.
constexpr double kRigidShareOfARepeat = 0.5;
constexpr double kBentShareOfARepeat = 0.7;
/// Loops that clash do not matter to a model that predicts the data.
constexpr double kMostClashIfProved = 0.3;
/// A placement in which k symmetry mates agree scores about k² times its random translations. This fraction
/// of the operators lies between all of them and the largest subgroup's half.
constexpr double kShareOfOperators = 0.65;
/// What a random translation can score by chance, with its σA fitted.
constexpr double kChanceLlgDisplaced = 6;

// A chain or domain.

/// For its size, of what the best of its copy adds. A wrong one, too, gains by bending.
constexpr double kShareOfTheBestPart = 0.25;
constexpr double kShareOfTheBestBentPart = 0.33;
constexpr double kLeastLlgOfAPart = 12;
/// A copy is not solved if this fraction of it is unsupported.
constexpr double kLargePart = 0.2;

// An anomalous peak, in rms deviations. The highest of a million points of noise is about 5.

constexpr double kAnomalousPeak = 8;
constexpr double kAnomalousLead = 1.25;

// The whole solution.

/// Data merged across a twin law are matched in part by a model in the group that they only seem to have.
constexpr double kLeastOfExpectedLlgIfTwinned = 0.5;
/// Matthews' log odds for one more copy, above which a deeper search is worth its time.
constexpr double kLogOddsWorthASearch = -1;
/// A small fragment can sit, partly right, on the wrong helix or out of register; it needs a larger LLG.
constexpr double kSmallScatteringFraction = 0.2;
constexpr double kLlgOfASmallFragment = 120;
/// A chain with this fraction of its model's scattering is tested by itself.
constexpr double kLargeChain = 0.08;
/// A fixed part's place was given and not searched for, so it need not beat the best of many trials.
constexpr double kTfzOfAFixedPart = 4;

}  // namespace threshold

/// The net LLG that a copy needs.
inline double llg_to_believe(double chance) { return chance + threshold::kMarginToBelieve; }
inline double llg_of_interest(double chance) { return chance + threshold::kMarginOfInterest; }
inline double llg_to_prove(double chance) { return chance + threshold::kMarginToProve; }
/// What a wrong model may gain, rigid or bent, from the modulation that is left uncorrected.
inline double llg_from_modulation(const SearchEvidence& evidence) {
  return (evidence.modulation - 1) * threshold::kMarginToProve;
}
inline double llg_to_prove(const SearchEvidence& evidence) {
  return llg_to_prove(evidence.chance_llg) + llg_from_modulation(evidence);
}
inline bool is_strong(double llg, double chance) {
  return llg >= threshold::kStrong * llg_to_believe(chance);
}

/// Real crystals hold helices and sheets that any model matches in part, so a modest LLG needs a higher TFZ.
inline double tfz_to_believe(double llg, double chance) {
  if (is_strong(llg, chance)) return threshold::kTfzOfAStrongCopy;
  return std::max(threshold::kTfz, std::sqrt(2 * (chance + threshold::kMarginOfThePosition)));
}

inline double lead_to_prove(double net_llg) {
  return std::max(threshold::kLeadToProve * net_llg, threshold::kMarginToProve);
}

/// How far a solution must lead any other, given the least that one of its copies adds.
inline double lead_to_believe(double weakest_llg) {
  return std::clamp(threshold::kLeadFraction * weakest_llg, threshold::kLeastLead, threshold::kMostLead);
}

/// Whether its LLG and TFZ are enough.
inline bool is_significant(const CopyEvidence& copy, double chance) {
  const bool has_position = copy.tfz ? *copy.tfz >= tfz_to_believe(copy.net_llg, chance)
                                     : copy.net_llg >= threshold::kWithoutTfz * llg_to_believe(chance);
  return has_position && copy.net_llg >= llg_to_believe(chance);
}

/// A lone helix or hairpin bends onto any other, and then predicts as well as it would in its own place.
inline bool is_enough_to_prove(const BentEvidence& bent, const SearchEvidence& evidence) {
  return !bent.is_motif && bent.net_llg >= llg_to_prove(evidence) &&
         bent.spread_llg >= evidence.chance_llg + threshold::kMarginWithoutAnEighth;
}

/// Whether its rigid LLG is such that it needs no proof.
inline bool is_beyond_doubt(const CopyEvidence& copy, const SearchEvidence& evidence) {
  return copy.believed_as_rigid &&
         is_strong(copy.net_llg - llg_from_modulation(evidence), evidence.chance_llg);
}

/// The cross-validated net LLG that a copy needs if it is believed as a rigid body. Its place was chosen with
/// all reflections, so a wrong one can reach chance. Under translational NCS wrong copies score far more.
inline double llg_to_confirm(const CopyEvidence& copy, const SearchEvidence& evidence) {
  if (evidence.modulation > 1 && !is_beyond_doubt(copy, evidence)) return llg_to_prove(evidence);
  return llg_of_interest(evidence.chance_llg);
}

/// After a proof: the first that passes as a rigid body, but predicts too little when bent. Null if none.
inline const CopyEvidence* unconfirmed_copy(const SearchEvidence& evidence) {
  const auto found = std::ranges::find_if(evidence.copies, [&](const CopyEvidence& copy) {
    return copy.believed_as_rigid && copy.bent->net_llg < llg_to_confirm(copy, evidence);
  });
  return found != evidence.copies.end() ? &*found : nullptr;
}

inline bool packs(const CopyEvidence& copy) { return copy.clash_share <= threshold::kMostClash; }

inline bool is_believed(const CopyEvidence& copy, double chance) {
  return is_significant(copy, chance) && packs(copy);
}

/// Whether it gains enough by moving to be believed there.
inline bool is_misplaced(const MovedChain& chain) {
  return chain.llg_change >= llg_to_believe(chain.chance_llg);
}
inline bool is_misplaced(const std::string& chain, const Evidence& evidence) {
  return std::ranges::any_of(evidence.moved_chains, [&](const MovedChain& moved) {
    return moved.name == chain && is_misplaced(moved);
  });
}

inline bool is_another_copy_worth_a_search(const SearchEvidence& evidence) {
  return evidence.log_odds_of_another_copy > threshold::kLogOddsWorthASearch;
}

/// Whether it stands out from chance, though perhaps not enough to be believed.
inline bool stands_out(const CopyEvidence& copy, double chance, double least_tfz) {
  return copy.net_llg >= llg_of_interest(chance) && copy.tfz.value_or(least_tfz) >= least_tfz;
}

}  // namespace sixfold

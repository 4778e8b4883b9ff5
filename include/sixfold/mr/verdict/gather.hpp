// The tests that a placement must pass to be believed. docs/verdicts.md gives the reasons.
#pragma once

#include <algorithm>
#include <cmath>

#include "sixfold/mr/rigid_body/scorer.hpp"

namespace sixfold {

/// A copy that passes chance by this much is worth a look, and `auto` keeps it.
constexpr double kMarginOfInterest = 8;
constexpr double kLeastTfz = 7;
constexpr double kMostClashOfASolution = 0.12;

/// The LLG that the best of all the trials of a search reaches by chance, about: the logarithm of their
/// number.
double chance_llg(const Scorer& scorer, int body, int models_tried);

/// The LLG that a copy must add to be believed. An unrelated model passes chance by x with a probability
/// below exp(−x); the rest of the margin is for models that are partly right.
inline double llg_to_believe(double chance) { return chance + 20; }

/// Real crystals hold helices and sheets that any model matches in part, so a modest LLG needs a higher TFZ.
/// Half its square is what the position alone contributes, and that too must pass chance.
inline double tfz_to_believe(double llg, double chance) {
  return llg >= 3 * llg_to_believe(chance) ? kLeastTfz : std::max(8.5, std::sqrt(2 * (chance + 14)));
}

/// How far a solution must lead any other, given the least that one of its copies adds.
inline double lead_to_believe(double weakest_llg) { return std::clamp(0.15 * weakest_llg, 12.0, 40.0); }

bool is_believed(const CopyEvidence& evidence, double chance);

/// Whether `other` is `solution` turned by a twin law, which fits twinned data too and is no less right.
bool is_twin_mate(const Scorer& scorer, const Solution& solution, const Solution& other);

/// The refined peaks of the translation function of `poses`, moved as one, in every space group of the
/// crystal; best first. Nothing is fixed.
std::vector<Solution> peaks_in_every_group(const Scorer& scorer, std::span<const Pose> poses);

/// A chain of at least this share of its model must earn its place.
constexpr double kShareOfALargeChain = 0.08;

/// A chain in the right orientation gains wherever it lies, so each large one must top its own translation
/// function, with all else fixed. Names the chain, or the domain of one, that gains most by moving.
std::optional<std::string> find_misplaced_chain(const Scorer& scorer, const Solution& solution);

/// As reports give it: turned from the frame of the model's file.
TranslationPeak describe_peak(const Scorer& scorer, const Pose& pose, int group, double llg);

}  // namespace sixfold

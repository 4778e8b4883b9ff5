// Measuring the evidence, on the cards. Nothing here gives a verdict.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "sixfold/mr/rigid_body/scorer.hpp"
#include "sixfold/mr/verdict/evidence.hpp"

namespace sixfold {

/// The LLG that the best of all the trials of a search reaches by chance, about: the logarithm of their
/// number.
double chance_llg(const Scorer& scorer, int body, int models_tried);

/// For each copy or pair: what it adds, against what it would add in a wrong place.
std::vector<CopyEvidence> weigh_copies(const Scorer& scorer, const Solution& solution);

/// Whether `other` is `solution` turned by a twin law, which fits twinned data too and is no less right.
bool is_twin_mate(const Scorer& scorer, const Solution& solution, const Solution& other);

/// The refined peaks of the translation function of `poses`, moved as one, in every space group of the
/// crystal; best first. Nothing is fixed.
std::vector<Solution> peaks_in_every_group(const Scorer& scorer, std::span<const Pose> poses);

/// By `peak_of`, which gives the highest peak that poses phase in a group. The decoys are tried only if the
/// solution's own peak is high.
AnomalousEvidence weigh_anomalous_peaks(const Scorer& scorer, const Solution& solution,
                                        const std::function<double(std::span<const Pose>, int)>& peak_of);

/// `other`, as the rival of a solution in `group`.
Rival as_rival(const Crystal& crystal, const Solution& other, int group);

/// A chain in the right orientation scores wherever it lies, so each large one (or domain of one) is searched
/// for with all else fixed. Lists those whose top peak lies elsewhere.
std::vector<MovedChain> move_chains(const Scorer& scorer, const Solution& solution);

/// For each chain or domain of each of the `copies`, whether or not they were fitted apart.
void weigh_parts(const Scorer& scorer, const Solution& solution, std::span<CopyEvidence> copies);

/// The large chains of a solution's only copy, if they were fitted apart.
std::vector<ChainSupport> weigh_chains(const Scorer& scorer, const Solution& solution);

/// `scorer` has nothing fixed, and `solution` was found beside `fixed`.
FixedPartEvidence weigh_fixed_part(const Scorer& scorer, const Pose& fixed, Solution solution);

}  // namespace sixfold

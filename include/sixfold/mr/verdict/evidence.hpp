// What was measured about a solution: plain values, from which finding.hpp makes a verdict.
#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace sixfold {

/// For a chain or domain of a copy.
struct PartEvidence {
  std::string name;
  double share = 0;                           ///< Of its copy's scattering.
  double llg = 0;                             ///< What it adds to the LLG of all else.
  std::optional<double> cross_validated_llg;  ///< The same, once all have bent.
};

/// For a copy that has bent, by cross-validated LLGs.
struct BentEvidence {
  double net_llg = 0;          ///< What it adds, or if less, what it loses by a random translation.
  std::optional<double> lead;  ///< Of the solution, over the best decoy that lacks this copy.
  /// Its net LLG without the eighth of it that adds most. Measured only if the whole is enough for a proof.
  double spread_llg = 0;
  bool is_motif = false;  ///< Smaller than any fold, and a small part of the crystal.
};

/// For one copy, or one set that translational NCS relates, with all the others fixed.
struct CopyEvidence {
  std::size_t first = 0;  ///< Among the solution's copies.
  std::size_t count = 1;
  double llg = 0;      ///< What it adds to the LLG of the others.
  double net_llg = 0;  ///< The same, less what random translations, or its further bodies, would add.
  std::optional<double> tfz;
  double clash_share = 0;
  std::vector<double> null_llgs;  ///< Of the random translations.
  std::size_t component = 0;
  bool believed_as_rigid = false;                ///< Without the help of doubtful copies.
  std::vector<std::vector<PartEvidence>> parts;  ///< Of each of its copies; none if they were not weighed.
  std::optional<BentEvidence> bent;
  std::optional<BentEvidence> unbent;  ///< The same before it bent, if it is believed as a rigid body.
};

inline const CopyEvidence& weakest(std::span<const CopyEvidence> copies) {
  return *std::ranges::min_element(copies, {}, &CopyEvidence::net_llg);
}
inline const CopyEvidence& strongest(std::span<const CopyEvidence> copies) {
  return *std::ranges::max_element(copies, {}, &CopyEvidence::net_llg);
}

/// A different placement.
struct Rival {
  double llg = 0;
  double penalised_llg = 0;                ///< For clashes. Only in a search.
  std::optional<std::string> other_group;  ///< Its space group, unless that is the solution's.
};

/// A large chain, moved by itself to the top peak of its translation function.
struct MovedChain {
  std::string name;
  double llg_change = 0;
  double chance_llg = 0;  ///< Of a search for that chain.
};

/// What searches and validations both measure.
struct Evidence {
  std::vector<CopyEvidence> copies;  ///< Empty if nothing was placed.
  double llg = 0;                    ///< Of all copies and any fixed part, with all reflections.
  double chance_llg = 0;             ///< What the best of all a search's trials reaches with a wrong model.
  double expected_llg = 0;           ///< What right copies would add, with their estimated error.
  std::optional<Rival> rival;        ///< The best one.
  std::vector<MovedChain> moved_chains;
};

/// Each of a set under translational NCS counts.
inline std::size_t copies_placed(const Evidence& evidence) {
  std::size_t count = 0;
  for (const CopyEvidence& copy : evidence.copies) count += copy.count;
  return count;
}

/// The copies that are believed without the help of the others, with no hinge bent.
struct BelievedCopies {
  std::size_t count = 0;
  std::size_t independent = 0;  ///< A set under translational NCS counts once.
  double llg = 0;
  double llg_per_copy = 0;
  std::optional<double> lead;  ///< Over their own best rival, if they have one and are not all the copies.
};

struct ComponentCount {
  std::string name;
  int wanted = 1;  ///< One for `auto`.
  int placed = 0;
  int believed = 0;
};

/// The strongest copy alone, in a space group that was not searched and in the solution's.
struct UntriedGroup {
  std::string name;
  double llg = 0;
  double llg_in_own_group = 0;
};

/// The part that --fixed gives.
struct FixedPartEvidence {
  std::string name;
  CopyEvidence as_copy;    ///< Beside the copies that were placed.
  double refined_llg = 0;  ///< Alone, from where it was given.
  double chance_llg = 0;
  std::optional<Rival> top_peak;  ///< Of its translation function, in every space group.
};

/// Another placement, which was let bend in the same way.
struct Decoy {
  enum class Kind { OtherPlacement, OtherPosition, OtherGroup };

  Kind kind = Kind::OtherPlacement;
  std::string space_group;
  std::size_t copies = 1;
  double rigid_llg = 0;
  double llg = 0;
};

/// The LLGs here are cross-validated, and all of one set of reflections.
struct Proof {
  double llg = 0;
  double rigid_llg = 0;  ///< Before it bent.
  double d_min = 0;
  std::size_t placements = 0;           ///< All that were let bend, for however short a time.
  int operators = 1;                    ///< Without centring.
  std::optional<double> displaced_llg;  ///< At a random translation. None in P1.
  std::vector<Decoy> decoys;            ///< Best first.
};

/// The highest peaks of anomalous difference maps, in rms deviations.
struct AnomalousEvidence {
  double peak = 0;
  double decoy_peak = 0;  ///< With the same orientation, at other positions and in other space groups.
};

struct SearchEvidence : Evidence {
  std::optional<Proof> proof;
  std::optional<AnomalousEvidence> anomalous;
  double penalised_llg = 0;
  double fixed_llg = 0;            ///< Of the fixed part alone.
  double scattering_fraction = 0;  ///< Of the copies and the fixed part.
  BelievedCopies believed;
  std::vector<ComponentCount> components;
  /// By Matthews' prior, for the likeliest component that may have one more.
  double log_odds_of_another_copy = -std::numeric_limits<double>::infinity();
  std::optional<UntriedGroup> untried_group;
  std::optional<FixedPartEvidence> fixed_part;
  int modulation = 1;  ///< Of the data, by translational NCS. It multiplies the margin of proof.
  bool twinned_without_a_law = false;
  bool searched_deeply = false;  ///< Or as deeply as was asked for.
  bool searched_fully = false;
  bool out_of_time = false;    ///< The time limit came before this evidence was complete.
  bool has_placement = false;  ///< With `out_of_time`: there is one, though `copies` may be empty.
};

/// A large chain of a validated model.
struct ChainSupport {
  std::string name;
  double llg = 0;  ///< What it adds to the LLG of the others.
};

/// There is one copy.
struct ValidationEvidence : Evidence {
  double rigid_llg = 0;      ///< Before its chains were fitted apart.
  double best_null_llg = 0;  ///< Of the fits from wrong positions.
  std::vector<ChainSupport> chains;
};

}  // namespace sixfold

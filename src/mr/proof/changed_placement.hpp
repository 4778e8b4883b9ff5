// What a bent placement would predict with some of its atoms left out or moved.
#pragma once

#include "trials.hpp"

namespace sixfold {

/// Each call is about the parts from `first` up to `end`. Every LLG is cross-validated.
class ChangedPlacement {
 public:
  /// `llg` is that of the placement as it is.
  ChangedPlacement(refine::BentPlacement placement, double llg, const Trials& trials);

  double llg() const { return llg_; }
  /// With every part moved together, at random. None in P1.
  std::optional<double> all_displaced() const { return all_displaced_; }
  double without(int first, int end) const;
  /// What they add, or if less, what is lost as they, or all the parts, are moved at random.
  double net_llg(int first, int end) const;
  /// Cuts their atoms into eight compact pieces, and gives the most that one adds.
  double most_from_an_eighth(int first, int end) const;

 private:
  double displaced(int first, int end) const;
  std::vector<int> atoms_of(int first, int end) const;
  std::vector<double> llgs_with(std::span<const refine::AtomsChange> changes) const;

  refine::BentPlacement placement_;
  double llg_;
  const Trials& trials_;
  std::optional<double> all_displaced_;
};

}  // namespace sixfold

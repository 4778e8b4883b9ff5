// Lets a placed model bend, and counts only how well it predicts reflections that it has not seen.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "sixfold/crystal/observations.hpp"
#include "sixfold/refine/bending/flexible_model.hpp"

namespace sixfold {
class Device;
class Scheduler;
}  // namespace sixfold

namespace sixfold::refine {

/// σA = level·exp(−fall·s²), less what bulk solvent takes at low resolution.
struct SigmaACurve {
  double level = 0;
  double fall = 0;
};

/// A placement, and how far it has bent in each fold.
struct BentPlacement {
  std::shared_ptr<const FlexibleModel> model;
  std::vector<gemmi::Transform> to_crystal;  ///< Of each part.
  int group = 0;

  std::vector<std::vector<float>> folds;
  /// Cross-validated, before the first stage and after each, up to that stage's resolution. The lowest shells
  /// do not count: any lump in the right place predicts them, and helices predict other helices.
  std::vector<double> llgs;
  SigmaACurve sigma_a;

  int stages_done() const { return std::max(static_cast<int>(llgs.size()) - 1, 0); }
  /// In the crystal: the mean over the folds, none of which has seen the free set.
  std::vector<FlexibleAtom> bent_atoms() const;
};

/// A change to some atoms, once they are bent.
struct AtomsChange {
  std::vector<int> atoms;
  bool left_out = false;
  gemmi::Vec3 shift;  ///< In Å.
};

class CrossValidation {
 public:
  /// `groups` share the data's rotations. All three must outlive it. Costs little until it is used.
  CrossValidation(const ReflectionData& data, const Observations& observations,
                  std::span<const gemmi::SpaceGroup* const> groups);

  /// Each goes to a higher resolution, or as high. None if the data are too few.
  int stages() const;
  /// Once so many stages are done.
  double d_min(int stages) const;
  /// From 1 to 3: how much more than elsewhere a wrong model can learn here, from the modulation of parallel
  /// copies. Its correction is never complete, least of all for long runs.
  int modulation() const;
  /// The room that is wanted for a slice on that device.
  std::size_t bytes_on(const Device& device) const;
  /// Whether a model is small enough for that room.
  bool can_fit(const FlexibleModel& model) const;
  /// Of the first `stages` for one placement, in look-ups.
  double cost(const FlexibleModel& model, int stages) const;

  /// Takes each placement on until it has done `stages`, side by side, with the same bits on any cards.
  /// Throws TimeIsUp at the scheduler's deadline.
  void advance(std::span<BentPlacement* const> placements, int stages, Scheduler& scheduler) const;
  /// The cross-validated LLG of a placement as it now stands, with each change by itself.
  std::vector<double> llgs_with(const BentPlacement& placement, std::span<const AtomsChange> changes,
                                Scheduler& scheduler) const;
  /// The LLG of each placement, unbent, up to the resolution of so many `stages`. Far cheaper than a stage.
  std::vector<double> unbent_llgs(std::span<const BentPlacement* const> placements, int stages,
                                  Scheduler& scheduler) const;

  struct Parts;

 private:
  std::shared_ptr<Parts> parts_;
};

}  // namespace sixfold::refine

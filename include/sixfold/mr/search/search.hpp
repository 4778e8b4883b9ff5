// Molecular replacement: deeper and deeper passes, until the verdict is no longer open.
#pragma once

#include "sixfold/mr/rigid_body/contents.hpp"
#include "sixfold/mr/rigid_body/scorer.hpp"
#include "sixfold/mr/search/depth.hpp"
#include "sixfold/mr/verdict/judged_solution.hpp"

namespace sixfold {

namespace refine {
class CrossValidation;
}

struct SearchOptions {
  Depth depth = Depth::Auto;
  std::optional<Scheduler::Clock::time_point> deadline;
  int models_tried = 1;
  bool auto_goes_to_full = true;
  bool tests_untried_groups = true;  ///< Not if they have searches of their own.
  /// Copies that are known relative to each other, but not to the origin. They are tried first.
  std::vector<Pose> proposed;
  /// For the crystal's groups. Without it, the verdict rests on rigid bodies alone.
  const refine::CrossValidation* cross_validation = nullptr;
  /// Called with true as each proof begins, and with false as it ends.
  std::function<void(bool)> on_proof;
  /// The highest peak of the anomalous difference map that these poses phase in that group, in rms
  /// deviations. Empty if the data have no Bijvoet pairs.
  std::function<double(std::span<const Pose>, int group)> anomalous_peak;
};

/// `fixed` is a part that is already placed, in the crystal's first group.
JudgedSolution search_crystal(const Scorer& scorer, const Contents& contents,
                              const std::optional<Pose>& fixed, const SearchOptions& options,
                              const Monitor& monitor);

struct ModelScore {
  double llg = 0;  ///< Less the penalty for clashes.
  std::optional<double> tfz;
  int group = 0;
  bool stands_out = false;  ///< From chance, though perhaps not enough to be believed.
};

/// The best first copy of a quick search, for ranking models. Nothing if no placement packs.
std::optional<ModelScore> score_model(const Scorer& scorer, const Contents& contents,
                                      const std::optional<Pose>& fixed = {});

}  // namespace sixfold

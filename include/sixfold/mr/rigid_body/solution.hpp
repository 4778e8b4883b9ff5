// Copies of models, placed in a space group.
#pragma once

#include <memory>
#include <vector>

#include "sixfold/mr/rigid_body/likelihood_target.hpp"
#include "sixfold/mr/rigid_body/search_step.hpp"

namespace sixfold {

struct ModelCopy {
  Pose pose;
  std::vector<Pose> parts;  ///< If not empty, these stand for `pose` in every score.
};

/// Copies that translational NCS relates are next to each other.
struct Solution {
  static constexpr int kAnyGroup = -1;

  std::vector<ModelCopy> copies;
  int group = kAnyGroup;     ///< Among Crystal::groups.
  double llg = 0;            ///< With all reflections, and with any part given as fixed.
  double penalised_llg = 0;  ///< The LLG with no hinge bent, less a penalty for clashes.
  double last_llg = 0;       ///< What the last step added.
  std::vector<std::shared_ptr<const SearchStep>> steps;

  /// One copy, in the crystal's first group.
  static Solution of(const Pose& pose) { return {{{pose, {}}}, 0}; }

  int copies_of(int body) const;
  /// One for each copy.
  std::vector<Pose> whole_poses() const;
  /// Those that are scored.
  std::vector<Pose> poses() const;
  void set_poses(const std::vector<Pose>& poses);
};

}  // namespace sixfold

// Poses among their symmetry mates: whether they clash, and whether two sets are one crystal.
#pragma once

#include <span>
#include <vector>

#include "sixfold/mr/rigid_body/bodies.hpp"
#include "sixfold/mr/rigid_body/crystal.hpp"

namespace sixfold {

/// Uses no card, and may be called from several threads. `group` is among Crystal::groups.
class Packing {
 public:
  Packing(const Crystal& crystal, const Bodies& bodies);

  /// It is then a part of every set of poses.
  void add_fixed(const Pose& pose);

  /// The fraction of the trace of `count` poses, from `first` on, that clashes.
  double clash_share(std::span<const Pose> poses, std::size_t first, std::size_t count, int group) const;
  /// Whether they differ only by symmetry and origin.
  bool are_same(std::span<const Pose> first, std::span<const Pose> second, int group) const;

 private:
  std::vector<Placement> with_fixed(std::span<const Pose> poses) const;

  const Crystal& crystal_;
  const Bodies& bodies_;
  PackingCheck check_;
  std::vector<Placement> fixed_;
};

}  // namespace sixfold

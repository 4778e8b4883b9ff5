// The likelihood of poses in one crystal, computed on the cards.
#pragma once

#include <span>
#include <vector>

#include "sixfold/mr/rigid_body/bodies.hpp"
#include "sixfold/mr/rigid_body/crystal.hpp"
#include "sixfold/mr/rigid_body/likelihood_calls.hpp"
#include "sixfold/mr/rigid_body/packing.hpp"
#include "sixfold/mr/rigid_body/solution.hpp"

namespace sixfold {

class Scorer {
 public:
  /// `asu_mass` is the crystal's contents, in daltons, as far as they are known.
  Scorer(const Crystal& crystal, Bodies& bodies, Hardware& hardware, Scheduler& scheduler, double asu_mass);
  /// The same with a pose that never moves, and is a part of every LLG and packing check. Only the crystal's
  /// first group may then be used.
  Scorer with_fixed(const Pose& fixed) const;

  const Crystal& crystal() const { return crystal_; }
  const Bodies& bodies() const { return bodies_; }
  const Packing& packing() const { return packing_; }
  Scheduler& scheduler() const { return scheduler_; }
  ThreadPool& threads() const { return hardware_.threads(); }
  const std::vector<Pose>& fixed() const { return fixed_; }
  /// Of the fixed part alone.
  double fixed_llg() const { return fixed_llg_; }

  /// From each body's mass. The contents are raised if need be, so that the fractions, with the fixed part's,
  /// never come to more than kMostScatteringFraction.
  void set_scattering_fractions(std::span<Pose> poses) const;
  /// Of the whole body, where its scattering fraction is that of its core.
  double share_of_contents(const Pose& pose) const;
  /// With the transforms of `fixed` and `moving` loaded. `group` may be Solution::kAnyGroup if nothing is
  /// fixed.
  LikelihoodTarget target(LikelihoodTarget base, int group, std::span<const Pose> fixed,
                          std::span<const Pose> moving) const;

  /// Of the fixed part and `poses`, with all reflections.
  double llg_of(std::span<const Pose> poses, int group) const;
  /// Refines all the poses of each solution together, and sets its LLG. All have as many poses.
  void refine(std::span<Solution> solutions, const LikelihoodTarget& base,
              const kernels::FitOptions& options) const;

 private:
  const Crystal& crystal_;
  Bodies& bodies_;
  Hardware& hardware_;
  Scheduler& scheduler_;
  double asu_mass_;
  Packing packing_;
  std::vector<Pose> fixed_;
  double fixed_llg_ = 0;
};

}  // namespace sixfold

// A crystal, its bodies and the cards: the operations that searches and validations are built from.
#pragma once

#include "sixfold/mr/rigid_body/bodies.hpp"
#include "sixfold/mr/rigid_body/crystal.hpp"
#include "sixfold/mr/rigid_body/solution.hpp"
#include "sixfold/schedule/scheduler.hpp"

namespace sixfold {

/// What a job's largest calls need, from the code that lays them out.
JobSizes job_sizes(std::span<const Crystal* const> crystals, const Bodies& bodies, JobKind kind,
                   const Device& device);

Placement placement_of(const Pose& pose, const Bodies& bodies, const gemmi::UnitCell& cell);
Pose pose_of(int body, const gemmi::Transform& to_crystal, const gemmi::UnitCell& cell);

class Scorer {
 public:
  /// `asu_mass` is the crystal's contents, in daltons, as far as they are known.
  Scorer(const Crystal& crystal, Bodies& bodies, Hardware& hardware, Scheduler& scheduler, double asu_mass);

  const Crystal& crystal() const { return crystal_; }
  const Bodies& bodies() const { return bodies_; }
  Scheduler& scheduler() const { return scheduler_; }
  ThreadPool& threads() const { return hardware_.threads(); }

  /// Poses that never move, and that every setting in one group includes.
  const std::vector<Pose>& fixed() const { return fixed_; }
  void set_fixed(std::vector<Pose> poses) { fixed_ = std::move(poses); }

  /// Gives each pose its share of the scattering. The contents are raised if need be, so that the shares,
  /// with the fixed part's, never come to more than 0.95.
  void set_scattering_fractions(std::span<Pose> poses) const;
  /// With the transforms of `fixed` and `moving` loaded. `group` may be Solution::kAnyGroup if nothing is
  /// fixed.
  LikelihoodTarget target(LikelihoodTarget base, int group, std::span<const Pose> fixed,
                          std::span<const Pose> moving) const;

  /// Options for a fit with reflections to `limit`.
  static kernels::FitOptions fit_options(const ResolutionCut& limit, int evaluations);
  /// Refines all the poses of each solution together, and sets its LLG. All have as many poses.
  void refine(std::span<Solution> solutions, const LikelihoodTarget& base,
              const kernels::FitOptions& options) const;
  /// Of the fixed part and `poses`, with all reflections.
  double llg_of(std::span<const Pose> poses, int group) const;
  /// The poses of its chains or domains, unbent. Empty if it has only one.
  std::vector<Pose> parts_of(const Pose& whole) const;
  /// Refines the parts of each copy apart, from low resolution to high, and keeps the result if the LLG
  /// justifies the parameters. Returns whether it did.
  bool bend_hinges(Solution& solution) const;
  /// On the work set, with each pose's B. Returns the LLG, and leaves `solution.llg` alone.
  double final_fit(Solution& solution) const;

  /// The share of the trace of `count` poses, from `first` on, that clashes.
  double clash_share(std::span<const Pose> poses, std::size_t first, std::size_t count, int group) const;
  /// Whether they differ only by symmetry and origin.
  bool are_same(std::span<const Pose> first, std::span<const Pose> second, int group) const;
  /// For each copy or pair.
  std::vector<CopyEvidence> weigh(const Solution& solution) const;

 private:
  std::vector<Placement> placements_with_fixed(std::span<const Pose> poses) const;
  CopyEvidence weigh_copies(const Solution& solution, std::size_t first, std::size_t count) const;
  void weigh_parallel_copies(const Solution& solution, std::span<CopyEvidence> evidence) const;

  const Crystal& crystal_;
  Bodies& bodies_;
  Hardware& hardware_;
  Scheduler& scheduler_;
  double asu_mass_;
  std::vector<const Body*> all_bodies_;
  PackingCheck packing_;
  std::vector<Pose> fixed_;
};

}  // namespace sixfold

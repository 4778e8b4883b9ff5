// The restraints on a card, and the Gauss–Newton step of restrained refinement.
#pragma once

#include <cstddef>
#include <memory>

#include "sixfold/refine/restraints.hpp"

namespace sixfold {
class Stream;
}

namespace sixfold::refine {

struct GeometryFigures {
  double value = 0;    ///< ½Σ(Δ/σ)² of all restraints, those on B included.
  double b_value = 0;  ///< The part of `value` that restrains B.
  double bond_rmsd = 0;
  double bond_rms_z = 0;
  double angle_rmsd_deg = 0;
  double angle_rms_z = 0;
  int clashes = 0;  ///< Unbonded pairs within 2.2 Å, symmetry mates included.
};

struct StepSettings {
  float b_weight = 1;     ///< Multiplies the restraints on B.
  float jelly_sigma = 0;  ///< In Å. Zero for no jelly body.
  /// Added to every curvature, in Å⁻² and Å⁻⁴. It keeps still what nothing else determines.
  float position_damping = 1;
  float b_damping = 1e-4F;
  float longest_shift = 1;
  float largest_b_shift = 30;
  float lowest_b = 2;  ///< No step takes a B outside these.
  float highest_b = 500;
  float tolerance = 1e-2F;  ///< The preconditioned residual at which to stop, relative to the first.
  int most_iterations = 200;
};

/// Works in memory that it is lent. Every pointer here is to the card's memory, with a Site for each atom.
/// Contacts are found afresh by each call, so the sites may be anywhere.
class Geometry {
 public:
  static std::size_t bytes(const Restraints& restraints);

  /// Uploads the restraints. `memory` has `bytes(restraints)`, aligned to 256. The stream must outlive this.
  Geometry(const Restraints& restraints, Stream& stream, void* memory);
  ~Geometry();
  Geometry(const Geometry&) = delete;
  Geometry& operator=(const Geometry&) = delete;

  /// Waits for the stream.
  GeometryFigures figures(const Site* sites, float b_weight = 1);

  /// Queues the step, to be added to `sites`, that minimises the restraints plus a data term with this gradient
  /// and diagonal curvature, both already weighted. Atoms on special positions stay on them.
  void solve(const Site* sites, const Site* data_gradient, const Site* data_curvature,
             const StepSettings& settings, Site* step);

  /// Of the last `solve`. Waits for the stream.
  int iterations();

  /// Queues the gradient of the restraints alone.
  void gradient(const Site* sites, float b_weight, Site* gradient);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace sixfold::refine

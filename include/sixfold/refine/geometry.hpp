// The restraints on a card, and the Gauss–Newton step of restrained refinement.
#pragma once

#include "sixfold/refine/kernels/geometry_buffers.hpp"
#include "sixfold/refine/restraints.hpp"
#include "sixfold/refine/step_settings.hpp"

namespace sixfold {
class MemoryLayout;
class Stream;
}  // namespace sixfold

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

/// The buffers of a Geometry. Their size depends on the restraints alone.
GeometryBuffers lay_out_geometry(MemoryLayout& layout, const Restraints& restraints);

/// Every pointer here is to the card's memory, with a Site for each atom.
/// Contacts are found afresh by each call, so the sites may be anywhere.
class Geometry {
 public:
  /// Uploads the restraints. The stream and the buffers must outlive this.
  Geometry(const Restraints& restraints, Stream& stream, const GeometryBuffers& buffers);

  /// Waits for the stream.
  GeometryFigures figures(const Site* sites, float b_weight = 1);

  /// Queues the step, to be added to `sites`, that minimises the restraints plus a data term with this
  /// gradient and diagonal curvature, both already weighted. Atoms on special positions stay on them.
  void solve(const Site* sites, const Site* data_gradient, const Site* data_curvature,
             const StepSettings& settings, Site* step);

  /// Of the last `solve`. Waits for the stream.
  int iterations();

  /// Queues the gradient of the restraints alone.
  void gradient(const Site* sites, float b_weight, Site* gradient);

 private:
  /// Finds the residuals and the contacts.
  void measure(const Site* sites);

  Stream& stream_;
  GeometryBuffers buffers_;
  int bonds_ = 0;  ///< Those from a dictionary.
  int angles_ = 0;
};

}  // namespace sixfold::refine

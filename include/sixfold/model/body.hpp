// A rigid body: what a search rotates and translates.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <gemmi/elem.hpp>
#include <gemmi/math.hpp>

#include "sixfold/crystal/contents.hpp"

namespace gemmi {
struct Structure;
}

namespace sixfold {

struct AlignedErrors;

struct Scatterer {
  gemmi::Vec3 position;  ///< In the body frame.
  gemmi::El element = gemmi::El::C;
  float occupancy = 1;
  float b = 0;
};

/// The body frame has its origin at the centre of scattering, and is right-handed along the principal
/// axes: x is the longest and z the shortest.
struct Body {
  std::string model;  ///< The base name of its file.
  std::string part;   ///< Empty for a whole model; else like "A" or "A 1-120, 301-340".
  /// One MODEL, in the file's frame: the atoms of `members[0]`, from which refinement starts. Pruning gives
  /// them the sequence's names and numbers.
  std::shared_ptr<const gemmi::Structure> atoms;
  /// Null unless `atoms` were pruned or trimmed: the user's own residues that they stand for, in that frame.
  std::shared_ptr<const gemmi::Structure> unpruned;
  gemmi::Transform to_body_frame;  ///< From the file's frame.

  std::vector<std::vector<Scatterer>> members;  ///< One list, or the superposed members of an ensemble.
  std::vector<gemmi::Vec3> trace;  ///< CA atoms, or P, C4' and a base atom; in the body frame. Never empty.
  gemmi::Vec3 half_extent;         ///< The largest |x|, |y| and |z| of any scatterer.
  gemmi::Vec3 spread;              ///< The rms of x, y and z. Its length is the rms radius.
  /// With hydrogens. That of the atoms present (a polyalanine model weighs less), or after pruning, of the
  /// stretch of the sequence that they stand for.
  Mass mass;
  double completeness = 1;  ///< The share of `mass` that `atoms` have.
  int residues = 0;
  bool predicted = false;                               ///< Its B column held pLDDT or error estimates.
  std::shared_ptr<const AlignedErrors> aligned_errors;  ///< Null unless a PAE was given.

  /// The moves in the body frame, other than the identity, that put an oligomer on itself.
  std::vector<gemmi::Transform> symmetries;

  /// Null unless it is an ensemble: every member, superposed on the first, in the file's frame.
  std::shared_ptr<const gemmi::Structure> ensemble;
  /// The mean square displacement of the members from their mean, in Å², as it shows at 4 Å resolution:
  /// a disordered tail counts for no more than the scattering that it loses.
  double ensemble_variance = 0;

  double scattering_mass() const { return mass.total() * completeness; }
  const gemmi::Structure& users_atoms() const { return unpruned ? *unpruned : *atoms; }
};

enum class AtomChoice {
  Polymer,  ///< For a search: no waters, ligands or hydrogens; a predicted model is trimmed.
  All,      ///< For a model that is already placed: every atom of the first MODEL.
};

enum class BColumn {
  Plddt,  ///< A predictor's confidence, as 0–100 or 0–1.
  Rmsd,   ///< A predictor's estimate of the error, in Å.
  B,
};

/// What the B column of the first MODEL holds, by its values.
BColumn judge_b_column(const gemmi::Structure& structure);

/// Converts pLDDT or errors to B, and makes several MODELs an ensemble where they match. Says what it did in
/// `notes`. Throws InputError if nothing is left.
Body make_body(const gemmi::Structure& structure, const std::string& name, AtomChoice choice,
               std::vector<std::string>& notes, std::optional<BColumn> b_column = {});

/// One body for each polymer chain, with ligands and waters given to the nearest. Parts keep the file's
/// frame.
std::vector<Body> split_into_chains(const Body& body);
/// Compact domains that could move about a hinge; just the body itself if it has none. The weakest
/// interfaces are cut first, until there are `most` domains.
std::vector<Body> split_into_domains(const Body& body, std::size_t most = SIZE_MAX);

/// The expected coordinate error in Å, from size and sequence identity (Oeffner et al. 2013).
double estimate_rms(const Body& body, double identity);

}  // namespace sixfold

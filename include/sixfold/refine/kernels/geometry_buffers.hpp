// What the restraints' kernels and the solver keep on a card.
#pragma once

#include <cstdint>

#include "sixfold/compute/math.hpp"
#include "sixfold/refine/kernels/restraint_terms.hpp"

namespace sixfold::refine {

/// Nothing acts between atoms that are further apart, in Å, unless they share a term.
constexpr float kContactReach = 4.2F;
/// Twice what close packing gives. An atom with more, where molecules overlap, keeps the nearest.
constexpr int kMostContacts = 24;
constexpr int kMostSolverIterations = 1000;

/// A term's Δ/σ, and its derivatives by each atom's position.
struct alignas(16) Residual {
  float z;
  Vector3 slopes[4];
};

struct PlaneFit {
  Vector3 centre;  ///< From the first atom, which keeps it precise far from the origin.
  Vector3 normal;
  Matrix3 inverse_spread;  ///< Of the atoms about their centre, within the plane.
};

/// An atom or one of its symmetry mates, moved into the unit cell, in its box's list.
struct alignas(16) BoxedAtom {
  Vector3 place;
  std::int32_t next;  ///< From 1, and 0 at the list's end.
};

constexpr std::int32_t kNoOperator = -1;

/// A neighbour that is not a Relative, or is in a symmetry mate.
struct Contact {
  Vector3 apart;  ///< From the neighbour to the atom.
  float distance_sq;
  std::int32_t atom;
  std::int32_t op;  ///< kNoOperator within the model itself. 0 is a lattice translation.
};

/// The part of the normal matrix between two atoms. Positions and B do not mix, so B's one entry rides in the
/// first row, and the other rows have zero there.
struct Block {
  Site rows[3];
};

/// The sums that give the GeometryFigures. kValue leaves out the restraints on B.
enum Tally { kValue, kBValue, kBondSq, kBondZSq, kAngleSq, kAngleZSq, kClashEnds, kTallies };
constexpr float kTallyScale = 1 << 22;

SIXFOLD_HD kernels::Sum to_tally(float term) {
  return kernels::nearest_long(kernels::at_most(term, 1e7F) * kTallyScale);
}

/// RestraintTables, as uploaded.
struct RestraintView {
  int atoms;
  int term_count;
  int plane_count;
  int operators;
  int boxes[3];  ///< Along each edge of the cell.
  Matrix3 orthogonalise;
  const AtomType* types;
  const Term* terms;
  const Plane* planes;
  const std::int32_t* plane_atoms;
  const std::int32_t* term_starts;
  const Membership* term_memberships;
  const std::int32_t* plane_starts;
  const Membership* plane_memberships;
  const std::int32_t* relative_starts;
  const Relative* relatives;
  const Affine3* link_images;
  const Matrix3* site_projectors;
  const Affine3* to_mates;
  const Matrix3* rotations;

  /// The place of `other` among the atom's relatives, or -1.
  SIXFOLD_HD int find_relative(int atom, int other) const {
    const Relative* list = relatives + relative_starts[atom];
    int place = 0;
    for (int count = relative_starts[atom + 1] - relative_starts[atom]; count > 1; count -= count / 2) {
      place += list[place + count / 2].atom <= other ? count / 2 : 0;
    }
    return list[place].atom == other ? place : -1;
  }
};

/// What is found anew at each set of sites.
struct Measurements {
  Residual* residuals;
  PlaneFit* plane_fits;
  std::int32_t* box_heads;
  BoxedAtom* boxed;   ///< By atom, then operator.
  Contact* contacts;  ///< kMostContacts for each atom, nearest first.
  std::int32_t* contact_counts;
  float* reaches_sq;  ///< An atom's list is complete below this.
};

/// An atom's row has a block for each of its relatives, then one for each contact.
struct NormalEquations {
  const std::int32_t* relative_starts;
  std::int32_t* row_lengths;
  std::int32_t* columns;
  Block* blocks;
  Block* preconditioner;
  Site* gradient;

  SIXFOLD_HD int row_start(int atom) const { return relative_starts[atom] + atom * kMostContacts; }
};

struct SolverVectors {
  Site* residual;
  Site* preconditioned;
  Site* direction;
  Site* product;       ///< The matrix times `direction`.
  kernels::Sum* sums;  ///< One for each inner product of a solve.
  std::int32_t* iterations;
};

struct GeometryBuffers {
  RestraintView restraints;
  Measurements measured;
  NormalEquations equations;
  SolverVectors vectors;
  kernels::Sum* tallies;
};

}  // namespace sixfold::refine

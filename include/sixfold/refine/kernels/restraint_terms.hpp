// The restraints that never change during a refinement, as they lie on a card.
#pragma once

#include <cstdint>

#include "sixfold/refine/kernels/vector3.hpp"

namespace sixfold::refine {

enum class TermKind : std::uint8_t {
  Bond,
  Angle,  ///< At the second atom.
  Torsion,
  Chirality,    ///< The volume spanned from the first atom to the others.
  EqualLengths  ///< NCS: the first two atoms are as far apart as the last two.
};

SIXFOLD_HD constexpr int atoms_in(TermKind kind) {
  return kind == TermKind::Bond ? 2 : kind == TermKind::Angle ? 3 : 4;
}

struct Term {
  std::int32_t atoms[4] = {};
  float target = 0;  ///< In Å, radians or Å³.
  float sigma = 1;
  TermKind kind = TermKind::Bond;
  std::uint8_t period = 1;      ///< Of a torsion.
  bool from_dictionary = true;  ///< Only such terms are counted in the rms deviations.
  /// A link to a symmetry mate: the atoms whose bits are set here are moved by transform `image`.
  std::uint8_t in_image = 0;
  std::int32_t image = 0;
};

/// Restrains the distances of some atoms from their best plane.
struct Plane {
  std::int32_t first = 0;  ///< In the list of all planes' atoms.
  std::int32_t count = 0;
  float sigma = 1;
};

/// How two atoms of the model itself are related. Closer relations come first.
enum class Relation : std::uint8_t { Same, Bonded, OneThree, Coplanar, OneFour, Unrelated };

/// An atom that another shares a term with, or is within three bonds of.
struct Relative {
  std::int32_t atom = 0;
  Relation relation = Relation::Unrelated;
  bool linked_to_mate = false;  ///< They are joined across a symmetry element, and do not repel across one.
};

/// An atom's place in a term, or in a plane.
struct Membership {
  std::int32_t index = 0;
  std::int32_t place = 0;
};

struct AtomType {
  float radius = 0;      ///< Of the atom with its hydrogens.
  float ion_radius = 0;  ///< Used when either of a pair is a metal.
  float occupancy = 1;
  std::int32_t residue = 0;
  std::int32_t special = -1;  ///< On a special position: its place among the site projectors.
  char altloc = '\0';
  bool donor = false;
  bool acceptor = false;
  bool metal = false;
};

}  // namespace sixfold::refine

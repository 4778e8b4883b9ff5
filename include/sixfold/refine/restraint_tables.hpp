// A model's restraints, ready to upload.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "sixfold/refine/kernels/restraint_terms.hpp"

namespace sixfold::refine {

/// A list for each atom, one after another.
template <typename T>
struct AtomLists {
  std::vector<std::int32_t> starts{0};  ///< One more than there are atoms.
  std::vector<T> items;

  std::span<const T> operator[](int atom) const {
    return {items.data() + starts[atom], items.data() + starts[atom + 1]};
  }
};

struct RestraintTables {
  std::vector<AtomType> types;
  std::vector<Term> terms;
  std::vector<Plane> planes;
  std::vector<std::int32_t> plane_atoms;
  AtomLists<Membership> term_memberships;
  AtomLists<Membership> plane_memberships;
  AtomLists<Relative> relatives;  ///< In the atoms' order, each atom among its own.

  std::vector<Affine3> link_images;      ///< Orthogonal.
  std::vector<Matrix3> site_projectors;  ///< Onto the shifts that keep an atom on its special position.

  Matrix3 orthogonalise;
  std::array<double, 3> cell_widths{};  ///< Between opposite faces, in Å.
  /// For each symmetry operator, the identity first: from orthogonal coordinates to the mate's fractional
  /// ones.
  std::vector<Affine3> to_mates;
  std::vector<Matrix3> rotations;  ///< The operators' own, orthogonal.
};

}  // namespace sixfold::refine

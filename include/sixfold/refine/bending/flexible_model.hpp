// How a model may bend: a sum of smooth random fields in each of its parts, of shifts and of ln B.
#pragma once

#include <span>
#include <vector>

#include <gemmi/math.hpp>

#include "sixfold/refine/bending/links.hpp"

namespace sixfold::refine {

struct FlexibleAtom {
  gemmi::Vec3 position;  ///< In its part's frame.
  double b = 0;
  double weight = 1;  ///< Its electrons, over carbon's.
};

struct SparseRows {
  std::vector<int> first{0};
  std::vector<kernels::Link> links;

  int rows() const { return static_cast<int>(first.size()) - 1; }
  void end_row() { first.push_back(static_cast<int>(links.size())); }
};

/// Does not depend on where the parts lie, so all placements of them share one.
struct FlexibleModel {
  /// The sharpest atoms are given this B, in Å², and the others keep their distance from it.
  static constexpr double kLeastB = 15;

  /// Of a held distance, in Å. Tighter restraints slow the bending, and predict no better.
  static constexpr double kDistanceSigma = 0.15;

  explicit FlexibleModel(std::span<const std::vector<FlexibleAtom>> parts);

  std::vector<FlexibleAtom> atoms;
  std::vector<int> first_atom{0};  ///< Of each part, and one past the last.
  SparseRows nodes_of_atom;
  /// Its transpose, with long rows cut into pieces so that no thread has much more to do than another.
  SparseRows atoms_of_piece;
  std::vector<int> first_piece{0};  ///< Of each node, and one past the last.
  SparseRows neighbours;            ///< The distances that are held: bonds, and across angles.
  /// Four variables to a node, in units that give each about the same curvature.
  std::vector<float> scales;  ///< From a variable to its field.
  std::vector<float> priors;  ///< One over a variable's variance.

  int parts() const { return static_cast<int>(first_atom.size()) - 1; }
  int variables() const { return static_cast<int>(scales.size()); }
  /// The atoms in the crystal, with these values of the variables.
  std::vector<FlexibleAtom> bent(std::span<const float> values,
                                 std::span<const gemmi::Transform> to_crystal) const;
};

}  // namespace sixfold::refine

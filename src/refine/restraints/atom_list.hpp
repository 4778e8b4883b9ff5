// A model's atoms by their numbers, with what is needed to find them by name, place and symmetry.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <gemmi/model.hpp>

#include "sixfold/refine/kernels/vector3.hpp"

namespace sixfold::refine {

struct ListedAtom {
  const gemmi::Atom* source;
  int residue;
  std::string name;  ///< In a standard residue, today's name for an old one.
  gemmi::Position pos;
  char altloc;
  bool described = false;  ///< By a dictionary.

  bool is_metal() const { return source->element.is_metal(); }
};

struct ListedResidue {
  const gemmi::Chain* chain;
  const gemmi::Residue* source;
  int first;  ///< Its atoms.
  int end;
  std::string altlocs;
};

/// It points into the structure. Residues with only hydrogens are left out.
struct AtomList {
  explicit AtomList(const gemmi::Structure& structure);

  int size() const { return static_cast<int>(atoms.size()); }
  const ListedAtom& operator[](int atom) const { return atoms[atom]; }
  const ListedResidue& residue_of(int atom) const { return residues[atoms[atom].residue]; }

  /// The atom of this conformer, or of all; -1 if there is none.
  int find(int residue, std::string_view name, char altloc) const;
  bool coexist(int a, int b) const { return gemmi::is_same_conformer(atoms[a].altloc, atoms[b].altloc); }
  double distance(int a, int b) const { return atoms[a].pos.dist(atoms[b].pos); }
  /// The sum of their covalent radii.
  double bond_length(int a, int b) const;
  /// Like "LYS A 13" and "CA of LYS A 13".
  std::string residue_label(int residue) const;
  std::string atom_label(int atom) const;

  /// In orthogonal coordinates.
  gemmi::Transform transform_to(const gemmi::NearestImage& image) const;

  /// Calls `visit(a, b)` for each atom `a` of `from`, and each `b` of `among` that can coexist with it within
  /// `radius`. With `mates`, `b` may lie in a symmetry mate, and may be `a` itself.
  void for_close_pairs(std::span<const int> from, std::span<const int> among, double radius, bool mates,
                       const std::function<void(int, int)>& visit) const;

  std::vector<ListedAtom> atoms;
  std::vector<ListedResidue> residues;
  gemmi::UnitCell cell;  ///< With the space group's operators as its images.
};

Vector3 to_floats(const gemmi::Vec3& v);
Matrix3 to_floats(const gemmi::Mat33& matrix);
Affine3 to_floats(const gemmi::Transform& transform);

}  // namespace sixfold::refine

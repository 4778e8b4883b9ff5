// Amino acids and nucleotides with ideal geometry, built from torsion angles.
#pragma once

#include <array>
#include <string>
#include <vector>

#include <gemmi/unitcell.hpp>

#include "sixfold/core/random.hpp"

namespace sixfold::simulation {

/// In degrees. Amino acids: φ, ψ, χ1 to χ4. Nucleotides: ε, ζ (of the link before), α, β, γ, χ.
using Torsions = std::array<double, 6>;
/// The three atoms of a residue that the next one is built on.
using Anchor = std::array<gemmi::Position, 3>;

struct AtomRule {
  std::string name;
  std::array<int, 3> parents{};  ///< 0 to 2 are the anchor; the residue's own atoms follow.
  double bond = 0;
  double angle_deg = 0;
  double torsion_deg = 0;
  int variable = -1;  ///< The member of Torsions that is added to `torsion_deg`, if any.
};

struct Monomer {
  std::string name;
  char letter = 'X';
  std::vector<AtomRule> atoms;
  std::size_t backbone_atoms = 0;  ///< These come first. They include CB, and the sugar.
  std::array<int, 3> anchor_atoms{};
};

struct BuiltResidue {
  const Monomer* monomer = nullptr;
  Torsions torsions{};
  std::vector<gemmi::Position> atoms;

  Anchor anchor() const;
};

const Monomer& amino_acid(char letter);
const Monomer& nucleotide(char letter);

BuiltResidue build_residue(const Monomer& monomer, const Torsions& torsions, const Anchor& before);
/// An anchor for a chain's first residue.
Anchor free_anchor(const gemmi::Position& where, Random& random);

gemmi::Vec3 random_direction(Random& random);
gemmi::Mat33 random_rotation(Random& random);
gemmi::Mat33 rotation_about(const gemmi::Vec3& unit_axis, double angle_deg);

}  // namespace sixfold::simulation

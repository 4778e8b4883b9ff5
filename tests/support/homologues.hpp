// Relatives of simulated molecules, whose true alignment is known.
#pragma once

#include <algorithm>
#include <string>

#include <gemmi/model.hpp>
#include <gemmi/modify.hpp>
#include <gemmi/resinfo.hpp>

#include "sixfold/core/random.hpp"

namespace sixfold::testing {

inline std::string random_amino_acid(Random& random) {
  return gemmi::expand_one_letter("ACDEFGHIKLMNPQRSTVWY"[random.below(20)], gemmi::ResidueKind::AA);
}

/// Residue n becomes n + `offset`. A changed one has another name, and no atoms past CB.
inline gemmi::Structure homologue_of(gemmi::Structure structure, double identity, int offset,
                                     std::uint64_t seed) {
  Random random(seed);
  structure.entities.clear();
  for (gemmi::Residue& residue : structure.models[0].chains[0].residues) {
    residue.seqid.num = *residue.seqid.num + offset;
    if (random.uniform() < identity) continue;
    residue.name = random_amino_acid(random);
    std::erase_if(residue.atoms, [&](const gemmi::Atom& atom) {
      return atom.name.size() > 1 && atom.name != "CA" && (atom.name != "CB" || residue.name == "GLY");
    });
  }
  return structure;
}

/// A quarter turn about z, and then the shift.
template <typename Molecule>
Molecule turned(Molecule molecule, const gemmi::Vec3& shift) {
  gemmi::transform_pos_and_adp(molecule, {{0, -1, 0, 1, 0, 0, 0, 0, 1}, shift});
  return molecule;
}

inline void add_chain(gemmi::Structure& structure, gemmi::Chain chain, const std::string& name) {
  chain.name = name;
  for (gemmi::Residue& residue : chain.residues) residue.subchain = name + "xp";
  structure.models[0].chains.push_back(std::move(chain));
}

}  // namespace sixfold::testing

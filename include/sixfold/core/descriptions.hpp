// What a model's file says in words, for which gemmi has no place: compounds, their sources and the names of
// residues. It travels in gemmi::Structure::info under these keys, as the file had it.
#pragma once

#include <string>
#include <string_view>

namespace sixfold {

/// Such words name chains or entities, and so hold only for one copy of the model.
inline constexpr std::string_view kAboutMolecule = "molecule ";
inline constexpr std::string_view kAboutResidue = "residue ";

/// `item` is a PDB record's name or an mmCIF tag, and `id` an entity's name.
inline std::string molecule_key(std::string_view item, std::string_view id = {}) {
  return std::string(kAboutMolecule).append(item).append(" ").append(id);
}

inline std::string residue_key(std::string_view item, std::string_view residue_name) {
  return std::string(kAboutResidue).append(item).append(" ").append(residue_name);
}

}  // namespace sixfold

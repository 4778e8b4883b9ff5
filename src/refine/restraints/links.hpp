// Bonds between residues: along chains, as recorded in the file, and as the distances show them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "atom_list.hpp"
#include "dictionary.hpp"
#include "standard_residues.hpp"

namespace sixfold::refine {

/// With neither `standard` nor `described`, it is held to its input length.
struct Link {
  int first;  ///< The bonded atoms, in the order of the link's description.
  int second;
  std::optional<StandardLink> standard;
  const gemmi::ChemLink* described = nullptr;
  std::optional<gemmi::Transform> image;  ///< Moves the second, if the bond is to a symmetry mate.
};

std::vector<Link> find_links(const gemmi::Structure& structure, const AtomList& atoms,
                             const Dictionary& dictionary, std::vector<std::string>& notes);

/// Gives a record to each disulfide that has none, so that the next program keeps it too.
void record_disulfides(gemmi::Structure& structure);

}  // namespace sixfold::refine

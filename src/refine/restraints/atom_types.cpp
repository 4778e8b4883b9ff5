// United-atom radii (Tsai et al. 1999), and ionic radii (Shannon 1976). An atom's kind is read from its
// bonds, so that residues with no dictionary have kinds too.
#include <algorithm>

#include "steps.hpp"

namespace sixfold::refine {
namespace {

using gemmi::El;

/// Bonds between carbon, nitrogen and oxygen that are shorter are double, aromatic or amide bonds, in Å.
constexpr float kShortestSingleBond = 1.402F;
constexpr float kLongestCarbonyl = 1.3F;

/// For an atom that binds a metal, its share of the distance. A carbon's keeps it in the second shell.
float ion_radius_of(El element) {
  switch (element) {
    case El::O:
    case El::F:
      return 1.25F;
    case El::N:
      return 1.3F;
    case El::Na:
    case El::Ca:
      return 1.0F;
    case El::K:
    case El::Rb:
    case El::Cs:
    case El::Ba:
      return 1.35F;
    default:
      return gemmi::is_metal(element) ? 0.7F : 1.5F;
  }
}

void assign_type(AtomType& type, const ListedAtom& atom, std::size_t neighbours, float shortest_bond) {
  const gemmi::Element element = atom.source->element;
  const bool unsaturated = shortest_bond < kShortestSingleBond;
  type.occupancy = atom.source->occ;
  type.residue = atom.residue;
  type.altloc = atom.altloc;
  type.metal = element.is_metal();
  type.ion_radius = ion_radius_of(element);
  type.radius = element.vdw_r();
  if (element == El::C) {
    type.radius = !unsaturated ? 1.94F : neighbours > 2 || shortest_bond < kLongestCarbonyl ? 1.75F : 1.82F;
  } else if (element == El::N) {
    type.radius = 1.6F;
    type.donor = true;
    type.acceptor = unsaturated && neighbours == 2 && atom.name != "N";
  } else if (element == El::O) {
    type.radius = 1.52F;
    type.donor = shortest_bond > kLongestCarbonyl;
    type.acceptor = true;
  } else if (!type.metal) {
    if (element == El::S) type.radius = 1.88F;
    type.acceptor = element != El::P;
  }
}

}  // namespace

void assign_atom_types(const AtomList& atoms, RestraintTables& tables) {
  std::vector<float> shortest(atoms.size(), 9);
  std::vector<std::size_t> neighbours(atoms.size());
  for (const Term& term : tables.terms) {
    if (term.kind != TermKind::Bond) continue;
    if (atoms[term.atoms[0]].is_metal() || atoms[term.atoms[1]].is_metal()) continue;
    for (const int atom : {term.atoms[0], term.atoms[1]}) {
      shortest[atom] = std::min(shortest[atom], term.target);
      ++neighbours[atom];
    }
  }
  for (int i = 0; i < atoms.size(); ++i) assign_type(tables.types[i], atoms[i], neighbours[i], shortest[i]);
}

}  // namespace sixfold::refine

#include "sixfold/refine/restraints.hpp"

#include <set>

#include <fmt/format.h>

#include "steps.hpp"

namespace sixfold::refine {
namespace {

std::set<std::string> names_needing_restraints(const AtomList& atoms) {
  std::set<std::string> names;
  for (const ListedResidue& residue : atoms.residues) {
    if (residue.end - residue.first > 1 && !residue.source->is_water()) names.insert(residue.source->name);
  }
  return names;
}

void describe_crystal(const gemmi::UnitCell& cell, RestraintTables& tables) {
  tables.orthogonalise = to_floats(cell.orth.mat);
  tables.cell_widths = {1 / cell.ar, 1 / cell.br, 1 / cell.cr};
  for (int op = 0; op <= std::ssize(cell.images); ++op) {
    const gemmi::Transform to_mate = op == 0 ? cell.frac : cell.images[op - 1].combine(cell.frac);
    tables.to_mates.push_back(to_floats(to_mate));
    tables.rotations.push_back(op == 0 ? diagonal_matrix(1) : to_floats(cell.orth.mat.multiply(to_mate.mat)));
  }
}

}  // namespace

Restraints make_restraints(const gemmi::Structure& structure, const RestraintOptions& options) {
  Restraints restraints;
  AtomList atoms(structure);
  const auto tables = std::make_shared<RestraintTables>();
  tables->types.resize(atoms.size());
  tables->terms.reserve(4 * atoms.atoms.size());
  describe_crystal(atoms.cell, *tables);
  place_on_special_positions(atoms, *tables);

  const Dictionary dictionary = read_dictionary(options.dictionaries, names_needing_restraints(atoms));
  match_dictionary(atoms, dictionary, restraints.notes);
  const std::vector<Link> links = find_links(structure, atoms, dictionary, restraints.notes);
  add_dictionary_terms(atoms, dictionary, links, *tables);
  add_held_terms(atoms, links, *tables);
  if (const int chains = options.ncs ? add_ncs_terms(atoms, *tables) : 0; chains > 0) {
    restraints.notes.push_back(fmt::format("Local NCS restraints tie {} chains to their copies.", chains));
  }
  assign_atom_types(atoms, *tables);
  index_terms(*tables);

  restraints.tables = tables;
  restraints.sites = sites_of(structure);
  for (int i = 0; i < atoms.size(); ++i) {
    const Vector3 place = to_floats(atoms[i].pos);
    restraints.sites[i] = {place.x, place.y, place.z, restraints.sites[i].b};
  }
  return restraints;
}

}  // namespace sixfold::refine

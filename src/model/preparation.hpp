// The steps from a file's atoms to a body.
#pragma once

#include <string>
#include <tuple>
#include <vector>

#include <gemmi/model.hpp>

#include "sixfold/model/body.hpp"

namespace sixfold {

inline bool in_polymer(const gemmi::Residue& residue) {
  return residue.entity_type == gemmi::EntityType::Polymer;
}
bool is_nucleotide(const gemmi::Residue& residue);
/// CA, or else C4' or P, or else the first atom.
const gemmi::Atom& central_atom(const gemmi::Residue& residue);

/// Appends CA, or P, C4' and a base atom.
void append_trace(const gemmi::Residue& residue, std::vector<gemmi::Vec3>& trace);

/// Of two residues that are alternatives at one place, only the first is visited.
template <typename Visit>
void for_polymer_residues(const gemmi::Chain& chain, const Visit& visit) {
  const gemmi::Residue* previous = nullptr;
  for (const gemmi::Residue& residue : chain.residues) {
    const bool alternative =
        previous != nullptr && previous->seqid == residue.seqid && residue.atoms[0].has_altloc();
    previous = &residue;
    if (in_polymer(residue) && !alternative) visit(residue);
  }
}
template <typename Visit>
void for_polymer_residues(const gemmi::Model& model, const Visit& visit) {
  for (const gemmi::Chain& chain : model.chains) for_polymer_residues(chain, visit);
}

/// What identifies a residue across the MODELs of a file.
using ResidueKey = std::tuple<std::string, int, char, std::string>;
inline ResidueKey residue_key(const gemmi::Chain& chain, const gemmi::Residue& residue) {
  return {chain.name, residue.seqid.num.value, residue.seqid.icode, residue.name};
}

/// Marks as polymer the residues of a chain that a stray TER or HETATM record set apart, and no waters.
void mend_entity_types(gemmi::Chain& chain);

/// Removes the residues for which `unwanted` holds, and any residues and chains left empty.
template <typename Predicate>
std::size_t remove_residues(gemmi::Model& model, const Predicate& unwanted) {
  std::size_t removed = 0;
  for (gemmi::Chain& chain : model.chains) {
    gemmi::remove_empty_children(chain);
    removed += std::erase_if(chain.residues, unwanted);
  }
  gemmi::remove_empty_children(model);
  return removed;
}

/// What describes the molecule itself, with no atoms and nothing of the crystal that it came from.
gemmi::Structure molecule_header(const gemmi::Structure& structure);

/// Turns pLDDT or errors into B, and with `trim` removes the unreliable residues. Returns how many it
/// removed.
std::size_t convert_to_b(gemmi::Model& model, BColumn column, bool trim);

/// Superposes the MODELs on the first, and removes those that are not the same molecule.
/// Returns Body::ensemble_variance.
double superpose_members(std::vector<gemmi::Model>& models);

/// Moves `member` onto `first` by their sequences, whatever their numbers. False if it has another fold.
bool superpose_homologue(const gemmi::Model& first, gemmi::Model& member);

/// Body::symmetries, for a body whose trace and frame are set.
std::vector<gemmi::Transform> find_own_symmetries(const gemmi::Model& model, const Body& body);

/// `structure` holds exactly the atoms wanted, and several MODELs only if they are superposed.
Body describe_body(gemmi::Structure structure);
/// The same for some of `source`'s atoms, whose MODELs it superposes again.
Body derive_body(const Body& source, gemmi::Structure structure);

Mass mass_of(const gemmi::Model& model);
/// Sets the mass and completeness of a body that was just described, if `mass` is more than its atoms'.
void stand_for(Body& body, const Mass& mass);

inline const gemmi::Structure& all_members(const Body& body) {
  return body.ensemble ? *body.ensemble : *body.atoms;
}

}  // namespace sixfold

#include <algorithm>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "sixfold/core/errors.hpp"
#include "steps.hpp"

namespace sixfold::refine {
namespace {

/// Names such as LIG and UNL are in the libraries too, as other molecules.
bool is_the_same_molecule(const AtomList& atoms, int residue, const gemmi::ChemComp& monomer) {
  for (int i = atoms.residues[residue].first; i < atoms.residues[residue].end; ++i) {
    const auto found = monomer.find_atom(atoms[i].name);
    if (found == monomer.atoms.end() || found->el != atoms[i].source->element) return false;
  }
  return std::ranges::none_of(monomer.rt.bonds, [&](const gemmi::Restraints::Bond& bond) {
    const char altloc = atoms.residues[residue].altlocs[0];
    const int a = atoms.find(residue, bond.id1.atom, altloc);
    const int b = atoms.find(residue, bond.id2.atom, altloc);
    return a >= 0 && b >= 0 && atoms.distance(a, b) > bond.value + 1;
  });
}

/// Returns whether every atom is described.
bool match_residue(AtomList& atoms, int residue, const gemmi::ChemComp& monomer,
                   const Dictionary::Origin& origin) {
  if (origin.source == Dictionary::Source::Library && !is_the_same_molecule(atoms, residue, monomer)) {
    return false;
  }
  bool whole = true;
  for (int i = atoms.residues[residue].first; i < atoms.residues[residue].end; ++i) {
    ListedAtom& atom = atoms.atoms[i];
    atom.described = monomer.has_atom(atom.name);
    whole = whole && atom.described;
    if (!atom.described && origin.source == Dictionary::Source::File) {
      throw InputError(
          fmt::format("{}: {} has no atom {}, which {} has; give the dictionary that names its atoms",
                      origin.file, monomer.name, atom.name, atoms.residue_label(residue)));
    }
    const int first = atoms.find(residue, atom.name, atom.altloc);
    if (atom.described && atoms[first].altloc == atom.altloc && first != i) {
      throw InputError(
          fmt::format("{} cannot be restrained: it has two atoms named {}; delete one, or give "
                      "them alternative locations",
                      atoms.residue_label(residue), atom.name));
    }
    // An atom with no altloc beside alternatives of the same name cannot be found by its name.
    atom.described = atom.described && first == i;
  }
  return whole;
}

void refuse_trace(const AtomList& atoms) {
  int standard = 0;
  std::vector<int> bare;
  for (int r = 0; r < std::ssize(atoms.residues); ++r) {
    const ListedResidue& residue = atoms.residues[r];
    if (standard_residue(residue.source->name) == nullptr) continue;
    ++standard;
    if (residue.end - residue.first == 1) bare.push_back(r);
  }
  if (2 * std::ssize(bare) <= standard) return;
  throw InputError(
      fmt::format("{} cannot be restrained: like most residues here it has only one atom; refine a "
                  "model with a whole backbone",
                  atoms.residue_label(bare[0])));
}

}  // namespace

void match_dictionary(AtomList& atoms, const Dictionary& dictionary, std::vector<std::string>& notes) {
  refuse_trace(atoms);
  std::set<std::string> unknown;
  std::set<std::string> unlike;
  for (int r = 0; r < std::ssize(atoms.residues); ++r) {
    const ListedResidue& residue = atoms.residues[r];
    const std::string& name = residue.source->name;
    const auto origin = dictionary.origins.find(name);
    if (origin != dictionary.origins.end()) {
      if (!match_residue(atoms, r, dictionary.entries.monomers.at(name), origin->second)) unlike.insert(name);
    } else if (residue.end - residue.first > std::max<int>(1, static_cast<int>(residue.altlocs.size()))) {
      unknown.insert(name);
    }
  }
  if (!unknown.empty()) {
    notes.push_back(
        fmt::format("Held to the input geometry, for want of a dictionary: {}. Give one with "
                    "--restraints, or set CLIBD_MON.",
                    fmt::join(unknown, ", ")));
  }
  if (!unlike.empty()) {
    notes.push_back(
        fmt::format("Held to the input geometry where the atoms differ from the dictionary's: {}.",
                    fmt::join(unlike, ", ")));
  }
}

}  // namespace sixfold::refine

// What chemistry says about a model. Atoms are those of its first MODEL, numbered in the structure's order
// with hydrogens left out.
#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "sixfold/refine/site.hpp"

namespace gemmi {
struct Structure;
}

namespace sixfold::refine {

struct RestraintOptions {
  /// Dictionary files, folders of them, and monomer libraries. The first to define a residue is used.
  std::vector<std::filesystem::path> dictionaries;
  bool ncs = false;  ///< Hold the local distances of like chains together.
};

struct RestraintTables;

struct Restraints {
  /// The model's atoms, with those on special positions moved exactly onto them. Refinement starts here.
  std::vector<Site> sites;
  /// For the user, such as which residues are held to their input geometry.
  std::vector<std::string> notes;
  std::shared_ptr<const RestraintTables> tables;
};

/// The structure has its crystal's cell and space group. Throws InputError, naming the residue or the file.
Restraints make_restraints(const gemmi::Structure& structure, const RestraintOptions& options);

std::vector<Site> sites_of(const gemmi::Structure& structure);
/// Hydrogens ride on the atoms that they are bonded to, and anisotropic displacements are dropped.
void move_to_sites(gemmi::Structure& structure, std::span<const Site> sites);

}  // namespace sixfold::refine

// What a model's file says of its atoms, and how that follows them into a crystal: links, cis peptides,
// secondary structure, modified residues and entities.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include <gemmi/model.hpp>

namespace sixfold {

/// One placed copy of a model, with its parts joined.
struct JoinedCopy {
  const gemmi::Structure* source = nullptr;
  gemmi::Model model;  ///< Its chains still have their file's names.
  std::map<std::string, std::string> new_names;
};

/// The links of `structure`, each with its length there, and marked if it reaches a symmetry mate.
std::vector<gemmi::Connection> measured_links(const gemmi::Structure& structure);

/// Numbers the atoms from `last + 1`, and returns the last number. CONECT records follow
/// where the old numbers were unambiguous. With `count_ter`, each polymer's TER record takes a number too.
int renumber_atoms(gemmi::Model& model, std::map<int, std::vector<int>>& bonds, int last, bool count_ter);

/// Adds the copy's records that still hold to `structure`, which has its cell and symmetry.
void add_records(const JoinedCopy& copy, gemmi::Structure& structure);

/// Adds the names of the copy's residues, and what its file says of the whole molecule if it is `alone`.
void add_descriptions(const JoinedCopy& copy, bool alone, gemmi::Structure& structure);

/// Sets the subchains, entities and label_seq_id of the only MODEL. `sources` has the file of each chain.
void set_entities(gemmi::Structure& structure, std::span<const gemmi::Structure* const> sources);

}  // namespace sixfold

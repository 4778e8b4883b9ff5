// The steps that fill a model's RestraintTables, in the order that they run.
#pragma once

#include <numeric>
#include <span>
#include <string>
#include <vector>

#include "atom_list.hpp"
#include "dictionary.hpp"
#include "links.hpp"
#include "sixfold/refine/restraint_tables.hpp"

namespace sixfold::refine {

/// Moves atoms onto the special positions that they occupy. Fills the projectors, and `special` of the types.
void place_on_special_positions(AtomList& atoms, RestraintTables& tables);

/// Marks the atoms that the dictionary describes. Throws InputError for a residue that cannot be restrained.
void match_dictionary(AtomList& atoms, const Dictionary& dictionary, std::vector<std::string>& notes);

/// The terms of described residues and links.
void add_dictionary_terms(const AtomList& atoms, const Dictionary& dictionary, std::span<const Link> links,
                          RestraintTables& tables);

/// Holds what no dictionary describes to its input geometry.
void add_held_terms(const AtomList& atoms, std::span<const Link> links, RestraintTables& tables);

/// Local NCS restraints between like chains. Returns the number of chains that have them.
int add_ncs_terms(const AtomList& atoms, RestraintTables& tables);

/// Radii, and roles in hydrogen bonds.
void assign_atom_types(const AtomList& atoms, RestraintTables& tables);

/// Each atom's memberships and relatives.
void index_terms(RestraintTables& tables);

// What the steps share.

/// Each atom's bonded neighbours in the model itself, by the terms so far.
AtomLists<int> bonded_atoms(const RestraintTables& tables);

/// `for_each(put)` calls `put(atom, item)` for every item, and is called twice.
template <typename T, typename ForEach>
AtomLists<T> list_by_atom(std::size_t atoms, const ForEach& for_each) {
  AtomLists<T> lists;
  lists.starts.assign(atoms + 1, 0);
  for_each([&](int atom, const T&) { ++lists.starts[atom + 1]; });
  std::partial_sum(lists.starts.begin(), lists.starts.end(), lists.starts.begin());
  lists.items.resize(lists.starts.back());
  std::vector<std::int32_t> next = lists.starts;
  for_each([&](int atom, const T& item) { lists.items[next[atom]++] = item; });
  return lists;
}

Term make_term(TermKind kind, std::span<const int> atoms, double target, double sigma);
void add_plane(RestraintTables& tables, std::span<const int> atoms, double sigma);

constexpr double kChiralSigma = 0.2;  ///< In Å³.

}  // namespace sixfold::refine

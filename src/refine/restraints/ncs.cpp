// Local NCS restraints (Murshudov et al. 2011): short distances are alike in like chains, wherever the chains
// lie.
#include <algorithm>
#include <cmath>
#include <map>

#include "steps.hpp"

namespace sixfold::refine {
namespace {

constexpr double kNcsReach = 4.2;
constexpr double kNcsSigma = 0.05;
/// Distances that differ by more at the start, in Å, belong to different conformations.
constexpr double kLargestNcsDifference = 1;
constexpr int kFewestNcsResidues = 5;

/// A chain's standard residues, by their numbers.
using NumberedChain = std::map<gemmi::SeqId, int>;

std::vector<NumberedChain> numbered_chains(const AtomList& atoms) {
  std::vector<NumberedChain> chains;
  const gemmi::Chain* current = nullptr;
  for (int r = 0; r < std::ssize(atoms.residues); ++r) {
    const ListedResidue& residue = atoms.residues[r];
    if (standard_residue(residue.source->name) == nullptr) continue;
    if (std::exchange(current, residue.chain) != residue.chain) chains.emplace_back();
    chains.back().emplace(residue.source->seqid, r);
  }
  return chains;
}

/// The pairs of equivalent residues; none unless nine tenths of those that overlap are the same. Copies are
/// numbered alike, or from different starts, which often differ by whole hundreds.
std::vector<std::pair<int, int>> equivalent_residues(const AtomList& atoms, const NumberedChain& first,
                                                     const NumberedChain& second) {
  const int apart = *second.begin()->first.num - *first.begin()->first.num;
  for (const int offset : {0, apart, 100 * static_cast<int>(std::lround(apart / 100.0))}) {
    std::vector<std::pair<int, int>> pairs;
    std::size_t overlap = 0;
    for (const auto& [id, residue] : first) {
      const auto other = second.find(gemmi::SeqId(*id.num + offset, id.icode));
      if (other == second.end()) continue;
      ++overlap;
      if (atoms.residues[residue].source->name == atoms.residues[other->second].source->name) {
        pairs.emplace_back(residue, other->second);
      }
    }
    const bool enough =
        pairs.size() >= kFewestNcsResidues && 2 * overlap >= std::min(first.size(), second.size());
    if (enough && 10 * pairs.size() >= 9 * overlap) return pairs;
  }
  return {};
}

/// Each chain is tied to the next of its kind, so that the terms grow in step with the atoms.
struct NcsPairing {
  std::vector<int> atom_in_next;  ///< -1 for none.
  std::vector<int> chain;
  int chains_tied = 0;
};

NcsPairing pair_like_chains(const AtomList& atoms) {
  NcsPairing pairing{std::vector(atoms.size(), -1), std::vector(atoms.size(), -1)};
  const std::vector<NumberedChain> chains = numbered_chains(atoms);
  std::vector<std::vector<int>> kinds;
  for (int c = 0; c < std::ssize(chains); ++c) {
    const auto kind = std::ranges::find_if(kinds, [&](const std::vector<int>& members) {
      return !equivalent_residues(atoms, chains[members[0]], chains[c]).empty();
    });
    (kind == kinds.end() ? kinds.emplace_back() : *kind).push_back(c);
  }
  for (const std::vector<int>& members : kinds) {
    const int count = static_cast<int>(members.size());
    if (count > 1) pairing.chains_tied += count;
    for (int m = 0; m < (count > 2 ? count : count - 1); ++m) {
      const NumberedChain& next = chains[members[(m + 1) % count]];
      for (const auto& [residue, other] : equivalent_residues(atoms, chains[members[m]], next)) {
        for (int i = atoms.residues[residue].first; i < atoms.residues[residue].end; ++i) {
          const int like = atoms.find(other, atoms[i].name, '\0');
          if (like < 0 || atoms[i].altloc != '\0' || atoms[like].altloc != '\0') continue;
          pairing.atom_in_next[i] = like;
          pairing.chain[i] = members[m];
        }
      }
    }
  }
  return pairing;
}

}  // namespace

int add_ncs_terms(const AtomList& atoms, RestraintTables& tables) {
  const NcsPairing pairing = pair_like_chains(atoms);
  std::vector<int> paired;
  for (int i = 0; i < atoms.size(); ++i) {
    if (pairing.atom_in_next[i] >= 0) paired.push_back(i);
  }
  const AtomLists<int> bonded = bonded_atoms(tables);
  const auto within_two_bonds = [&](int a, int b) {
    return std::ranges::any_of(bonded[a],
                               [&](int c) { return c == b || std::ranges::count(bonded[c], b) > 0; });
  };
  atoms.for_close_pairs(paired, paired, kNcsReach, false, [&](int a, int b) {
    if (b < a || pairing.chain[a] != pairing.chain[b] || within_two_bonds(a, b)) return;
    const std::array four{a, b, pairing.atom_in_next[a], pairing.atom_in_next[b]};
    if (std::abs(atoms.distance(a, b) - atoms.distance(four[2], four[3])) > kLargestNcsDifference) return;
    tables.terms.push_back(make_term(TermKind::EqualLengths, four, 0, kNcsSigma));
  });
  return pairing.chains_tied;
}

}  // namespace sixfold::refine

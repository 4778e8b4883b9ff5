#include "sixfold/refine/rebuild.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include <gemmi/calculate.hpp>

#include "rotamers.hpp"
#include "sixfold/refine/restraint_tables.hpp"

namespace sixfold::refine {
namespace {

// Of a carbonyl oxygen, in units of the main chain's level.
constexpr double kWeakOxygen = 0.6;
constexpr double kLeastFlipGain = 0.4;
constexpr double kLeastFlippedOxygen = 0.4;
/// For a change to stay, in units of the density's rms.
constexpr double kLeastSupport = 0.5;

/// Turns the peptide from atom `c` to atom `n` about the line between its CA atoms.
std::optional<Rebuilt> try_flip(Surroundings& surroundings, int c, int n) {
  const AtomList& atoms = surroundings.atoms();
  const int o = atoms.find(atoms[c].residue, "O", '\0');
  const int from = atoms.find(atoms[c].residue, "CA", '\0');
  const int to = atoms.find(atoms[n].residue, "CA", '\0');
  if (o < 0 || from < 0 || to < 0 || atoms.residue_of(n).source->name == "PRO") return std::nullopt;
  const double level = (surroundings.level(atoms[c].residue) + surroundings.level(atoms[n].residue)) / 2;
  const double before = surroundings.support().at(surroundings.place(o)) / level;
  const gemmi::Position pivot = surroundings.place(from);
  const gemmi::Vec3 axis = surroundings.place(to) - pivot;
  const bool trans = axis.length() > 3.4;
  if (before > kWeakOxygen || !trans) return std::nullopt;

  // The oxygen's neighbours within three bonds are closer than any contact.
  std::vector<int> own{
      c, o, n, from, to, atoms.find(atoms[c].residue, "N", '\0'), atoms.find(atoms[c].residue, "CB", '\0')};
  const std::vector<Obstacle> obstacles = surroundings.obstacles(surroundings.place(c), own);
  const std::array moving{o, c, n};
  std::optional<std::array<gemmi::Position, 3>> best;
  double best_score = std::max(before + kLeastFlipGain, kLeastFlippedOxygen);
  for (int angle = 90; angle <= 270; angle += 15) {
    std::array<gemmi::Position, 3> places;
    std::ranges::transform(moving, places.begin(), [&](int atom) {
      const gemmi::Vec3 arm = surroundings.place(atom) - pivot;
      return pivot + gemmi::Position(gemmi::rotate_about_axis(arm, axis.normalized(), gemmi::rad(angle)));
    });
    const double score =
        surroundings.support().at(places[0]) / level - overlap_with(obstacles, places[0], true);
    if (score > best_score) std::tie(best_score, best) = std::tie(score, places);
  }
  if (!best) return std::nullopt;
  return surroundings.move(moving, *best, from);
}

/// Residues with one whole conformer.
std::vector<bool> movable_residues(const AtomList& atoms) {
  std::vector<bool> movable(atoms.residues.size(), true);
  for (const ListedAtom& atom : atoms.atoms) {
    if (atom.altloc != '\0' || atom.source->occ <= 0) movable[atom.residue] = false;
  }
  return movable;
}

}  // namespace

std::vector<Rebuilt> rebuild(const gemmi::Structure& structure, const Restraints& restraints,
                             const ModelMaps& maps, std::span<Site> sites) {
  const AtomList atoms(structure);
  Surroundings surroundings(atoms, maps, sites);
  const std::vector<bool> movable = movable_residues(atoms);
  std::vector<bool> tied(atoms.residues.size());
  std::vector<Rebuilt> changes;
  for (const Term& term : restraints.tables->terms) {
    if (term.kind != TermKind::Bond) continue;
    const ListedAtom& a = atoms[term.atoms[0]];
    const ListedAtom& b = atoms[term.atoms[1]];
    if (a.residue == b.residue && term.in_image == 0) continue;
    if (a.name != "C" || b.name != "N" || term.in_image != 0) {
      tied[a.residue] = tied[b.residue] = true;
    } else if (movable[a.residue] && movable[b.residue]) {
      if (auto change = try_flip(surroundings, term.atoms[0], term.atoms[1])) changes.push_back(*change);
    }
  }
  for (int residue = 0; residue < std::ssize(atoms.residues); ++residue) {
    if (!movable[residue] || tied[residue]) continue;
    if (auto change = try_rotamers(surroundings, residue)) changes.push_back(*change);
  }
  return changes;
}

int keep_supported(std::span<const Rebuilt> changes, const ModelMaps& maps, std::span<Site> sites) {
  const MapSupport support(maps);
  int kept = 0;
  for (const Rebuilt& change : changes) {
    if (support.mean_at(change.atoms, sites) > std::max(change.support_before, kLeastSupport)) {
      ++kept;
      continue;
    }
    for (std::size_t i = 0; i < change.atoms.size(); ++i) sites[change.atoms[i]] = change.before[i];
  }
  return kept;
}

}  // namespace sixfold::refine

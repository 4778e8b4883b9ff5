// Rotamers are built a χ angle at a time, from staggered bonds and from planar groups at any turn. Only the
// best partial side chains grow further.
#include "rotamers.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <string_view>

#include <gemmi/calculate.hpp>

namespace sixfold::refine {
namespace {

constexpr std::size_t kRotamersKept = 12;
// Scores are for each atom, in units of the main chain's level.
constexpr double kWeakAtom = 0.65;    ///< A side chain is tried if it has a weaker atom.
constexpr double kLeastGain = 0.06;   ///< Over the side chain as it lies.
constexpr double kLeastScore = 0.2;   ///< Below this, the side chain is disordered wherever it is put.
constexpr double kOverlapCost = 0.6;  ///< For each Å².
constexpr double kStrainCost = 0.1;   ///< For a χ angle 20° from staggered.

/// For each χ: 's' between tetrahedral atoms, and 'p' to a planar group.
std::string_view chi_kinds(const std::string& residue) {
  static const std::map<std::string, std::string_view> kinds{
      {"SER", "s"},   {"CYS", "s"},   {"THR", "s"},   {"VAL", "s"},   {"ILE", "ss"},   {"LEU", "ss"},
      {"ASP", "sp"},  {"ASN", "sp"},  {"HIS", "sp"},  {"PHE", "sp"},  {"TYR", "sp"},   {"TRP", "sp"},
      {"MET", "sss"}, {"MSE", "sss"}, {"GLU", "ssp"}, {"GLN", "ssp"}, {"LYS", "ssss"}, {"ARG", "sssp"}};
  const auto found = kinds.find(residue);
  return found == kinds.end() ? "" : found->second;
}

/// The bonds from CA, by the Greek letter in an atom's name; 0 for the main chain.
int bonds_from_ca(const std::string& name) {
  if (name == "SE") return 3;
  const std::size_t letter =
      name.size() < 2 ? std::string_view::npos : std::string_view("BGDEZH").find(name[1]);
  return letter == std::string_view::npos ? 0 : static_cast<int>(letter) + 1;
}

struct SideChain {
  std::string_view kinds;
  std::vector<int> atoms;   ///< N, CA and CB, then those that move.
  std::vector<int> depths;  ///< Bonds from CA.
  std::vector<int> spine;   ///< Places in `atoms`: each four in a row define a χ.
};
constexpr int kFixedAtoms = 3;

/// Its χ angles go as far as its atoms do. None if it has no whole χ1.
std::optional<SideChain> side_chain_of(const AtomList& atoms, int residue) {
  const ListedResidue& listed = atoms.residues[residue];
  SideChain side{chi_kinds(listed.source->name), {}, {0, 0, 1}, {0, 1, 2}};
  for (const char* name : {"N", "CA", "CB"}) side.atoms.push_back(atoms.find(residue, name, '\0'));
  if (std::ranges::count(side.atoms, -1) > 0) return std::nullopt;
  for (int i = listed.first; i < listed.end; ++i) {
    if (bonds_from_ca(atoms[i].name) < 2) continue;
    side.atoms.push_back(i);
    side.depths.push_back(bonds_from_ca(atoms[i].name));
  }
  for (int depth = 2; depth < 2 + std::ssize(side.kinds); ++depth) {
    int next = -1;
    for (int k = kFixedAtoms; k < std::ssize(side.atoms); ++k) {
      if (side.depths[k] == depth && !atoms[side.atoms[k]].name.ends_with('2')) next = k;
    }
    if (next < 0) break;
    side.spine.push_back(next);
  }
  side.kinds = side.kinds.substr(0, side.spine.size() - kFixedAtoms);
  return side.kinds.empty() ? std::nullopt : std::optional(side);
}

struct Rotamer {
  std::vector<gemmi::Position> places;
  double score = 0;
};

struct RotamerSearch {
  const Surroundings& surroundings;
  const SideChain& side;
  std::vector<Obstacle> obstacles;
  double level;

  /// More than the main chain's level earns nothing: it belongs to something else.
  double score(const Rotamer& rotamer, int k) const {
    const gemmi::Position& place = rotamer.places[k];
    const bool polar = is_polar(surroundings.atoms()[side.atoms[k]].source->element);
    const double support = std::min(surroundings.support().at(place) / level, 1.0);
    // The γ atoms are three bonds from the main chain's N and C, and staggering looks after those.
    const std::span<const Obstacle> near = std::span(obstacles).subspan(side.depths[k] == 2 ? 2 : 0);
    return support - kOverlapCost * overlap_with(near, place, polar);
  }

  Rotamer turned(Rotamer rotamer, int chi, double angle_deg) const {
    const auto at = [&](int i) { return rotamer.places[side.spine[chi + i]]; };
    const gemmi::Position pivot = at(2);
    const gemmi::Vec3 axis = (pivot - at(1)).normalized();
    const double turn = gemmi::rad(angle_deg) - gemmi::calculate_dihedral(at(0), at(1), at(2), at(3));
    const bool last = chi + 1 == std::ssize(side.kinds);
    for (int k = kFixedAtoms; k < std::ssize(side.atoms); ++k) {
      if (side.depths[k] < chi + 2) continue;
      rotamer.places[k] =
          pivot + gemmi::Position(gemmi::rotate_about_axis(rotamer.places[k] - pivot, axis, turn));
      if (last || side.depths[k] == chi + 2) rotamer.score += score(rotamer, k);
    }
    return rotamer;
  }

  Rotamer best_from(const Rotamer& start) const {
    std::vector<Rotamer> kept{start};
    for (int chi = 0; chi < std::ssize(side.kinds); ++chi) {
      std::vector<Rotamer> grown;
      for (const Rotamer& rotamer : kept) {
        for (int angle = 0; angle < 360; angle += side.kinds[chi] == 'p' ? 15 : 10) {
          const int strain = side.kinds[chi] == 'p' ? 0 : angle % 120 - 60;
          if (std::abs(strain) > 20) continue;
          grown.push_back(turned(rotamer, chi, angle));
          grown.back().score -= kStrainCost * gemmi::sq(strain / 20.0);
        }
      }
      std::ranges::stable_sort(grown, std::greater(), &Rotamer::score);
      // Every χ1 goes on, since one atom says little.
      if (chi > 0) grown.resize(std::min(grown.size(), kRotamersKept));
      kept = std::move(grown);
    }
    return kept[0];
  }
};

/// Names aside: the flip of a ring or a carboxylate changes nothing.
bool fills_other_space(std::span<const gemmi::Position> before, std::span<const gemmi::Position> after) {
  return std::ranges::any_of(after, [&](const gemmi::Position& place) {
    return std::ranges::all_of(before, [&](const gemmi::Position& old) { return old.dist(place) > 0.8; });
  });
}

}  // namespace

std::optional<Rebuilt> try_rotamers(Surroundings& surroundings, int residue) {
  const std::optional<SideChain> side = side_chain_of(surroundings.atoms(), residue);
  const int carbonyl = surroundings.atoms().find(residue, "C", '\0');
  if (!side || carbonyl < 0) return std::nullopt;
  const std::span<const int> moving = std::span(side->atoms).subspan(kFixedAtoms);
  const double level = surroundings.level(residue);
  const auto is_weak = [&](int atom) {
    return surroundings.support().at(surroundings.place(atom)) < kWeakAtom * level;
  };
  if (std::ranges::none_of(moving, is_weak)) return std::nullopt;

  Rotamer start;
  for (const int atom : side->atoms) start.places.push_back(surroundings.place(atom));
  std::vector<int> own = side->atoms;
  own.push_back(carbonyl);
  RotamerSearch search{surroundings, *side, surroundings.obstacles(start.places[2], own), level};
  search.obstacles.insert(search.obstacles.begin(),
                          {{start.places[0], true, 1}, {surroundings.place(carbonyl), false, 1}});
  double score_before = 0;
  for (int k = kFixedAtoms; k < std::ssize(side->atoms); ++k) score_before += search.score(start, k);

  const Rotamer best = search.best_from(start);
  const std::span<const gemmi::Position> places = std::span(best.places).subspan(kFixedAtoms);
  const auto count = static_cast<double>(moving.size());
  const bool better = best.score > score_before + kLeastGain * count && best.score > kLeastScore * count;
  if (!better || !fills_other_space(start.places, places)) return std::nullopt;
  return surroundings.move(moving, places, side->atoms[2]);
}

}  // namespace sixfold::refine

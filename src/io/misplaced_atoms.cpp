// Atoms that lie far from the rest of a model, or on top of it.
#include <array>
#include <cmath>
#include <map>

#include <fmt/format.h>
#include <gemmi/calculate.hpp>

#include "model_parsers.hpp"
#include "text.hpp"

namespace sixfold::io {
namespace {

using Cube = std::array<int, 3>;

Cube cube_of(const gemmi::Position& position, double edge) {
  const auto index = [&](double x) { return static_cast<int>(std::floor(x / edge)); };
  return {index(position.x), index(position.y), index(position.z)};
}

/// Visits the entries for a cube and for the 26 around it.
template <typename Map, typename Visit>
void for_cubes_around(Map& cubes, const Cube& centre, const Visit& visit) {
  for (int n = 0; n < 27; ++n) {
    const auto found = cubes.find({centre[0] + n % 3 - 1, centre[1] + n / 3 % 3 - 1, centre[2] + n / 9 - 1});
    if (found != cubes.end()) visit(*found);
  }
}

constexpr double cluster_cube_edge = 20;
/// In Å. A water or ligand that was built beside a symmetry mate is nearer than this, or than the model's
/// own size.
constexpr double least_stray_distance = 100;

struct Cluster {
  std::size_t atoms = 0;
  gemmi::Box<gemmi::Position> box;

  void add(const Cluster& other) {
    atoms += other.atoms;
    box.extend(other.box.minimum);
    box.extend(other.box.maximum);
  }
};

/// Atoms in cubes that touch.
std::vector<Cluster> find_clusters(const gemmi::Model& model) {
  std::map<Cube, Cluster> cubes;
  for (const gemmi::const_CRA site : model.all()) {
    Cluster& cube = cubes[cube_of(site.atom->pos, cluster_cube_edge)];
    ++cube.atoms;
    cube.box.extend(site.atom->pos);
  }
  std::vector<Cluster> clusters;
  while (!cubes.empty()) {
    Cluster& cluster = clusters.emplace_back();
    for (std::vector<Cube> open{cubes.begin()->first}; !open.empty();) {
      const auto cube = cubes.extract(open.back());
      open.pop_back();
      if (cube.empty()) continue;
      cluster.add(cube.mapped());
      for_cubes_around(cubes, cube.key(), [&](const auto& entry) { open.push_back(entry.first); });
    }
  }
  return clusters;
}

/// Around the clusters that have at least a tenth as many atoms as the largest.
gemmi::Box<gemmi::Position> bulk_of(const gemmi::Model& model) {
  const std::vector<Cluster> clusters = find_clusters(model);
  const std::size_t largest = std::ranges::max(clusters, {}, &Cluster::atoms).atoms;
  Cluster bulk;
  for (const Cluster& cluster : clusters)
    if (10 * cluster.atoms >= largest) bulk.add(cluster);
  return bulk.box;
}

double distance_outside(const gemmi::Box<gemmi::Position>& box, const gemmi::Position& position) {
  gemmi::Vec3 beyond;
  for (int axis = 0; axis < 3; ++axis)
    beyond.at(axis) =
        position.at(axis) - std::clamp(position.at(axis), box.minimum.at(axis), box.maximum.at(axis));
  return beyond.length();
}

/// A CA or P atom that leaves no room for an alternative.
bool is_main_trace_atom(const gemmi::Atom& atom) {
  return ((atom.name == "CA" && atom.element == gemmi::El::C) || atom.name == "P") && atom.occ > 0.6 &&
         (!atom.has_altloc() || atom.altloc == 'A');
}

}  // namespace

void remove_stray_atoms(gemmi::Structure& structure, ModelFile& result) {
  std::size_t removed = 0;
  std::string first;
  for (gemmi::Model& model : structure.models) {
    const gemmi::Box<gemmi::Position> bulk = bulk_of(model);
    const double limit = std::max(least_stray_distance, bulk.get_size().length());
    const std::size_t before = removed;
    for (gemmi::Chain& chain : model.chains)
      for (gemmi::Residue& residue : chain.residues)
        removed += std::erase_if(residue.atoms, [&](const gemmi::Atom& atom) {
          const double distance = distance_outside(bulk, atom.pos);
          if (distance > limit && first.empty())
            first =
                fmt::format("{}, {:.0f} Å away", printable(gemmi::atom_str(chain, residue, atom)), distance);
          return distance > limit;
        });
    if (removed == before) continue;
    for (gemmi::Chain& chain : model.chains) gemmi::remove_empty_children(chain);
    gemmi::remove_empty_children(model);
  }
  if (removed == 1)
    result.warnings.push_back(fmt::format("{}: a stray atom is left out: {}.", result.name, first));
  if (removed > 1)
    result.warnings.push_back(
        fmt::format("{}: {} stray atoms are left out; the first is {}.", result.name, removed, first));
}

void warn_of_doubled_chains(const gemmi::Model& model, ModelFile& result) {
  // The trace atoms of different molecules are never this close.
  constexpr double same_place = 2;
  std::map<Cube, std::vector<gemmi::const_CRA>> cubes;
  std::size_t doubled = 0;
  std::string first;
  for (const gemmi::Chain& chain : model.chains) {
    std::size_t trace = 0;
    std::size_t covered = 0;
    const gemmi::Chain* beneath = nullptr;
    for (const gemmi::Residue& residue : chain.residues)
      for (const gemmi::Atom& atom : residue.atoms) {
        if (!is_main_trace_atom(atom)) continue;
        ++trace;
        const Cube cube = cube_of(atom.pos, same_place);
        const gemmi::Chain* other = nullptr;
        for_cubes_around(cubes, cube, [&](const auto& entry) {
          for (const gemmi::const_CRA& site : entry.second)
            if (site.atom->pos.dist(atom.pos) < same_place) other = site.chain;
        });
        if (other == nullptr) {
          cubes[cube].push_back({&chain, &residue, &atom});
        } else {
          ++covered;
          beneath = other;
        }
      }
    // A chain that holds each of its atoms twice has half of them covered.
    if (covered < 3 || 5 * covered < 2 * trace || ++doubled > 1) continue;
    first =
        fmt::format("chain {} lies on {}", printable(chain.name),
                    beneath->name == chain.name ? "a copy of itself" : "chain " + printable(beneath->name));
  }
  if (doubled == 0) return;
  result.warnings.push_back(fmt::format(
      "{}: {}{}, so those atoms scatter twice; delete the duplicate, or make it a MODEL of an ensemble.",
      result.name, first, doubled > 1 ? fmt::format(" (and {} more chains on others)", doubled - 1) : ""));
}

}  // namespace sixfold::io

#include "surroundings.hpp"

#include <algorithm>
#include <cmath>

namespace sixfold::refine {
namespace {

/// From CB to arginine's end, and a contact more, in Å.
constexpr double kSideChainReach = 9.5;
/// Refinement can ease longer contacts than these, in Å.
constexpr double kClosestPolarContact = 2.5;
constexpr double kClosestContact = 3.1;

}  // namespace

MapSupport::MapSupport(const ModelMaps& maps) : map_(maps.density) {
  double sum_sq = 0;
  for (const float value : map_.data) sum_sq += value * value;
  const auto scale =
      static_cast<float>(sum_sq > 0 ? std::sqrt(static_cast<double>(map_.data.size()) / sum_sq) : 0);
  for (std::size_t i = 0; i < map_.data.size(); ++i)
    map_.data[i] = (map_.data[i] + maps.difference.data[i]) * scale;
}

double MapSupport::mean_at(std::span<const int> atoms, std::span<const Site> sites) const {
  double sum = 0;
  for (const int atom : atoms) sum += at(place_of(sites[atom]));
  return sum / static_cast<double>(atoms.size());
}

double overlap_with(std::span<const Obstacle> obstacles, const gemmi::Position& place, bool polar) {
  double sum = 0;
  for (const Obstacle& obstacle : obstacles) {
    const double closest = polar && obstacle.polar ? kClosestPolarContact : kClosestContact;
    const double distance_sq = obstacle.place.dist_sq(place);
    if (distance_sq < closest * closest)
      sum += obstacle.firmness * gemmi::sq(closest - std::sqrt(distance_sq));
  }
  return sum;
}

Surroundings::Surroundings(const AtomList& atoms, const ModelMaps& maps, std::span<Site> sites)
    : atoms_(atoms),
      support_(maps),
      sites_(sites),
      moves_(sites.size()),
      search_(unused_, atoms.cell, kSideChainReach) {
  for (int atom = 0; atom < atoms.size(); ++atom) mark(atom);
}

void Surroundings::mark(int atom) {
  gemmi::Atom marked;
  marked.pos = place(atom);
  if (atoms_[atom].source->occ > 0) search_.add_atom(marked, moves_[atom], 0, atom);
}

double Surroundings::level(int residue) const {
  std::vector<int> main_chain;
  for (const char* name : {"N", "CA", "C"}) main_chain.push_back(atoms_.find(residue, name, '\0'));
  std::erase(main_chain, -1);
  return main_chain.empty() ? 1 : std::max(support_.mean_at(main_chain, sites_), 1.0);
}

std::vector<Obstacle> Surroundings::obstacles(const gemmi::Position& centre, std::span<const int> ignored) {
  std::vector<Obstacle> found;
  search_.for_each(centre, '\0', kSideChainReach, [&](const gemmi::NeighborSearch::Mark& mark, double) {
    const int atom = mark.atom_idx;
    const gemmi::Position near = atoms_.cell.find_nearest_pbc_position(centre, mark.pos, 0);
    const bool itself = near.dist_sq(place(atom)) < 0.01;
    if (mark.chain_idx != moves_[atom] || (itself && std::ranges::count(ignored, atom) > 0)) return;
    found.push_back({near, is_polar(atoms_[atom].source->element), std::clamp(support_.at(near), 0.2, 1.0)});
  });
  return found;
}

Rebuilt Surroundings::move(std::span<const int> atoms, std::span<const gemmi::Position> places, int anchor) {
  Rebuilt change{{atoms.begin(), atoms.end()}, {}, support_.mean_at(atoms, sites_)};
  for (std::size_t i = 0; i < atoms.size(); ++i) {
    Site& site = sites_[atoms[i]];
    change.before.push_back(site);
    const Vector3 to = to_floats(places[i]);
    site = {to.x, to.y, to.z, sites_[anchor].b};
    ++moves_[atoms[i]];
    mark(atoms[i]);
  }
  return change;
}

}  // namespace sixfold::refine

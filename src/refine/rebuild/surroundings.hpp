// How well a place suits an atom: the maps there, and the atoms in the way.
#pragma once

#include <span>
#include <vector>

#include <gemmi/neighbor.hpp>

#include "../restraints/atom_list.hpp"
#include "sixfold/refine/rebuild.hpp"

namespace sixfold::refine {

inline gemmi::Position place_of(const Site& site) { return {site.x, site.y, site.z}; }

/// The density plus the difference, which offsets some of its bias to the model, in units of the density's
/// rms.
class MapSupport {
 public:
  explicit MapSupport(const ModelMaps& maps);

  double at(const gemmi::Position& place) const { return map_.trilinear_interpolation(place); }
  double mean_at(std::span<const int> atoms, std::span<const Site> sites) const;

 private:
  gemmi::Grid<float> map_;
};

struct Obstacle {
  gemmi::Position place;
  bool polar;
  double firmness;  ///< An atom with no density of its own may be the one that is wrong.
};

/// The penalty for an atom at `place`: the sum of squared overlaps, in Å².
double overlap_with(std::span<const Obstacle> obstacles, const gemmi::Position& place, bool polar);

inline bool is_polar(gemmi::El element) {
  return element == gemmi::El::N || element == gemmi::El::O || gemmi::is_metal(element);
}

/// The model's atoms and their symmetry mates, as a rebuild moves them.
class Surroundings {
 public:
  Surroundings(const AtomList& atoms, const ModelMaps& maps, std::span<Site> sites);

  const AtomList& atoms() const { return atoms_; }
  const MapSupport& support() const { return support_; }
  gemmi::Position place(int atom) const { return place_of(sites_[atom]); }
  /// What a well placed atom of this residue has: the mean of its main chain's, but not less than one.
  double level(int residue) const;

  /// Within a side chain's reach of `centre`, apart from the atoms `ignored`.
  std::vector<Obstacle> obstacles(const gemmi::Position& centre, std::span<const int> ignored);

  /// The atoms take the B of `anchor`, since their own rose while they had no density.
  Rebuilt move(std::span<const int> atoms, std::span<const gemmi::Position> places, int anchor);

 private:
  void mark(int atom);

  const AtomList& atoms_;
  MapSupport support_;
  std::span<Site> sites_;
  std::vector<int> moves_;  ///< Of each atom. Marks from before its last move are stale.
  gemmi::Model unused_;
  gemmi::NeighborSearch search_;
};

}  // namespace sixfold::refine

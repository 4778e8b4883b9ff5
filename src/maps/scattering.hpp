// How atoms and solvent scatter: what the host's structure factors and the card's have in common.
#pragma once

#include <algorithm>

#include "grid.hpp"
#include "sixfold/maps/sites.hpp"

namespace sixfold {

constexpr double kLargestB = 1000;
constexpr double kSpecialPositionRadius = 0.5;  // Å

// In Å. The mask's radii and spacing are those of cctbx.
constexpr double kProbeRadius = 1.1;
constexpr double kShrinkRadius = 0.9;
constexpr double kMaskSpacing = 0.6;
constexpr double kFinestMaskResolution = 3;

struct Displacement {
  gemmi::SMat33<double> b;
  double least;  ///< The extreme eigenvalues.
  double most;
};

/// From ANISOU if that is physical.
inline Displacement displacement_of(const gemmi::Atom& atom) {
  if (atom.aniso.nonzero()) {
    const gemmi::SMat33<double> b = atom.aniso.scaled(gemmi::u_to_b());
    const auto [least, most] = std::ranges::minmax(b.calculate_eigenvalues());
    if (least >= 0 && most <= kLargestB) return {b, least, most};
  }
  const double b = atom.b_iso > 0 ? std::min<double>(atom.b_iso, kLargestB) : 0;
  return {{b, b, b, 0, 0, 0}, b, b};
}

/// Files should divide the occupancy of an atom on a symmetry axis among its copies, but not all do.
inline double occupancy_of(const Site& site, const gemmi::UnitCell& cell,
                           const std::vector<gemmi::FTransform>& symmetry) {
  if (site.atom->occ <= 0.5F) return site.atom->occ;
  const auto copies = std::ranges::count_if(symmetry, [&](const gemmi::FTransform& op) {
    return shortest_offset(cell, op.apply(site.position) - site.position).length_sq() <
           gemmi::sq(kSpecialPositionRadius);
  });
  return std::min(site.atom->occ, 1.0F) / static_cast<double>(copies);
}

/// The grid steps that are no longer than `radius`.
std::vector<std::array<int, 3>> offsets_within(const CellGrid& grid, double radius);

}  // namespace sixfold

// A model's atoms as the Gaussians that a card draws.
#pragma once

#include <vector>

#include <gemmi/model.hpp>

#include "sixfold/maps/kernels/density.hpp"

namespace sixfold {

/// A site is an atom of the first MODEL other than a hydrogen, in the structure's order. A site's position
/// and B can change. Its hydrogens share its B and keep their offsets from it, and its ANISOU keeps its
/// shape.
struct Scatterers {
  std::vector<kernels::Gaussian> gaussians;
  std::vector<int> first_gaussian;  ///< Of each site, and one past the last.
  std::vector<float> mask_radii;    ///< Of each site, in Å. Zero with no occupancy.
  double blur = 0;                  ///< The B that is added to every Gaussian, against aliasing.
  double unit = 1;                  ///< The grid's integer for a density of 1.

  int sites() const { return static_cast<int>(mask_radii.size()); }
};

/// The form factor that the Gaussians leave out, at 1/d² of `s2`.
double carbon_form_factor(double s2);

/// For a grid of three points to `d_min`. The structure has its crystal's cell and space group.
Scatterers make_scatterers(const gemmi::Structure& structure, double d_min);

}  // namespace sixfold

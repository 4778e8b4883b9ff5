// Where one crystal of a series has density that the others lack.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "sixfold/maps/model_fit.hpp"

namespace sixfold {

/// Crystals of one form, with one indexing and one origin.
struct CrystalSeries {
  const gemmi::Structure& model;  ///< Of any of them. Features are put beside it, in its cell.
  const gemmi::UnitCell& cell;
  const gemmi::SpaceGroup& group;
  std::vector<double> d_min;  ///< Of each crystal.
  /// A crystal's two sets of map coefficients. Threads call it at once.
  std::function<std::vector<MapTerm>(std::size_t crystal)> terms_of;
};

/// With fewer, no density can be called usual.
constexpr std::size_t kFewestCrystalsCompared = 3;

/// For each crystal, the regions where it has more density than the rest, strongest first. Their heights and
/// scores are in robust standard deviations among the crystals.
std::vector<std::vector<MapFeature>> find_excess_density(const CrystalSeries& series, ThreadPool& threads);

/// The mFo − DFc map alone, from stored coefficients.
DensityMap make_difference_map(const gemmi::UnitCell& cell, const gemmi::SpaceGroup& group, double d_min,
                               const std::vector<MapTerm>& terms, ThreadPool& threads);

/// Of two 2mFo − DFc maps, over the terms that both have. It is near 1 if they share a frame.
double map_correlation(std::span<const MapTerm> first, std::span<const MapTerm> second);

}  // namespace sixfold

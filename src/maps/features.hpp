// What to look at in the maps: blobs, peaks, and each chain's fit.
#pragma once

#include "fourier.hpp"
#include "sixfold/maps/sites.hpp"

namespace sixfold {

/// A grid point above the contour level.
struct HighPoint {
  std::uint32_t index;  ///< In the whole grid.
  float height;         ///< In rms deviations.
};

struct FeatureCriteria {
  double contour;  ///< In rms deviations, as is the next.
  double least_height;
  double least_volume;
  double MapFeature::* rank_by;
};

/// The points of plane `w` that lie above `contour` rms deviations, in order.
std::vector<HighPoint> find_high_points(const CellGrid& grid, int w, const float* values, double rms,
                                        double contour);

/// The strongest connected regions among the high points of all planes, one of each symmetry-related set,
/// each moved to its nearest atom.
std::vector<MapFeature> find_features(const CellGrid& grid, const std::vector<std::vector<HighPoint>>& planes,
                                      const FeatureCriteria& criteria, const std::vector<Site>& sites,
                                      ThreadPool& threads);

/// Correlates the two maps around each chain's atoms, leaving out water and hydrogen.
std::vector<ChainFit> correlate_chains(const CellGrid& grid, const DensityMap& observed,
                                       const Synthesis& model, const std::vector<Site>& sites,
                                       ThreadPool& threads);

}  // namespace sixfold

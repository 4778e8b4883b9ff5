// The maps, and what is found in them.
#include <algorithm>
#include <cmath>
#include <tuple>

#include "features.hpp"
#include "sixfold/maps/comparison.hpp"
#include "sixfold/maps/model_fit.hpp"
#include "tasks.hpp"

namespace sixfold {
namespace {

// A map has 3 points to the resolution up to the usual size, then fewer; at the largest size it loses
// resolution.
constexpr double kMostPointsPerResolution = 3;
constexpr double kFewestPointsPerResolution = 2.25;
constexpr double kUsualMostPoints = 6e6;
constexpr double kMostPoints = 32e6;

constexpr FeatureCriteria kBlobs{
    .contour = 3, .least_height = 4, .least_volume = 4, .rank_by = &MapFeature::score};
constexpr FeatureCriteria kAnomalousPeaks{
    .contour = 3.5, .least_height = 5, .least_volume = 0, .rank_by = &MapFeature::height};

Complex weighted_of(const MapTerm& term) { return term.weighted; }
Complex difference_of(const MapTerm& term) { return term.difference; }
Complex anomalous_of(const MapTerm& term) { return term.anomalous.value_or(Complex()); }
Complex model_of(const MapTerm& term) { return term.f_model; }

double map_spacing(double volume, double d_min) {
  const double wanted = std::clamp(std::cbrt(volume / kUsualMostPoints), d_min / kMostPointsPerResolution,
                                   d_min / kFewestPointsPerResolution);
  return std::max(wanted, std::cbrt(volume / kMostPoints));
}

std::pair<float, float> range_of(const float* values, std::size_t count) {
  float lowest = 0;
  float highest = 0;
#pragma omp simd reduction(min : lowest) reduction(max : highest)
  for (std::size_t i = 0; i < count; ++i) {
    lowest = values[i] < lowest ? values[i] : lowest;
    highest = values[i] > highest ? values[i] : highest;
  }
  return {lowest, highest};
}

std::pair<float, float> joint_range(const std::vector<std::pair<float, float>>& ranges) {
  std::pair<float, float> joint{};
  for (const auto& [lowest, highest] : ranges)
    joint = {std::min(joint.first, lowest), std::max(joint.second, highest)};
  return joint;
}

class MapMaker {
 public:
  MapMaker(const ReflectionData& data, double d_min, const std::vector<MapTerm>& terms, ThreadPool& threads)
      : spacing_(map_spacing(data.cell.volume, d_min)),
        d_min_(std::max(d_min, kFewestPointsPerResolution * spacing_)),
        grid_(data.cell, *data.space_group, spacing_),
        terms_(terms),
        threads_(threads) {}

  DensityMap map(Complex (*coefficient)(const MapTerm&)) const {
    const Synthesis synthesis(grid_, d_min_, terms_, coefficient, threads_);
    DensityMap map{grid_.size, ZeroedVector<float>(grid_.points()), synthesis.rms(), d_min_};
    std::vector<std::pair<float, float>> ranges(grid_.size[2]);
    threads_.for_each(ranges.size(), [&](std::size_t w) {
      float* plane = &map.values[w * grid_.plane_points()];
      synthesis.plane(w, plane);
      ranges[w] = range_of(plane, grid_.plane_points());
    });
    std::tie(map.lowest, map.highest) = joint_range(ranges);
    return map;
  }

  void search_difference_map(const std::vector<Site>& sites, ModelFit& fit) const {
    fit.difference_map = map(difference_of);
    const DensityMap& difference = fit.difference_map;
    std::vector<std::vector<HighPoint>> planes(grid_.size[2]);
    threads_.for_each(planes.size(), [&](std::size_t w) {
      planes[w] = find_high_points(grid_, w, &difference.values[w * grid_.plane_points()], difference.rms,
                                   kBlobs.contour);
    });
    fit.blobs = find_features(grid_, planes, kBlobs, sites, threads_);
  }

  void search_anomalous_map(const std::vector<Site>& sites, ModelFit& fit) const {
    const Synthesis synthesis(grid_, d_min_, terms_, anomalous_of, threads_);
    std::vector<std::vector<HighPoint>> planes(grid_.size[2]);
    std::vector<std::pair<float, float>> ranges(planes.size());
    threads_.for_each(planes.size(), [&](std::size_t w) {
      ZeroedVector<float> values(grid_.plane_points());
      synthesis.plane(w, values.data());
      planes[w] = find_high_points(grid_, w, values.data(), synthesis.rms(), kAnomalousPeaks.contour);
      ranges[w] = range_of(values.data(), grid_.plane_points());
    });
    fit.anomalous_peaks = find_features(grid_, planes, kAnomalousPeaks, sites, threads_);
    const auto rms = static_cast<float>(synthesis.rms());
    const auto [lowest, highest] = joint_range(ranges);
    if (rms > 0) fit.anomalous_range = {lowest / rms, highest / rms};
  }

  std::vector<ChainFit> chain_fits(const DensityMap& map, const std::vector<Site>& sites) const {
    return correlate_chains(grid_, map, Synthesis(grid_, d_min_, terms_, model_of, threads_), sites,
                            threads_);
  }

 private:
  double spacing_;
  double d_min_;
  CellGrid grid_;
  const std::vector<MapTerm>& terms_;
  ThreadPool& threads_;
};

}  // namespace

ModelFit make_maps(const gemmi::Structure& model, const ReflectionData& data,
                   const Observations& observations, ThreadPool& threads, SigmaASource source) {
  return add_maps(scale_model(model, data, observations, threads, source), model, data, threads);
}

ModelFit add_maps(ModelFit scaled, const gemmi::Structure& model, const ReflectionData& data,
                  ThreadPool& threads, DifferenceMap when) {
  ModelFit fit = std::move(scaled);
  if (fit.shells.empty()) return fit;
  const std::vector<Site> sites = list_sites(model, data.cell);
  const MapMaker maker(data, fit.shells.back().d_min, fit.terms, threads);
  run_together(threads, {[&] {
                           if (when == DifferenceMap::Now) maker.search_difference_map(sites, fit);
                         },
                         [&] {
                           fit.weighted_map = maker.map(weighted_of);
                           fit.chain_fits = maker.chain_fits(fit.weighted_map, sites);
                         },
                         [&] {
                           if (data.has_bijvoet_pairs) maker.search_anomalous_map(sites, fit);
                         }});
  return fit;
}

ModelFit add_difference_map(ModelFit fit, const gemmi::Structure& model, const ReflectionData& data,
                            ThreadPool& threads) {
  if (fit.shells.empty() || !fit.difference_map.values.empty()) return fit;
  MapMaker(data, fit.shells.back().d_min, fit.terms, threads)
      .search_difference_map(list_sites(model, data.cell), fit);
  return fit;
}

DensityMap make_difference_map(const gemmi::UnitCell& cell, const gemmi::SpaceGroup& group, double d_min,
                               const std::vector<MapTerm>& terms, ThreadPool& threads) {
  return MapMaker({cell, &group}, d_min, terms, threads).map(difference_of);
}

bool are_bijvoet_pairs_swapped(const ModelFit& fit) {
  // Noise reaches about 5 rms deviations, and as far up as down.
  const auto [lowest, highest] = fit.anomalous_range;
  return -lowest >= std::max(5.5F, 1.25F * highest);
}

}  // namespace sixfold

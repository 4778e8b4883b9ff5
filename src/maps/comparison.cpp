// Like PanDDA (Pearce et al. 2017, Nat. Commun. 8, 15123), this compares each point of a map with its spread
// among the crystals. It uses medians, so that the crystals with a ligand need not be known, and fractional
// coordinates in place of a local alignment.
#include "sixfold/maps/comparison.hpp"

#include <algorithm>
#include <cmath>

#include <gemmi/grid.hpp>

#include "features.hpp"

namespace sixfold {
namespace {

/// Enough to fix the median and the spread at a point.
constexpr std::size_t kMostCrystalsSampled = 64;

// Finer detail differs with each crystal's resolution and packing, and coarser with its solvent. In Å.
constexpr double kFinestCompared = 2.4;
constexpr double kCoarsestCompared = 12;
constexpr double kComparedPointsPerResolution = 2.4;
constexpr double kMostComparedPoints = 3e6;
/// Every map is given amplitudes that fall as exp(−kFalloff·(d_min/d)²), whatever its own B.
constexpr double kFalloff = 2;
constexpr int kScalingShells = 12;

/// Of the 2mFo − DFc map's rms. No two measurements agree better, though two copies of one file do.
constexpr float kLeastNoise = 0.005F;

/// A normal deviate is above this one time in 20, and its size one time in 10.
constexpr float kNormalAt95 = 1.645F;

constexpr FeatureCriteria kExcess{
    .contour = 2.5, .least_height = 3, .least_volume = 4, .rank_by = &MapFeature::score};

/// It reorders `values`.
float quantile_of(std::span<float> values, double share) {
  const auto place = values.begin() + static_cast<std::ptrdiff_t>(share * static_cast<double>(values.size()));
  std::ranges::nth_element(values, place);
  return *place;
}

float median_of(std::span<float> values) {
  const float upper = quantile_of(values, 0.5);
  return values.size() % 2 == 1 ? upper : (upper + std::ranges::max(values.first(values.size() / 2))) / 2;
}

using PointValues = std::vector<float>;  ///< One for each point of the asymmetric unit.
using MapPair = std::array<PointValues, 2>;

/// Puts the maps of all crystals on one grid, at one resolution and on one scale.
class CommonGrid {
 public:
  CommonGrid(const CrystalSeries& series, double d_min)
      : d_min_(d_min),
        grid_(series.cell, series.group, d_min / kComparedPointsPerResolution),
        unique_of_(grid_.points(), kUnseen) {
    gemmi::GridMeta meta{.spacegroup = &series.group,
                         .nu = grid_.size[0],
                         .nv = grid_.size[1],
                         .nw = grid_.size[2],
                         .axis_order = gemmi::AxisOrder::XYZ};
    const std::vector<gemmi::GridOp> operations = meta.get_scaled_ops_except_id();
    for (std::uint32_t i = 0; i < unique_of_.size(); ++i) {
      if (unique_of_[i] != kUnseen) continue;
      unique_of_[i] = static_cast<std::uint32_t>(points_.size());
      const int row = static_cast<int>(i) / meta.nu;
      for (const gemmi::GridOp& op : operations) {
        const auto [u, v, w] = op.apply(static_cast<int>(i) % meta.nu, row % meta.nv, row / meta.nv);
        unique_of_[meta.index_q(wrap(u, meta.nu), wrap(v, meta.nv), wrap(w, meta.nw))] = unique_of_[i];
      }
      points_.push_back(i);
    }
  }

  /// 2mFo − DFc and mFo − DFc, in rms deviations of the first.
  MapPair maps_of(std::vector<MapTerm> terms, ThreadPool& threads) const {
    rescale(terms);
    const Synthesis weighted(grid_, d_min_, terms, [](const MapTerm& t) { return t.weighted; }, threads);
    const Synthesis difference(grid_, d_min_, terms, [](const MapTerm& t) { return t.difference; }, threads);
    const float scale = weighted.rms() > 0 ? static_cast<float>(1 / weighted.rms()) : 0;
    return {unique_values(weighted, scale), unique_values(difference, scale)};
  }

  std::vector<MapFeature> features_of(const PointValues& z, const std::vector<Site>& sites,
                                      ThreadPool& threads) const {
    std::vector<std::vector<HighPoint>> points(1);
    for (std::uint32_t i = 0; i < unique_of_.size(); ++i)
      if (z[unique_of_[i]] > kExcess.contour) points[0].push_back({i, z[unique_of_[i]]});
    return find_features(grid_, points, kExcess, sites, threads);
  }

 private:
  static constexpr std::uint32_t kUnseen = UINT32_MAX;

  void rescale(std::vector<MapTerm>& terms) const {
    const auto fineness = [&](const MapTerm& term) {
      return grid_.cell.calculate_1_d2(term.hkl) * d_min_ * d_min_;
    };
    const double coarsest = gemmi::sq(d_min_ / std::max(kCoarsestCompared, 3 * d_min_));
    std::erase_if(terms,
                  [&](const MapTerm& term) { return fineness(term) >= 1 || fineness(term) < coarsest; });
    const auto shell_of = [&](const MapTerm& term) {
      return static_cast<int>(kScalingShells * fineness(term));
    };
    std::array<double, kScalingShells> powers{};
    std::array<double, kScalingShells> counts{};
    for (const MapTerm& term : terms) {
      powers[shell_of(term)] += std::norm(term.weighted);
      ++counts[shell_of(term)];
    }
    for (MapTerm& term : terms) {
      const int shell = shell_of(term);
      const double wanted = std::exp(-kFalloff * (shell + 0.5) / kScalingShells);
      const auto scale =
          static_cast<float>(powers[shell] > 0 ? wanted * std::sqrt(counts[shell] / powers[shell]) : 0);
      term.weighted *= scale;
      term.difference *= scale;
    }
  }

  /// The unique points are the first of their sets, so symmetry spares most planes.
  PointValues unique_values(const Synthesis& map, float scale) const {
    PointValues values;
    values.reserve(points_.size());
    std::vector<float> plane(grid_.plane_points());
    std::size_t start = 0;
    std::size_t end = 0;
    for (const std::uint32_t point : points_) {
      if (point >= end) {
        map.plane(static_cast<int>(point / plane.size()), plane.data());
        start = point - point % plane.size();
        end = start + plane.size();
      }
      values.push_back(scale * plane[point - start]);
    }
    return values;
  }

  double d_min_;
  CellGrid grid_;
  std::vector<std::uint32_t> unique_of_;  ///< For each point of the grid.
  std::vector<std::uint32_t> points_;     ///< For each unique point.
};

/// What is usual at each point of one kind of map.
class UsualDensity {
 public:
  UsualDensity(const std::vector<MapPair>& sample, std::size_t kind, ThreadPool& threads) {
    median_ = medians(sample, kind, threads, [](std::size_t, std::size_t, float value) { return value; });
    std::vector<float> noises(sample.size());
    threads.for_each(sample.size(), [&](std::size_t n) { noises[n] = noise_of(sample[n][kind]); });
    spread_ = medians(sample, kind, threads, [&](std::size_t n, std::size_t i, float value) {
      constexpr float kDeviationsPerMad = 1.4826F;
      return kDeviationsPerMad * std::fabs(value - median_[i]) / noises[n];
    });
  }

  /// In the crystal's own noise, or in more where the crystals vary more than their noise explains.
  PointValues z_scores(const PointValues& map) const {
    const float noise = noise_of(map);
    PointValues z(map.size());
    for (std::size_t i = 0; i < z.size(); ++i)
      z[i] = (map[i] - median_[i]) / (noise * std::max(spread_[i], 1.0F));
    return z;
  }

 private:
  /// At each point, over the sample, of `measure(crystal, point, value)`.
  template <typename Measure>
  static PointValues medians(const std::vector<MapPair>& sample, std::size_t kind, ThreadPool& threads,
                             const Measure& measure) {
    PointValues found(sample.front()[kind].size());
    threads.for_ranges(found.size(), kTermsPerTask, [&](std::size_t begin, std::size_t end) {
      std::vector<float> values(sample.size());
      for (std::size_t i = begin; i < end; ++i) {
        for (std::size_t n = 0; n < sample.size(); ++n) values[n] = measure(n, i, sample[n][kind][i]);
        found[i] = median_of(values);
      }
    });
    return found;
  }

  /// From a high quantile: among a few crystals, each is itself the median at many points.
  float noise_of(const PointValues& map) const {
    PointValues sizes(map.size());
    for (std::size_t i = 0; i < sizes.size(); ++i) sizes[i] = std::fabs(map[i] - median_[i]);
    return std::max(quantile_of(sizes, 0.9) / kNormalAt95, kLeastNoise);
  }

  PointValues median_;
  PointValues spread_;
};

/// Both maps must agree. The first alone rises where atoms have moved, and the second alone where only the
/// other crystals' refinements mended a misfit. The lower of two scores seldom reaches as high as one does,
/// so it is stretched until it has a normal deviate's upper tail.
PointValues agreed_z_scores(const std::array<UsualDensity, 2>& usual, const MapPair& maps) {
  constexpr float kMostStretch = 2.5;
  PointValues z = usual[0].z_scores(maps[0]);
  std::ranges::transform(z, usual[1].z_scores(maps[1]), z.begin(), std::ranges::min);
  PointValues copy = z;
  const float spread = std::max(quantile_of(copy, 0.95) / kNormalAt95, 1 / kMostStretch);
  for (float& value : z) value /= spread;
  return z;
}

double common_resolution(const CrystalSeries& series) {
  std::vector<float> limits(series.d_min.begin(), series.d_min.end());
  return std::max({kFinestCompared, double{median_of(limits)},
                   kComparedPointsPerResolution * std::cbrt(series.cell.volume / kMostComparedPoints)});
}

}  // namespace

std::vector<std::vector<MapFeature>> find_excess_density(const CrystalSeries& series, ThreadPool& threads) {
  const std::size_t count = series.d_min.size();
  std::vector<std::vector<MapFeature>> excess(count);
  if (count < kFewestCrystalsCompared) return excess;
  const CommonGrid grid(series, common_resolution(series));

  std::vector<MapPair> sample(std::min(count, kMostCrystalsSampled));
  std::vector<const MapPair*> known(count);
  threads.for_each(sample.size(), [&](std::size_t n) {
    const std::size_t crystal = n * count / sample.size();
    sample[n] = grid.maps_of(series.terms_of(crystal), threads);
    known[crystal] = &sample[n];
  });
  const std::array usual{UsualDensity(sample, 0, threads), UsualDensity(sample, 1, threads)};

  const std::vector<Site> sites = list_sites(series.model, series.cell);
  threads.for_each(count, [&](std::size_t crystal) {
    const MapPair maps = known[crystal] ? *known[crystal] : grid.maps_of(series.terms_of(crystal), threads);
    excess[crystal] = grid.features_of(agreed_z_scores(usual, maps), sites, threads);
  });
  return excess;
}

double map_correlation(std::span<const MapTerm> first, std::span<const MapTerm> second) {
  double product = 0;
  std::array<double, 2> powers{};
  for (const MapTerm& one : first) {
    const auto other = std::ranges::lower_bound(second, one.hkl, {}, &MapTerm::hkl);
    if (other == second.end() || other->hkl != one.hkl) continue;
    product += (one.weighted * std::conj(other->weighted)).real();
    powers[0] += std::norm(one.weighted);
    powers[1] += std::norm(other->weighted);
  }
  return product > 0 ? product / std::sqrt(powers[0] * powers[1]) : 0;
}

}  // namespace sixfold

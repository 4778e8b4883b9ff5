#include "patterson.hpp"

#include <algorithm>
#include <cmath>
#include <complex>

#include "sixfold/core/fft.hpp"

namespace sixfold {
namespace {

constexpr double kUsualResolution = 5;
constexpr double kSamplesPerResolution = 2.5;
constexpr double kMostPoints = 1.5e6;
constexpr double kFewestForPatterson = 500;
constexpr double kReflectionsPerOperator = 250;  // For a pair at a general u to stand 8 deviations high.
constexpr double kLeastDistance = 15;            // Å: nearer peaks come from helices and sheets.
constexpr double kLeastSample = 0.5;             // Of a peak's height, when it falls between grid points.
constexpr double kLeastRho = 0.3;
constexpr double kLeastDeviations = 5;
constexpr double kLargestCoefficient = 10;

struct Map {
  std::array<int, 3> size{};
  std::vector<float> values;  ///< z runs fastest.
  double noise = 0;           ///< At a general position, for independent intensities.

  float at(std::array<int, 3> point) const {
    for (int i = 0; i < 3; ++i) point[i] = (point[i] + size[i]) % size[i];
    return values[(static_cast<std::size_t>(point[0]) * size[1] + point[1]) * size[2] + point[2]];
  }
};

/// 5 Å, but finer in a small cell, where noise would look like peaks, and coarser in a huge one.
double choose_resolution(const ReflectionData& data, const std::vector<Intensity>& intensities) {
  double longest = 0;
  for (const Intensity& intensity : intensities) longest = std::max<double>(longest, intensity.length);
  const double asu_volume = data.cell.volume / data.space_group->operations().order();
  const double wanted =
      std::max(kFewestForPatterson, kReflectionsPerOperator * data.space_group->operations().sym_ops.size());
  const double enough = std::cbrt(2 * gemmi::pi() / 3 * asu_volume / wanted);
  const double affordable = kSamplesPerResolution * std::cbrt(data.cell.volume / kMostPoints);
  return std::max({std::min(kUsualResolution, enough), affordable, 1 / longest});
}

/// `terms` holds the planes h = 0…size[0]/2, of which those from `filled` on are empty.
void transform(std::vector<std::complex<float>>& terms, std::size_t filled, Map& map, ThreadPool& threads) {
  const auto [nx, ny, nz] =
      std::array<std::size_t, 3>{static_cast<std::size_t>(map.size[0]), static_cast<std::size_t>(map.size[1]),
                                 static_cast<std::size_t>(map.size[2])};
  const std::size_t plane = ny * nz;
  threads.for_each(filled, [&](std::size_t h) {
    std::complex<float>* const first = &terms[h * plane];
    fft::transform({nz, ny, {nz, 1}}, fft::Sign::Plus, first, first);
    fft::transform({ny, nz, {1, nz}}, fft::Sign::Plus, first, first);
  });
  map.values.resize(nx * plane);
  threads.for_ranges(plane, 1024, [&](std::size_t begin, std::size_t end) {
    fft::to_real({end - begin, nx, {plane, 1}}, {plane, 1}, fft::Sign::Plus, &terms[begin],
                 &map.values[begin]);
  });
}

/// With the origin peak scaled to 1 and then removed, so that it leaves no ripples. Empty without data.
Map patterson_map(const ReflectionData& data, const std::vector<Intensity>& intensities, double resolution,
                  ThreadPool& threads) {
  Map map;
  const std::array<double, 3> edges{data.cell.a, data.cell.b, data.cell.c};
  for (int i = 0; i < 3; ++i) {
    // An even size samples the halves of the cell, where most such peaks lie.
    const auto half = static_cast<std::size_t>(edges[i] * kSamplesPerResolution / (2 * resolution)) + 1;
    map.size[i] = 2 * static_cast<int>(fft::good_size(half));
  }
  const auto [nx, ny, nz] = map.size;
  std::vector<std::complex<float>> terms(static_cast<std::size_t>(nx / 2 + 1) * ny * nz);
  const gemmi::GroupOps ops = data.space_group->operations();
  const double lowest = std::max(2 * kUsualResolution, 2 * resolution);
  double origin = 0;
  int largest_h = 0;
  for (std::size_t i = 0; i < intensities.size(); ++i) {
    const Intensity& intensity = intensities[i];
    if (!intensity.typical || intensity.length * resolution > 1 || intensity.length * lowest < 1) continue;
    const double z = std::min(intensity.posterior(intensity.expected).mean, kLargestCoefficient);
    for (const gemmi::Op& op : ops.sym_ops) {
      const auto [h, k, l] = op.apply_to_hkl(data.reflections[i].hkl);
      for (const int sign : {1, -1}) {
        if (sign * h < 0 || 2 * std::abs(h) >= nx || 2 * std::abs(k) >= ny || 2 * std::abs(l) >= nz) continue;
        const std::size_t row = static_cast<std::size_t>(sign * h) * ny + (sign * k + ny) % ny;
        terms[row * nz + (sign * l + nz) % nz] += static_cast<float>((z - 1) / intensity.w());
      }
      largest_h = std::max(largest_h, std::min(std::abs(h), nx / 2));
      origin += 2 * z / intensity.w();
    }
  }
  if (origin <= 0) return {};
  map.noise = 1 / std::sqrt(origin);
  transform(terms, largest_h + 1, map, threads);
  for (float& value : map.values) value *= static_cast<float>(1 / origin);
  return map;
}

/// The vertex of a parabola on each axis, if the point is a local maximum.
std::optional<PattersonPeak> interpolate_peak(const Map& map, const std::array<int, 3>& point) {
  const double centre = map.at(point);
  for (int n = 0; n < 27; ++n) {
    if (map.at({point[0] + n / 9 - 1, point[1] + n / 3 % 3 - 1, point[2] + n % 3 - 1}) > centre) return {};
  }
  PattersonPeak peak{{}, centre};
  for (int axis = 0; axis < 3; ++axis) {
    std::array<int, 3> beside = point;
    beside[axis] = point[axis] - 1;
    const double below = map.at(beside);
    beside[axis] = point[axis] + 1;
    const double above = map.at(beside);
    const double curvature = 2 * centre - below - above;
    const double offset = curvature > 0 ? (above - below) / (2 * curvature) : 0;
    peak.position.at(axis) = (point[axis] + offset) / map.size[axis];
    peak.height += offset * (above - below) / 4;
  }
  return peak;
}

/// The lattice, and the map's symmetry.
class Sites {
 public:
  explicit Sites(const ReflectionData& data) : cell_(data.cell), ops_(data.space_group->operations()) {}

  int laue_order() const { return 2 * static_cast<int>(ops_.sym_ops.size()); }

  bool is_near_lattice_point(const gemmi::Vec3& position, double distance) const {
    for (const gemmi::Op::Tran& centring : ops_.cen_ops) {
      const gemmi::Vec3 point = gemmi::Vec3(centring[0], centring[1], centring[2]) / gemmi::Op::DEN;
      const gemmi::Vec3 nearest = gemmi::Fractional(position - point).wrap_to_zero();
      for (int n = 0; n < 27; ++n) {
        const std::array<int, 3> cells{n / 9 - 1, n / 3 % 3 - 1, n % 3 - 1};
        const gemmi::Vec3 offset =
            cell_.orth.mat.multiply(nearest + gemmi::Vec3(cells[0], cells[1], cells[2]));
        if (offset.length_sq() < distance * distance) return true;
      }
    }
    return false;
  }

  /// How many of a peak's symmetry mates, itself included, lie within `distance` of it.
  int multiplicity(const gemmi::Vec3& position, double distance) const {
    int count = 0;
    for (const gemmi::Op& op : ops_.sym_ops) {
      const gemmi::Vec3 mate = gemmi::rot_as_mat33(op).multiply(position);
      count += is_near_lattice_point(position - mate, distance) ? 1 : 0;
      count += is_near_lattice_point(position + mate, distance) ? 1 : 0;
    }
    return count;
  }

 private:
  const gemmi::UnitCell& cell_;
  gemmi::GroupOps ops_;
};

/// Peaks above kHighPeak rank by height, and ahead of all others. Zero for one that is no sign of anything.
double rank(const PattersonPeak& peak) {
  if (peak.height >= kHighPeak) return 1 + peak.height;
  return peak.rho >= kLeastRho && peak.deviations >= kLeastDeviations ? 1 - 1 / peak.deviations : 0;
}

}  // namespace

std::optional<PattersonPeak> find_patterson_peak(const ReflectionData& data,
                                                 const std::vector<Intensity>& intensities,
                                                 ThreadPool& threads) {
  const double resolution = choose_resolution(data, intensities);
  const Map map = patterson_map(data, intensities, resolution, threads);
  const Sites sites(data);
  const double least_height =
      std::min(kHighPeak, std::max(kLeastRho / sites.laue_order(), kLeastDeviations * map.noise));
  const std::size_t plane = static_cast<std::size_t>(map.size[1]) * map.size[2];
  // The map is centrosymmetric, so half of it has every peak.
  const std::size_t end = map.values.empty() ? 0 : (map.size[0] / 2 + 1) * plane;
  std::optional<PattersonPeak> best;
  for (std::size_t i = 0; i < end; ++i) {
    if (map.values[i] < kLeastSample * least_height) continue;
    auto peak = interpolate_peak(map, {static_cast<int>(i / plane), static_cast<int>(i % plane / map.size[2]),
                                       static_cast<int>(i % map.size[2])});
    if (!peak || peak->height < least_height) continue;
    if (sites.is_near_lattice_point(peak->position, std::max(kLeastDistance, 2 * resolution))) continue;
    const int multiplicity = sites.multiplicity(peak->position, resolution / 2);
    peak->resolution = resolution;
    peak->rho = peak->height * sites.laue_order() / multiplicity;
    peak->deviations = peak->height / (map.noise * std::sqrt(multiplicity));
    // The margin gives the first of several symmetry mates, whatever their rounding.
    if (rank(*peak) > (best ? rank(*best) : 0) + 1e-5) best = peak;
  }
  return best;
}

}  // namespace sixfold

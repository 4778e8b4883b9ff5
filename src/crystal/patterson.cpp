#include "patterson.hpp"

#include <algorithm>
#include <cmath>
#include <complex>

#include <gemmi/fourier.hpp>

namespace sixfold {
namespace {

constexpr double kUsualResolution = 5;
constexpr double kSamplesPerResolution = 2.5;
constexpr double kMostPoints = 1.5e6;
constexpr std::size_t kFewestReflections = 500;
constexpr double kLeastDistance = 15;  // Å: nearer peaks come from helices and sheets.
constexpr double kLeastSample = 0.08;  // Of the origin: a peak of 20% is sampled at no less.
constexpr double kLargestCoefficient = 10;

struct Map {
  std::array<int, 3> size{};
  std::vector<float> values;  ///< z runs fastest.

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
  const double enough = std::cbrt(2 * gemmi::pi() / 3 * asu_volume / kFewestReflections);
  const double affordable = kSamplesPerResolution * std::cbrt(data.cell.volume / kMostPoints);
  return std::max({std::min(kUsualResolution, enough), affordable, 1 / longest});
}

/// `terms` holds the planes h = 0…size[0]/2, of which those from `filled` on are empty.
void transform(std::vector<std::complex<float>>& terms, std::size_t filled, Map& map, ThreadPool& threads) {
  const auto [nx, ny, nz] =
      std::array<std::size_t, 3>{static_cast<std::size_t>(map.size[0]), static_cast<std::size_t>(map.size[1]),
                                 static_cast<std::size_t>(map.size[2])};
  const std::size_t plane = ny * nz;
  const auto bytes = [](std::size_t floats) { return static_cast<std::ptrdiff_t>(floats * sizeof(float)); };
  threads.for_each(filled, [&](std::size_t h) {
    const pocketfft::stride_t stride{bytes(2 * nz), bytes(2)};
    pocketfft::c2c<float>({ny, nz}, stride, stride, {0, 1}, false, &terms[h * plane], &terms[h * plane], 1);
  });
  map.values.resize(nx * plane);
  threads.for_ranges(plane, 1024, [&](std::size_t begin, std::size_t end) {
    pocketfft::c2r<float>({nx, end - begin}, {bytes(2 * plane), bytes(2)}, {bytes(plane), bytes(1)}, 0, false,
                          &terms[begin], &map.values[begin], 1);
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
    map.size[i] = 2 * static_cast<int>(pocketfft::detail::util::good_size_real(half));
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

bool is_near_lattice_point(const gemmi::UnitCell& cell, const gemmi::GroupOps& ops,
                           const gemmi::Fractional& position, double distance) {
  for (const gemmi::Op::Tran& centring : ops.cen_ops) {
    const gemmi::Vec3 point = gemmi::Vec3(centring[0], centring[1], centring[2]) / gemmi::Op::DEN;
    const gemmi::Fractional nearest = (position - gemmi::Fractional(point)).wrap_to_zero();
    for (int n = 0; n < 27; ++n) {
      const std::array<int, 3> cells{n / 9 - 1, n / 3 % 3 - 1, n % 3 - 1};
      const gemmi::Fractional offset = nearest + gemmi::Fractional(cells[0], cells[1], cells[2]);
      if (cell.orthogonalize_difference(offset).length() < distance) return true;
    }
  }
  return false;
}

}  // namespace

std::optional<PattersonPeak> highest_patterson_peak(const ReflectionData& data,
                                                    const std::vector<Intensity>& intensities,
                                                    ThreadPool& threads) {
  const double resolution = choose_resolution(data, intensities);
  const Map map = patterson_map(data, intensities, resolution, threads);
  const gemmi::GroupOps ops = data.space_group->operations();
  const double distance = std::max(kLeastDistance, 2 * resolution);
  const std::size_t plane = static_cast<std::size_t>(map.size[1]) * map.size[2];
  // The map is centrosymmetric, so half of it has every peak.
  const std::size_t end = map.values.empty() ? 0 : (map.size[0] / 2 + 1) * plane;
  std::optional<PattersonPeak> best;
  for (std::size_t i = 0; i < end; ++i) {
    if (map.values[i] < kLeastSample) continue;
    const auto peak =
        interpolate_peak(map, {static_cast<int>(i / plane), static_cast<int>(i % plane / map.size[2]),
                               static_cast<int>(i % map.size[2])});
    // The margin gives the first of several symmetry mates, whatever their rounding.
    if (!peak || (best && peak->height < best->height + 1e-4)) continue;
    if (!is_near_lattice_point(data.cell, ops, peak->position, distance)) best = peak;
  }
  if (best) best->resolution = resolution;
  return best;
}

}  // namespace sixfold

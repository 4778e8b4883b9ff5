#include "patterson.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <optional>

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
constexpr double kLeastRhoOfAFurtherSet = 0.15;
constexpr double kLeastDeviations = 5;
constexpr double kLargestCoefficient = 10;
constexpr std::size_t kMostPattersonPeaks = 12;
/// For a vector that is looked up, and not searched for.
constexpr double kLeastDeviationsOfAVector = 2;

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
void transform(std::vector<std::complex<float>>& terms, std::size_t filled, PattersonGrid& map,
               ThreadPool& threads) {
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

/// The origin peak is removed so that it leaves no ripples.
PattersonGrid patterson_map(const ReflectionData& data, const std::vector<Intensity>& intensities,
                            double resolution, ThreadPool& threads) {
  PattersonGrid map;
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
    const double z =
        std::min(intensity.posterior(intensity.expected * intensity.tau).mean, kLargestCoefficient);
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
std::optional<PattersonPeak> interpolate_peak(const PattersonGrid& map, const std::array<int, 3>& point) {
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

  std::vector<gemmi::Vec3> mates(const gemmi::Vec3& position) const {
    std::vector<gemmi::Vec3> all;
    for (const gemmi::Op& op : ops_.sym_ops) {
      all.push_back(gemmi::rot_as_mat33(op).multiply(position));
      all.push_back(-all.back());
    }
    return all;
  }

  /// How many of the symmetry mates of `position`, itself included, lie within `distance` of `other`.
  int mates_near(const gemmi::Vec3& position, const gemmi::Vec3& other, double distance) const {
    return static_cast<int>(std::ranges::count_if(mates(position), [&](const gemmi::Vec3& mate) {
      return is_near_lattice_point(other - mate, distance);
    }));
  }

 private:
  const gemmi::UnitCell& cell_;
  gemmi::GroupOps ops_;
};

/// Peaks above kHighPeak rank by height, and ahead of all others.
double rank(const PattersonPeak& peak) {
  if (peak.height >= kHighPeak) return 1 + peak.height;
  return 1 - 1 / peak.deviations;
}

/// Copies lie no nearer than this, and a coarse map is not to be trusted nearer.
double least_distance(double resolution) { return std::max(kLeastDistance, 2 * resolution); }

std::vector<gemmi::Vec3> with_origin(std::span<const gemmi::Fractional> shifts) {
  std::vector<gemmi::Vec3> copies(1);
  copies.insert(copies.end(), shifts.begin(), shifts.end());
  return copies;
}

std::vector<PattersonPeak> notable_peaks(const PattersonGrid& map, const Sites& sites, double resolution,
                                         double least_rho) {
  const double least_height =
      std::min(kHighPeak, std::max(least_rho / sites.laue_order(), kLeastDeviations * map.noise));
  const std::size_t plane = static_cast<std::size_t>(map.size[1]) * map.size[2];
  // The map is centrosymmetric, so half of it has every peak.
  const std::size_t end = map.values.empty() ? 0 : (map.size[0] / 2 + 1) * plane;
  std::vector<PattersonPeak> peaks;
  for (std::size_t i = 0; i < end; ++i) {
    if (map.values[i] < kLeastSample * least_height) continue;
    auto peak = interpolate_peak(map, {static_cast<int>(i / plane), static_cast<int>(i % plane / map.size[2]),
                                       static_cast<int>(i % map.size[2])});
    if (!peak || peak->height < least_height) continue;
    if (sites.is_near_lattice_point(peak->position, least_distance(resolution))) continue;
    const int multiplicity = sites.mates_near(peak->position, peak->position, resolution / 2);
    peak->rho = peak->height * sites.laue_order() / multiplicity;
    peak->deviations = peak->height / (map.noise * std::sqrt(multiplicity));
    if (peak->height >= kHighPeak || (peak->rho >= least_rho && peak->deviations >= kLeastDeviations))
      peaks.push_back(*peak);
  }
  return peaks;
}

}  // namespace

float PattersonGrid::at(std::array<int, 3> point) const {
  for (int i = 0; i < 3; ++i) point[i] = (point[i] + size[i]) % size[i];
  return values[(static_cast<std::size_t>(point[0]) * size[1] + point[1]) * size[2] + point[2]];
}

double PattersonGrid::interpolate(const gemmi::Fractional& position) const {
  const gemmi::Fractional inside = position.wrap_to_unit();
  double sum = 0;
  for (int corner = 0; corner < 8; ++corner) {
    std::array<int, 3> point{};
    double weight = 1;
    for (int i = 0; i < 3; ++i) {
      const double x = inside.at(i) * size[i];
      point[i] = static_cast<int>(x) + (corner >> i) % 2;
      weight *= 1 - std::abs(x - point[i]);
    }
    sum += weight * at(point);
  }
  return sum;
}

Patterson::Patterson(const ReflectionData& data, const std::vector<Intensity>& intensities,
                     ThreadPool& threads, std::span<const TncsSet> known)
    : data_(&data),
      resolution_(choose_resolution(data, intensities)),
      grid_(patterson_map(data, intensities, resolution_, threads)) {
  const Sites sites(data);
  std::vector<PattersonPeak> left =
      notable_peaks(grid_, sites, resolution_, known.empty() ? kLeastRho : kLeastRhoOfAFurtherSet);
  const auto drop_mates_of = [&](const gemmi::Vec3& vector) {
    std::erase_if(left,
                  [&](const auto& peak) { return sites.mates_near(vector, peak.position, resolution_) > 0; });
  };
  for (const TncsSet& set : known) {
    const std::vector<gemmi::Vec3> copies = with_origin(set.shifts);
    for (std::size_t j = 1; j < copies.size(); ++j) {
      for (std::size_t i = 0; i < j; ++i) drop_mates_of(copies[j] - copies[i]);
    }
  }
  while (!left.empty() && peaks_.size() < kMostPattersonPeaks) {
    PattersonPeak best = left.front();
    // The margin gives the first of several symmetry mates, whatever their rounding.
    for (const PattersonPeak& peak : left) best = rank(peak) > rank(best) + 1e-5 ? peak : best;
    peaks_.push_back(best);
    drop_mates_of(best.position);
  }
}

std::vector<gemmi::Fractional> Patterson::places_for_a_copy(std::span<const gemmi::Fractional> shifts,
                                                            std::size_t count) const {
  const Sites sites(*data_);
  const std::vector<gemmi::Vec3> copies = with_origin(shifts);
  std::vector<std::pair<double, gemmi::Fractional>> found;
  const auto try_place = [&](const gemmi::Fractional& place) {
    double lowest = INFINITY;
    for (const gemmi::Vec3& copy : copies)
      lowest = std::min(lowest, grid_.interpolate(place - gemmi::Fractional(copy)));
    const auto overlaps = [&](const gemmi::Vec3& copy) {
      return sites.is_near_lattice_point(place - gemmi::Fractional(copy), least_distance(resolution_));
    };
    if (lowest >= kLeastDeviationsOfAVector * grid_.noise && std::ranges::none_of(copies, overlaps))
      found.emplace_back(lowest, place);
  };
  for (const PattersonPeak& peak : peaks_) {
    for (const gemmi::Vec3& mate : sites.mates(peak.position)) {
      for (const gemmi::Vec3& copy : copies) try_place(gemmi::Fractional(copy + mate));
    }
  }
  std::ranges::stable_sort(found, std::greater(), &std::pair<double, gemmi::Fractional>::first);
  std::vector<gemmi::Fractional> places;
  for (const auto& one : found) {
    const auto is_same = [&](const gemmi::Fractional& better) {
      return sites.is_near_lattice_point(one.second - better, resolution_ / 2);
    };
    if (places.size() < count && std::ranges::none_of(places, is_same)) places.push_back(one.second);
  }
  return places;
}

}  // namespace sixfold

#include "sixfold/crystal/observations.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <gemmi/it92.hpp>

#include "intensities.hpp"
#include "sixfold/core/errors.hpp"
#include "sixfold/crystal/symmetry.hpp"

namespace sixfold {
namespace {

constexpr std::size_t kFewestReflections = 50;
/// −ln of the chance below which a reflection is an outlier: about one in a million.
constexpr double kOutlierSurprise = 14;
constexpr double kOutlierSigmasBelowZero = 6;
constexpr int kReportedShells = 30;

/// Sets what the indices alone decide.
void classify(const ReflectionData& data, std::vector<Observation>& values,
              std::vector<Intensity>& intensities, ThreadPool& threads) {
  const std::vector<gemmi::Op> ops = data.space_group->operations().sym_ops;
  std::vector<gemmi::GroupOps> candidates;
  for (const gemmi::SpaceGroup* group : candidate_space_groups(*data.space_group, SpaceGroupChoice::All)) {
    candidates.push_back(group->operations());
  }
  threads.for_ranges(values.size(), kReflectionGrain, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) {
      const auto& [h, k, l] = data.reflections[i].hkl;
      Observation& value = values[i];
      const gemmi::Miller same{h * gemmi::Op::DEN, k * gemmi::Op::DEN, l * gemmi::Op::DEN};
      for (std::size_t n = 1; n < ops.size(); ++n) {
        const auto [x, y, z] = ops[n].apply_to_hkl_without_division({h, k, l});
        if (x == same[0] && y == same[1] && z == same[2]) ++value.epsilon;
        if (x == -same[0] && y == -same[1] && z == -same[2]) value.centric = true;
      }
      value.maybe_absent =
          value.epsilon > 1 && std::ranges::any_of(candidates, [&](const gemmi::GroupOps& group) {
            return group.is_systematically_absent(data.reflections[i].hkl);
          });
      const gemmi::Vec3 s = data.cell.frac.mat.left_multiply(gemmi::Vec3(h, k, l));
      value.s2 = static_cast<float>(s.length_sq());
      intensities[i].s = {static_cast<float>(s.x), static_cast<float>(s.y), static_cast<float>(s.z)};
      intensities[i].length = static_cast<float>(s.length());
      intensities[i].centric = value.centric;
      intensities[i].typical = !value.maybe_absent && value.s2 > 0;
    }
  });
}

/// French–Wilson leaves no F/σF below 1.913, or 1.324 if centric. The margins allow for rounding, and for
/// the coarse tables of older programs.
bool has_french_wilson_amplitudes(const ReflectionData& data, const std::vector<Observation>& values) {
  if (data.quantity != Quantity::Amplitude) return false;
  std::size_t below = 0;
  std::size_t weak = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Measurement& f = data.reflections[i].mean;
    const double ratio = f.value / f.sigma / (values[i].centric ? 1.324 : 1.913);
    below += ratio < 0.7 ? 1 : 0;
    weak += ratio < 1.5 ? 1 : 0;
  }
  return below * 20 <= weak;
}

void set_intensities(const ReflectionData& data, const std::vector<Observation>& values,
                     std::vector<Intensity>& intensities, ThreadPool& threads) {
  const bool french_wilson = has_french_wilson_amplitudes(data, values);
  threads.for_ranges(values.size(), kReflectionGrain, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) {
      Intensity& intensity = intensities[i];
      intensity.value = data.reflections[i].mean.value;
      intensity.sigma = data.reflections[i].mean.sigma;
      intensity.is_posterior = french_wilson;
      if (data.quantity == Quantity::Amplitude) {
        const double f = std::max(intensity.value, 0.0);
        const double sigma = intensity.sigma;
        intensity.value = french_wilson ? f * f + sigma * sigma : f * f;
        // For plain square roots this undoes the usual σF = √(I + σI) − √I.
        intensity.sigma =
            french_wilson
                ? intensity.value * std::sqrt(relative_variance_of_amplitude(f / sigma, intensity.centric))
                : sigma * (2 * f + sigma);
      }
      intensity.value /= values[i].epsilon;
      intensity.sigma /= values[i].epsilon;
    }
  });
}

/// The exponent of the chance of so large a measurement, under Wilson's distribution blurred by the error.
bool is_outlier(const Intensity& intensity, double scale) {
  const double z = intensity.value / (scale * intensity.w());
  if (intensity.is_posterior) return z > kOutlierSurprise;
  const double sigma = intensity.sigma / (scale * intensity.w());
  if (z < 0) return z < -kOutlierSigmasBelowZero * sigma;
  return (z > sigma * sigma ? z - sigma * sigma / 2 : z * z / (2 * sigma * sigma)) > kOutlierSurprise;
}

void normalise(const Intensity& intensity, const ThinShells::Shell& shell, Observation& value) {
  const double scale = intensity.expected * intensity.tau * shell.excess;
  const Posterior posterior = intensity.posterior(scale);
  const auto [e, weight] = effective_amplitude(posterior.mean, posterior.variance, intensity.centric);
  const bool hollow = shell.state == ThinShells::State::Hollow;
  value.f = static_cast<float>(posterior.root_mean * std::sqrt(scale * value.epsilon));
  value.sigma_f = static_cast<float>(std::sqrt(posterior.root_variance * scale * value.epsilon));
  value.wilson_f = static_cast<float>(std::sqrt(scale * value.epsilon));
  value.e = hollow ? 1 : static_cast<float>(e);
  // Only the share 1/excess of a ring's intensity comes from the crystal.
  value.weight = static_cast<float>(std::max(hollow ? 0 : weight / std::sqrt(shell.excess), kLeastWeight));
  value.tau = intensity.tau;
  value.outlier = value.s2 == 0 || (!hollow && is_outlier(intensity, scale));
}

/// From the slope of the curve beyond 4 Å, or of its outer third, over carbon's squared scattering factor.
double wilson_b(const WilsonCurve& curve, const ThinShells& shells) {
  const auto& carbon = gemmi::IT92<double>::get(gemmi::El::C, 0);
  const double first = std::min(1 / 4.0, shells.longest() * 2 / 3);
  std::array<double, 5> sums{};
  for (const ThinShells::Shell& shell : shells.shells()) {
    if (shell.length < first) continue;
    const double expected = curve.isotropic(shell.length);
    const double noise = shell.sigma / expected;
    const double weight = shell.members.size() / (1 + noise * noise);
    const double x = shell.length * shell.length;
    const double y = std::log(expected) - 2 * std::log(carbon.calculate_sf(x / 4));
    const std::array<double, 5> terms{1, x, y, x * x, x * y};
    for (std::size_t k = 0; k < sums.size(); ++k) sums[k] += weight * terms[k];
  }
  const auto [total, x, y, xx, xy] = sums;
  const double spread = total * xx - x * x;
  return spread > 1e-9 * total * xx ? -2 * (total * xy - x * y) / spread : 0;
}

void summarise(const ReflectionData& data, const std::vector<Intensity>& intensities, Observations& result) {
  DataStatistics& statistics = result.statistics;
  double shortest = INFINITY;
  double longest = 0;
  for (const Intensity& intensity : intensities) {
    if (intensity.length > 0) shortest = std::min<double>(shortest, intensity.length);
    longest = std::max<double>(longest, intensity.length);
  }
  statistics.d_max = 1 / shortest;
  statistics.d_min = 1 / longest;
  statistics.reflections = intensities.size();

  struct Sum {
    double count = 0, length = 0, measured = 0, fitted = 0;
  };
  std::array<Sum, kReportedShells> sums{};
  double orbits = 0;  // Each reflection's share of a general one's symmetry mates.
  for (std::size_t i = 0; i < intensities.size(); ++i) {
    const Observation& value = result.values[i];
    const Intensity& intensity = intensities[i];
    orbits += 1 / (value.epsilon * intensity.w());
    statistics.outliers += value.outlier ? 1 : 0;
    if (!value.usable()) continue;
    Sum& sum = sums[std::min(static_cast<int>(value.s2 / (longest * longest) * kReportedShells),
                             kReportedShells - 1)];
    ++sum.count;
    sum.length += intensity.length;
    sum.measured += intensity.value;
    sum.fitted += intensity.expected * intensity.tau;
  }
  for (const Sum& sum : sums) {
    if (sum.count == 0) continue;
    statistics.wilson.push_back({sum.count / sum.length, sum.measured / sum.count, sum.fitted / sum.count});
  }
  const double possible = 2 * gemmi::pi() / 3 * (std::pow(longest, 3) - std::pow(shortest, 3)) *
                          data.cell.volume / data.space_group->operations().order();
  statistics.completeness = orbits < possible ? orbits / possible : 1;
}

}  // namespace

Observations prepare_observations(const ReflectionData& data, ThreadPool& threads) {
  Observations result;
  std::vector<Observation>& values = result.values;
  values.resize(data.reflections.size());
  std::vector<Intensity> intensities(values.size());
  classify(data, values, intensities, threads);
  const auto count = static_cast<std::size_t>(std::ranges::count(intensities, true, &Intensity::typical));
  if (count < kFewestReflections) {
    throw InputError(fmt::format("too few reflections: {} are usable, and at least {} are needed", count,
                                 kFewestReflections));
  }
  set_intensities(data, values, intensities, threads);

  const ThinShells shells(intensities, threads);
  WilsonCurve curve(data, shells);
  curve.fit(intensities, threads);
  DataStatistics& statistics = result.statistics;
  statistics.tncs = find_translational_ncs(data, intensities, threads);
  if (statistics.tncs) curve.fit(intensities, threads);

  threads.for_ranges(values.size(), kReflectionGrain, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) {
      normalise(intensities[i], shells.at(intensities[i].length), values[i]);
      if (data.quantity != Quantity::Amplitude) continue;
      values[i].f = std::max(data.reflections[i].mean.value, 0.0F);
      values[i].sigma_f = data.reflections[i].mean.sigma;
    }
  });

  threads.for_each(2, [&](std::size_t task) {
    if (task == 0) statistics.twinning = test_for_twinning(data, intensities, shells);
    if (task == 1) summarise(data, intensities, result);
  });
  statistics.wilson_b = wilson_b(curve, shells);
  statistics.anisotropic_delta_b = curve.delta_b();
  statistics.warnings = quality_warnings(shells, result);
  for (std::string& text : symmetry_warnings(statistics)) statistics.warnings.push_back(std::move(text));
  return result;
}

}  // namespace sixfold

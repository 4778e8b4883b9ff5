#include <algorithm>
#include <cmath>

#include "intensities.hpp"

namespace sixfold {
namespace {

using Shell = ThinShells::Shell;

constexpr std::size_t kBins = 2048;
constexpr std::size_t kFewestMembers = 40;
constexpr double kLeastWidth = 0.0012;    // Å⁻¹: a third of an ice ring.
constexpr double kNeighbourhood = 0.015;  // Å⁻¹ on either side.
constexpr std::size_t kFewestNeighbours = 4;
constexpr double kFirstIceRing = 1 / 4.0;
/// Nearer the origin, the molecular envelope gives the curve real dips.
constexpr double kFirstHollow = 1 / 10.0;

double quantile(std::vector<double>& values, double share) {
  const auto place = values.begin() + std::lround(share * (values.size() - 1));
  std::ranges::nth_element(values, place);
  return *place;
}

void measure(Shell& shell, const std::vector<Intensity>& intensities) {
  // A few dozen members are enough to tell what is wild.
  const std::size_t stride = (shell.members.size() / kFewestMembers) | 1U;
  std::vector<double> sizes;
  std::vector<double> sigmas;
  for (std::size_t i = 0; i < shell.members.size(); i += stride) {
    sizes.push_back(std::abs(intensities[shell.members[i]].value));
    sigmas.push_back(intensities[shell.members[i]].sigma);
  }
  shell.sigma = quantile(sigmas, 0.5);
  const double limit = 4 * std::max(quantile(sizes, 0.8), shell.sigma);
  for (const std::size_t i : shell.members) {
    shell.length += intensities[i].length;
    shell.mean += std::clamp(intensities[i].value, -limit, limit);
  }
  shell.length /= shell.members.size();
  shell.mean /= shell.members.size();
}

/// The median over a window centred on the shell, which follows any steady trend and ignores a narrow
/// feature.
double neighbours_mean(const std::vector<Shell>& shells, std::size_t centre) {
  std::vector<double> means{shells[centre].mean};
  for (std::size_t k = 1; k <= centre && centre + k < shells.size(); ++k) {
    const double width = shells[centre + k].length - shells[centre - k].length;
    if (k > kFewestNeighbours && width > 2 * kNeighbourhood) break;
    means.push_back(shells[centre - k].mean);
    means.push_back(shells[centre + k].mean);
  }
  return quantile(means, 0.5);
}

void judge(Shell& shell, double usual) {
  const double root_count = std::sqrt(shell.members.size());
  const double deviations = (shell.mean - usual) * root_count / std::hypot(usual, shell.sigma);
  const bool negative = shell.mean * root_count < -4 * shell.sigma;
  if (negative || (shell.length > kFirstHollow && shell.mean < usual / 4 && deviations < -4.5)) {
    shell.state = ThinShells::State::Hollow;
  } else if (shell.length > kFirstIceRing && usual > 0 && shell.mean > 1.6 * usual && deviations > 7) {
    shell.state = ThinShells::State::Ring;
    shell.excess = shell.mean / usual;
  }
}

}  // namespace

ThinShells::ThinShells(std::vector<Intensity>& intensities, ThreadPool& threads) {
  divide(intensities);
  threads.for_ranges(shells_.size(), 32, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) measure(shells_[i], intensities);
  });
  for (std::size_t i = 0; i < shells_.size(); ++i) judge(shells_[i], neighbours_mean(shells_, i));
  for (std::size_t i = 0; i < shells_.size(); ++i) {
    if (shells_[i].state == State::Sound) continue;
    for (std::size_t k = i == 0 ? 0 : i - 1; k <= i + 1 && k < shells_.size(); ++k) {
      for (const std::size_t member : shells_[k].members) intensities[member].typical = false;
    }
  }
}

std::size_t ThinShells::bin(float length) const {
  return std::min(static_cast<std::size_t>(length / longest_ * kBins), kBins - 1);
}

void ThinShells::divide(const std::vector<Intensity>& intensities) {
  for (const Intensity& intensity : intensities) longest_ = std::max<double>(longest_, intensity.length);
  std::vector<std::size_t> counts(kBins);
  std::size_t left = 0;
  for (const Intensity& intensity : intensities) {
    if (!intensity.typical) continue;
    ++counts[bin(intensity.length)];
    ++left;
  }

  std::size_t members = 0;
  double width = 0;
  shells_.emplace_back();
  for (const std::size_t count : counts) {
    if (members >= kFewestMembers && width >= kLeastWidth && left >= kFewestMembers) {
      shells_.back().members.reserve(members);
      shells_.emplace_back();
      members = 0;
      width = 0;
    }
    shell_of_bin_.push_back(shells_.size() - 1);
    members += count;
    left -= count;
    width += longest_ / kBins;
  }
  for (std::size_t i = 0; i < intensities.size(); ++i) {
    if (intensities[i].typical) shells_[shell_of_bin_[bin(intensities[i].length)]].members.push_back(i);
  }
}

}  // namespace sixfold

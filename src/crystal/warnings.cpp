#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "intensities.hpp"

namespace sixfold {
namespace {

constexpr std::size_t kLawsShown = 3;

/// The resolution of each run of shells in `state`.
std::vector<double> spoiled_resolutions(const ThinShells& shells, ThinShells::State state) {
  std::vector<double> resolutions;
  bool in_run = false;
  for (const ThinShells::Shell& shell : shells.shells()) {
    if (shell.state == state && !in_run) resolutions.push_back(1 / shell.length);
    in_run = shell.state == state;
  }
  return resolutions;
}

}  // namespace

std::vector<std::string> quality_warnings(const ThinShells& shells, const Observations& result) {
  const DataStatistics& statistics = result.statistics;
  std::vector<std::string> warnings;
  if (const auto rings = spoiled_resolutions(shells, ThinShells::State::Ring); !rings.empty()) {
    warnings.push_back(
        fmt::format("Intensities are too strong near {:.2f} Å, as in an ice ring; they count for less.",
                    fmt::join(rings, ", ")));
  }
  if (const auto hollows = spoiled_resolutions(shells, ThinShells::State::Hollow); !hollows.empty()) {
    warnings.push_back(
        fmt::format("Intensities are negative or far too weak near {:.2f} Å; they count for little.",
                    fmt::join(hollows, ", ")));
  }
  if (statistics.completeness < 0.8) {
    warnings.push_back(fmt::format("The data are only {:.0f}% complete to {:.2f} Å.",
                                   100 * statistics.completeness, statistics.d_min));
  }
  // The strong and weak directions then differ by a factor of e³ at the edge of the data.
  if (statistics.anisotropic_delta_b > std::max(20.0, 6 * statistics.d_min * statistics.d_min)) {
    warnings.push_back(
        fmt::format("The data are strongly anisotropic (ΔB = {:.0f} Å²); the search corrects for it.",
                    statistics.anisotropic_delta_b));
  }
  if (statistics.outliers > 5 + statistics.reflections / 200) {
    warnings.push_back(fmt::format("{} of {} reflections are outliers: check the data processing.",
                                   statistics.outliers, statistics.reflections));
  }
  const auto informative =
      std::ranges::count_if(result.values, [](const Observation& one) { return one.weight > 0.5; });
  if (informative * 10 < std::ssize(result.values)) {
    warnings.emplace_back(
        "Nine reflections in ten are lost in their errors: check the columns and the resolution.");
  }
  return warnings;
}

std::vector<std::string> symmetry_warnings(const DataStatistics& statistics) {
  std::vector<std::string> warnings;
  if (const auto& ncs = statistics.tncs) {
    const auto shown = [](double x) { return x < 0.9995 ? x : 0; };
    std::vector<int> orders;
    for (const TncsSet& set : ncs->sets) orders.push_back(set.order());
    warnings.push_back(fmt::format(
        "Translational NCS: the Patterson map has a peak of {:.0f}% at ({:.3f}, {:.3f}, {:.3f}).{}{}",
        100 * ncs->peak_height, shown(ncs->shift().x), shown(ncs->shift().y), shown(ncs->shift().z),
        orders == std::vector{2}
            ? ""
            : fmt::format(" Its peaks show {} of {} parallel copies.", orders.size() == 1 ? "a set" : "sets",
                          fmt::join(orders, " and ")),
        ncs->peak_height > 0.9 ? " The true cell may be smaller, or centred." : ""));
  }
  const Twinning& twinning = statistics.twinning;
  if (!twinning.suspected) return warnings;
  std::string text = fmt::format(
      "The crystal may be twinned: the mean |L| is {:.3f} (0.5 untwinned, 0.375 for a perfect twin).",
      *twinning.mean_abs_l);
  std::vector<std::string> laws;
  laws.reserve(twinning.laws.size());
  for (const gemmi::Op& law : twinning.laws) laws.push_back(law.triplet());
  if (laws.size() > kLawsShown) {
    laws.resize(kLawsShown);
    laws.push_back(fmt::format("and {} more", twinning.laws.size() - kLawsShown));
  }
  text += laws.empty() ? " This point group allows no twin law."
                       : fmt::format(" Possible twin laws: {}.", fmt::join(laws, "; "));
  if (!twinning.lower_symmetry.empty()) {
    text +=
        fmt::format(" The true symmetry may be lower: try {}.", fmt::join(twinning.lower_symmetry, " or "));
  }
  warnings.push_back(text);
  return warnings;
}

}  // namespace sixfold

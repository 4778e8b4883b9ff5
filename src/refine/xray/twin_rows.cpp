#include "twin_rows.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "sixfold/crystal/french_wilson.hpp"
#include "sixfold/maps/twins.hpp"

namespace sixfold::refine {
namespace {

/// 1 − σA² of a model on its way to being refined.
constexpr double kUsualUnexplained = 0.15;
constexpr float kLeastWeightToDetwin = 0.9F;
constexpr double kLeastContrast = 0.05;

/// The normalised measurement behind a well measured acentric observation.
Posterior measurement_of(const Observation& value) {
  const double noise = 1 - gemmi::sq(double{value.weight});
  const double signal = (1 - noise) * value.e * value.e;
  const double variance = noise * (noise + 2 * signal);
  return {signal + noise + variance, variance};
}

}  // namespace

PartlyDetwinned::PartlyDetwinned(const ReflectionData& data, const Observations& measured,
                                 std::span<const TwinDomain> twin)
    : observations{measured.values}, left(measured.values.size(), 1) {
  if (twin.size() != 1) return;
  const TwinMates mates(data);
  const auto [law, fraction] = twin.front();
  const double contrast = 1 - 2 * fraction;
  if (std::fabs(contrast) < kLeastContrast) return;
  const auto is_sound = [](const Observation& value) {
    return value.usable() && !value.centric && value.weight > kLeastWeightToDetwin;
  };
  for (std::size_t i = 0; i < left.size(); ++i) {
    const gemmi::Miller& hkl = data.reflections[i].hkl;
    const gemmi::Miller index = mates.index(hkl, law);
    const auto found = std::ranges::lower_bound(data.reflections, index, {}, &Reflection::hkl);
    if (index == hkl || found == data.reflections.end() || found->hkl != index ||
        mates.index(index, law) != hkl)
      continue;
    const Observation &own = measured.values[i], &mate = measured.values[found - data.reflections.begin()];
    if (!is_sound(own) || !is_sound(mate)) continue;
    const double ratio = gemmi::sq(double{mate.wilson_f} / own.wilson_f);
    const Posterior first = measurement_of(own), second = measurement_of(mate);
    const double mean = (first.mean + ratio * second.mean) / 2;
    const double unlisted = gemmi::sq(kErrorBetweenTwinMates * mean);
    const double noise = (first.variance + ratio * ratio * second.variance) / 2 + unlisted;
    const double signal = kUsualUnexplained * (kUsualUnexplained + 2 * mean);
    // This gives the sum and the difference of the pair the weights that their errors deserve.
    const double taken = (std::sqrt((signal + noise) / (contrast * contrast * signal + noise)) - 1) / 2;
    const double sigma =
        std::sqrt(gemmi::sq(1 + taken) * first.variance + gemmi::sq(taken * ratio) * second.variance +
                  2 * taken * (1 + taken) * unlisted + 1e-8);
    const Posterior posterior =
        intensity_posterior(first.mean + taken * (first.mean - ratio * second.mean), sigma, false);
    const auto [e, weight] = effective_amplitude(posterior.mean, posterior.variance, false);
    observations.values[i].e = static_cast<float>(e);
    observations.values[i].weight = static_cast<float>(weight);
    left[i] = static_cast<float>(1 - taken * contrast / fraction);
  }
}

std::vector<std::vector<gemmi::Miller>> unobserved_mates(const ReflectionData& data,
                                                         const std::vector<std::vector<int>>& groups,
                                                         std::span<const TwinDomain> twin) {
  std::vector<std::vector<gemmi::Miller>> unobserved(groups.size());
  if (twin.empty()) return unobserved;
  std::set<gemmi::Miller> listed;
  for (const std::vector<int>& group : groups)
    for (const int i : group) listed.insert(data.reflections[i].hkl);
  const TwinMates mates(data);
  for (std::size_t group = 0; group < groups.size(); ++group) {
    for (const int i : groups[group]) {
      for (const TwinDomain& domain : twin) {
        const gemmi::Miller mate = mates.index(data.reflections[i].hkl, domain.law);
        if (listed.insert(mate).second) unobserved[group].push_back(mate);
      }
    }
  }
  return unobserved;
}

TwinTable link_twin_mates(const ReflectionData& data, const std::vector<gemmi::Miller>& rows,
                          const std::vector<int>& reflection_of, std::span<const TwinDomain> twin,
                          const std::vector<float>& left) {
  TwinTable table{.fractions = {static_cast<float>(own_fraction(twin))}};
  for (const TwinDomain& domain : twin) table.fractions.push_back(static_cast<float>(domain.fraction));
  const int count = static_cast<int>(rows.size());
  std::map<gemmi::Miller, int> row_of;
  for (int row = 0; row < count; ++row) row_of.emplace(rows[row], row);

  const TwinMates mates(data);
  table.mates.resize(table.fractions.size() * count);
  table.shares.resize(table.mates.size());
  for (int row = 0; row < count; ++row) {
    table.mates[row] = row;
    table.shares[row] = 1;
    const int reflection = reflection_of[row];
    for (std::size_t d = 1; d <= twin.size(); ++d) {
      const int mate = reflection < 0 ? row : row_of.at(mates.index(rows[row], twin[d - 1].law));
      table.mates[d * count + row] = mate;
      std::size_t first = row;
      while (table.mates[first] != mate) first += count;
      const float share = reflection < 0 ? 0 : table.fractions[d] * left[reflection];
      table.shares[row] -= share;
      table.shares[first] += share;
    }
  }

  table.pulls_on.resize(table.mates.size());
  std::iota(table.pulls_on.begin(), table.pulls_on.end(), 0);
  std::ranges::stable_sort(table.pulls_on, {}, [&](int entry) { return table.mates[entry]; });
  table.first_pull.resize(count + 1);
  for (const int mate : table.mates) ++table.first_pull[mate + 1];
  std::partial_sum(table.first_pull.begin(), table.first_pull.end(), table.first_pull.begin());
  return table;
}

}  // namespace sixfold::refine

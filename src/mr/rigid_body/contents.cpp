#include "sixfold/mr/rigid_body/contents.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "sixfold/core/errors.hpp"

namespace sixfold {
namespace {

constexpr int kMostCopies = 200;
/// A model smaller than any fold, of which more copies would fill the cell, is most likely part of a chain.
constexpr int kMostLikelyPeptides = 8;

/// The count of `unit` beside `base` that Matthews' prior favours; at least one.
int likeliest_count(const Mass& base, const Mass& unit, double asu_volume) {
  const auto prior = [&](int count) {
    return matthews_log_probability(solvent_share(base + unit * count, asu_volume));
  };
  int count = 1;
  while (count < kMostCopies && prior(count + 1) > prior(count)) ++count;
  return count;
}

}  // namespace

Contents estimate_contents(std::vector<Component> components, const Bodies& bodies, const Mass& fixed_mass,
                           const std::optional<Mass>& sequence_mass, double asu_volume) {
  Mass given = fixed_mass;
  Mass open;
  int count = 0;
  for (const Component& component : components) {
    Mass& sum = component.copies ? given : open;
    sum = sum + bodies[component.body].mass * component.copies.value_or(1);
    count += std::min(component.copies.value_or(1), kMostCopies + 1);
  }
  const Mass least = given + open;
  if (const double solvent = solvent_share(least, asu_volume); solvent < kLeastPossibleSolvent) {
    throw CellTooSmall(
        fmt::format("{}: the cell cannot hold what was asked for: {:.1f} kDa would fill {:.0f}% of its "
                    "asymmetric unit; lower copies=, "
                    "trim the model, or check --space-group and --cell",
                    bodies[components.front().body].model, least.total() / 1000, 100 * (1 - solvent)));
  }
  if (count > kMostCopies)
    throw InputError(fmt::format("copies=: at most {} copies can be searched for", kMostCopies));

  Contents contents{{}, fixed_mass, usual_asu_mass(asu_volume)};
  int likely = open.total() > 0 ? likeliest_count(given, open, asu_volume) : 1;
  int sequences = 1;
  if (sequence_mass) {
    if (solvent_share(*sequence_mass, asu_volume) < kLeastPossibleSolvent) {
      throw CellTooSmall(fmt::format(
          "--sequence: the asymmetric unit cannot hold its {:.1f} kDa; check it, and --space-group",
          sequence_mass->total() / 1000));
    }
    // Counts that are all given say how many times the sequence is there, if the models cover most of it.
    const double covered = given.total() / sequence_mass->total();
    sequences = likeliest_count({}, *sequence_mass, asu_volume);
    const Component& first = components.front();
    const double sets = std::ceil(first.copies.value_or(1) / first.copies_per_sequence_set.value_or(1));
    if (open.total() == 0)
      sequences =
          std::max(static_cast<int>(std::ceil(covered - 0.2)), std::min(sequences, static_cast<int>(sets)));
    contents.asu_mass = sequences * sequence_mass->total();
    likely = std::min(likely, sequences);
  }
  contents.asu_mass = std::max(contents.asu_mass, least.total() / kMostScatteringFraction);
  for (Component& component : components) {
    const Mass& mass = bodies[component.body].mass;
    // The mean of an ensemble lies nearer to the target than any one member does.
    const double variance = component.rms * component.rms;
    if (!component.rms_given)
      component.rms = std::sqrt(std::max(variance - bodies[component.body].ensemble_variance, variance / 2));
    component.rms *= std::sqrt(bodies.core_share(component.body));
    int most = 1;
    while (count + most <= kMostCopies &&
           solvent_share(least + mass * most, asu_volume) >= kLeastLikelySolvent)
      ++most;
    component.most_copies = component.copies.value_or(most);
    const std::optional<double> per_set = component.copies_per_sequence_set;
    int expected = per_set ? std::max(static_cast<int>(sequences * *per_set), 1) : likely;
    if (!per_set && bodies[component.body].residues < kSmallestFold && likely > kMostLikelyPeptides)
      expected = 1;
    component.likely_copies = component.copies.value_or(std::min(expected, most));
  }
  contents.components = std::move(components);
  return contents;
}

std::optional<Contents> split_contents(const Contents& contents, const Bodies& bodies) {
  Contents split = contents;
  split.components.clear();
  for (Component component : contents.components) {
    const std::vector<int>& parts = bodies.parts_of(component.body);
    for (const int body : parts.empty() ? std::vector<int>{component.body} : parts) {
      component.body = body;
      split.components.push_back(component);
    }
  }
  if (split.components.size() == contents.components.size()) return {};
  return split;
}

Mass placed_mass(const Bodies& bodies, const Contents& contents, const Solution& solution) {
  Mass placed = contents.fixed_mass;
  for (const ModelCopy& copy : solution.copies) placed = placed + bodies[copy.pose.body].mass;
  return placed;
}

}  // namespace sixfold

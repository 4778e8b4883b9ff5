#include "tree.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "sixfold/mr/rigid_body/fits.hpp"
#include "tncs_patterns.hpp"

namespace sixfold {
namespace {

bool is_due(const Solution& solution, const Component& component) {
  return solution.copies_of(component.body) < component.likely_copies;
}

/// Those still due, or else those that may have more copies; the greatest expected LLG first.
std::vector<const Component*> next_components(const Scorer& scorer, const Contents& contents,
                                              const Solution& solution) {
  const bool any_due =
      std::ranges::any_of(contents.components, [&](const Component& c) { return is_due(solution, c); });
  const Mass placed = placed_mass(scorer.bodies(), contents, solution);
  std::vector<const Component*> open;
  std::vector<double> expected;
  for (const Component& component : contents.components) {
    const bool has_room = solution.copies_of(component.body) < component.most_copies &&
                          solvent_share(placed + scorer.bodies()[component.body].mass,
                                        scorer.crystal().asu_volume()) >= kLeastLikelySolvent;
    if (!(any_due ? is_due(solution, component) : has_room)) continue;
    Pose pose;
    pose.body = component.body;
    pose.rms = static_cast<float>(component.rms);
    scorer.set_scattering_fractions({&pose, 1});
    open.push_back(&component);
    expected.push_back(scorer.crystal().expected_llg({}, {&pose, 1}, scorer.crystal().table().limits.back()));
  }
  std::vector<const Component*> ordered;
  for (const std::size_t i : best_first(expected, expected.size())) ordered.push_back(open[i]);
  return ordered;
}

/// Tries the strongest component, and the others unless that was placed beyond doubt.
std::vector<Solution> children_of(const Scorer& scorer, Placer& placer, const Pass& pass,
                                  const Solution& parent) {
  constexpr std::size_t kMostComponentsTried = 4;
  std::vector<Solution> children;
  std::size_t tried = 0;
  for (const Component* component : next_components(scorer, pass.contents, parent)) {
    std::vector<int> orders;
    if (pass.paired)
      orders = tncs_orders(scorer.crystal(), component->most_copies - parent.copies_of(component->body));
    if (orders.empty()) orders = {1};
    bool is_clear = false;
    for (const int order : orders) {
      std::vector<Solution> more = placer.extend(parent, *component, order, pass.effort);
      is_clear |= !more.empty() && more.front().penalised_llg - parent.penalised_llg >= pass.bar();
      std::ranges::move(more, std::back_inserter(children));
    }
    if (is_clear || ++tried == kMostComponentsTried || placer.out_of_time()) break;
  }
  return children;
}

void sort_and_merge(const Scorer& scorer, std::vector<Solution>& solutions, std::size_t count) {
  std::ranges::stable_sort(solutions, std::greater(), &Solution::penalised_llg);
  std::vector<Solution> kept;
  for (Solution& solution : solutions) {
    const auto is_same = [&](const Solution& better) {
      return better.group == solution.group &&
             scorer.packing().are_same(better.whole_poses(), solution.whole_poses(), better.group);
    };
    const bool is_wanted =
        kept.size() < count || std::ranges::count(kept, solution.group, &Solution::group) == 0;
    if (is_wanted && std::ranges::none_of(kept, is_same)) kept.push_back(std::move(solution));
  }
  solutions = std::move(kept);
}

/// Whether `other` is near enough to the best that it could still overtake it.
bool is_in_the_race(const Solution& best, const Solution& other) {
  return other.penalised_llg >= best.penalised_llg - std::max(15.0, 0.3 * best.last_llg);
}

/// Lets the earlier copies of the leading solutions move too.
void refine_together(const Scorer& scorer, std::vector<Solution>& sorted, std::size_t most) {
  std::size_t count = 1;
  while (count < std::min(sorted.size(), most) && is_in_the_race(sorted.front(), sorted[count])) ++count;
  std::stable_sort(sorted.begin(), sorted.begin() + static_cast<std::ptrdiff_t>(count),
                   [](const Solution& a, const Solution& b) { return a.copies.size() < b.copies.size(); });
  for (std::size_t begin = 0, end = 0; begin < count; begin = end) {
    while (end < count && sorted[end].copies.size() == sorted[begin].copies.size()) ++end;
    const std::span<Solution> same_size = std::span(sorted).subspan(begin, end - begin);
    if (same_size.front().copies.size() == 1) continue;
    for (Solution& solution : same_size)
      solution.penalised_llg -= solution.llg, solution.last_llg -= solution.llg;
    refine_with_all_reflections(scorer, same_size, 12);
    for (Solution& solution : same_size)
      solution.penalised_llg += solution.llg, solution.last_llg += solution.llg;
  }
}

std::vector<Solution> choose_beam(const Scorer& scorer, const Pass& pass,
                                  const std::vector<Solution>& sorted) {
  // A strong copy's fellows in its own group are other right copies, and lead to the same end. Not so under
  // translational NCS, where a copy on a false origin is nearly as strong as a right one.
  const bool one_for_each_group = sorted.front().last_llg >= 2 * pass.bar() && !scorer.crystal().tncs();
  std::vector<Solution> beam;
  for (const Solution& solution : sorted) {
    if (beam.size() == pass.effort.beam || !is_in_the_race(sorted.front(), solution)) break;
    if (!one_for_each_group || std::ranges::count(beam, solution.group, &Solution::group) == 0)
      beam.push_back(solution);
  }
  return beam;
}

/// How many doubtful steps in a row a pass will build on. A later copy can confirm the earlier ones.
int patience(const Pass& pass, const Solution& best) {
  const auto& components = pass.contents.components;
  if (std::ranges::none_of(components, [&](const Component& c) { return is_due(best, c); })) return 1;
  return pass.contents.are_all_counts_given() && !pass.effort.fast_rotation ? 4 : 3;
}

}  // namespace

Solution grow(const Scorer& scorer, Placer& placer, const Pass& pass, const Solution& start,
              std::vector<Solution>& seen, const Monitor& monitor) {
  std::vector<Solution> beam{start};
  int doubtful_steps = 0;
  bool is_rising = false;
  do {
    std::vector<Solution> children;
    for (const Solution& parent : beam) {
      if (children.empty() || !placer.out_of_time())
        std::ranges::move(children_of(scorer, placer, pass, parent), std::back_inserter(children));
    }
    if (children.empty()) break;
    sort_and_merge(scorer, children, 4 * pass.effort.beam);
    try {
      refine_together(scorer, children, pass.effort.beam + 1);
    } catch (const TimeIsUp&) {
      seen.push_back(children.front());
      throw;
    }
    sort_and_merge(scorer, children, children.size());
    seen.insert(seen.end(), children.begin(), children.end());

    const double added = children.front().penalised_llg - beam.front().penalised_llg;
    doubtful_steps = added < pass.bar() ? doubtful_steps + 1 : 0;
    // Each right copy adds more than the one before, and wrong ones do not.
    is_rising =
        added >= std::max(llg_of_interest(pass.chance) * (pass.paired ? 2 : 1), beam.front().last_llg);
    beam = choose_beam(scorer, pass, children);
    const Solution& best = beam.front();
    monitor.message(fmt::format("{} search: {} {} in {}, LLG {:.0f} ({:+.0f})", pass.effort.name,
                                best.copies.size(), best.copies.size() == 1 ? "copy" : "copies",
                                scorer.crystal().groups()[best.group]->xhm(), best.llg, best.last_llg));
  } while ((is_rising || doubtful_steps < patience(pass, beam.front())) && !placer.out_of_time());
  return beam.front();
}

}  // namespace sixfold

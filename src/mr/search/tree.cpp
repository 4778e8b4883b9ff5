#include "tree.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "sixfold/mr/rigid_body/fits.hpp"
#include "surplus.hpp"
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
    open.push_back(&component);
    expected.push_back(expected_llg_of(scorer, component.body, component.rms));
  }
  std::vector<const Component*> ordered;
  for (const std::size_t i : best_first(expected, expected.size())) ordered.push_back(open[i]);
  return ordered;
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

/// Whether every copy that was asked for is there, so that any more are `auto`'s.
bool has_all_wanted(const Contents& contents, const Solution& solution) {
  return std::ranges::all_of(contents.components, [&](const Component& c) {
    return solution.copies_of(c.body) >= c.copies.value_or(1);
  });
}

class Tree {
 public:
  Tree(const Scorer& scorer, Placer& placer, const Pass& pass, const Solution& start)
      : scorer_(scorer), placer_(placer), pass_(pass), beam_{start}, is_sure_(!start.copies.empty()) {}

  const Solution& best() const { return beam_.front(); }

  /// Returns whether there was anything to add.
  bool add_a_copy(std::vector<Solution>& seen) {
    std::vector<Solution> children = next_level();
    if (children.empty()) return false;
    sort_and_merge(scorer_, children, 4 * pass_.effort.beam);
    try {
      refine_together(scorer_, children, pass_.effort.beam + 1);
    } catch (const TimeIsUp&) {
      seen.push_back(children.front());
      throw;
    }
    sort_and_merge(scorer_, children, children.size());
    seen.insert(seen.end(), children.begin(), children.end());

    const double added = children.front().penalised_llg - best().penalised_llg;
    const double of_interest = llg_of_interest(pass_.chance);
    // Each right copy adds more than the one before, and wrong ones do not.
    is_rising_ = added >= std::max(of_interest * (pass_.paired ? 2 : 1), best().last_llg);
    is_spent_ = is_sure_ && added < of_interest && has_all_wanted(pass_.contents, best());
    is_sure_ = added >= pass_.bar();
    doubtful_steps_ = is_sure_ ? 0 : doubtful_steps_ + 1;
    ++steps_;
    beam_ = choose_beam(scorer_, pass_, children);
    reserve_.assign(children.begin() + std::ssize(beam_), children.end());
    std::erase_if(reserve_, [&](const Solution& other) { return !is_in_the_race(best(), other); });
    return true;
  }

  bool is_worth_going_on() const {
    return !is_spent_ && (is_rising_ || doubtful_steps_ < patience(pass_, best())) && !placer_.out_of_time();
  }

 private:
  bool has_a_clear_step(std::span<const Solution> children) const {
    return std::ranges::any_of(children, [&](const Solution& child) {
      return child.penalised_llg - best().penalised_llg >= pass_.bar();
    });
  }

  /// Tries the strongest component, and the others unless that was placed beyond doubt.
  void extend(const Solution& parent, const Effort& effort, std::vector<Solution>& children) {
    constexpr std::size_t kMostComponentsTried = 4;
    std::size_t tried = 0;
    for (const Component* component : next_components(scorer_, pass_.contents, parent)) {
      bool is_clear = false;
      for (const int order : orders_of(parent, *component)) {
        std::vector<Solution> more = placer_.extend(parent, *component, order, effort);
        is_clear |= !more.empty() && more.front().penalised_llg - parent.penalised_llg >= pass_.bar();
        std::ranges::move(more, std::back_inserter(children));
      }
      if (is_clear || ++tried == kMostComponentsTried || placer_.out_of_time()) break;
    }
  }

  /// A full search beside each of several parents that may all be noise would cost more than all else.
  const Effort& effort_for(const Solution& parent) const {
    const bool is_promising = parent.copies.empty() || is_sure_ ||
                              (&parent == &best() && parent.last_llg >= llg_of_interest(pass_.chance));
    return pass_.effort.every_orientation && !is_promising ? kBesideTheDoubtful : pass_.effort;
  }

  /// How many copies may go in at once.
  std::vector<int> orders_of(const Solution& parent, const Component& component) const {
    const int room = component.most_copies - parent.copies_of(component.body);
    const std::vector<int> orders = tncs_orders(scorer_.crystal(), pass_.paired ? room : 0);
    return orders.empty() ? std::vector{1} : orders;
  }

  std::vector<Solution> next_level() {
    std::vector<Solution> children;
    const std::ptrdiff_t known = std::ssize(placer_.finalists());
    for (const Solution& parent : beam_) {
      if (children.empty() || !placer_.out_of_time()) extend(parent, effort_for(parent), children);
    }
    if (best().copies.empty())
      first_copies_.assign(placer_.finalists().begin() + known, placer_.finalists().end());
    const auto may_try_more = [&] { return !has_a_clear_step(children) && !placer_.out_of_time(); };
    if (const Component* many = one_of_many_weak(); many != nullptr && may_try_more()) {
      if (best().copies.size() == 1 && pass_.effort.sieved.most > 0) sieve_first_copies(*many);
      for (const Solution& parent : reserve_) {
        if (may_try_more()) extend(parent, kQuick, children);
      }
    }
    if (!pass_.effort.fast_rotation && is_sure_ && may_try_more() && may_hide_a_copy())
      extend(best(), kCompleting, children);
    return children;
  }

  /// A weak right copy may rank low, but is the only parent beside which another stands out. With many to
  /// choose from, a quick look finds one. Null unless that is the case.
  const Component* one_of_many_weak() const {
    constexpr int kMany = 4;
    if (is_sure_ || steps_ == 0 || steps_ > 2) return nullptr;
    const Component& last = component_of(pass_.contents, best().copies.back().pose.body);
    return last.likely_copies >= kMany && is_due(best(), last) ? &last : nullptr;
  }

  /// Fills the reserve with the first copies, of hundreds, that do best with a second.
  void sieve_first_copies(const Component& component) {
    std::erase_if(first_copies_, [&](const Solution& first) {
      return first.copies.size() != 1 || first.copies_of(component.body) != 1;
    });
    if (first_copies_.empty()) return;
    std::ranges::stable_sort(first_copies_, std::greater(), &Solution::penalised_llg);
    const std::vector<double> llgs = placer_.best_llgs_beside(first_copies_, component, pass_.effort.sieved);
    reserve_.clear();
    for (const std::size_t i : best_first(llgs, 3 * pass_.effort.beam)) reserve_.push_back(first_copies_[i]);
  }

  /// Of several faint copies, those that the rotation function shows are found first.
  bool may_hide_a_copy() const {
    const Mass placed = placed_mass(scorer_.bodies(), pass_.contents, best());
    return std::ranges::any_of(next_components(scorer_, pass_.contents, best()), [&](const Component* c) {
      const double log_odds =
          log_odds_of_more(placed, scorer_.bodies()[c->body].mass, scorer_.crystal().asu_volume());
      return best().copies_of(c->body) >= 2 && is_faint(scorer_, best(), *c) &&
             (c->copies || log_odds > threshold::kLogOddsWorthASearch);
    });
  }

  const Scorer& scorer_;
  Placer& placer_;
  const Pass& pass_;
  std::vector<Solution> beam_;          ///< Best first.
  std::vector<Solution> reserve_;       ///< The next best of that level.
  std::vector<Solution> first_copies_;  ///< Every one that was refined.
  bool is_sure_;                        ///< Of the last step.
  bool is_rising_ = false;
  bool is_spent_ = false;  ///< A copy that `auto` offered was no better than chance, beside sure ones.
  int steps_ = 0;
  int doubtful_steps_ = 0;
};

}  // namespace

Solution grow(const Scorer& scorer, Placer& placer, const Pass& pass, const Solution& start,
              std::vector<Solution>& seen, const Monitor& monitor) {
  Tree tree(scorer, placer, pass, start);
  while (tree.add_a_copy(seen)) {
    const Solution& best = tree.best();
    monitor.message(fmt::format("{} search: {} {} in {}, LLG {:.0f} ({:+.0f})", pass.effort.name,
                                best.copies.size(), best.copies.size() == 1 ? "copy" : "copies",
                                scorer.crystal().groups()[best.group]->xhm(), best.llg, best.last_llg));
    if (!tree.is_worth_going_on()) break;
  }
  return tree.best();
}

}  // namespace sixfold

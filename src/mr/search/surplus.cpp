#include "surplus.hpp"

#include <algorithm>

#include "placer.hpp"
#include "sixfold/mr/rigid_body/fits.hpp"
#include "sixfold/mr/verdict/gather.hpp"
#include "sixfold/mr/verdict/thresholds.hpp"

namespace sixfold {
namespace {

/// Copies that leave more of the cell empty than this are not all that it holds.
constexpr double kMostLikelySolvent = 0.78;
/// Of the net LLG of the best copy of the same model: what a copy needs where the cell expects it though it
/// is not believed, and where it is believed though not expected.
constexpr double kShareIfExpected = 0.5;
constexpr double kShareIfBelieved = 0.75;

int body_of(const Solution& solution, const CopyEvidence& copy) {
  return solution.copies[copy.first].pose.body;
}

/// A fragment gains much on any helix or strand of its shape, but less than in its own place. Two that are
/// both misplaced can each seem to add enough, by what they add between them, so their total must do as well.
bool is_supported(const Scorer& scorer, const Contents& contents, const Solution& solution,
                  const CopyEvidence& copy, std::span<const CopyEvidence> copies, double chance) {
  const int body = body_of(solution, copy);
  double best = 0;
  for (const CopyEvidence& other : copies) {
    if (body_of(solution, other) == body)
      best = std::max(best, other.net_llg / static_cast<double>(other.count));
  }
  const auto has_share = [&](double share) {
    return copy.net_llg >= share * best * static_cast<double>(copy.count);
  };
  if (!packs(copy) || !stands_out(copy, chance, threshold::kTfzOfInterest)) return false;
  if (is_expected(scorer, contents, solution, component_of(contents, body)))
    return is_believed(copy, chance) || has_share(kShareIfExpected);
  const double each = (solution.llg - scorer.fixed_llg()) / static_cast<double>(copies.size());
  return copy.net_llg >= threshold::kLlgOfASmallFragment ||
         (is_believed(copy, chance) && has_share(kShareIfBelieved) && each >= llg_to_believe(chance));
}

/// The weakest that `auto` added on too little evidence. A component's only copy stays.
const CopyEvidence* find_surplus(const Scorer& scorer, const Contents& contents, const Solution& solution,
                                 std::span<const CopyEvidence> copies, double chance) {
  const CopyEvidence* found = nullptr;
  for (const CopyEvidence& copy : copies) {
    const Component& component = component_of(contents, body_of(solution, copy));
    if (component.copies || solution.copies_of(component.body) == static_cast<int>(copy.count)) continue;
    if (is_supported(scorer, contents, solution, copy, copies, chance)) continue;
    if (found == nullptr || copy.net_llg < found->net_llg) found = &copy;
  }
  return found;
}

/// With its clashes charged, as if each copy had added as much.
double penalised_in_all(const Scorer& scorer, const Solution& solution) {
  const std::vector<Pose> poses = solution.whole_poses();
  const double each = (solution.llg - scorer.fixed_llg()) / static_cast<double>(poses.size());
  double sum = scorer.fixed_llg();
  for (std::size_t i = 0; i < poses.size(); ++i)
    sum += penalised_llg_of(each, scorer.packing().clash_share(poses, i, 1, solution.group));
  return sum;
}

/// What a wrong copy adds varies by more than weak placements differ, so it chooses its parent at random.
/// Without it, the best that the search has seen with such copies is the answer.
Solution best_of_its_kind(Solution solution, std::span<const Solution> seen) {
  const auto kind = [](const ModelCopy& copy) { return std::pair(copy.pose.body, copy.pose.tncs_order); };
  for (const Solution& other : seen) {
    if (other.penalised_llg > solution.penalised_llg &&
        std::ranges::is_permutation(other.copies, solution.copies, {}, kind, kind))
      solution = other;
  }
  return solution;
}

}  // namespace

bool is_expected(const Scorer& scorer, const Contents& contents, const Solution& solution,
                 const Component& component) {
  if (component.copies_per_sequence_set) return solution.copies_of(component.body) <= component.likely_copies;
  return solvent_share(placed_mass(scorer.bodies(), contents, solution), scorer.crystal().asu_volume()) <=
         kMostLikelySolvent;
}

Solution without(const Scorer& scorer, Solution solution, const CopyEvidence& dropped) {
  const auto first = solution.copies.begin() + static_cast<std::ptrdiff_t>(dropped.first);
  solution.copies.erase(first, first + static_cast<std::ptrdiff_t>(dropped.count));
  if (solution.copies.empty()) return {};
  std::ptrdiff_t step = 0;
  for (std::size_t i = 0; i < dropped.first; i += solution.copies[i].pose.tncs_order) ++step;
  if (step < std::ssize(solution.steps)) solution.steps.erase(solution.steps.begin() + step);
  std::vector<Pose> poses = solution.whole_poses();
  scorer.set_scattering_fractions(poses);
  for (std::size_t i = 0; i < poses.size(); ++i) solution.copies[i] = {poses[i], {}};
  refine_with_all_reflections(scorer, {&solution, 1}, 10);
  solution.penalised_llg = solution.llg;
  return solution;
}

std::vector<CopyEvidence> drop_surplus(const Scorer& scorer, const Contents& contents, Solution& solution,
                                       const SearchSoFar& search) {
  while (true) {
    std::vector<CopyEvidence> copies = weigh_copies(scorer, solution);
    const CopyEvidence* surplus = find_surplus(scorer, contents, solution, copies, search.chance_llg);
    if (surplus == nullptr) return copies;
    Solution fewer = without(scorer, solution, *surplus);
    fewer.penalised_llg = penalised_in_all(scorer, fewer);
    solution = best_of_its_kind(std::move(fewer), search.seen);
  }
}

}  // namespace sixfold

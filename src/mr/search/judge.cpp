#include "judge.hpp"

#include <algorithm>
#include <cmath>

#include "sixfold/mr/verdict/evidence.hpp"
#include "tree.hpp"

namespace sixfold {
namespace {

/// A small fragment can sit, partly right, on the wrong helix or out of register; it needs a larger LLG.
constexpr double kSmallShare = 0.2;
constexpr double kLlgOfASmallShare = 120;

const CopyEvidence& weakest(std::span<const CopyEvidence> evidence) {
  return *std::ranges::min_element(evidence, {}, &CopyEvidence::excess);
}

Solution without(const Workbench& bench, Solution solution, const CopyEvidence& dropped) {
  const auto first = solution.copies.begin() + static_cast<std::ptrdiff_t>(dropped.first);
  solution.copies.erase(first, first + static_cast<std::ptrdiff_t>(dropped.count));
  if (solution.copies.empty()) return {};
  std::vector<Pose> poses = solution.whole_poses();
  bench.set_scattering_fractions(poses);
  for (std::size_t i = 0; i < poses.size(); ++i) solution.copies[i] = {poses[i], {}};
  const LikelihoodTarget all = bench.crystal().full_target(ReflectionChoice::All);
  bench.refine({&solution, 1}, all, Workbench::fit_options(all.limit, 10));
  solution.penalised_llg = solution.llg;
  return solution;
}

/// The weakest copy that `auto` added, if it is no better than chance and is not its component's only one.
const CopyEvidence* find_surplus(const Judgement& judgement) {
  const CopyEvidence* found = nullptr;
  for (const CopyEvidence& evidence : judgement.evidence) {
    const Component& component =
        *std::ranges::find(judgement.contents->components,
                           judgement.solution.copies[evidence.first].pose.body, &Component::body);
    const bool is_optional =
        !component.copies && copies_of(judgement.solution, component) > static_cast<int>(evidence.count);
    const bool is_idle = evidence.excess < judgement.chance + kMarginOfInterest ||
                         evidence.tfz.value_or(kLeastTfz) < kLeastTfz - 1 ||
                         evidence.clash_share > kMostClashOfASolution;
    if (is_optional && is_idle && (found == nullptr || evidence.excess < found->excess)) found = &evidence;
  }
  return found;
}

/// Wrong copies prop each other up, so the doubtful go one at a time, and the rest are weighed again.
Solution believed_core(const Workbench& bench, Solution solution, std::vector<CopyEvidence> evidence,
                       double chance) {
  // A wrong copy may lie on top of a right one.
  const auto may_be_believed = [&](CopyEvidence copy) {
    if (evidence.size() > 1) copy.clash_share = 0;
    return is_believed(copy, chance);
  };
  while (std::ranges::any_of(evidence, may_be_believed)) {
    std::erase_if(evidence, [&](const CopyEvidence& copy) { return is_believed(copy, chance); });
    if (evidence.empty()) {
      solution.last_llg = solution.llg / static_cast<double>(solution.copies.size());
      for (Copy& copy : solution.copies) copy.parts.clear();
      solution.llg = solution.penalised_llg = bench.llg_of(solution.whole_poses(), solution.group);
      return solution;
    }
    solution = without(bench, solution, weakest(evidence));
    evidence = bench.weigh(solution);
  }
  return {};
}

/// The best other answer with no more copies. What is only a part of this one trails it by a whole copy's
/// gain.
std::optional<Solution> find_rival(const Workbench& bench, const Judgement& judgement,
                                   const Solution& solution, std::span<const Solution> seen) {
  const auto is_of_these_contents = [&](const Copy& copy) {
    return std::ranges::count(judgement.contents->components, copy.pose.body, &Component::body) > 0;
  };
  const Solution* best = nullptr;
  for (const Solution& other : seen) {
    if (other.copies.size() > solution.copies.size() ||
        (best != nullptr && other.penalised_llg <= best->penalised_llg))
      continue;
    if (!std::ranges::all_of(other.copies, is_of_these_contents) || is_twin_mate(bench, solution, other))
      continue;
    if (other.group != solution.group ||
        !bench.are_same(other.whole_poses(), solution.whole_poses(), other.group))
      best = &other;
  }
  return best != nullptr ? std::optional(*best) : std::nullopt;
}

/// In a wrong group, the operators that it shares with the right one can still give a large LLG.
std::optional<Solution> find_untried_group(const Workbench& bench, const Judgement& judgement) {
  const Crystal& crystal = bench.crystal();
  if (crystal.groups_tried() == static_cast<int>(crystal.groups().size()) || !bench.fixed().empty())
    return {};
  const CopyEvidence& strongest = *std::ranges::max_element(judgement.evidence, {}, &CopyEvidence::excess);
  const std::vector<Pose> poses = judgement.solution.whole_poses();
  const std::vector<Solution> peaks =
      peaks_in_every_group(bench, std::span(poses).subspan(strongest.first, strongest.count));
  const auto own = std::ranges::find(peaks, judgement.solution.group, &Solution::group);
  if (own == peaks.end() || peaks.front().group < crystal.groups_tried()) return {};
  if (peaks.front().llg < own->llg + lead_to_believe(own->llg)) return {};
  return peaks.front();
}

/// A strong copy shows that one more would have been found by a deep search, were it there.
bool may_hold_more(const Workbench& bench, const Judgement& judgement, const Circumstances& circumstances) {
  constexpr double kPriorWorthASearch = -1;
  Mass placed = judgement.contents->fixed_mass;
  for (const Copy& copy : judgement.solution.copies) placed = placed + bench.bodies()[copy.pose.body].mass;
  const auto prior = [&](const Mass& mass) {
    return matthews_log_probability(solvent_share(mass, bench.crystal().asu_volume()));
  };
  const bool is_strong = weakest(judgement.evidence).excess >= 3 * llg_to_believe(judgement.chance);
  return std::ranges::any_of(judgement.contents->components, [&](const Component& component) {
    if (copies_of(judgement.solution, component) >= component.most_copies) return false;
    const double odds = prior(placed + bench.bodies()[component.body].mass) - prior(placed);
    return circumstances.searched_deeply ? odds > 0 && !is_strong : odds > kPriorWorthASearch;
  });
}

Doubt doubt_without_a_core(const Judgement& judgement) {
  bool any_of_interest = false;
  for (CopyEvidence evidence : judgement.evidence) {
    evidence.clash_share = 0;
    if (is_believed(evidence, judgement.chance) && judgement.evidence.size() == 1) return Doubt::Clashes;
    any_of_interest |= evidence.excess >= judgement.chance + kMarginOfInterest;
  }
  // Copies that were each chosen to suit the others gain more than chance between them.
  const double by_chance =
      (judgement.chance + kMarginOfInterest) * static_cast<double>(judgement.evidence.size());
  return any_of_interest && judgement.solution.llg >= by_chance ? Doubt::Weak : Doubt::Chance;
}

/// A core that barely passes must lead the other answers of its size. A strong one need not: its rivals may
/// well be the copies that are missing.
bool core_stands_alone(const Workbench& bench, const Judgement& judgement,
                       const Circumstances& circumstances) {
  const Solution& core = judgement.core;
  if (core.last_llg >= 1.5 * llg_to_believe(judgement.chance)) return true;
  const std::optional<Solution> rival = find_rival(bench, judgement, core, circumstances.seen);
  return !rival || core.penalised_llg - rival->penalised_llg >= lead_to_believe(0);
}

/// What two copies gain between them is counted for each, so their total must do for both as well.
bool has_enough_llg_in_all(const Workbench& bench, const Solution& core, double chance) {
  double steps = 0;
  for (const Copy& copy : core.copies) steps += copy.pose.paired != 0 ? 0.5 : 1;
  return steps <= 1 || core.llg - bench.llg_of({}, core.group) >= steps * llg_to_believe(chance);
}

Doubt find_doubt(const Workbench& bench, const Judgement& judgement, const Circumstances& circumstances) {
  const Solution& solution = judgement.solution;
  if (judgement.core.copies.empty()) return doubt_without_a_core(judgement);
  if (!has_enough_llg_in_all(bench, judgement.core, judgement.chance)) return Doubt::Weak;
  const bool is_whole = judgement.core.copies.size() == solution.copies.size();
  // A rival that differs only in the doubtful copies says nothing against the others.
  if (judgement.rival && (is_whole || judgement.rival->group != solution.group) &&
      solution.penalised_llg - judgement.rival->penalised_llg <
          lead_to_believe(weakest(judgement.evidence).excess)) {
    return Doubt::Rival;
  }
  if (judgement.misplaced_chain) return Doubt::ChainMisplaced;
  // Data merged across a twin law are matched in part by a model in the group that they only seem to have.
  if (bench.crystal().is_twinned_without_a_law() && solution.llg < 0.5 * expected_llg(bench, judgement))
    return Doubt::SymmetryTooHigh;
  if (!is_whole)
    return core_stands_alone(bench, judgement, circumstances) ? Doubt::CopiesDoubtful : Doubt::Weak;
  for (const Component& component : judgement.contents->components) {
    if (copies_of(solution, component) < component.copies.value_or(1)) return Doubt::CopiesMissing;
  }
  if (may_hold_more(bench, judgement, circumstances)) return Doubt::MayHoldMore;
  double share = 0;
  for (const Pose& pose : solution.whole_poses()) share += pose.scattering_fraction;
  for (const Pose& pose : bench.fixed()) share += pose.scattering_fraction;
  return share < kSmallShare && weakest(judgement.evidence).excess < kLlgOfASmallShare ? Doubt::SmallShare
                                                                                       : Doubt::None;
}

}  // namespace

Verdict Judgement::verdict() const {
  switch (doubt) {
    case Doubt::None:
      return Verdict::Solved;
    case Doubt::NothingPlaced:
    case Doubt::Chance:
      return Verdict::NoSolution;
    case Doubt::Weak:
    case Doubt::Clashes:
    case Doubt::Rival:
    case Doubt::UntriedGroup:
    case Doubt::SymmetryTooHigh:
      return Verdict::Uncertain;
    default:
      return Verdict::Partial;
  }
}

bool Judgement::is_better_than(const Judgement& other) const {
  if (solution.copies.empty() || other.solution.copies.empty()) return !solution.copies.empty();
  // Where the count of bodies is free, each is charged what a wrong one gains, or the most would always win.
  const bool count_is_set =
      contents == other.contents &&
      std::ranges::all_of(contents->components, [](const Component& c) { return c.copies.has_value(); });
  const double charge = count_is_set ? 0 : chance + kMarginOfInterest;
  const auto worth = [&](const Judgement& j) {
    return j.solution.penalised_llg - charge * static_cast<double>(j.solution.copies.size());
  };
  const double lead = worth(*this) - worth(other);
  if (is_open() != other.is_open()) return is_open() ? lead > chance : lead > -chance;
  return lead > 0;
}

double expected_llg(const Workbench& bench, const Judgement& judgement) {
  std::vector<Pose> poses = judgement.solution.whole_poses();
  for (Pose& pose : poses)
    pose.rms = static_cast<float>(
        std::ranges::find(judgement.contents->components, pose.body, &Component::body)->rms);
  return bench.crystal().expected_llg(bench.fixed(), poses, bench.crystal().table().limits.back());
}

void reconsider(const Workbench& bench, Judgement& judgement, const Circumstances& circumstances) {
  if (judgement.solution.copies.empty() || judgement.doubt == Doubt::UntriedGroup) return;
  judgement.rival = find_rival(bench, judgement, judgement.solution, circumstances.seen);
  judgement.doubt = find_doubt(bench, judgement, circumstances);
}

Judgement judge(const Workbench& bench, const Contents& contents, Solution solution,
                const Circumstances& circumstances) {
  Judgement judgement{&contents, std::move(solution)};
  judgement.chance = circumstances.chance;
  if (judgement.solution.copies.empty()) return judgement;
  bench.scheduler().set_step("verdict");
  const bool any_auto =
      std::ranges::any_of(contents.components, [](const Component& c) { return !c.copies; });
  while (any_auto) {
    judgement.evidence = bench.weigh(judgement.solution);
    const CopyEvidence* surplus = find_surplus(judgement);
    if (surplus == nullptr) break;
    judgement.solution = without(bench, judgement.solution, *surplus);
  }
  if (bench.bend_hinges(judgement.solution) || !any_auto)
    judgement.evidence = bench.weigh(judgement.solution);
  judgement.core = believed_core(bench, judgement.solution, judgement.evidence, judgement.chance);
  if (!judgement.core.copies.empty())
    judgement.misplaced_chain = find_misplaced_chain(bench, judgement.solution);
  reconsider(bench, judgement, circumstances);
  if (judgement.core.copies.empty()) return judgement;
  if (std::optional<Solution> elsewhere = find_untried_group(bench, judgement)) {
    judgement.rival = std::move(elsewhere);
    judgement.doubt = Doubt::UntriedGroup;
  }
  return judgement;
}

}  // namespace sixfold

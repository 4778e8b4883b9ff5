#include "candidate.hpp"

#include <algorithm>
#include <cmath>

#include "sixfold/mr/verdict/gather.hpp"
#include "tree.hpp"

namespace sixfold {
namespace {

/// A small fragment can sit, partly right, on the wrong helix or out of register; it needs a larger LLG.
constexpr double kSmallShare = 0.2;
constexpr double kLlgOfASmallShare = 120;

const CopyEvidence& weakest(std::span<const CopyEvidence> evidence) {
  return *std::ranges::min_element(evidence, {}, &CopyEvidence::net_llg);
}

Solution without(const Scorer& scorer, Solution solution, const CopyEvidence& dropped) {
  const auto first = solution.copies.begin() + static_cast<std::ptrdiff_t>(dropped.first);
  solution.copies.erase(first, first + static_cast<std::ptrdiff_t>(dropped.count));
  if (solution.copies.empty()) return {};
  std::vector<Pose> poses = solution.whole_poses();
  scorer.set_scattering_fractions(poses);
  for (std::size_t i = 0; i < poses.size(); ++i) solution.copies[i] = {poses[i], {}};
  const LikelihoodTarget all = scorer.crystal().full_target(ReflectionChoice::All);
  scorer.refine({&solution, 1}, all, Scorer::fit_options(all.limit, 10));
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
    const bool is_idle = evidence.net_llg < judgement.chance + kMarginOfInterest ||
                         evidence.tfz.value_or(kLeastTfz) < kLeastTfz - 1 ||
                         evidence.clash_share > kMostClashOfASolution;
    if (is_optional && is_idle && (found == nullptr || evidence.net_llg < found->net_llg)) found = &evidence;
  }
  return found;
}

/// Wrong copies prop each other up, so the doubtful go one at a time, and the rest are weighed again.
Solution believed_core(const Scorer& scorer, Solution solution, std::vector<CopyEvidence> evidence,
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
      for (ModelCopy& copy : solution.copies) copy.parts.clear();
      solution.llg = solution.penalised_llg = scorer.llg_of(solution.whole_poses(), solution.group);
      return solution;
    }
    solution = without(scorer, solution, weakest(evidence));
    evidence = scorer.weigh(solution);
  }
  return {};
}

/// The best other answer with no more copies. What is only a part of this one trails it by a whole copy's
/// gain.
std::optional<Solution> find_rival(const Scorer& scorer, const Judgement& judgement, const Solution& solution,
                                   std::span<const Solution> seen) {
  const auto is_of_these_contents = [&](const ModelCopy& copy) {
    return std::ranges::count(judgement.contents->components, copy.pose.body, &Component::body) > 0;
  };
  const Solution* best = nullptr;
  for (const Solution& other : seen) {
    if (other.copies.size() > solution.copies.size() ||
        (best != nullptr && other.penalised_llg <= best->penalised_llg))
      continue;
    if (!std::ranges::all_of(other.copies, is_of_these_contents) || is_twin_mate(scorer, solution, other))
      continue;
    if (other.group != solution.group ||
        !scorer.are_same(other.whole_poses(), solution.whole_poses(), other.group))
      best = &other;
  }
  return best != nullptr ? std::optional(*best) : std::nullopt;
}

/// In a wrong group, the operators that it shares with the right one can still give a large LLG.
std::optional<Solution> find_untried_group(const Scorer& scorer, const Judgement& judgement) {
  const Crystal& crystal = scorer.crystal();
  if (crystal.groups_tried() == static_cast<int>(crystal.groups().size()) || !scorer.fixed().empty())
    return {};
  const CopyEvidence& strongest = *std::ranges::max_element(judgement.evidence, {}, &CopyEvidence::net_llg);
  const std::vector<Pose> poses = judgement.solution.whole_poses();
  const std::vector<Solution> peaks =
      peaks_in_every_group(scorer, std::span(poses).subspan(strongest.first, strongest.count));
  const auto own = std::ranges::find(peaks, judgement.solution.group, &Solution::group);
  if (own == peaks.end() || peaks.front().group < crystal.groups_tried()) return {};
  if (peaks.front().llg < own->llg + lead_to_believe(own->llg)) return {};
  return peaks.front();
}

/// A strong copy shows that one more would have been found by a deep search, were it there.
bool may_hold_more(const Scorer& scorer, const Judgement& judgement, const Circumstances& circumstances) {
  constexpr double kPriorWorthASearch = -1;
  Mass placed = judgement.contents->fixed_mass;
  for (const ModelCopy& copy : judgement.solution.copies)
    placed = placed + scorer.bodies()[copy.pose.body].mass;
  const auto prior = [&](const Mass& mass) {
    return matthews_log_probability(solvent_share(mass, scorer.crystal().asu_volume()));
  };
  const bool is_strong = weakest(judgement.evidence).net_llg >= 3 * llg_to_believe(judgement.chance);
  return std::ranges::any_of(judgement.contents->components, [&](const Component& component) {
    if (copies_of(judgement.solution, component) >= component.most_copies) return false;
    const double odds = prior(placed + scorer.bodies()[component.body].mass) - prior(placed);
    return circumstances.searched_deeply ? odds > 0 && !is_strong : odds > kPriorWorthASearch;
  });
}

Doubt doubt_without_a_core(const Judgement& judgement) {
  bool any_of_interest = false;
  for (CopyEvidence evidence : judgement.evidence) {
    evidence.clash_share = 0;
    if (is_believed(evidence, judgement.chance) && judgement.evidence.size() == 1) return Doubt::Clashes;
    any_of_interest |= evidence.net_llg >= judgement.chance + kMarginOfInterest;
  }
  // Copies that were each chosen to suit the others gain more than chance between them.
  const double by_chance =
      (judgement.chance + kMarginOfInterest) * static_cast<double>(judgement.evidence.size());
  return any_of_interest && judgement.solution.llg >= by_chance ? Doubt::Weak : Doubt::Chance;
}

/// A core that barely passes must lead the other answers of its size. A strong one need not: its rivals may
/// well be the copies that are missing.
bool core_stands_alone(const Scorer& scorer, const Judgement& judgement, const Circumstances& circumstances) {
  const Solution& core = judgement.core;
  if (core.last_llg >= 1.5 * llg_to_believe(judgement.chance)) return true;
  const std::optional<Solution> rival = find_rival(scorer, judgement, core, circumstances.seen);
  return !rival || core.penalised_llg - rival->penalised_llg >= lead_to_believe(0);
}

/// What two copies gain between them is counted for each, so their total must do for both as well.
bool has_enough_llg_in_all(const Scorer& scorer, const Solution& core, double chance) {
  double steps = 0;
  for (const ModelCopy& copy : core.copies) steps += copy.pose.paired != 0 ? 0.5 : 1;
  return steps <= 1 || core.llg - scorer.llg_of({}, core.group) >= steps * llg_to_believe(chance);
}

Doubt find_doubt(const Scorer& scorer, const Judgement& judgement, const Circumstances& circumstances) {
  const Solution& solution = judgement.solution;
  if (judgement.core.copies.empty()) return doubt_without_a_core(judgement);
  if (!has_enough_llg_in_all(scorer, judgement.core, judgement.chance)) return Doubt::Weak;
  const bool is_whole = judgement.core.copies.size() == solution.copies.size();
  // A rival that differs only in the doubtful copies says nothing against the others.
  if (judgement.rival && (is_whole || judgement.rival->group != solution.group) &&
      solution.penalised_llg - judgement.rival->penalised_llg <
          lead_to_believe(weakest(judgement.evidence).net_llg)) {
    return Doubt::Rival;
  }
  if (judgement.misplaced_chain) return Doubt::ChainMisplaced;
  // Data merged across a twin law are matched in part by a model in the group that they only seem to have.
  if (scorer.crystal().is_twinned_without_a_law() && solution.llg < 0.5 * expected_llg(scorer, judgement))
    return Doubt::SymmetryTooHigh;
  if (!is_whole)
    return core_stands_alone(scorer, judgement, circumstances) ? Doubt::CopiesDoubtful : Doubt::Weak;
  for (const Component& component : judgement.contents->components) {
    if (copies_of(solution, component) < component.copies.value_or(1)) return Doubt::CopiesMissing;
  }
  if (may_hold_more(scorer, judgement, circumstances)) return Doubt::MayHoldMore;
  double share = 0;
  for (const Pose& pose : solution.whole_poses()) share += pose.scattering_fraction;
  for (const Pose& pose : scorer.fixed()) share += pose.scattering_fraction;
  return share < kSmallShare && weakest(judgement.evidence).net_llg < kLlgOfASmallShare ? Doubt::SmallShare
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

double expected_llg(const Scorer& scorer, const Judgement& judgement) {
  std::vector<Pose> poses = judgement.solution.whole_poses();
  for (Pose& pose : poses)
    pose.rms = static_cast<float>(
        std::ranges::find(judgement.contents->components, pose.body, &Component::body)->rms);
  return scorer.crystal().expected_llg(scorer.fixed(), poses, scorer.crystal().table().limits.back());
}

void reconsider(const Scorer& scorer, Judgement& judgement, const Circumstances& circumstances) {
  if (judgement.solution.copies.empty() || judgement.doubt == Doubt::UntriedGroup) return;
  judgement.rival = find_rival(scorer, judgement, judgement.solution, circumstances.seen);
  judgement.doubt = find_doubt(scorer, judgement, circumstances);
}

Judgement judge(const Scorer& scorer, const Contents& contents, Solution solution,
                const Circumstances& circumstances) {
  Judgement judgement{&contents, std::move(solution)};
  judgement.chance = circumstances.chance;
  if (judgement.solution.copies.empty()) return judgement;
  scorer.scheduler().set_step("verdict");
  const bool any_auto =
      std::ranges::any_of(contents.components, [](const Component& c) { return !c.copies; });
  while (any_auto) {
    judgement.evidence = scorer.weigh(judgement.solution);
    const CopyEvidence* surplus = find_surplus(judgement);
    if (surplus == nullptr) break;
    judgement.solution = without(scorer, judgement.solution, *surplus);
  }
  if (scorer.bend_hinges(judgement.solution) || !any_auto)
    judgement.evidence = scorer.weigh(judgement.solution);
  judgement.core = believed_core(scorer, judgement.solution, judgement.evidence, judgement.chance);
  if (!judgement.core.copies.empty())
    judgement.misplaced_chain = find_misplaced_chain(scorer, judgement.solution);
  reconsider(scorer, judgement, circumstances);
  if (judgement.core.copies.empty()) return judgement;
  if (std::optional<Solution> elsewhere = find_untried_group(scorer, judgement)) {
    judgement.rival = std::move(elsewhere);
    judgement.doubt = Doubt::UntriedGroup;
  }
  return judgement;
}

}  // namespace sixfold

#include "candidate.hpp"

#include <algorithm>
#include <utility>

#include "sixfold/mr/rigid_body/fits.hpp"
#include "sixfold/mr/verdict/gather.hpp"
#include "sixfold/mr/verdict/thresholds.hpp"
#include "surplus.hpp"

namespace sixfold {
namespace {

/// Drops surplus copies and bends hinges. Returns the evidence for the copies that are left.
std::vector<CopyEvidence> settle_copies(const Scorer& scorer, const Contents& contents, Solution& solution,
                                        const SearchSoFar& search, Surplus choice) {
  std::vector<CopyEvidence> copies;
  if (choice == Surplus::Drop && !contents.are_all_counts_given())
    copies = drop_surplus(scorer, contents, solution, search);
  return bend_hinges(scorer, solution) || copies.empty() ? weigh_copies(scorer, solution) : copies;
}

/// Wrong copies prop each other up, so the doubtful go one at a time, and the rest are weighed again.
/// Marks those that are left in `evidence`.
Solution believed_copies(const Scorer& scorer, Solution solution, std::span<CopyEvidence> evidence,
                         double chance) {
  std::vector<CopyEvidence> copies(evidence.begin(), evidence.end());
  std::vector<CopyEvidence*> left;
  for (CopyEvidence& copy : evidence) left.insert(left.end(), copy.count, &copy);
  // A wrong copy may lie on top of a right one.
  const auto may_be_believed = [&](const CopyEvidence& copy) {
    return is_significant(copy, chance) && (copies.size() > 1 || packs(copy));
  };
  while (std::ranges::any_of(copies, may_be_believed)) {
    std::erase_if(copies, [&](const CopyEvidence& copy) { return is_believed(copy, chance); });
    if (copies.empty()) {
      for (CopyEvidence* copy : left) copy->believed_as_rigid = true;
      solution.last_llg = solution.llg / static_cast<double>(solution.copies.size());
      for (ModelCopy& copy : solution.copies) copy.parts.clear();
      solution.llg = solution.penalised_llg = scorer.llg_of(solution.whole_poses(), solution.group);
      return solution;
    }
    const CopyEvidence& dropped = weakest(copies);
    const auto first = left.begin() + static_cast<std::ptrdiff_t>(dropped.first);
    left.erase(first, first + static_cast<std::ptrdiff_t>(dropped.count));
    solution = without(scorer, solution, dropped);
    copies = weigh_copies(scorer, solution);
  }
  return {};
}

BelievedCopies describe_believed(const Solution& believed) {
  std::size_t independent = 0;
  for (std::size_t i = 0; i < believed.copies.size(); i += believed.copies[i].pose.tncs_order) ++independent;
  return {believed.copies.size(), independent, believed.llg, believed.last_llg};
}

/// The best other solution with no more copies. What is only a part of this one trails it by a whole copy's
/// LLG.
const Solution* find_rival(const Scorer& scorer, const Contents& contents, const Solution& solution,
                           std::span<const Solution> seen) {
  const Solution* best = nullptr;
  for (const Solution& other : seen) {
    if (other.copies.size() > solution.copies.size() ||
        (best != nullptr && other.penalised_llg <= best->penalised_llg))
      continue;
    if (!contents.describes(other) || is_twin_mate(scorer, solution, other)) continue;
    if (other.group != solution.group ||
        !scorer.packing().are_same(other.whole_poses(), solution.whole_poses(), other.group))
      best = &other;
  }
  return best;
}

/// Nothing unless `copy` has its top peak in a group that was not searched.
std::optional<UntriedGroup> find_untried_group(const Scorer& scorer, const Solution& solution,
                                               const CopyEvidence& copy) {
  const Crystal& crystal = scorer.crystal();
  if (crystal.groups_tried() == static_cast<int>(crystal.groups().size()) || !scorer.fixed().empty())
    return {};
  const std::vector<Pose> poses = solution.whole_poses();
  const std::vector<Solution> peaks =
      peaks_in_every_group(scorer, std::span(poses).subspan(copy.first, copy.count));
  const auto own = std::ranges::find(peaks, solution.group, &Solution::group);
  if (own == peaks.end() || peaks.front().group < crystal.groups_tried()) return {};
  return UntriedGroup{crystal.groups()[peaks.front().group]->xhm(), peaks.front().llg, own->llg};
}

/// A domain is there as often as the other domains of its chain. One, for anything else.
int copies_of_its_chain(const Bodies& bodies, const Solution& solution, int body) {
  int most = 1;
  for (int whole = 0; whole < bodies.size(); ++whole) {
    if (bodies.has_several_chains(whole) || std::ranges::count(bodies.parts_of(whole), body) == 0) continue;
    for (const int other : bodies.parts_of(whole)) {
      if (other != body) most = std::max(most, solution.copies_of(other));
    }
  }
  return most;
}

int copies_wanted(const Scorer& scorer, const Solution& solution, const Component& component) {
  constexpr double kUnmistakablePeak = 0.3;
  if (component.copies) return *component.copies;
  const std::optional<TranslationalNcs>& tncs = scorer.crystal().tncs();
  const bool lacks_its_mate = tncs && tncs->peak_height >= kUnmistakablePeak && solution.copies.size() == 1 &&
                              scorer.fixed().empty() && component.most_copies > 1 &&
                              !scorer.bodies().has_several_chains(component.body);
  return std::max(copies_of_its_chain(scorer.bodies(), solution, component.body), lacks_its_mate ? 2 : 1);
}

/// Sets what was placed beside what was looked for.
void compare_with_contents(const Scorer& scorer, const Candidate& candidate, SearchEvidence& evidence) {
  const Contents& contents = *candidate.contents;
  const Crystal& crystal = scorer.crystal();
  const Mass placed = placed_mass(scorer.bodies(), contents, candidate.solution);
  for (const Component& component : contents.components) {
    const Body& body = scorer.bodies()[component.body];
    const int count = candidate.solution.copies_of(component.body);
    evidence.components.push_back({name_with_part(body), copies_wanted(scorer, candidate.solution, component),
                                   count, candidate.believed.copies_of(component.body)});
    if (count < component.most_copies) {
      evidence.log_odds_of_another_copy = std::max(evidence.log_odds_of_another_copy,
                                                   log_odds_of_more(placed, body.mass, crystal.asu_volume()));
    }
  }
  for (CopyEvidence& copy : evidence.copies) {
    copy.component =
        &component_of(contents, candidate.solution.copies[copy.first].pose.body) - contents.components.data();
  }
  std::vector<Pose> poses = candidate.solution.whole_poses();
  for (Pose& pose : poses) {
    evidence.scattering_fraction += scorer.share_of_contents(pose);
    pose.rms = static_cast<float>(component_of(contents, pose.body).rms);
  }
  for (const Pose& pose : scorer.fixed()) evidence.scattering_fraction += pose.scattering_fraction;
  evidence.expected_llg = crystal.expected_llg(scorer.fixed(), poses, crystal.table().limits.back());
}

}  // namespace

bool Candidate::is_better_than(const Candidate& other) const {
  if (solution.copies.empty() || other.solution.copies.empty()) return !solution.copies.empty();
  // Rigid LLGs cannot speak against a proof.
  if (has_a_proved_copy(other.finding) && believed.copies.size() <= other.believed.copies.size())
    return false;
  // Where the count of bodies is free, each is charged what a wrong one adds, or the most would always win.
  const double chance = finding.evidence.chance_llg;
  const bool count_is_set = contents == other.contents && contents->are_all_counts_given();
  const double charge = count_is_set ? 0 : llg_of_interest(chance);
  const auto worth = [&](const Solution& s) {
    return s.penalised_llg - charge * static_cast<double>(s.copies.size());
  };
  const double lead = worth(solution) - worth(other.solution);
  const bool open = is_open(finding.rule);
  if (open != is_open(other.finding.rule)) return open ? lead > chance : lead > -chance;
  return lead > 0;
}

void reconsider(const Scorer& scorer, Candidate& candidate, const SearchSoFar& search) {
  const Solution& solution = candidate.solution;
  const Solution& believed = candidate.believed;
  if (solution.copies.empty()) return;
  SearchEvidence evidence = std::move(candidate.finding.evidence);
  evidence.searched_deeply = search.searched_deeply;
  if (const Solution* rival = find_rival(scorer, *candidate.contents, solution, search.seen))
    evidence.rival = as_rival(scorer.crystal(), *rival, solution.group);
  if (!believed.copies.empty() && believed.copies.size() < solution.copies.size()) {
    if (const Solution* rival = find_rival(scorer, *candidate.contents, believed, search.seen))
      evidence.believed.lead = believed.penalised_llg - rival->penalised_llg;
  }
  candidate.finding = judge(std::move(evidence));
}

std::vector<Alternative> alternatives_to(const Candidate& candidate, std::span<const Solution> seen,
                                         const Crystal& crystal) {
  const Solution& chosen = candidate.solution;
  const SearchEvidence& evidence = candidate.finding.evidence;
  const auto name = [&](int group) { return crystal.groups()[group]->xhm(); };
  using enum Alternative::Kind;
  std::vector<Alternative> all{
      {.kind = BestPlacement, .space_group = name(chosen.group), .llg = chosen.llg, .chosen = true}};
  if (candidate.finding.rule == SearchRule::UntriedGroup) {
    all.push_back(
        {.kind = RunnerUp, .space_group = evidence.untried_group->name, .llg = evidence.untried_group->llg});
  } else if (evidence.rival && !evidence.rival->other_group) {
    all.push_back({.kind = RunnerUp, .space_group = name(chosen.group), .llg = evidence.rival->llg});
  }
  for (int group = 0; group < crystal.groups_tried(); ++group) {
    const Solution* best = nullptr;
    for (const Solution& other : seen) {
      const bool counts =
          other.group == group && group != chosen.group && other.copies.size() <= chosen.copies.size();
      if (counts && (best == nullptr || other.llg > best->llg)) best = &other;
    }
    if (best == nullptr) continue;
    all.push_back({.kind = BestInSpaceGroup,
                   .space_group = name(group),
                   .llg = best->llg,
                   .given_up_after = best->copies.size() < chosen.copies.size() ? best->copies.size() : 0,
                   .lost_by_clashes = best->llg > chosen.llg && best->penalised_llg < chosen.penalised_llg});
  }
  std::ranges::stable_sort(all, std::greater(), &Alternative::llg);
  return all;
}

Candidate examine(const Scorer& scorer, const Contents& contents, Solution solution,
                  const SearchSoFar& search, Surplus surplus) {
  Candidate candidate{&contents, std::move(solution)};
  if (candidate.solution.copies.empty()) return candidate;
  scorer.scheduler().set_step("verdict");
  SearchEvidence& evidence = candidate.finding.evidence;
  evidence.chance_llg = search.chance_llg;
  evidence.modulation = search.modulation;
  evidence.copies = settle_copies(scorer, contents, candidate.solution, search, surplus);
  evidence.llg = candidate.solution.llg;
  evidence.penalised_llg = candidate.solution.penalised_llg;
  evidence.fixed_llg = scorer.fixed_llg();
  evidence.twinned_without_a_law = scorer.crystal().is_twinned_without_a_law();
  candidate.believed = believed_copies(scorer, candidate.solution, evidence.copies, search.chance_llg);
  evidence.believed = describe_believed(candidate.believed);
  compare_with_contents(scorer, candidate, evidence);
  weigh_parts(scorer, candidate.solution, evidence.copies);
  if (evidence.believed.count > 0) {
    evidence.moved_chains = move_chains(scorer, candidate.solution);
    if (search.tests_untried_groups)
      evidence.untried_group = find_untried_group(scorer, candidate.solution, strongest(evidence.copies));
  }
  reconsider(scorer, candidate, search);
  return candidate;
}

}  // namespace sixfold

#include "prover.hpp"

#include <algorithm>

#include "../proof/weigh_bent.hpp"
#include "sixfold/mr/verdict/gather.hpp"
#include "sixfold/mr/verdict/thresholds.hpp"
#include "surplus.hpp"

namespace sixfold {
namespace {

template <typename Keeps>
Solution with_only(const Scorer& scorer, Solution solution, const SearchFinding& finding, Keeps keeps) {
  std::vector<Pose> poses;
  for (std::size_t i = 0; i < finding.beliefs.size(); ++i) {
    const CopyEvidence& copy = finding.evidence.copies[i];
    for (std::size_t n = 0; n < copy.count && keeps(i); ++n)
      poses.push_back(solution.copies[copy.first + n].pose);
  }
  if (poses.empty()) return {};
  scorer.set_scattering_fractions(poses);
  solution.copies.clear();
  for (const Pose& pose : poses) solution.copies.push_back({pose, {}});
  solution.llg = solution.penalised_llg = scorer.llg_of(poses, solution.group);
  solution.last_llg = (solution.llg - scorer.fixed_llg()) / static_cast<double>(poses.size());
  return solution;
}

/// Whether `auto` added it, and the proof finds it wanting beside a copy of the same model that it proves.
bool is_disproved_surplus(const Candidate& candidate, std::size_t index) {
  const SearchFinding& finding = candidate.finding;
  const CopyEvidence& copy = finding.evidence.copies[index];
  if (finding.beliefs[index] || candidate.contents->components[copy.component].copies) return false;
  // Only the further margin for translational NCS keeps it from being believed.
  if (finding.evidence.modulation > 1 && copy.believed_as_rigid &&
      copy.bent->net_llg >= llg_of_interest(finding.evidence.chance_llg))
    return false;
  for (std::size_t i = 0; i < finding.beliefs.size(); ++i) {
    const CopyEvidence& other = finding.evidence.copies[i];
    if (other.component != copy.component || finding.beliefs[i].grounds != Grounds::Proved) continue;
    // One that is only in doubt stays, or a solution that lacks it would pass for whole.
    if (!is_enough_to_prove(*copy.bent, finding.evidence) ||
        copy.bent->net_llg < threshold::kShareOfTheBestCopy * other.bent->net_llg)
      return true;
  }
  return false;
}

/// More fragments always fit better, each on some helix or strand. Unless the cell expects as many, that is
/// no reason to prefer them.
bool has_unproved_extras(const Scorer& scorer, const Candidate& promoted, const Candidate& before) {
  const Solution& solution = promoted.solution;
  return solution.copies.size() > before.solution.copies.size() && !has_a_proved_copy(promoted.finding) &&
         std::ranges::any_of(promoted.contents->components, [&](const Component& component) {
           return !component.copies && solution.copies_of(component.body) > 1 &&
                  !is_expected(scorer, *promoted.contents, solution, component);
         });
}

}  // namespace

const Contents& Prover::contents_of(const Solution& solution) const {
  return **std::ranges::find_if(
      contents_, [&](const Contents* one) { return one->has_body(solution.copies.front().pose.body); });
}

Candidate Prover::judged(Candidate candidate, const Standings& standings) const {
  candidate.trial = standings.leader;
  const bool chains_were_moved = candidate.finding.evidence.believed.count > 0;
  candidate.finding = judge(with_proof(std::move(candidate.finding.evidence), standings, trials_));
  if (has_a_proved_copy(candidate.finding) && !chains_were_moved) {
    candidate.finding.evidence.moved_chains = move_chains(trials_.scorer(), candidate.solution);
    candidate.finding = judge(std::move(candidate.finding.evidence));
  }
  // A rigid body is pulled off its true place by the parts that fit worst, and the bent atoms are not.
  if (has_a_proved_copy(candidate.finding))
    candidate.solution.copies = trials_.settled(*standings.leader).copies;
  candidate.believed = with_only(trials_.scorer(), candidate.solution, candidate.finding, [&](std::size_t i) {
    return static_cast<bool>(candidate.finding.beliefs[i]);
  });
  return candidate;
}

std::optional<Candidate> Prover::promote(const Solution& solution, Standings& standings,
                                         const SearchSoFar& search) {
  Candidate candidate = examine(trials_.scorer(), contents_of(solution), solution, search, Surplus::Keep);
  // Its hinges may have been bent.
  BentTrial* trial = trials_.enter_exactly(candidate.solution);
  if (trial == nullptr) return {};
  const int stages = std::max(standings.leader->bent.stages_done(), trial->bent.stages_done());
  standings.lead_with(*trial);
  trials_.advance({&trial, 1}, stages);
  trials_.advance(standings.others, stages);
  return judged(std::move(candidate), standings);
}

Candidate Prover::prove(const Candidate& best, std::span<const Solution> others, const ProofEffort& effort,
                        const SearchSoFar& search) {
  BentTrial* best_so_far = best.trial != nullptr ? best.trial : trials_.enter_exactly(best.solution);
  if (best_so_far == nullptr) return best;
  Standings standings = race_.run(*best_so_far, others, effort);
  Candidate candidate = standings.leader == best_so_far
                            ? judged(best, standings)
                            : promote(standings.leader->solution, standings, search).value_or(best);
  if (has_unproved_extras(trials_.scorer(), candidate, best)) {
    standings.lead_with(*best_so_far);
    candidate = judged(best, standings);
  }
  const Solution fewer = with_only(trials_.scorer(), candidate.solution, candidate.finding,
                                   [&](std::size_t i) { return !is_disproved_surplus(candidate, i); });
  if (fewer.copies.size() == candidate.solution.copies.size()) return candidate;
  return promote(fewer, standings, search).value_or(candidate);
}

std::vector<BentBody> Prover::bent_bodies(const Candidate& candidate) const {
  return has_a_proved_copy(candidate.finding) ? trials_.bent_bodies(*candidate.trial)
                                              : std::vector<BentBody>();
}

}  // namespace sixfold

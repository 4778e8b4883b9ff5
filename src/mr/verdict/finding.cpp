#include "sixfold/mr/verdict/finding.hpp"

#include <algorithm>
#include <utility>

#include "sixfold/mr/verdict/thresholds.hpp"

namespace sixfold {
namespace {

/// The one that improves most by moving, if by enough to be believed there.
const MovedChain* misplaced_chain_of(const Evidence& evidence) {
  const MovedChain* found = nullptr;
  for (const MovedChain& chain : evidence.moved_chains) {
    if (!is_misplaced(chain)) continue;
    if (found == nullptr || chain.llg_change >= found->llg_change) found = &chain;
  }
  return found;
}

/// For a placement that was given. In the wrong hand, or on a wrong position, it still scores by its
/// orientation and by half of the operators.
bool is_beaten(double llg, const std::optional<Rival>& rival, double chance) {
  return rival && rival->llg > std::max(llg + lead_to_believe(llg), llg_to_believe(chance));
}

/// Nothing if the proof has no more to say than the rigid bodies.
std::optional<SearchRule> why_not_proved(const SearchEvidence& e) {
  const auto would_do = [&](const CopyEvidence& copy) {
    return copy.believed_as_rigid ? copy.bent->net_llg >= llg_of_interest(e.chance_llg)
                                  : is_enough_to_prove(*copy.bent, e);
  };
  if (std::ranges::any_of(e.copies, would_do)) {
    if (!do_all_mates_agree(*e.proof)) return SearchRule::HalfRight;
    if (e.copies.size() == 1 && e.copies.front().clash_share > threshold::kMostClashIfProved)
      return SearchRule::Clashes;
    const auto has_a_near_decoy = [&](const CopyEvidence& copy) {
      const double needed = lead_to_prove(copy.bent->net_llg);
      return would_do(copy) && copy.bent->lead.value_or(needed) < needed;
    };
    if (std::ranges::any_of(e.copies, has_a_near_decoy)) return SearchRule::DecoyAsGood;
  }
  if (unconfirmed_copy(e) != nullptr) return SearchRule::Unconfirmed;
  const auto is_promising = [&](const CopyEvidence& copy) {
    return copy.believed_as_rigid || copy.bent->net_llg >= llg_to_believe(e.chance_llg);
  };
  return std::ranges::any_of(e.copies, is_promising) ? std::optional(SearchRule::Weak) : std::nullopt;
}

SearchRule rule_with_none_believed(const SearchEvidence& e) {
  if (const std::optional<SearchRule> rule = e.proof ? why_not_proved(e) : std::nullopt) return *rule;
  if (e.copies.size() == 1 && is_significant(e.copies.front(), e.chance_llg) && !packs(e.copies.front()))
    return SearchRule::Clashes;
  // Copies that were each chosen to suit the others score more than chance between them.
  const double bar = llg_of_interest(e.chance_llg);
  const bool is_of_interest =
      strongest(e.copies).net_llg >= bar && e.llg >= bar * static_cast<double>(e.copies.size());
  return is_of_interest ? SearchRule::Weak : SearchRule::Chance;
}

/// In a wrong group, the operators that it shares with the right one can still give a large LLG.
bool fits_an_untried_group(const SearchEvidence& e) {
  if (!e.untried_group) return false;
  const double own = e.untried_group->llg_in_own_group;
  return e.untried_group->llg >= own + lead_to_believe(own);
}

/// What two copies add between them is counted for each, so their total must do for both as well.
bool has_enough_llg_in_all(const SearchEvidence& e) {
  const auto count = static_cast<double>(e.believed.independent);
  return count <= 1 || e.believed.llg - e.fixed_llg >= count * llg_to_believe(e.chance_llg);
}

bool all_are_believed(const SearchEvidence& e) { return e.believed.count == copies_placed(e); }

/// A rival that differs only in the doubtful copies says nothing against the others.
bool has_a_close_rival(const SearchEvidence& e) {
  return e.rival && (all_are_believed(e) || e.rival->other_group) &&
         e.penalised_llg - e.rival->penalised_llg < lead_to_believe(weakest(e.copies).net_llg);
}

/// Copies that barely pass must lead the other placements of as many.
bool believed_copies_stand_alone(const SearchEvidence& e) {
  return e.believed.llg_per_copy >= threshold::kBeyondRivals * llg_to_believe(e.chance_llg) ||
         !e.believed.lead || *e.believed.lead >= threshold::kLeastLead;
}

double least_best_llg(const SearchEvidence& e) {
  return best_net_llg(std::ranges::min(e.copies, {}, best_net_llg));
}

/// Strong copies show that one more would have been found by a deep search, were it there.
bool may_hold_more(const SearchEvidence& e) {
  if (!e.searched_deeply) return is_another_copy_worth_a_search(e);
  return e.log_odds_of_another_copy > 0 && !is_strong(least_best_llg(e), e.chance_llg);
}

bool rests_on_rigid_bodies(const Belief& belief) { return belief.grounds == Grounds::Rigid; }

/// Among many copies, one may well have a disordered domain.
bool lacks_a_large_part(const SearchEvidence& e, std::span<const Belief> beliefs) {
  double most = 0;
  double all = 0;
  for (std::size_t i = 0; i < beliefs.size(); ++i) {
    most = std::max(most, beliefs[i].unsupported_share);
    all += beliefs[i].unsupported_share * static_cast<double>(e.copies[i].count);
  }
  return most >= threshold::kLargePart &&
         all >= threshold::kLargePart / 3 * static_cast<double>(copies_placed(e));
}

SearchRule first_rule(const SearchEvidence& e, std::span<const Belief> beliefs) {
  using enum SearchRule;
  // The rules on rigid totals and rivals guard only what rests on rigid bodies alone.
  const bool all_are_rigid = std::ranges::all_of(
      beliefs, [](const Belief& belief) { return !belief || rests_on_rigid_bodies(belief); });
  if (e.out_of_time && e.has_placement) return NotWeighed;
  if (e.copies.empty()) return NothingPlaced;
  if (fits_an_untried_group(e)) return UntriedGroup;
  if (e.believed.count == 0) return rule_with_none_believed(e);
  if (all_are_rigid && !has_enough_llg_in_all(e)) return Weak;
  if (all_are_rigid && has_a_close_rival(e)) return Rival;
  if (misplaced_chain_of(e) != nullptr) return ChainMisplaced;
  if (e.twinned_without_a_law && e.llg < threshold::kLeastOfExpectedLlgIfTwinned * e.expected_llg)
    return SymmetryTooHigh;
  if (!all_are_believed(e)) return !all_are_rigid || believed_copies_stand_alone(e) ? CopiesDoubtful : Weak;
  if (lacks_a_large_part(e, beliefs)) return PartUnsupported;
  if (std::ranges::any_of(e.components, [](const ComponentCount& c) { return c.placed < c.wanted; }))
    return CopiesMissing;
  if (may_hold_more(e)) return MayHoldMore;
  if (e.scattering_fraction < threshold::kSmallScatteringFraction &&
      least_best_llg(e) < threshold::kLlgOfASmallFragment)
    return SmallFragment;
  return Solved;
}

FixedPartRule first_rule(const FixedPartEvidence& e) {
  if (is_beaten(e.refined_llg, e.top_peak, e.chance_llg)) return FixedPartRule::BetterElsewhere;
  const bool is_supported =
      e.as_copy.net_llg >= threshold::kLeastLead &&
      e.as_copy.tfz.value_or(threshold::kTfzOfAFixedPart) >= threshold::kTfzOfAFixedPart;
  return is_supported ? FixedPartRule::NoDoubt : FixedPartRule::Unsupported;
}

std::vector<std::string> unsupported_chains(const ValidationEvidence& e) {
  std::vector<std::string> names;
  for (const ChainSupport& chain : e.chains) {
    if (chain.llg < threshold::kLeastLead) names.push_back(chain.name);
  }
  return names;
}

ValidationRule first_rule(const ValidationEvidence& e) {
  using enum ValidationRule;
  const CopyEvidence& model = e.copies.front();
  const double lead = lead_to_believe(e.rigid_llg);
  if (is_beaten(e.rigid_llg, e.rival, e.chance_llg)) return BetterElsewhere;
  if (model.net_llg < e.chance_llg || e.rigid_llg < e.best_null_llg + threshold::kLeastLead)
    return DoesNotFit;
  if (e.rival && e.rival->llg > e.rigid_llg - lead) return Rival;
  if (!packs(model)) return Clashes;
  if (!is_significant(model, e.chance_llg) || e.rigid_llg < e.best_null_llg + lead) return Weak;
  if (!unsupported_chains(e).empty()) return ChainUnsupported;
  if (misplaced_chain_of(e) != nullptr) return ChainMisplaced;
  return Solved;
}

Verdict verdict_by(SearchRule rule) {
  using enum SearchRule;
  switch (rule) {
    case NothingPlaced:
    case Chance:
      return Verdict::NoSolution;
    case NotWeighed:
    case Clashes:
    case Weak:
    case Unconfirmed:
    case HalfRight:
    case DecoyAsGood:
    case UntriedGroup:
    case Rival:
    case SymmetryTooHigh:
      return Verdict::Uncertain;
    case ChainMisplaced:
    case CopiesDoubtful:
    case PartUnsupported:
    case CopiesMissing:
    case MayHoldMore:
    case SmallFragment:
      return Verdict::Partial;
    case Solved:
      return Verdict::Solved;
  }
  return Verdict::Error;
}

Verdict verdict_by(FixedPartRule rule) {
  if (rule == FixedPartRule::NoDoubt) return Verdict::Solved;
  return rule == FixedPartRule::Unsupported ? Verdict::Partial : Verdict::Uncertain;
}

Verdict verdict_by(ValidationRule rule) {
  using enum ValidationRule;
  switch (rule) {
    case BetterElsewhere:
    case DoesNotFit:
      return Verdict::NoSolution;
    case Rival:
    case Clashes:
    case Weak:
      return Verdict::Uncertain;
    case ChainUnsupported:
    case ChainMisplaced:
      return Verdict::Partial;
    case Solved:
      return Verdict::Solved;
  }
  return Verdict::Error;
}

/// The counts that rigid bodies gave no longer hold.
void count_believed(std::span<const Belief> beliefs, SearchEvidence& evidence) {
  evidence.believed.count = 0;
  for (ComponentCount& component : evidence.components) component.believed = 0;
  for (std::size_t i = 0; i < beliefs.size(); ++i) {
    const CopyEvidence& copy = evidence.copies[i];
    evidence.believed.count += beliefs[i] ? copy.count : 0;
    evidence.components[copy.component].believed += beliefs[i] ? static_cast<int>(copy.count) : 0;
  }
}

}  // namespace

SearchFinding judge(SearchEvidence evidence) {
  SearchFinding finding;
  finding.beliefs = beliefs_in(evidence);
  if (evidence.proof || evidence.anomalous) count_believed(finding.beliefs, evidence);
  finding.rule = first_rule(evidence, finding.beliefs);
  if (evidence.fixed_part) finding.fixed_part_rule = first_rule(*evidence.fixed_part);
  finding.verdict = std::max(verdict_by(finding.rule), verdict_by(finding.fixed_part_rule));
  if (const MovedChain* chain = misplaced_chain_of(evidence)) finding.misplaced_chain = chain->name;
  finding.evidence = std::move(evidence);
  return finding;
}

SearchFinding judge_without_proof(SearchEvidence evidence) {
  if (evidence.modulation == 1) return judge(std::move(evidence));
  const double needed = llg_to_believe(evidence.chance_llg) + llg_from_modulation(evidence);
  for (CopyEvidence& copy : evidence.copies)
    copy.believed_as_rigid = copy.believed_as_rigid && copy.net_llg >= needed;
  count_believed(beliefs_in(evidence), evidence);
  return judge(std::move(evidence));
}

ValidationFinding judge(ValidationEvidence evidence) {
  ValidationFinding finding;
  finding.rule = first_rule(evidence);
  finding.verdict = verdict_by(finding.rule);
  if (finding.rule == ValidationRule::ChainUnsupported) finding.chains = unsupported_chains(evidence);
  if (finding.rule == ValidationRule::ChainMisplaced) finding.chains = {misplaced_chain_of(evidence)->name};
  finding.evidence = std::move(evidence);
  return finding;
}

bool needs_proof(const SearchFinding& finding) {
  const SearchEvidence& e = finding.evidence;
  if (finding.rule == SearchRule::UntriedGroup || finding.rule == SearchRule::SymmetryTooHigh) return false;
  const auto is_clear = [&](const CopyEvidence& copy) { return is_beyond_doubt(copy, e); };
  return !std::ranges::all_of(e.copies, is_clear) || finding.rule == SearchRule::Rival ||
         finding.rule == SearchRule::PartUnsupported;
}

bool is_complete(const SearchFinding& finding) {
  return finding.verdict == Verdict::Solved && !is_another_copy_worth_a_search(finding.evidence);
}

bool is_open(SearchRule rule) {
  using enum SearchRule;
  return rule != Solved && rule != UntriedGroup && rule != SymmetryTooHigh && rule != SmallFragment;
}

}  // namespace sixfold

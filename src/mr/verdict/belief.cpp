#include "sixfold/mr/verdict/belief.hpp"

#include "sixfold/mr/verdict/thresholds.hpp"

namespace sixfold {
namespace {

bool is_proved(const CopyEvidence& copy, const SearchEvidence& e) {
  const double llg = copy.bent->net_llg;
  const auto overshadows = [&](const CopyEvidence& other) {
    return other.component == copy.component &&
           threshold::kShareOfTheBestCopy * other.bent->net_llg * static_cast<double>(copy.count) >
               llg * static_cast<double>(other.count);
  };
  return is_enough_to_prove(*copy.bent, e) && copy.bent->lead.value_or(llg) >= lead_to_prove(llg) &&
         copy.clash_share <= threshold::kMostClashIfProved && std::ranges::none_of(e.copies, overshadows);
}

/// Copies of a molecule add much the same. A model also fits the repeats of its fold within one molecule, but
/// less well, and only a count that was given tells the two apart.
bool may_lie_on_a_repeat(const CopyEvidence& copy, const SearchEvidence& e) {
  const ComponentCount& count = e.components[copy.component];
  const auto is_far_better = [&](const CopyEvidence& other) {
    const double scale = static_cast<double>(copy.count) / static_cast<double>(other.count);
    return other.component == copy.component &&
           copy.llg < threshold::kRigidShareOfARepeat * scale * other.llg &&
           copy.bent->net_llg < threshold::kBentShareOfARepeat * scale * other.bent->net_llg;
  };
  return count.placed > count.wanted && !is_strong(copy.net_llg, e.chance_llg) &&
         std::ranges::any_of(e.copies, is_far_better);
}

/// A small fragment that is nearly exact only loses by bending, so either will do.
bool is_confirmed(const CopyEvidence& copy, const SearchEvidence& e) {
  const auto confirms = [&](const std::optional<BentEvidence>& one) {
    return one && one->net_llg >= llg_to_confirm(copy, e) &&
           one->lead.value_or(one->net_llg) >= threshold::kLeastLead;
  };
  return confirms(copy.bent) || confirms(copy.unbent);
}

/// A peak speaks for the phases as a whole, and cannot tell one copy from another.
bool has_an_anomalous_peak(const SearchEvidence& e) {
  const std::optional<BentEvidence>& bent = e.copies.front().bent;
  return e.anomalous && copies_placed(e) == 1 &&
         !(bent && (bent->is_motif || bent->lead.value_or(0) < -threshold::kLeastLead)) &&
         e.copies.front().clash_share <= threshold::kMostClashIfProved &&
         e.anomalous->peak >=
             std::max(threshold::kAnomalousPeak, threshold::kAnomalousLead * e.anomalous->decoy_peak);
}

Grounds grounds_for(const CopyEvidence& copy, const SearchEvidence& e) {
  if (!copy.bent && copy.believed_as_rigid) return Grounds::Rigid;
  if (e.proof && !do_all_mates_agree(*e.proof)) return Grounds::None;
  if (copy.bent && may_lie_on_a_repeat(copy, e)) return Grounds::None;
  if (copy.bent && is_proved(copy, e)) return Grounds::Proved;
  if (copy.believed_as_rigid && is_confirmed(copy, e)) return Grounds::Rigid;
  return has_an_anomalous_peak(e) ? Grounds::AnomalousPeak : Grounds::None;
}

/// By the rigid LLGs, or by the bent ones.
template <typename LlgOf>
bool keeps_up(const PartEvidence& part, std::span<const PartEvidence> all, double share_of_best,
              LlgOf llg_of) {
  double best = 0;
  for (const PartEvidence& other : all) {
    if (other.share >= std::min(part.share, threshold::kLargePart))
      best = std::max(best, llg_of(other) / other.share);
  }
  return llg_of(part) >= std::max(threshold::kLeastLlgOfAPart, share_of_best * best * part.share);
}

bool is_supported(const PartEvidence& part, std::span<const PartEvidence> all, const SearchEvidence& e) {
  if (is_misplaced(part.name, e)) return false;
  // A mobile domain adds little for its size, but far more than a wrong one can.
  if (is_strong(part.llg, e.chance_llg)) return true;
  return keeps_up(part, all, threshold::kShareOfTheBestPart,
                  [](const PartEvidence& one) { return one.llg; }) ||
         keeps_up(part, all, threshold::kShareOfTheBestBentPart,
                  [](const PartEvidence& one) { return one.cross_validated_llg.value_or(0); });
}

}  // namespace

bool do_all_mates_agree(const Proof& proof) {
  const double needed = threshold::kShareOfOperators * proof.operators;
  return !proof.displaced_llg ||
         proof.llg >= needed * needed * (*proof.displaced_llg - threshold::kChanceLlgDisplaced);
}

std::vector<Belief> beliefs_in(const SearchEvidence& evidence) {
  std::vector<Belief> beliefs;
  for (const CopyEvidence& copy : evidence.copies) {
    Belief& belief = beliefs.emplace_back(grounds_for(copy, evidence));
    for (const std::vector<PartEvidence>& parts : copy.parts) {
      std::vector<bool>& believed = belief.parts.emplace_back();
      double unsupported = 0;
      for (const PartEvidence& part : parts) {
        believed.push_back(belief && is_supported(part, parts, evidence));
        if (!believed.back()) unsupported += part.share;
      }
      belief.unsupported_share = std::max(belief.unsupported_share, unsupported);
    }
  }
  return beliefs;
}

}  // namespace sixfold

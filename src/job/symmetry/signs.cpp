#include "signs.hpp"

#include <algorithm>

#include "pieces.hpp"
#include "sixfold/model/placement.hpp"
#include "sixfold/mr/rigid_body/contents.hpp"
#include "sixfold/mr/symmetry/obeyed_groups.hpp"
#include "sixfold/mr/verdict/thresholds.hpp"

namespace sixfold {
namespace {

// Mean |L| is 0.375 for two equal domains, and 0.31 for three. NCS near the twin axis raises it, and
// untwinned crystals can come as low as 0.44.
constexpr double kFaintlyTwinnedL = 0.46;
constexpr double kPlainL = 0.43;
constexpr double kStrongL = 0.415;
constexpr double kManyDomainsL = 0.35;
/// A placement in the group that a twin mimics has about a quarter of the true one's LLG.
constexpr double kPoorShareOfExpectedLlg = 0.35;
constexpr double kNearlyBelieved = 0.85;
/// Beyond it, Matthews' prior favours twice the contents.
constexpr double kSolventOfAHalfEmptyCell = 0.68;

bool looks_twinned(const Dataset& dataset) {
  return dataset.observations.statistics.twinning.mean_abs_l.value_or(0.5) < kFaintlyTwinnedL;
}

/// Mean |L| is about 0.5 − 0.125·√c for a twin whose law relates amplitudes with the correlation c.
bool a_law_explains(double mean_abs_l, const Dataset& dataset) {
  constexpr double kLeastShareExplained = 0.6;
  constexpr double kChanceCorrelation = 0.05;
  return std::ranges::any_of(dataset.observations.statistics.twinning.laws, [&](const gemmi::Op& law) {
    const double correlation =
        std::max(correlation_under(dataset, law.rot).value_or(0) - kChanceCorrelation, 0.0);
    return 0.125 * std::sqrt(correlation) >= kLeastShareExplained * (0.5 - mean_abs_l);
  });
}

bool clashes_with_its_mates(const RigidResult& result) {
  const ReflectionData& data = result.dataset.data;
  return std::ranges::any_of(result.copies, [&](const PlacedCopy& copy) {
    if (copy.clash_share <= threshold::kMostClash ||
        copy.llg.value_or(0) < kNearlyBelieved * llg_to_believe(evidence_of(*result.finding).chance_llg))
      return false;
    const Body body = body_of_chains(*result.model, copy.chains);
    const Placement alone{&body, body.to_body_frame.inverse()};
    return PackingCheck({&alone.body, 1}, data.cell).clash_share({&alone, 1}, 0, *data.space_group) >
           threshold::kMostClash;
  });
}

}  // namespace

TwinLikeness unexplained_twinning(const Dataset& dataset) {
  const Twinning& twinning = dataset.observations.statistics.twinning;
  const double l = twinning.mean_abs_l.value_or(0.5);
  if (!looks_twinned(dataset) || a_law_explains(l, dataset)) return TwinLikeness::None;
  if (l >= kPlainL) return TwinLikeness::Faint;
  if (l >= kStrongL || !twinning.suspected) return TwinLikeness::Plain;
  return l >= kManyDomainsL ? TwinLikeness::Strong : TwinLikeness::ManyDomains;
}

bool is_nearly_believed(const RigidResult& result) {
  if (!result.model || !result.finding || result.verdict == Verdict::NoSolution) return false;
  const Evidence& evidence = evidence_of(*result.finding);
  return result.verdict <= Verdict::Partial ||
         (!evidence.copies.empty() &&
          strongest(evidence.copies).net_llg >= kNearlyBelieved * llg_to_believe(evidence.chance_llg));
}

bool may_hide_copies(const RigidResult& result) {
  const SearchFinding* search = search_finding_of(result);
  if (search == nullptr || !looks_twinned(result.dataset) || result.time_limit_reached) return false;
  const SearchEvidence& evidence = search->evidence;
  if (evidence.believed.count == 0 || evidence.scattering_fraction < threshold::kSmallScatteringFraction)
    return false;
  using enum SearchRule;
  return search->rule == CopiesMissing || search->rule == CopiesDoubtful || search->rule == MayHoldMore ||
         (evidence.log_odds_of_another_copy > 0 && result.solvent_share > kSolventOfAHalfEmptyCell);
}

bool has_ncs_for_a_twin_law(const RigidResult& result) {
  const ReflectionData& data = result.dataset.data;
  return result.model && looks_twinned(result.dataset) &&
         !groups_obeyed_by(*result.model, data.cell, *data.space_group).empty();
}

std::optional<SymmetrySign> sign_in_placement(const RigidResult& result) {
  if (result.solvent_share.value_or(1) < kLeastLikelySolvent && result.verdict != Verdict::Solved)
    return SymmetrySign::NoRoom;
  if (!is_nearly_believed(result)) return {};
  if (clashes_with_its_mates(result)) return SymmetrySign::ClashAcrossAxis;
  if (may_hide_copies(result)) return SymmetrySign::HalfEmpty;
  const Evidence& evidence = evidence_of(*result.finding);
  if (evidence.llg < kPoorShareOfExpectedLlg * evidence.expected_llg) return SymmetrySign::PoorFit;
  return {};
}

}  // namespace sixfold

#include "higher.hpp"

#include <algorithm>

#include <gemmi/modify.hpp>

#include "comparison.hpp"
#include "signs.hpp"
#include "sixfold/job/symmetry_finding.hpp"
#include "sixfold/mr/symmetry/obeyed_groups.hpp"

namespace sixfold {
namespace {

/// Errors of scaling, and radiation damage, keep true mates from correlating fully.
constexpr double kLeastCorrelationOfMates = 0.9;
/// In Å. True mates, each fitted to the same data, differ by less.
constexpr double kLargestRmsdOfMates = 1.2;
constexpr double kPlainlyUntwinnedL = 0.475;
/// A degree, or 2% in an edge. A cell that was refined without the symmetry can be so far from it.
constexpr double kLargestMisfitOfCell = 0.04;

std::optional<double> least_correlation(const Dataset& dataset, const Rotations& higher) {
  const std::vector<gemmi::Op> laws = domain_rotations(rotations_in(*dataset.data.space_group), higher);
  double least = 1;
  for (const gemmi::Op& law : std::span(laws).subspan(1)) {
    const std::optional<double> correlation = correlation_under(dataset, law.rot);
    if (!correlation) return {};
    least = std::min(least, *correlation);
  }
  return least;
}

/// One of each set of mates, and the chains of the asymmetric unit, on the group's own axes and origin.
RigidResult in_obeyed_group(RigidResult result, const ObeyedGroup& obeyed, ThreadPool& threads) {
  const gemmi::Transform frame = obeyed.setting.indexing.cell.orth.combine(obeyed.identified.to_setting)
                                     .combine(result.dataset.data.cell.frac);
  result.dataset =
      thinned_to(result.dataset.data, obeyed.setting.indexing, *obeyed.identified.group, threads);
  auto model = std::make_shared<gemmi::Structure>(*result.model);
  std::erase_if(model->models.front().chains, [&](const gemmi::Chain& chain) {
    return std::ranges::count(obeyed.chains, chain.name) == 0;
  });
  gemmi::transform_pos_and_adp(model->models.front(), frame);
  result.model = std::move(model);
  result.copies.clear();
  for (const std::string& chain : obeyed.chains) result.copies.push_back({.chains = {chain}});
  return result;
}

/// A perfect twin obeys its law too, and copies near the law's axis are pulled onto it by the search.
bool is_a_twin_of_its_copies(const RigidResult& result, const ObeyedGroup& obeyed, ThreadPool& threads) {
  const Twinning& twinning = result.dataset.observations.statistics.twinning;
  if (obeyed.rmsd > kLargestRmsdOfMates) return true;
  if (twinning.mean_abs_l.value_or(0.5) > kPlainlyUntwinnedL) return false;
  const RigidResult high = in_obeyed_group(result, obeyed, threads);
  if (unexplained_twinning(high.dataset) >= TwinLikeness::Strong) return true;
  GroupComparison comparison(high.dataset, threads);
  comparison.record(0, high, true);
  return comparison.choose(false)->rival.has_value();
}

}  // namespace

bool do_data_obey(const Dataset& dataset, const PointGroupSetting& higher) {
  return least_correlation(dataset, higher.rotations) >= kLeastCorrelationOfMates;
}

Dataset thinned_to(ReflectionData data, const Indexing& indexing, const gemmi::SpaceGroup& higher,
                   ThreadPool& threads) {
  reindex(data, indexing, higher);
  data.reflections.erase(std::ranges::unique(data.reflections, {}, &Reflection::hkl).begin(),
                         data.reflections.end());
  data.multiplicity = 1;
  return prepare_dataset(std::move(data), threads);
}

RigidResult with_further_symmetry(RigidResult result, ThreadPool& threads) {
  if (!result.model || result.verdict > Verdict::Uncertain || result.time_limit_reached) return result;
  const ReflectionData& data = result.dataset.data;
  SymmetryFinding finding = result.symmetry ? *result.symmetry : SymmetryFinding();
  for (const ObeyedGroup& obeyed : groups_obeyed_by(*result.model, data.cell, *data.space_group)) {
    FurtherSymmetry further{.group = obeyed.identified.group,
                            .indexing = obeyed.setting.indexing,
                            .rmsd = obeyed.rmsd,
                            .correlation = least_correlation(result.dataset, obeyed.setting.rotations),
                            .chains = obeyed.chains};
    const double misfit = metric_misfit(further.indexing.cell, *further.group);
    further.indexing.cell = symmetrised_cell(further.indexing.cell, *further.group);
    if (misfit > 0.9 * kMostMetricMisfit)
      further.cell_to_give = indexing_by(further.indexing.op.inverse(), further.indexing.cell).cell;
    if (further.correlation >= kLeastCorrelationOfMates && misfit <= kLargestMisfitOfCell) {
      further.is_twin_law = is_a_twin_of_its_copies(result, obeyed, threads);
      if (!further.is_twin_law) {
        finding.higher = std::move(further);
        break;
      }
    }
    if (!finding.pseudo) finding.pseudo = std::move(further);
  }
  if (finding.higher || finding.pseudo)
    result.symmetry = std::make_shared<SymmetryFinding>(std::move(finding));
  return result;
}

}  // namespace sixfold

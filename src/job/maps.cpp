#include "maps.hpp"

#include "sixfold/crystal/free_flags.hpp"
#include "sixfold/maps/twins.hpp"

namespace sixfold {

Result with_maps(RigidResult rigid, const JobContext& job, DifferenceMap when) {
  Result result{std::move(rigid)};
  result.remarks.add_warnings(result.dataset.observations.statistics.warnings);
  job.record.remarks = result.remarks;
  job.monitor.check_cancelled();
  job.monitor.progress("maps", 0);
  if (result.model) {
    ThreadPool& threads = job.hardware.threads();
    const Dataset& dataset = result.dataset;
    ModelFit scaled = scale_model(*result.model, dataset.data, dataset.observations, threads);
    // A model that is no better than chance says nothing of twinning.
    const std::optional<TwinFit> twin =
        result.verdict == Verdict::NoSolution ? std::nullopt : find_twin(dataset, scaled, threads);
    if (twin) {
      result = as_twin(std::move(result), *twin, threads);
    } else {
      result.fit = add_maps(std::move(scaled), *result.model, dataset.data, threads, when);
    }
    if (are_bijvoet_pairs_swapped(*result.fit))
      result.remarks.warnings.emplace_back(warnings::BijvoetPairsSwapped{result.fit->anomalous_range.first});
  }
  job.record.lap("finish");
  return result;
}

Result as_twin(Result result, const TwinFit& twin, ThreadPool& threads) {
  std::vector<gemmi::Op> laws;
  laws.reserve(twin.domains.size());
  for (const TwinDomain& domain : twin.domains) laws.push_back(domain.law);
  if (std::string change = keep_twin_mates_together(result.dataset.data, laws); !change.empty())
    result.remarks.warnings.emplace_back(std::move(change));
  result.fit = add_maps(scale_twinned_model(*result.model, result.dataset, twin, threads), *result.model,
                        result.dataset.data, threads);
  return result;
}

}  // namespace sixfold

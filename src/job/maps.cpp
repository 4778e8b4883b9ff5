#include "maps.hpp"

namespace sixfold {

Result with_maps(RigidResult rigid, const JobContext& job) {
  Result result{std::move(rigid)};
  const Dataset& dataset = result.dataset;
  result.remarks.add_warnings(dataset.observations.statistics.warnings);
  job.record.remarks = result.remarks;
  job.monitor.check_cancelled();
  job.monitor.progress("maps", 0);
  if (result.model) {
    result.fit = make_maps(*result.model, dataset.data, dataset.observations, job.hardware.threads());
    if (are_bijvoet_pairs_swapped(*result.fit))
      result.remarks.warnings.emplace_back(warnings::BijvoetPairsSwapped{result.fit->anomalous_range.first});
  }
  job.record.lap("finish");
  return result;
}

}  // namespace sixfold

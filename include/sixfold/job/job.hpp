// One whole job, from inputs to result. It reads and writes no file.
#pragma once

#include <functional>
#include <span>

#include "sixfold/compute/hardware.hpp"
#include "sixfold/core/monitor.hpp"
#include "sixfold/job/inputs.hpp"
#include "sixfold/job/result.hpp"
#include "sixfold/job/run_record.hpp"

namespace sixfold {

struct JobContext {
  Hardware& hardware;
  const Monitor& monitor;
  RunRecord& record;  ///< The time limit counts from its start.
};

/// Throws InputError, ResourceError or Cancelled.
Result run_job(const Inputs& inputs, const JobContext& job);

/// The last step of run_job: the same result, with a refined model if the settings and the verdict call for
/// one. A failure to refine is only a warning, unless refinement is the job's task.
Result with_refinement(Result result, const Inputs& inputs, const JobContext& job);

/// Ranks every model of `library` by a quick search, tells `on_ranked`, and searches with the best. The
/// models of `inputs` are not used. Throws as run_job does.
Result screen_library(const Inputs& inputs, const ModelLibrary& library, const JobContext& job,
                      const std::function<void(std::span<const RankedModel>)>& on_ranked = {});

}  // namespace sixfold

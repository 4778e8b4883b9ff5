// A batch as a Slurm job array. The tasks share nothing with the process that follows them but the output
// folder.
#pragma once

#include <filesystem>

#include "campaign.hpp"
#include "sixfold/service/batch/batch.hpp"

namespace sixfold {

/// Throws InputError for an sbatch option that would defeat the array.
void check_slurm_options(const SlurmOptions& options);

/// Throws InputError if the tasks of an earlier run may still write to `output`.
void refuse_if_array_is_queued(const std::filesystem::path& output);

/// Follows the array of an earlier run if there is one, then submits arrays until every job has ended. Throws
/// Cancelled, having cancelled the array, and ResourceError if arrays keep ending with nothing done.
void run_on_slurm(Campaign& campaign, const SlurmOptions& options);

}  // namespace sixfold

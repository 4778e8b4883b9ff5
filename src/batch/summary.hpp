// summary.tsv and summary.html. Like the jobs' results, they hold no times, folders or host names.
#pragma once

#include <filesystem>
#include <span>

#include "ledger.hpp"
#include "sixfold/batch/batch.hpp"

namespace sixfold {

BatchResult tally(std::span<const BatchJob> jobs);
void write_summary(std::span<const BatchJob> jobs, const std::filesystem::path& output);

}  // namespace sixfold

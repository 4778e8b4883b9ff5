// summary.tsv and summary.html. They hold no times or host names, so every route gives the same bytes.
#pragma once

#include <filesystem>
#include <span>

#include "ledger.hpp"
#include "sixfold/service/batch/batch.hpp"

namespace sixfold {

BatchResult tally(std::span<const BatchJob> jobs);
void write_summary(std::span<const BatchJob> jobs, const std::filesystem::path& output,
                   const Protection& protection);
/// Throws InputError if the summary may not replace the files that have its names.
void check_summary(const std::filesystem::path& output, const Protection& protection);

}  // namespace sixfold

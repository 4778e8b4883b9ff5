// summary.tsv and summary.html. They hold no times or host names, so every route gives the same bytes.
#pragma once

#include <filesystem>
#include <span>

#include "ledger.hpp"
#include "sixfold/service/batch/batch.hpp"
#include "sixfold/service/batch/table_page.hpp"

namespace sixfold {

BatchResult tally(std::span<const BatchJob> jobs);
/// With a link to its report, if it has one.
TableCell id_cell(const BatchJob& job);
void write_summary(std::span<const BatchJob> jobs, const std::filesystem::path& output,
                   const Protection& protection, bool has_campaign_page);
/// Throws InputError if the summary may not replace the files that have its names.
void check_summary(const std::filesystem::path& output, const Protection& protection);

}  // namespace sixfold

// campaign.html and campaign.csv: a batch's crystals, with the most unusual density first.
#pragma once

#include <filesystem>
#include <span>

#include "../ledger.hpp"
#include "sixfold/core/monitor.hpp"

namespace sixfold {

/// For jobs that have all ended. Returns false, with a warning, if a user's file is in the way or a result
/// cannot be read. Throws ResourceError or Cancelled.
bool write_campaign_page(std::span<const BatchJob> jobs, const std::filesystem::path& output,
                         const Protection& protection, int threads, const Monitor& monitor);

/// For a page that is about to be out of date. It leaves the user's files.
void remove_campaign_page(const std::filesystem::path& output,
                          const std::vector<std::filesystem::path>& inputs);

}  // namespace sixfold

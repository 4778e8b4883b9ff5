// Many candidate models against one data set.
#pragma once

#include <filesystem>
#include <string>

#include "sixfold/job/job.hpp"

namespace sixfold {

struct ScreenOutcome {
  Outcome best;            ///< Of the whole search with the best model.
  std::string table_text;  ///< The head of the ranking, for a terminal.
};

/// Ranks every file in `library` by a quick search, writes PREFIX_screen.tsv, and runs molecular replacement
/// with the best. The request's own models are not used. Throws only Cancelled.
ScreenOutcome screen_library(const Request& request, const std::filesystem::path& library, Hardware& hardware,
                             const Monitor& monitor = {});

}  // namespace sixfold

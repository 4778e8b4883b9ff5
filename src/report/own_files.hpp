// Knows the files that sixfold wrote, in any release, by their contents.
#pragma once

#include <filesystem>
#include <string_view>

namespace sixfold {

/// Ends the first line of the history of PREFIX_refined.mtz, which tells it from the MTZ of another prefix.
inline constexpr std::string_view kRefinedMark = " Refined model.";

inline constexpr std::string_view kCootOpening =
    "# -*- coding: utf-8 -*-\n# Written by sixfold. To use it: coot --script THIS_FILE\n";

/// Of the regular file PREFIX + `suffix`. A result that was cut short counts.
bool is_own_result(const std::filesystem::path& prefix, std::string_view suffix);
bool is_simulated(const std::filesystem::path& prefix, std::string_view suffix);

}  // namespace sixfold

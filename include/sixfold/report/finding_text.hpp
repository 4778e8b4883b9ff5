// A finding in words.
#pragma once

#include <string>

#include "sixfold/mr/verdict/finding.hpp"

namespace sixfold {

inline constexpr const char* kPlaceByMolecularReplacement =
    "Place the model by molecular replacement, with `sixfold mr` or `sixfold run`.";

/// Like "1 copy" or "2 copies".
std::string counted_copies(std::size_t copies);

/// `space_group` is the solution's, on the axes that it is written on.
std::string reason_for(const Finding& finding, const std::string& space_group);
/// `refined` says whether its placement has been.
std::string next_step_for(const Finding& finding, bool refined = false);
/// Like "best in this space group" or "runner-up".
std::string description_of(const Alternative& alternative);

}  // namespace sixfold

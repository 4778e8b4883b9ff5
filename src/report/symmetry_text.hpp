// What a result has to say of other point groups. Each is empty or null where there is nothing.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "sixfold/job/result.hpp"

namespace sixfold {

/// `reason` is that of the placement.
std::string with_symmetry_reason(const std::string& reason, const Result& result);
/// `step` is what the placement alone calls for.
std::string with_symmetry_step(const std::string& step, const Result& result, const std::string& prefix);
std::vector<std::string> symmetry_warnings_of(const Result& result);

/// The keys `higher_symmetry`, `pseudo_symmetry` and `subgroups`.
void add_symmetry(nlohmann::ordered_json& json, const Result& result);

}  // namespace sixfold

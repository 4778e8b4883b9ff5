// What a result has to say of other point groups.
#pragma once

#include "sixfold/job/result.hpp"
#include "sixfold/job/symmetry_finding.hpp"

namespace sixfold {

/// As in PREFIX.json, like "twin_like".
const char* name_of(SymmetrySign sign);
/// An empty finding if the result has none.
const SymmetryFinding& symmetry_of(const Result& result);
/// Like "P 43 (reindexed by k,h,-l)", or the group alone.
std::string group_and_indexing(const gemmi::SpaceGroup& group, const Indexing& indexing);

/// `reason` is that of the placement.
std::string with_symmetry_reason(const std::string& reason, const Result& result);
/// `step` is what the placement alone calls for.
std::string with_symmetry_step(const std::string& step, const Result& result, const std::string& prefix);
std::vector<std::string> symmetry_warnings_of(const Result& result);

}  // namespace sixfold

// Moving an answer onto a reference structure, in whichever indexing that has.
#pragma once

#include <span>

#include "sixfold/io/read_model.hpp"
#include "sixfold/model/placement.hpp"
#include "sixfold/report/result.hpp"

namespace sixfold {

/// Reindexes the result's data if need be. False, and nothing is changed, if no indexing and origin fit.
bool move_into_frame(const ModelFile& reference, std::vector<Placement>& placements, Result& result);

}  // namespace sixfold

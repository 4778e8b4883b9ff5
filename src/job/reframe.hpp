// Moving an answer onto a reference structure, in whichever indexing that has.
#pragma once

#include <optional>
#include <vector>

#include "sixfold/crystal/dataset.hpp"
#include "sixfold/io/read_model.hpp"
#include "sixfold/model/placement.hpp"

namespace sixfold {

/// Placements, with the data in the same indexing and space group.
struct Frame {
  Dataset dataset;
  std::vector<Placement> placements;
};

/// Nothing if no indexing and origin fit.
std::optional<Frame> on_reference(const Frame& frame, const ModelFile& reference);

}  // namespace sixfold

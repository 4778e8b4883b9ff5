// What a finding says of each copy and part, and the models that follow from it.
#pragma once

#include <span>

#include "sixfold/job/result.hpp"
#include "sixfold/mr/rigid_body/bodies.hpp"
#include "sixfold/mr/verdict/judged_solution.hpp"

namespace sixfold {

/// Any fixed part, and then the solution's copies. With the verdict `partial`, a believed copy is given in
/// parts if one of them is not believed.
std::vector<ModelCopy> copies_to_write(const JudgedSolution& judged, const Bodies& bodies,
                                       const gemmi::UnitCell& cell);

/// `copies` are in the order of `copies_to_write`.
std::vector<PlacedCopy> with_evidence(std::vector<PlacedCopy> copies, const JudgedSolution& judged);

/// Those of `bodies`, which are each copy's parts in turn or the copy itself, that are believed.
std::vector<PlacedBody> believed_bodies(std::span<const PlacedCopy> copies,
                                        std::span<const PlacedBody> bodies);

}  // namespace sixfold

// Where a search model differs from its target: at the surface, far more than in the core.
#pragma once

#include "sixfold/model/body.hpp"

namespace sixfold {

/// Shares the expected error `rms` out among the scatterers, as added B, by how few neighbours each has. The
/// atoms that are written out keep their own B.
void weight_by_burial(Body& body, double rms);

}  // namespace sixfold

// Where a search model differs from its target: at the surface, far more than in the core.
#pragma once

#include "sixfold/model/body.hpp"

namespace sixfold {

struct ExpectedError {
  double rms = 0;
  double identity = 1;
  /// Of its scattering: what has a counterpart in the target. The rest is no help at any resolution.
  double core_share = 1;
};

/// Shares the expected error out among the scatterers, as added B. Those with few neighbours take more, and
/// so do the ends of side chains that may not be conserved. The atoms that are written out keep their own B.
void weight_by_burial(Body& body, ExpectedError expected);

}  // namespace sixfold

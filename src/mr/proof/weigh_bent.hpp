// The cross-validated evidence for a solution, and for each of its copies and domains.
#pragma once

#include "race.hpp"

namespace sixfold {

/// `evidence` is that of the leader's solution as rigid bodies.
SearchEvidence with_proof(SearchEvidence evidence, const Standings& standings, const Trials& trials);

}  // namespace sixfold

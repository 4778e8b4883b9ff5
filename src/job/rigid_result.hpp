// From a solution's poses to the placed model, in the frame that the user expects.
#pragma once

#include "sixfold/io/read_model.hpp"
#include "sixfold/job/result.hpp"
#include "sixfold/mr/rigid_body/bodies.hpp"
#include "sixfold/mr/rigid_body/crystal.hpp"
#include "sixfold/mr/verdict/judged_solution.hpp"

namespace sixfold {

/// What a solution's poses refer to.
struct SolutionSpace {
  const Dataset& dataset;
  const Crystal& crystal;
  const Bodies& bodies;
};

struct Framing {
  const ModelFile* reference = nullptr;
  bool reference_demanded = false;  ///< If so, failing to match it is worth a warning.
  bool gather = true;               ///< Whether copies with no reference are made into a compact assembly.
};

/// Its data are in the solution's space group, and in the reference's indexing.
RigidResult rigid_result_of(const JudgedSolution& judged, const SolutionSpace& space, const Framing& framing,
                            const Remarks& remarks, ThreadPool& threads);

/// The same, saying once that the time limit ended its search.
RigidResult as_cut_short(RigidResult result);

}  // namespace sixfold

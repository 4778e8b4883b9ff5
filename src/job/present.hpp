// From an answer's poses to the result's model, in the frame that the user expects.
#pragma once

#include "sixfold/io/read_model.hpp"
#include "sixfold/mr/rigid_body/bodies.hpp"
#include "sixfold/mr/rigid_body/crystal.hpp"
#include "sixfold/mr/verdict/judged_solution.hpp"
#include "sixfold/report/result.hpp"

namespace sixfold {

struct Framing {
  const ModelFile* reference = nullptr;
  bool reference_demanded = false;  ///< If so, failing to match it is worth a warning.
  bool gather = true;               ///< Whether copies with no reference are made into a compact assembly.
};

/// Says, once, that the time limit ended the job.
void mark_cut_short(Result& result);

/// Moves the result's data to the answer's space group, and to the reference's indexing.
void present(const JudgedSolution& answer, const Crystal& crystal, const Bodies& bodies,
             const Framing& framing, Result& result, ThreadPool& threads);

}  // namespace sixfold

// Rigid-body validation: whether a model, where it stands, explains the data.
#pragma once

#include <span>
#include <string>

#include "sixfold/mr/rigid_body/scorer.hpp"
#include "sixfold/mr/verdict/judged_solution.hpp"

namespace sixfold {

struct GivenPlacement {
  const Scorer* scorer;  ///< On the data in one indexing, with the model's space group first.
  std::string indexing;
  Pose start;
};

struct Validation {
  JudgedSolution judged;
  std::size_t trial = 0;  ///< The indexing that fits best.
};

/// There is a trial for each indexing that the lattice allows.
Validation validate_model(std::span<const GivenPlacement> trials);

}  // namespace sixfold

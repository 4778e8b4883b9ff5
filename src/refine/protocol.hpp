// Which cycles a refinement runs, with what weights, and which model it keeps.
#pragma once

#include <functional>

#include "refiner.hpp"

namespace sixfold::refine {

struct Course {
  std::vector<RefinementCycle> cycles;  ///< As in Refinement.
  std::vector<Site> sites;              ///< After the last of them.
  bool cut_short = false;
  int rebuilt = 0;  ///< The changes of rotamer and the peptide flips that led to `sites`.
};

/// `may_go_on` is asked before each cycle.
Course follow_protocol(const RefinementProblem::Parts& problem, Refiner& refiner,
                       const std::function<bool()>& may_go_on);

}  // namespace sixfold::refine

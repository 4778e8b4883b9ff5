// A verdict, and what reports set beside it.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace sixfold {

/// From best to worst.
enum class Verdict { Solved, Partial, Uncertain, NoSolution, Error };

/// A placement that was scored, the chosen one included.
struct Alternative {
  enum class Kind { BestPlacement, RunnerUp, BestInSpaceGroup, AsGiven, NextPosition, OtherIndexing };

  Kind kind = Kind::BestPlacement;
  std::string space_group;
  std::string reindex = "h,k,l";
  double llg = 0;
  bool chosen = false;
  std::size_t given_up_after = 0;  ///< Its number of copies, if that is fewer than the chosen one's.
  bool lost_by_clashes = false;
};

/// LLGs of the model in wrong positions at its own orientation, to set against `llg`.
struct NullDistribution {
  double llg = 0;
  std::vector<double> random_translations;
  std::vector<double> refined_fits;  ///< Validation only.
};

}  // namespace sixfold

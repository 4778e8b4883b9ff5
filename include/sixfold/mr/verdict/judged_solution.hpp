// What a search or a validation hands to the job.
#pragma once

#include <optional>
#include <vector>

#include <gemmi/math.hpp>

#include "sixfold/mr/rigid_body/solution.hpp"
#include "sixfold/mr/verdict/finding.hpp"

namespace sixfold {

struct BentAtom {
  gemmi::Vec3 position;  ///< In the crystal.
  double b = 0;          ///< On no particular level.
};

/// A body of a copy, or the whole of it, once it has bent.
struct BentBody {
  std::size_t copy = 0;
  int body = 0;
  std::vector<BentAtom> atoms;  ///< For each scatterer of the body's first member.
};

struct JudgedSolution {
  Solution solution;  ///< After the last fit. May have no copies.
  std::vector<Pose> fixed;
  Finding finding;
  std::optional<double> final_llg;        ///< Of the last fit, on the work set.
  std::vector<Alternative> alternatives;  ///< Best first.
  NullDistribution null_distribution;
  bool time_limit_reached = false;
  std::vector<BentBody> bent;  ///< Empty unless a copy was proved.
};

}  // namespace sixfold

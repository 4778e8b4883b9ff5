// One pass of the search: a beam of partial solutions, grown a copy at a time.
#pragma once

#include "placer.hpp"
#include "sixfold/mr/verdict/thresholds.hpp"

namespace sixfold {

struct Pass {
  const Contents& contents;
  const Effort& effort;
  bool paired;  ///< Whether the copies that translational NCS relates go in together, where they can.
  double chance;

  /// The LLG at which a step is taken to be right.
  double bar() const { return llg_to_believe(chance); }
};

/// The best solution that grows from `start`, or `start` itself. Adds everything that it weighed to `seen`.
Solution grow(const Scorer& scorer, Placer& placer, const Pass& pass, const Solution& start,
              std::vector<Solution>& seen, const Monitor& monitor);

}  // namespace sixfold

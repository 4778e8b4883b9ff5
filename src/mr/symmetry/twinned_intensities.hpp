// A twinned crystal's intensities, and how they change as its pieces move.
#pragma once

#include <span>

#include "domain_intensities.hpp"
#include "sixfold/mr/symmetry/twinned_fit.hpp"

namespace sixfold {

using kernels::kMovesOfAPiece;

struct TwinnedIntensities {
  std::vector<float> values;  ///< For each row, on any scale, and divided by its tau; then some padding.
  std::vector<float> slopes;  ///< As many for each move of each piece.
};

TwinnedIntensities intensities_of(const TwinnedCrystal& crystal, const ReflectionSample& sample,
                                  ThreadPool& threads);

/// `moves` are by piece and move.
TwinnedCrystal with_moves(TwinnedCrystal crystal, std::span<const double> moves);

}  // namespace sixfold

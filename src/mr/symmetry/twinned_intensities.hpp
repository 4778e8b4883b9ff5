// A twinned crystal's intensities, and how they change as its pieces move.
#pragma once

#include <span>

#include "sixfold/mr/symmetry/twinned_fit.hpp"

namespace sixfold {

/// Three turns and three shifts in the body frame, each in Å rms.
constexpr std::size_t kMovesOfAPiece = 6;

struct TwinnedIntensities {
  std::vector<double> values;  ///< For each row, on any scale, and divided by its tau.
  std::vector<float> slopes;   ///< By row, piece and move.
};

TwinnedIntensities intensities_of(const TwinnedCrystal& crystal, const ReflectionSample& sample,
                                  ThreadPool& threads);

/// `moves` are by piece and move.
TwinnedCrystal with_moves(TwinnedCrystal crystal, std::span<const double> moves);

}  // namespace sixfold

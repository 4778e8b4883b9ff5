// Shares the fits of a stage out among the cards.
#pragma once

#include "fold_fits.hpp"
#include "sixfold/compute/device.hpp"

namespace sixfold {
class Scheduler;
}

namespace sixfold::refine {

/// For `count` fits at once.
std::size_t fold_bytes(const FoldSizes& sizes, int count);
/// For enough of them to keep the device busy.
std::size_t fold_bytes_wanted(const FoldSizes& sizes, const Device& device);
/// Of one fit, in look-ups.
double fold_fit_cost(const FoldStage& stage);

/// Throws TimeIsUp at the scheduler's deadline.
void run_fold_fits(const FoldStage& stage, std::span<FoldFit> fits, Scheduler& scheduler);

}  // namespace sixfold::refine

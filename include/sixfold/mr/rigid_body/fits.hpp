// The rigid-body refinements that searches and validations share.
#pragma once

#include <span>

#include "sixfold/mr/rigid_body/scorer.hpp"

namespace sixfold {

/// Options for a fit with reflections to `limit`.
kernels::FitOptions fit_options(const ResolutionCut& limit, int evaluations);

/// The places of at most `count`, by LLG.
std::vector<std::size_t> best_first(std::span<const Fit> fits, std::size_t count);

/// All fits get the first heat's evaluations, and only the best, and the best of each group, the second's.
struct Heats {
  int first;
  int second;
  std::size_t one_in;
};

/// Most poses are noise, and show it within a few steps. A short list runs both heats as one.
void fit_in_heats(Scheduler& scheduler, const LikelihoodTarget& target, const Heats& heats,
                  std::span<Fit> fits);

void refine_with_all_reflections(const Scorer& scorer, std::span<Solution> solutions, int evaluations);

/// With its scattering fraction set and its coordinate error refined. It stays where it is.
Pose refine_error(const Scorer& scorer, Pose pose);

/// Refines the parts of each copy apart, from low resolution to high, and keeps the result if the LLG
/// justifies the parameters. Returns whether it did.
bool bend_hinges(const Scorer& scorer, Solution& solution);

/// On the work set, with each pose's B. Returns the LLG, and leaves `solution.llg` alone.
double final_fit(const Scorer& scorer, Solution& solution);

}  // namespace sixfold

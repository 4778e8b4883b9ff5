// A smooth σA from the predictions of thin shells.
#pragma once

#include "fold_fits.hpp"
#include "sixfold/refine/bending/cross_validation.hpp"

namespace sixfold::refine {

double sigma_a_in_shell(const SigmaACurve& curve, int shell);

struct FittedCurve {
  SigmaACurve curve;
  double llg = 0;
};

/// The likeliest curve, given a profile for each shell, of which those before `first` do not count.
FittedCurve fit_sigma_a_curve(std::span<const ShellProfile> shells, std::size_t first);

}  // namespace sixfold::refine

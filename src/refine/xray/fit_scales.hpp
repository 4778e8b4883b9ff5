// The host's part in fitting scales and σA: small problems, from sums that the card has made by shell.
#pragma once

#include <span>

#include "sixfold/refine/xray/data_term.hpp"

namespace sixfold::refine {

Scales first_scales();
double isotropic_b(const Scales& scales);
void add_isotropic_b(double b, Scales& scales);

/// Fits only k and the isotropic B, from any start. `products` are those of ScaleProducts.
void fit_levels(std::span<const DataShell> shells, std::span<const double> products, Scales& scales);
/// One Gauss–Newton step on k and k_mask in each shell, and on the anisotropy.
void improve_scales(const DataPlan& plan, std::span<const double> products, Scales& scales);

/// The σA of a rung of SigmaAProfile's ladder, or between rungs.
double sigma_a_at(double rung);
/// From each shell's LLG at each rung.
void smooth_sigma_a(std::span<const DataShell> shells, std::span<const double> profiles, Scales& scales);

}  // namespace sixfold::refine

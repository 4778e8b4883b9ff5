// Bulk solvent and anisotropic scaling.
#pragma once

#include "fourier.hpp"

namespace sixfold {

/// Indices of terms, from low resolution to high.
using Shell = std::span<const std::uint32_t>;

struct Amplitude {
  float s2 = 0;
  float f = 0;          ///< Zero for a missing term.
  bool fitted = false;  ///< Observed, not free and not an outlier.
};

/// As std::abs, without its costly guard against overflow.
inline double modulus(std::complex<double> f) { return std::sqrt(f.real() * f.real() + f.imag() * f.imag()); }

/// Fits Fm = k·exp(−sᵀBs/4)·(Fc + k_sol·exp(−B_sol·s²/4)·F_mask) to the fitted amplitudes by least squares,
/// then corrects k and k_sol in each shell. Sets `f_model` of the terms, and the parameters, in `fit`.
void fit_scales(const ReflectionData& data, const std::vector<Amplitude>& amplitudes,
                const std::vector<Shell>& shells, const std::vector<Complex>& f_atoms,
                const std::vector<Complex>& f_mask, ModelFit& fit, ThreadPool& threads);

}  // namespace sixfold

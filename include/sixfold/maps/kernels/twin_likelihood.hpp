// One twinned reflection's log-likelihood gain over Wilson's distribution for a single crystal.
//
// Each domain's amplitude has the Rice or Woolfson distribution about its model, and their intensities add.
// Measurement error enters as it does in rice_llg, so one domain gives that LLG, to 0.01 (0.05 if centric).
// The sum has no closed density, but its cumulant generating function is h·K(t/h), with h = ½ if centric and
//
//   K(τ) = Σ [m·τ/(1 − aτ) − ln(1 − aτ)] + (domains − 1)·ln(1 − nτ),
//
// where n is the noise, m a domain's model intensity, and a its variance plus n. The density is the
// saddlepoint approximation from it, with the second-order term (Daniels 1954).
#pragma once

#include "sixfold/compute/math.hpp"

namespace sixfold::kernels {

constexpr int kMostDomains = 8;

/// In normalised intensities. With fraction α, and the observation's weight D, a domain has the variance
/// α·D²·(1 − σA²) and the model intensity α·D²·σA²·|Ec|². Domains that bring the same reflection count as
/// one.
struct TwinMixture {
  int domains;
  float variance[kMostDomains];
  float model[kMostDomains];
};

struct TwinLlg {
  float value;
  float by_variance[kMostDomains];  ///< The derivatives of the value, as is the next.
  float by_model[kMostDomains];
};

/// The mixture, tilted by exp(τ·intensity), in units of the observed intensity.
struct TiltedMixture {
  float q[kMostDomains];  ///< 1/(1 − aτ)
  float q_of_noise;
  float cumulant[5];  ///< From the first, which is 1 at the saddlepoint.

  /// `y` is the q of a domain whose a is `widest`.
  SIXFOLD_HD TiltedMixture(const TwinMixture& mixture, float noise, float widest, float per_e2, float y) {
    const float top = y * widest;
    q_of_noise = top / (y * (widest - noise) + noise);
    float power = to_real(1 - mixture.domains);
    for (float& sum : cumulant) sum = power *= noise * q_of_noise * per_e2;
    for (int d = 0; d < mixture.domains; ++d) {
      const float a = mixture.variance[d] + noise;
      q[d] = top / (y * (widest - a) + a);
      const float x = a * q[d] * per_e2;
      const float w = mixture.model[d] * q[d] * q[d] * per_e2;
      power = 1;
      for (int j = 0; j < 5; ++j, power *= x) cumulant[j] += power * (x + to_real(j + 1) * w);
    }
    cumulant[2] *= 2;
    cumulant[3] *= 6;
    cumulant[4] *= 24;
  }
};

struct Saddlepoint {
  float tau;
  TiltedMixture tilted;
};

/// Newton's method on the root of the mean, from the answer for one domain. It takes about three steps.
SIXFOLD_HD Saddlepoint find_saddlepoint(const TwinMixture& mixture, float noise, float e2) {
  constexpr int kMostSteps = 12;
  float widest = noise, variance = noise, model = 0;
  for (int d = 0; d < mixture.domains; ++d) {
    widest = at_least(mixture.variance[d] + noise, widest);
    variance += mixture.variance[d];
    model += mixture.model[d];
  }
  const float per_e2 = 1.0F / e2;
  float y = 2 * e2 / (variance + square_root(variance * variance + 4 * model * e2));
  for (int step = 0;; ++step) {
    const TiltedMixture tilted(mixture, noise, widest, per_e2, y);
    const float mean = tilted.cumulant[0];
    const float change = 2 * (square_root(mean) - mean) * widest * y * per_e2 / tilted.cumulant[1];
    if (change * change < 1e-9F || step == kMostSteps) return {(y - 1) / (y * widest), tilted};
    y *= at_most(at_least(1 + change, 0.2F), 8.0F);
  }
}

/// `e2` is the effective E², `noise` is 1 − D², and `half` is ½ if centric and otherwise 1.
SIXFOLD_HD TwinLlg twin_llg(float e2, float noise, float half, const TwinMixture& mixture) {
  noise = at_least(noise, 1e-4F);
  e2 = at_least(e2, 1e-3F * noise);
  const auto [tau, tilted] = find_saddlepoint(mixture, noise, e2);
  const float per_k2 = 1.0F / tilted.cumulant[1];
  const float r3 = tilted.cumulant[2] * per_k2, r4 = tilted.cumulant[3] * per_k2;
  const float second = per_k2 / half;
  // The value's derivatives by the cumulants. The first allows for the move of the saddlepoint.
  const float c2 = per_k2 * (second * (0.625F * r3 * r3 - 0.25F * r4) - 0.5F);
  const float c3 = per_k2 * second * r3 * (-5.0F / 12);
  const float c4 = per_k2 * second * 0.125F;
  const float c1 = -(c2 * r3 + c3 * r4 + c4 * tilted.cumulant[4] * per_k2);

  TwinLlg llg;
  float product = tilted.q_of_noise / e2, mean = 0;
  for (int d = 0; d < mixture.domains; ++d) {
    const float q = tilted.q[d];
    product *= q / tilted.q_of_noise;
    mean += mixture.model[d] * q;
    const float x = (mixture.variance[d] + noise) * q / e2;
    const float reach = q * q / e2;
    const float p = c1 + x * (2 * c2 + x * (6 * c3 + x * 24 * c4));
    const float p_by_x = 2 * c2 + x * (12 * c3 + x * 72 * c4);
    const float pull = tau * q;
    llg.by_model[d] = half * pull + reach * p;
    llg.by_variance[d] =
        llg.by_model[d] + mixture.model[d] * (half * pull * pull + reach * (2 * pull * p + reach * p_by_x));
  }
  llg.value = half * (logarithm(product) + tau * (mean - e2) + e2 - 1) + 0.5F * logarithm(per_k2) +
              second * (0.125F * r4 - r3 * r3 * (5.0F / 24)) + 1 / (12 * half);
  return llg;
}

}  // namespace sixfold::kernels

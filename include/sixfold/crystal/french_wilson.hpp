// What a noisy measurement says about a true intensity (French & Wilson 1978; Read & McCoy 2016).
// Intensities here are normalised: their prior is Wilson's, with a mean of 1.
#pragma once

namespace sixfold {

/// The least weight D that a reflection is given.
inline constexpr double kLeastWeight = 0.05;

struct Posterior {
  double mean = 0;  ///< Of the intensity J.
  double variance = 0;
  double root_mean = 0;  ///< Of the amplitude √J.
  double root_variance = 0;
};

/// For a measurement `z` with the error `sigma`, which must be positive.
Posterior intensity_posterior(double z, double sigma, bool centric);

/// The logarithm of the density of that measurement, under the prior.
double wilson_log_density(double z, double sigma, bool centric);

/// The posterior's variance/mean² for an amplitude that has been through French–Wilson, from its F/σF.
double relative_variance_of_amplitude(double f_over_sigma, bool centric);

struct EffectiveAmplitude {
  double e = 0;
  double weight = 0;  ///< D.
};

/// The E and D whose Rice distribution has the posterior's mean and variance.
EffectiveAmplitude effective_amplitude(double mean, double variance, bool centric);

}  // namespace sixfold

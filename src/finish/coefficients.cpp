#include "coefficients.hpp"

#include <gemmi/bessel.hpp>

namespace sixfold {
namespace {

constexpr double kLargestSigmaA = 0.998;
constexpr int kBisections = 11;

/// One reflection's normalised amplitudes.
struct Pair {
  double product;  ///< Eo·Em
  double squares;  ///< Eo² + Em²
  bool centric;
};

double figure_of_merit(const Pair& pair, double sigma_a) {
  const double x = sigma_a * pair.product / (1 - sigma_a * sigma_a);
  return pair.centric ? std::tanh(x) : gemmi::bessel_i1_over_i0(2 * x);
}

/// Finds where the likelihood's slope, less a positive factor, changes sign.
double most_likely_sigma_a(const std::vector<Pair>& pairs) {
  double low = 0;
  double high = kLargestSigmaA;
  for (int step = 0; step < kBisections; ++step) {
    const double sigma = (low + high) / 2;
    double slope = 0;
    for (const Pair& pair : pairs) {
      const double term = sigma * (1 - sigma * sigma - pair.squares) +
                          figure_of_merit(pair, sigma) * pair.product * (1 + sigma * sigma);
      slope += pair.centric ? term / 2 : term;
    }
    (slope > 0 ? low : high) = sigma;
  }
  return (low + high) / 2;
}

/// |F⁺| − |F⁻|. From intensities it is (I⁺ − I⁻)/2F, which stays sensible where one of them is negative.
std::optional<double> bijvoet_difference(const Reflection& reflection, const Observation& observation,
                                         Quantity quantity) {
  if (observation.centric || !reflection.plus.measured() || !reflection.minus.measured()) return {};
  const double difference = reflection.plus.value - reflection.minus.value;
  if (quantity == Quantity::Amplitude) return difference;
  return observation.f > 0 ? difference / (2 * observation.f) : 0;
}

}  // namespace

double weigh_shell(Shell shell, const ReflectionData& data, const Observations& observations,
                   const std::vector<Amplitude>& amplitudes, std::vector<MapTerm>& terms) {
  const auto observation_of = [&](std::uint32_t i) -> const Observation& {
    return observations.values[terms[i].reflection];
  };
  const auto enhancement = [&](std::uint32_t i) {
    return observation_of(i).epsilon * double{observation_of(i).tau};
  };
  std::size_t count = 0;
  double observed_power = 0;
  double model_power = 0;
  for (const std::uint32_t i : shell) {
    if (!amplitudes[i].fitted) continue;
    ++count;
    observed_power += gemmi::sq(amplitudes[i].f) / enhancement(i);
    model_power += gemmi::sq(modulus(terms[i].f_model)) / enhancement(i);
  }
  if (observed_power == 0 || model_power == 0) return 0;

  const auto normalize = [&](std::uint32_t i) {
    const double e_observed = amplitudes[i].f * std::sqrt(count / (observed_power * enhancement(i)));
    const double e_model = modulus(terms[i].f_model) * std::sqrt(count / (model_power * enhancement(i)));
    return Pair{e_observed * e_model, e_observed * e_observed + e_model * e_model, observation_of(i).centric};
  };
  std::vector<Pair> pairs;
  pairs.reserve(count);
  for (const std::uint32_t i : shell)
    if (amplitudes[i].fitted) pairs.push_back(normalize(i));
  const double sigma_a = most_likely_sigma_a(pairs);
  const double d = sigma_a * std::sqrt(observed_power / model_power);

  for (const std::uint32_t i : shell) {
    MapTerm& term = terms[i];
    const double f_model = modulus(term.f_model);
    const std::complex<double> phase = f_model > 0 ? std::complex<double>(term.f_model) / f_model : 0;
    if (term.reflection < 0 || observation_of(i).outlier) {
      term.weighted = d * f_model * phase;
      continue;
    }
    const Observation& observation = observation_of(i);
    term.figure_of_merit = figure_of_merit(normalize(i), sigma_a);
    const double f_weighted = term.figure_of_merit * amplitudes[i].f;
    term.weighted = (observation.centric ? f_weighted : 2 * f_weighted - d * f_model) * phase;
    term.difference = (f_weighted - d * f_model) * phase;
    if (const auto difference =
            bijvoet_difference(data.reflections[term.reflection], observation, data.quantity))
      term.anomalous = Complex(*difference * phase.imag(), -*difference * phase.real());
  }
  return sigma_a;
}

}  // namespace sixfold

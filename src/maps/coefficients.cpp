#include "coefficients.hpp"

#include <gemmi/bessel.hpp>

namespace sixfold {
namespace {

constexpr double kLargestSigmaA = 0.998;
constexpr int kBisections = 11;
/// The standard deviation, in 1/d, of the window over which σA is averaged.
constexpr double kSmoothing = 0.025;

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

struct ShellFit {
  double count = 0;
  double s = 0;             ///< The mean of 1/d.
  double observed_rms = 0;  ///< √⟨F²/ε⟩, as is the next.
  double model_rms = 0;
  double sigma_a = 0;

  bool has_signal() const { return observed_rms > 0 && model_rms > 0; }
};

Pair normalize(const MapTerm& term, const Observation& observation, const ShellFit& fit) {
  const double e_observed = observation.f / fit.observed_rms;
  const double e_model = modulus(term.f_model) / fit.model_rms;
  const double enhancement = observation.epsilon * observation.tau;
  return {e_observed * e_model / enhancement, (e_observed * e_observed + e_model * e_model) / enhancement,
          observation.centric};
}

ShellFit fit_shell(Shell shell, const Observations& observations, const std::vector<Amplitude>& amplitudes,
                   const std::vector<MapTerm>& terms) {
  double count = 0;
  double s = 0;
  double observed_power = 0;
  double model_power = 0;
  for (const std::uint32_t i : shell) {
    if (!amplitudes[i].fitted) continue;
    const Observation& observation = observations.values[terms[i].reflection];
    ++count;
    s += std::sqrt(amplitudes[i].s2);
    observed_power += gemmi::sq(double{observation.f}) / (observation.epsilon * observation.tau);
    model_power += gemmi::sq(modulus(terms[i].f_model)) / (observation.epsilon * observation.tau);
  }
  if (observed_power == 0 || model_power == 0) return {};
  ShellFit fit{count, s / count, std::sqrt(observed_power / count), std::sqrt(model_power / count)};
  std::vector<Pair> pairs;
  pairs.reserve(shell.size());
  for (const std::uint32_t i : shell)
    if (amplitudes[i].fitted)
      pairs.push_back(normalize(terms[i], observations.values[terms[i].reflection], fit));
  fit.sigma_a = most_likely_sigma_a(pairs);
  return fit;
}

/// Puts the free set's σA in `fits`, unless that set is too small. A shell has few free reflections, so it
/// borrows its neighbours'.
void cross_validate(std::vector<ShellFit>& fits, const std::vector<Shell>& shells, const ReflectionData& data,
                    const Observations& observations, const std::vector<MapTerm>& terms,
                    ThreadPool& threads) {
  constexpr std::size_t kFewestPairs = 40;
  constexpr std::size_t kPairsWanted = 80;
  std::vector<std::vector<Pair>> pairs(shells.size());
  std::size_t total = 0;
  for (std::size_t n = 0; n < shells.size(); ++n) {
    for (const std::uint32_t i : shells[n]) {
      const int reflection = terms[i].reflection;
      if (!fits[n].has_signal() || reflection < 0 || data.reflections[reflection].flag != FreeFlag::Free)
        continue;
      const Observation& observation = observations.values[reflection];
      if (!observation.outlier) pairs[n].push_back(normalize(terms[i], observation, fits[n]));
    }
    total += pairs[n].size();
  }
  if (total < kFewestPairs) return;
  threads.for_each(shells.size(), [&](std::size_t n) {
    std::vector<Pair> pooled = pairs[n];
    const auto borrow = [&](std::size_t from) {
      pooled.insert(pooled.end(), pairs[from].begin(), pairs[from].end());
    };
    for (std::size_t reach = 1; pooled.size() < kPairsWanted && reach < pairs.size(); ++reach) {
      if (reach <= n) borrow(n - reach);
      if (n + reach < pairs.size()) borrow(n + reach);
    }
    fits[n].sigma_a = most_likely_sigma_a(pooled);
  });
}

/// One shell fixes σA² to about ±0.04, which leaves a small σA very noisy; its neighbours steady it.
double smoothed_sigma_a(const std::vector<ShellFit>& fits, double s) {
  double sum = 0;
  double weights = 0;
  for (const ShellFit& fit : fits) {
    const double distance = (fit.s - s) / kSmoothing;
    if (std::fabs(distance) > 3) continue;
    const double weight = fit.count * std::exp(-distance * distance / 2);
    sum += weight * fit.sigma_a * fit.sigma_a;
    weights += weight;
  }
  return std::sqrt(sum / weights);
}

void weigh_term(MapTerm& term, const ReflectionData& data, const Observations& observations,
                const ShellFit& fit) {
  const double length = modulus(term.f_model);
  const std::complex<double> phase = length > 0 ? std::complex<double>(term.f_model) / length : 0;
  const double f_model = fit.sigma_a * fit.observed_rms / fit.model_rms * length;
  if (term.reflection < 0 || observations.values[term.reflection].outlier) {
    term.weighted = f_model * phase;
    return;
  }
  const Observation& observation = observations.values[term.reflection];
  term.figure_of_merit = figure_of_merit(normalize(term, observation, fit), fit.sigma_a);
  const double f_observed = term.figure_of_merit * observation.f;
  term.weighted = (observation.centric ? f_observed : 2 * f_observed - f_model) * phase;
  term.difference = (f_observed - f_model) * phase;
  if (const auto difference =
          bijvoet_difference(data.reflections[term.reflection], observation, data.quantity))
    term.anomalous = Complex(*difference * phase.imag(), -*difference * phase.real());
}

std::vector<ShellFit> fit_shells(const std::vector<Shell>& shells, const Observations& observations,
                                 const std::vector<Amplitude>& amplitudes, const std::vector<MapTerm>& terms,
                                 ThreadPool& threads) {
  std::vector<ShellFit> fits(shells.size());
  threads.for_each(shells.size(),
                   [&](std::size_t n) { fits[n] = fit_shell(shells[n], observations, amplitudes, terms); });
  return fits;
}

std::vector<double> weigh_shells(const SigmaACurve& curve, const std::vector<ShellFit>& fits,
                                 const std::vector<Shell>& shells, const ReflectionData& data,
                                 const Observations& observations, std::vector<MapTerm>& terms,
                                 ThreadPool& threads) {
  std::vector<double> sigma_a(shells.size());
  threads.for_each(shells.size(), [&](std::size_t n) {
    ShellFit fit = fits[n];
    if (!fit.has_signal()) return;
    sigma_a[n] = fit.sigma_a = curve(fit.s);
    for (const std::uint32_t i : shells[n]) weigh_term(terms[i], data, observations, fit);
  });
  return sigma_a;
}

}  // namespace

std::vector<double> weigh_terms(const std::vector<Shell>& shells, const ReflectionData& data,
                                const Observations& observations, const std::vector<Amplitude>& amplitudes,
                                SigmaASource source, std::vector<MapTerm>& terms, ThreadPool& threads) {
  std::vector<ShellFit> fits = fit_shells(shells, observations, amplitudes, terms, threads);
  if (source == SigmaASource::FreeSet) cross_validate(fits, shells, data, observations, terms, threads);
  return weigh_shells([&](double s) { return smoothed_sigma_a(fits, s); }, fits, shells, data, observations,
                      terms, threads);
}

std::vector<double> weigh_terms_by(const SigmaACurve& curve, const std::vector<Shell>& shells,
                                   const ReflectionData& data, const Observations& observations,
                                   const std::vector<Amplitude>& amplitudes, std::vector<MapTerm>& terms,
                                   ThreadPool& threads) {
  return weigh_shells(curve, fit_shells(shells, observations, amplitudes, terms, threads), shells, data,
                      observations, terms, threads);
}

}  // namespace sixfold

// From atoms and amplitudes to scaled structure factors, R factors and map coefficients.
#include <algorithm>
#include <bit>

#include <gemmi/reciproc.hpp>

#include "coefficients.hpp"
#include "structure_factors.hpp"
#include "tasks.hpp"
#include "term_table.hpp"

namespace sixfold {
namespace {

constexpr std::size_t kFittedInFirstShell = 100;
constexpr std::size_t kFittedPerShell = 500;
constexpr std::size_t kReportedShells = 20;

bool is_observed(const ReflectionData& data, const gemmi::Miller& hkl) {
  return std::ranges::binary_search(data.reflections, hkl, {}, &Reflection::hkl);
}

/// The missing reflections that have an observed higher order. Those are the low-resolution ones; none lies
/// beyond the data's limit in its own direction, whatever the shape of that limit.
std::vector<MapTerm> terms_to_fill(const ReflectionData& data, double d_min) {
  std::vector<MapTerm> terms;
  const auto consider = [&](const gemmi::Miller& hkl) {
    if (is_observed(data, hkl)) return;
    const int highest_order = static_cast<int>(data.cell.calculate_d(hkl) / d_min);
    for (int n = 2; n <= highest_order; ++n) {
      if (!is_observed(data, {n * hkl[0], n * hkl[1], n * hkl[2]})) continue;
      terms.push_back({.hkl = hkl});
      return;
    }
  };
  gemmi::for_all_reflections(consider, data.cell, data.space_group, 2 * d_min);
  return terms;
}

std::vector<Amplitude> list_amplitudes(const std::vector<MapTerm>& terms, const ReflectionData& data,
                                       const Observations& observations) {
  std::vector<Amplitude> amplitudes(terms.size());
  for (std::size_t i = 0; i < terms.size(); ++i) {
    amplitudes[i].s2 = data.cell.calculate_1_d2(terms[i].hkl);
    if (terms[i].reflection < 0) continue;
    const Observation& observation = observations.values[terms[i].reflection];
    amplitudes[i].f = observation.f;
    amplitudes[i].fitted =
        !observation.outlier && data.reflections[terms[i].reflection].flag != FreeFlag::Free;
  }
  return amplitudes;
}

std::vector<std::uint32_t> order_by_resolution(const std::vector<Amplitude>& amplitudes) {
  // Positive floats sort as their bits do; the index breaks ties.
  std::vector<std::uint64_t> keys(amplitudes.size());
  for (std::size_t i = 0; i < keys.size(); ++i)
    keys[i] = std::uint64_t{std::bit_cast<std::uint32_t>(amplitudes[i].s2)} << 32U | i;
  std::ranges::sort(keys);
  return {keys.begin(), keys.end()};
}

/// The first shells are small, since the solvent makes scale and σA change fast at low resolution.
std::vector<Shell> cut_into_shells(Shell order, const std::vector<Amplitude>& amplitudes) {
  std::size_t left = std::ranges::count(amplitudes, true, &Amplitude::fitted);
  std::vector<Shell> shells;
  for (std::size_t wanted = kFittedInFirstShell; left >= wanted * 3 / 2;) {
    std::size_t size = 0;
    for (std::size_t fitted = 0; fitted < wanted; ++size) fitted += amplitudes[order[size]].fitted ? 1 : 0;
    shells.push_back(order.first(size));
    order = order.subspan(size);
    left -= wanted;
    wanted = std::min(wanted * 3 / 2, kFittedPerShell);
  }
  shells.push_back(order);
  return shells;
}

struct RSums {
  std::size_t count = 0;
  double error = 0;
  double observed = 0;

  void add(const RSums& other) {
    count += other.count;
    error += other.error;
    observed += other.observed;
  }
  std::optional<double> r() const { return observed > 0 ? std::optional(error / observed) : std::nullopt; }
};

struct ShellSums {
  RSums work, free;
  double figure_of_merit = 0;  ///< Summed over the reflections, as is the next.
  double sigma_a = 0;

  void add(const ShellSums& other) {
    work.add(other.work);
    free.add(other.free);
    figure_of_merit += other.figure_of_merit;
    sigma_a += other.sigma_a;
  }
  std::size_t count() const { return work.count + free.count; }
  double mean_of(double sum) const { return count() > 0 ? sum / count() : 0; }
};

ShellSums sum_shell(Shell shell, double sigma_a, const ReflectionData& data,
                    const std::vector<Amplitude>& amplitudes, const std::vector<MapTerm>& terms) {
  ShellSums sums;
  for (const std::uint32_t i : shell) {
    if (terms[i].reflection < 0) continue;
    RSums& set = data.reflections[terms[i].reflection].flag == FreeFlag::Free ? sums.free : sums.work;
    set.add({1, std::fabs(amplitudes[i].f - modulus(terms[i].f_model)), amplitudes[i].f});
    sums.figure_of_merit += terms[i].figure_of_merit;
    sums.sigma_a += sigma_a;
  }
  return sums;
}

void add_shell_figures(const std::vector<Shell>& shells, const std::vector<ShellSums>& sums,
                       const std::vector<Amplitude>& amplitudes, ModelFit& fit) {
  const auto d_of = [&](std::uint32_t i) { return 1 / std::sqrt(double{amplitudes[i].s2}); };
  const auto observed = [&](std::uint32_t i) { return fit.terms[i].reflection >= 0; };
  ShellSums total;
  for (const ShellSums& sum : sums) total.add(sum);
  // Half a shell short of a whole number of shells, so that the rows come out even.
  const std::size_t per_row =
      (total.count() / (kReportedShells * kFittedPerShell) * 2 + 1) * kFittedPerShell / 2;
  std::size_t left = total.count();
  for (std::size_t begin = 0, end = 0; left > 0; begin = end) {
    ShellSums sum;
    while (end < shells.size() && (sum.count() < per_row || left - sum.count() < per_row / 2))
      sum.add(sums[end++]);
    left -= sum.count();
    fit.shells.push_back({d_of(*std::ranges::find_if(shells[begin], observed)), d_of(shells[end - 1].back()),
                          sum.count(), sum.work.r(), sum.free.r(), sum.mean_of(sum.sigma_a),
                          sum.mean_of(sum.figure_of_merit)});
  }
  fit.r_work = total.work.r();
  fit.r_free = total.free.r();
  fit.work_reflections = total.work.count;
  fit.free_reflections = total.free.count;
  fit.figure_of_merit = total.mean_of(total.figure_of_merit);
}

}  // namespace

std::vector<MapTerm> list_terms(const ReflectionData& data, const Observations& observations, double d_min) {
  const gemmi::GroupOps operations = data.space_group->operations();
  const std::vector<MapTerm> missing = terms_to_fill(data, d_min);
  std::vector<MapTerm> terms;
  terms.reserve(data.reflections.size() + missing.size());
  auto next_missing = missing.begin();
  for (std::size_t i = 0; i < data.reflections.size(); ++i) {
    const gemmi::Miller& hkl = data.reflections[i].hkl;
    if (observations.values[i].maybe_absent && operations.is_systematically_absent(hkl)) continue;
    while (next_missing != missing.end() && next_missing->hkl < hkl) terms.push_back(*next_missing++);
    terms.push_back({.hkl = hkl, .reflection = static_cast<int>(i)});
  }
  terms.insert(terms.end(), next_missing, missing.end());
  return terms;
}

TermTable::TermTable(const gemmi::Structure& model, const ReflectionData& data,
                     const Observations& observations, const std::vector<MapTerm>& terms, double d_min,
                     ThreadPool& threads) {
  const std::vector<Site> sites = list_sites(model, data.cell);
  run_together(threads, {[&] { f_atoms = atomic_structure_factors(sites, data, d_min, terms, threads); },
                         [&] { f_mask = solvent_structure_factors(sites, data, d_min, terms, threads); },
                         [&] {
                           amplitudes = list_amplitudes(terms, data, observations);
                           order = order_by_resolution(amplitudes);
                         }});
  shells = cut_into_shells(order, amplitudes);
}

void add_statistics(const TermTable& table, const std::vector<double>& sigma_a, const ReflectionData& data,
                    ModelFit& fit, ThreadPool& threads) {
  std::vector<ShellSums> sums(table.shells.size());
  threads.for_each(sums.size(), [&](std::size_t n) {
    sums[n] = sum_shell(table.shells[n], sigma_a[n], data, table.amplitudes, fit.terms);
  });
  add_shell_figures(table.shells, sums, table.amplitudes, fit);
}

ModelFit scale_model(const gemmi::Structure& model, const ReflectionData& data,
                     const Observations& observations, ThreadPool& threads, SigmaASource source) {
  ModelFit fit;
  if (data.reflections.empty()) return fit;
  const double d_min = 1 / std::sqrt(double{std::ranges::max(observations.values, {}, &Observation::s2).s2});
  fit.terms = list_terms(data, observations, d_min);
  const TermTable table(model, data, observations, fit.terms, d_min, threads);
  fit_scales(data, table.amplitudes, table.shells, table.f_atoms, table.f_mask, fit, threads);
  const std::vector<double> sigma_a =
      weigh_terms(table.shells, data, observations, table.amplitudes, source, fit.terms, threads);
  add_statistics(table, sigma_a, data, fit, threads);
  return fit;
}

}  // namespace sixfold

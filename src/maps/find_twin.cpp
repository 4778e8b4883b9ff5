// Whether a crystal is a twin, and by which laws.
#include <algorithm>

#include <gemmi/stats.hpp>

#include "scaling.hpp"
#include "sixfold/crystal/lattice_orbits.hpp"
#include "twin_target.hpp"

namespace sixfold {
namespace {

constexpr std::size_t kMostScreened = 8000;
constexpr std::size_t kFewestScreened = 100;
constexpr double kLeastSignOfLaw = 4;  // Standard errors.
/// Errors in weak intensities can mimic a smaller domain.
constexpr double kLeastDomain = 0.04;
/// Beyond either, there is NCS near the twin axis.
constexpr double kMostChanceCorrelation = 0.4;
constexpr double kMostChanceCoherence = 0.6;
/// Errors alone take real data down to about this mean |L|.
constexpr double kLeastUntwinnedL = 0.46;
/// For each reflection. A second opinion on an untwinned reflection adds less.
constexpr double kDecisiveLlg = 0.2;
constexpr double kMostTermsForLaws = 10000;
/// Unless the L-test suspects twinning, the first failure ends the trials.
constexpr int kMostFailedLaws = 3;

struct SignOfLaw {
  double errors = 0;             ///< Its strength, in standard errors.
  double model_correlation = 0;  ///< Between the model's twin mates.
};

/// A cheap test, which spares most crystals the likelihood. A twin's amplitudes follow
/// the model's twin mates; and they follow their own mates more closely than the model's do.
SignOfLaw sign_of_law(const Dataset& dataset, std::span<const MapTerm> terms, const gemmi::Op& law) {
  const TwinMates mates(dataset.data, terms);
  const auto value_of = [&](int term) -> const Observation* {
    if (term < 0 || terms[term].reflection < 0) return nullptr;
    const Observation& value = dataset.observations.values[terms[term].reflection];
    return value.usable() && !value.centric && value.weight > 0.5F ? &value : nullptr;
  };
  gemmi::Correlation with_own, with_mate, of_model, of_data;
  for (std::size_t i = 0; i < terms.size(); i += terms.size() / kMostScreened + 1) {
    const Observation* own = value_of(static_cast<int>(i));
    const int j = own != nullptr ? mates.term(terms[i].hkl, law) : -1;
    const Observation* mate = value_of(j);
    if (mate == nullptr || mate == own) continue;
    const double own_model = modulus(terms[i].f_model) / own->wilson_f;
    const double mate_model = modulus(terms[j].f_model) / mate->wilson_f;
    with_own.add_point(own->e, own_model);
    with_mate.add_point(own->e, mate_model);
    of_model.add_point(own_model, mate_model);
    of_data.add_point(own->e, mate->e);
  }
  if (static_cast<std::size_t>(of_data.n) < kFewestScreened) return {};
  const double own = with_own.coefficient();
  const double model = of_model.coefficient();
  // The margin keeps a model that has the symmetry exactly from dividing rounding by rounding.
  const double partial =
      (with_mate.coefficient() - own * model) / std::sqrt((1 - own * own) * (1 - model * model) + 1e-4);
  const double sign = std::max(partial, (of_data.coefficient() - model) / 2) * std::sqrt(of_data.n);
  return std::isfinite(sign) ? SignOfLaw{sign, model} : SignOfLaw();
}

/// Laws that merging gives one fraction.
struct LawFamily {
  std::vector<gemmi::Op> laws;
  SignOfLaw sign;
};

/// The likeliest first.
std::vector<LawFamily> suspected_families(const Dataset& dataset, std::span<const MapTerm> terms) {
  std::vector<LawFamily> families;
  for (const gemmi::Op& law : dataset.observations.statistics.twinning.laws) {
    const auto known = std::ranges::find_if(families, [&](const LawFamily& family) {
      return are_merged_together(*dataset.data.space_group, law, family.laws.front());
    });
    if (known != families.end()) {
      known->laws.push_back(law);
    } else {
      families.push_back({{law}, sign_of_law(dataset, terms, law)});
    }
  }
  std::erase_if(families, [](const LawFamily& family) { return family.sign.errors < kLeastSignOfLaw; });
  std::ranges::stable_sort(families, std::greater(),
                           [](const LawFamily& family) { return family.sign.errors; });
  return families;
}

/// The new domains take their start from all the others.
std::vector<TwinDomain> with_family(std::vector<TwinDomain> domains, const LawFamily& family) {
  constexpr double kFirstShare = 0.25;
  for (TwinDomain& domain : domains) domain.fraction *= 1 - kFirstShare;
  for (const gemmi::Op& law : family.laws) domains.push_back({law, kFirstShare / family.laws.size()});
  return domains;
}

bool is_supported(const LlgDifference& difference) {
  constexpr double kLeastLlg = 10;
  constexpr double kLeastErrors = 3;
  return difference.llg > std::max(kLeastLlg, kLeastErrors * difference.error);
}

bool has_ncs_near_axis(const TwinEstimate& twin, const SignOfLaw& sign) {
  return sign.model_correlation > kMostChanceCorrelation ||
         std::ranges::max(twin.coherence) > kMostChanceCoherence;
}

/// With NCS near the axis, the model's twin mates help to predict an untwinned crystal too. Only the narrower
/// spread of a sum of intensities then shows a twin, and errors narrow it a little as well. Without such NCS
/// a tie will do, which is all that a nearly perfect model can reach.
bool is_more_than_ncs(const TwinEvidence& evidence, const TwinEstimate& twin, const SignOfLaw& sign,
                      double llg, ThreadPool& threads) {
  const auto weighed = std::ranges::count_if(twin.llg, [](double value) { return std::isfinite(value); });
  const double mean_abs_l = evidence.dataset.observations.statistics.twinning.mean_abs_l.value_or(0.5);
  const bool has_ncs = has_ncs_near_axis(twin, sign);
  if (has_ncs && mean_abs_l > kLeastUntwinnedL && llg < kDecisiveLlg * weighed) return false;

  const std::vector<double> single = cross_validate_twin(evidence, {twin.domains, {1, 1}, true}, threads).llg;
  if (!has_ncs) return !is_supported(evidence.difference(single, twin.llg));
  // NCS holds exactly in some zones of reflections, which would swamp the scatter.
  constexpr double kExactShare = 0.2;
  std::vector<double> blend = twin.llg;
  for (std::size_t i = 0; i < blend.size(); ++i)
    blend[i] = single[i] + std::log(kExactShare + (1 - kExactShare) * std::exp(blend[i] - single[i]));
  return is_supported(evidence.difference(blend, single));
}

}  // namespace

std::optional<TwinFit> find_twin(const Dataset& dataset, const ModelFit& fit, ThreadPool& threads) {
  const std::vector<LawFamily> families = suspected_families(dataset, fit.terms);
  if (families.empty()) return {};
  const TwinEvidence evidence(dataset, fit.terms, kMostTermsForLaws);
  const TwinEstimate untwinned = cross_validate_twin(evidence, {}, threads);
  TwinEstimate best = untwinned;
  int failures = 0;
  for (const LawFamily& family : families) {
    if (best.domains.size() + family.laws.size() >= kernels::kMostDomains) continue;
    TwinEstimate tried = best_account(evidence, with_family(best.domains, family), true, threads);
    const LlgDifference added = evidence.difference(tried.llg, best.llg);
    const auto is_twinning = [&] {
      // Merging in too high a group has added the mates' intensities, whatever the crystal did.
      if (dataset.data.multiplicity > 1) return true;
      return best.domains.empty() ? is_more_than_ncs(evidence, tried, family.sign, added.llg, threads)
                                  : !has_ncs_near_axis(tried, family.sign);
    };
    if (tried.domains.back().fraction >= kLeastDomain && is_supported(added) && is_twinning()) {
      best = std::move(tried);
    } else if (++failures == kMostFailedLaws || !dataset.observations.statistics.twinning.suspected) {
      break;
    }
  }
  if (best.domains.empty()) return {};
  std::ranges::stable_sort(best.domains, std::greater(), &TwinDomain::fraction);
  while (best.domains.size() > 1 && best.domains.back().fraction < kLeastDomain) best.domains.pop_back();
  const double llg =
      evidence.difference(best.llg, untwinned.llg).llg * TwinEvidence::kLots / evidence.lots_used;
  return TwinFit{std::move(best.domains), llg};
}

}  // namespace sixfold

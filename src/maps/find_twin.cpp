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
/// In standard errors, as is the next.
constexpr double kLeastSignOfLaw = 4;
constexpr double kLeastSupport = 3;
constexpr double kLeastTwinLlg = 10;
/// Errors in weak intensities can mimic a smaller domain.
constexpr double kLeastDomain = 0.04;
constexpr double kMostWeighed = 40000;

/// A cheap test, in standard errors, which spares most crystals the likelihood. A twin's amplitudes follow
/// the model's twin mates; and they follow their own mates more closely than the model's do.
double sign_of_law(const Dataset& dataset, std::span<const MapTerm> terms, const gemmi::Op& law) {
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
  if (static_cast<std::size_t>(of_data.n) < kFewestScreened) return 0;
  const double own = with_own.coefficient();
  const double model = of_model.coefficient();
  // The margin keeps a model that has the symmetry exactly from dividing rounding by rounding.
  const double partial =
      (with_mate.coefficient() - own * model) / std::sqrt((1 - own * own) * (1 - model * model) + 1e-4);
  const double sign = std::max(partial, (of_data.coefficient() - model) / 2) * std::sqrt(of_data.n);
  return std::isfinite(sign) ? sign : 0;
}

using LawFamily = std::vector<gemmi::Op>;

/// The likeliest first.
std::vector<LawFamily> suspected_families(const Dataset& dataset, std::span<const MapTerm> terms) {
  std::vector<std::pair<double, LawFamily>> signs;
  for (const gemmi::Op& law : dataset.observations.statistics.twinning.laws) {
    const auto known = std::ranges::find_if(signs, [&](const auto& entry) {
      return are_merged_together(*dataset.data.space_group, law, entry.second.front());
    });
    if (known != signs.end()) {
      known->second.push_back(law);
    } else {
      signs.emplace_back(sign_of_law(dataset, terms, law), LawFamily{law});
    }
  }
  std::ranges::stable_sort(signs, std::greater(), &std::pair<double, LawFamily>::first);
  std::vector<LawFamily> families;
  for (auto& [sign, family] : signs)
    if (sign > kLeastSignOfLaw) families.push_back(std::move(family));
  return families;
}

/// The new domains take their start from all the others.
std::vector<TwinDomain> with_family(std::vector<TwinDomain> domains, const LawFamily& family) {
  constexpr double kFirstShare = 0.25;
  for (TwinDomain& domain : domains) domain.fraction *= 1 - kFirstShare;
  for (const gemmi::Op& law : family) domains.push_back({law, kFirstShare / family.size()});
  return domains;
}

bool is_supported(const LlgDifference& difference) {
  return difference.llg > std::max(kLeastTwinLlg, kLeastSupport * difference.error);
}

}  // namespace

std::optional<TwinFit> find_twin(const Dataset& dataset, const ModelFit& fit, ThreadPool& threads) {
  const std::vector<LawFamily> families = suspected_families(dataset, fit.terms);
  if (families.empty()) return {};
  TwinEvidence evidence(dataset, fit.terms);
  evidence.lots_used =
      std::min<int>(TwinEvidence::kLots * kMostWeighed / fit.terms.size() + 1, TwinEvidence::kLots);

  const TwinEstimate single = cross_validate_twin(evidence, {}, threads);
  TwinEstimate best = single;
  for (const LawFamily& family : families) {
    if (best.domains.size() + family.size() >= kernels::kMostDomains) continue;
    TwinEstimate tried = cross_validate_twin(evidence, {with_family(best.domains, family)}, threads);
    if (tried.domains.back().fraction >= kLeastDomain &&
        is_supported(evidence.difference(tried.llg, best.llg)))
      best = std::move(tried);
  }
  std::erase_if(best.domains, [](const TwinDomain& domain) { return domain.fraction < kLeastDomain; });
  if (best.domains.empty()) return {};

  const TwinEstimate mimic =
      cross_validate_twin(evidence, {best.domains, TwinKind::PseudoSymmetric}, threads);
  if (is_supported(evidence.difference(mimic.llg, best.llg))) return {};
  std::ranges::stable_sort(best.domains, std::greater(), &TwinDomain::fraction);
  const double llg = evidence.difference(best.llg, single.llg).llg * TwinEvidence::kLots / evidence.lots_used;
  return TwinFit{std::move(best.domains), llg};
}

}  // namespace sixfold

// From the peaks of the Patterson map to sets of parallel copies. The map proposes, and the likelihood
// decides.
#include <algorithm>
#include <cmath>

#include "patterson.hpp"
#include "tncs_fit.hpp"

namespace sixfold {
namespace {

/// The LLG that five parameters and a search of the whole map do not reach by chance.
constexpr double kLeastTncsLlg = 25;
/// The same for the three parameters of a further copy, whose place the peaks all but dictate.
constexpr double kLlgOfAFurtherCopy = 15;
/// A low peak counts only if the copies are this alike at 5 Å. Parallel helices and strands are not.
constexpr double kLeastLikeness = 0.45;
/// Several sets share the scattering, so each is less: these are for two that are believed only together, and
/// for one beside a set that is believed.
constexpr double kLeastLikenessOfTwo = 0.3;
constexpr double kLeastLikenessOfAFurtherSet = 0.2;
constexpr std::size_t kMostSets = 4;
constexpr std::size_t kPlacesTried = 3;

struct FittedSets {
  std::vector<TncsSet> sets;
  double llg = 0;
};

double likeness(const TncsSet& set) { return set.rho * std::exp(-set.beta / 25); }

/// Of m copies in a run, m − 1 overlap at its highest peak.
bool stands_alone(const TncsSet& set) {
  return likeness(set) * 2 * (set.order() - 1) / set.order() >= kLeastLikeness;
}

/// The best of `from` with one more copy in its last set, if the map has a place for one.
std::optional<FittedSets> with_another_copy(const FittedSets& from, const Patterson& map,
                                            const TncsFit& fit) {
  std::optional<FittedSets> best;
  for (const gemmi::Fractional& place : map.places_for_a_copy(from.sets.back().shifts, kPlacesTried)) {
    FittedSets trial = from;
    trial.sets.back().shifts.push_back(place);
    trial.llg = fit.refine(trial.sets);
    if (!best || trial.llg > best->llg) best = std::move(trial);
  }
  return best;
}

/// Starts a set as a pair at the map's best peak, and adds copies to it. Part of a set may fit no better than
/// a smaller part, so one step that gains nothing is passed over.
FittedSets with_another_set(FittedSets best, const Patterson& map, const TncsFit& fit) {
  const PattersonPeak& peak = map.peaks().front();
  best.sets.push_back({{peak.position}, std::min(peak.rho, 0.9), 5});
  best.llg = fit.refine(best.sets);
  if (best.llg < kLeastTncsLlg && map.peaks().size() == 1) return best;
  FittedSets grown = best;
  const auto order = [](const FittedSets& fitted) { return fitted.sets.back().order(); };
  while (order(grown) < std::min(order(best) + 2, kMostTncsOrder)) {
    std::optional<FittedSets> next = with_another_copy(grown, map, fit);
    if (!next) break;
    grown = std::move(*next);
    if (grown.llg >= best.llg + kLlgOfAFurtherCopy * (order(grown) - order(best))) best = grown;
  }
  return best;
}

}  // namespace

std::optional<TranslationalNcs> find_translational_ncs(const ReflectionData& data,
                                                       std::vector<Intensity>& intensities,
                                                       ThreadPool& threads) {
  Patterson map(data, intensities, threads);
  if (map.peaks().empty()) return {};
  const double height = map.peaks().front().height;
  const TncsFit fit(data, intensities, map.resolution(), threads);
  FittedSets fitted;
  std::vector<TncsSet> believed;
  while (!map.peaks().empty()) {
    FittedSets more = with_another_set(fitted, map, fit);
    if (more.llg < fitted.llg + kLeastTncsLlg) break;
    const bool is_high = fitted.sets.empty() && height >= kHighPeak;
    const double least = believed.empty() ? kLeastLikenessOfTwo : kLeastLikenessOfAFurtherSet;
    if (!is_high && likeness(std::ranges::min(more.sets, {}, likeness)) < least) break;
    fitted = std::move(more);
    if (is_high || fitted.sets.size() > 1 || stands_alone(fitted.sets.front())) believed = fitted.sets;
    double unexplained = 1;
    for (const TncsSet& set : fitted.sets) unexplained -= likeness(set);
    if (unexplained < kLeastLikenessOfAFurtherSet || fitted.sets.size() == kMostSets) break;
    // What the sets explain leaves the map, with its ripples and the molecule's own vectors around it.
    set_tau(data, fitted.sets, intensities, threads);
    map = Patterson(data, intensities, threads, fitted.sets);
  }
  if (!fitted.sets.empty()) set_tau(data, believed, intensities, threads);
  if (believed.empty()) return {};
  for (TncsSet& set : believed) {
    for (gemmi::Fractional& shift : set.shifts) shift = shift.wrap_to_unit();
  }
  return TranslationalNcs{std::move(believed), height};
}

}  // namespace sixfold

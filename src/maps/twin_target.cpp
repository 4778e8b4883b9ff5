#include "twin_target.hpp"

#include <algorithm>

#include <Eigen/Cholesky>

#include "fourier.hpp"
#include "sixfold/core/random.hpp"
#include "sixfold/crystal/lattice_orbits.hpp"

namespace sixfold {
namespace {

using kernels::kMostDomains;

/// Even in 1/d², and not by count, so that data in a group and in its subgroup have the same shells.
constexpr int kTwinShells = 12;
constexpr int kFreePerTwinShell = 80;
constexpr int kFolds = 5;
constexpr int kNoFold = -1;
/// The share of reflections that may follow Wilson's distribution whatever the model says.
constexpr double kStrayShare = 0.002;
/// A shell's parameter is −ln(1 − σA²).
constexpr double kMostSharpness = 5.5;
constexpr double kLeastFraction = 0.001;
constexpr double kMostOfOtherDomains = 0.98;
constexpr double kLeastLlgOfCoherence = 5;

struct TwinRow {
  int reflection, shell, fold;
  bool fitted;
  float e2, weight_sq, half;
  float reach;                                  ///< 1/d² over its limit.
  std::array<float, kMostDomains> model;        ///< Each domain's |Ec|², the model's own first.
  std::array<std::uint8_t, kMostDomains> slot;  ///< Its place in the mixture.
};

struct TwinSums {
  explicit TwinSums(Eigen::Index size)
      : slope(Eigen::VectorXd::Zero(size)), information(Eigen::MatrixXd::Zero(size, size)) {}

  double llg = 0;
  Eigen::VectorXd slope;
  Eigen::MatrixXd information;  ///< The sum of the slopes' products (Berndt et al. 1974); its lower triangle.
};

/// The parameters are each shell's sharpness, the fraction of each family of laws, and the coherence.
class TwinTarget {
 public:
  TwinTarget(const TwinEvidence& evidence, const TwinHypothesis& hypothesis, SigmaASource source,
             ThreadPool& threads);

  Eigen::VectorXd start() const;
  Eigen::VectorXd maximise(Eigen::VectorXd p, int without_fold) const;
  TwinEstimate estimate(const Eigen::VectorXd& p) const;
  std::vector<double> llg_of_each(const std::vector<Eigen::VectorXd>& by_fold) const;

 private:
  struct RowLlg {
    double value = 0;
    double by_sharpness = 0;
    std::array<double, kMostDomains + 1> by_shared{};  ///< By the parameters that follow the shells'.
  };
  struct Point {
    std::array<float, kMostDomains> fractions{};
    Coherence coherence{};
    std::array<float, kTwinShells> unexplained{};  ///< 1 − σA²
  };

  std::optional<TwinRow> row_of(std::size_t term, const TwinMates& mates) const;
  void normalise_rows();
  Point point_at(const Eigen::VectorXd& p) const;
  RowLlg llg_of(const TwinRow& row, const Point& point) const;
  TwinSums sums_at(const Eigen::VectorXd& p, int without_fold) const;
  Eigen::VectorXd step_from(const Eigen::VectorXd& p, TwinSums sums) const;
  Eigen::VectorXd within_bounds(Eigen::VectorXd p) const;

  const TwinEvidence& evidence_;
  const TwinHypothesis& hypothesis_;
  ThreadPool& threads_;
  int domains_;
  std::vector<int> family_{-1};  ///< Of each domain.
  int families_ = 0;
  std::vector<TwinRow> rows_;
  std::vector<TwinShell> shells_;
};

TwinTarget::TwinTarget(const TwinEvidence& evidence, const TwinHypothesis& hypothesis, SigmaASource source,
                       ThreadPool& threads)
    : evidence_(evidence),
      hypothesis_(hypothesis),
      threads_(threads),
      domains_(static_cast<int>(hypothesis.domains.size()) + 1) {
  if (domains_ > kMostDomains) throw std::logic_error("a twin has too many domains");
  const auto& [data, observations, indexing] = evidence.dataset;
  for (const TwinDomain& domain : hypothesis.domains) {
    const auto first = std::ranges::find_if(hypothesis.domains, [&](const TwinDomain& other) {
      return are_merged_together(*data.space_group, domain.law, other.law);
    });
    family_.push_back(&*first == &domain ? families_++ : family_[first - hypothesis.domains.begin() + 1]);
  }

  const TwinMates mates(data, evidence.terms);
  for (std::size_t term = 0; term < evidence.terms.size(); ++term)
    if (const std::optional<TwinRow> row = row_of(term, mates)) rows_.push_back(*row);
  const int free = static_cast<int>(std::ranges::count(rows_, false, &TwinRow::fitted));
  const bool by_free_set = source == SigmaASource::FreeSet && free >= kFreePerTwinShell / 2;
  shells_.resize(by_free_set ? std::clamp(free / kFreePerTwinShell, 1, kTwinShells) : kTwinShells);
  const double per_s2 = gemmi::sq(resolution_of(evidence.dataset));
  for (TwinRow& row : rows_) {
    row.reach = observations.values[row.reflection].s2 * per_s2;
    row.shell = std::min<int>(row.reach * shells_.size(), shells_.size() - 1);
  }
  normalise_rows();
  if (by_free_set)
    for (TwinRow& row : rows_) row.fitted = !row.fitted;
}

std::optional<TwinRow> TwinTarget::row_of(std::size_t term, const TwinMates& mates) const {
  const MapTerm& own = evidence_.terms[term];
  if (own.reflection < 0 || evidence_.lots[own.reflection] >= evidence_.lots_used) return {};
  const Observation& value = evidence_.dataset.observations.values[own.reflection];
  if (!value.usable()) return {};
  TwinRow row{.reflection = own.reflection,
              .fold = evidence_.lots[own.reflection] % kFolds,
              .fitted = evidence_.dataset.data.reflections[own.reflection].flag != FreeFlag::Free,
              .e2 = value.e * value.e,
              .weight_sq = value.weight * value.weight,
              .half = value.centric ? 0.5F : 1};
  std::array<int, kMostDomains> distinct{};
  int count = 0;
  for (int d = 0; d < domains_; ++d) {
    const int mate = d == 0 ? static_cast<int>(term) : mates.term(own.hkl, hypothesis_.domains[d - 1].law);
    if (mate < 0) return {};
    row.model[d] = std::norm(evidence_.terms[mate].f_model / value.wilson_f);
    row.slot[d] = std::find(distinct.begin(), distinct.begin() + count, mate) - distinct.begin();
    if (d > 0 && hypothesis_.domains[d - 1].law.rot == gemmi::Op::identity().rot) row.slot[d] = count;
    if (row.slot[d] == count) distinct[count++] = mate;
  }
  return row;
}

/// Gives the model the power of the working set in each shell.
void TwinTarget::normalise_rows() {
  struct Powers {
    double count = 0, s2 = 0, data = 0, model = 0;
  };
  std::vector<Powers> powers(shells_.size());
  const Point point = point_at(start());
  for (const TwinRow& row : rows_) {
    if (!row.fitted) continue;
    Powers& sum = powers[row.shell];
    ++sum.count;
    sum.s2 += evidence_.dataset.observations.values[row.reflection].s2;
    sum.data += row.weight_sq * (1 + row.weight_sq * (row.e2 - 1));
    for (int d = 0; d < domains_; ++d) sum.model += row.weight_sq * point.fractions[d] * row.model[d];
  }
  for (std::size_t n = 0; n < shells_.size(); ++n) {
    if (powers[n].model > 0)
      shells_[n] = {.s2 = powers[n].s2 / powers[n].count, .model_factor = powers[n].data / powers[n].model};
  }
  for (TwinRow& row : rows_)
    for (float& model : row.model) model *= shells_[row.shell].model_factor;
}

Eigen::VectorXd TwinTarget::start() const {
  Eigen::VectorXd p = Eigen::VectorXd::Ones(shells_.size() + families_ + 2);
  p.tail<2>() << hypothesis_.coherence[0], hypothesis_.coherence[1];
  for (int d = 1; d < domains_; ++d) p[shells_.size() + family_[d]] = hypothesis_.domains[d - 1].fraction;
  return p;
}

TwinTarget::Point TwinTarget::point_at(const Eigen::VectorXd& p) const {
  Point point{{1}, {p[p.size() - 2], p[p.size() - 1]}};
  for (int d = 1; d < domains_; ++d)
    point.fractions[0] -= point.fractions[d] = p[shells_.size() + family_[d]];
  for (std::size_t n = 0; n < shells_.size(); ++n) point.unexplained[n] = std::exp(-p[n]);
  return point;
}

TwinTarget::RowLlg TwinTarget::llg_of(const TwinRow& row, const Point& point) const {
  const float variance = row.weight_sq * point.unexplained[row.shell];
  const float explained = row.weight_sq - variance;
  const auto joined =
      static_cast<float>(point.coherence[0] + row.reach * (point.coherence[1] - point.coherence[0]));
  kernels::TwinMixture mixture{};
  for (int d = 0; d < domains_; ++d) {
    mixture.domains = std::max(mixture.domains, row.slot[d] + 1);
    for (const auto& [slot, share] :
         {std::pair<int, float>{row.slot[d], std::max(1 - joined, 0.0F)}, {0, joined}}) {
      mixture.variance[slot] += share * point.fractions[d] * variance;
      mixture.model[slot] += share * point.fractions[d] * explained * row.model[d];
    }
  }
  const kernels::TwinLlg llg = kernels::twin_llg(row.e2, 1 - row.weight_sq, row.half, mixture);
  const double own = (1 - kStrayShare) * std::exp(double{llg.value});
  const double trust = own / (own + kStrayShare);
  RowLlg result{std::log(own + kStrayShare)};
  const auto by_share = [&](int d, int slot) {
    return trust * (variance * llg.by_variance[slot] + explained * row.model[d] * llg.by_model[slot]);
  };
  const auto by_sharpness = [&](int d, int slot) {
    return trust * variance * (row.model[d] * llg.by_model[slot] - llg.by_variance[slot]);
  };
  for (int d = 0; d < domains_; ++d) {
    result.by_sharpness +=
        point.fractions[d] * ((1 - joined) * by_sharpness(d, row.slot[d]) + joined * by_sharpness(d, 0));
    if (d == 0) continue;
    const double by_joining = by_share(d, 0) - by_share(d, row.slot[d]);
    result.by_shared[family_[d]] += by_share(d, row.slot[d]) + joined * by_joining - by_share(0, 0);
    result.by_shared[families_] += (1 - row.reach) * point.fractions[d] * by_joining;
    result.by_shared[families_ + 1] += row.reach * point.fractions[d] * by_joining;
  }
  return result;
}

TwinSums TwinTarget::sums_at(const Eigen::VectorXd& p, int without_fold) const {
  const Point point = point_at(p);
  const Eigen::Index first = shells_.size();
  const int least = hypothesis_.fits_fractions ? 0 : families_;
  const int most = hypothesis_.fits_coherence ? families_ + 2 : families_;
  std::vector<TwinSums> parts(rows_.size() / kTermsPerTask + 1, TwinSums(p.size()));
  threads_.for_ranges(rows_.size(), kTermsPerTask, [&](std::size_t begin, std::size_t end) {
    TwinSums& sums = parts[begin / kTermsPerTask];
    for (const TwinRow& row : std::span(rows_).subspan(begin, end - begin)) {
      if (!row.fitted || row.fold == without_fold) continue;
      const RowLlg llg = llg_of(row, point);
      sums.llg += llg.value;
      sums.slope[row.shell] += llg.by_sharpness;
      sums.information(row.shell, row.shell) += llg.by_sharpness * llg.by_sharpness;
      for (int i = least; i < most; ++i) {
        sums.slope[first + i] += llg.by_shared[i];
        sums.information(first + i, row.shell) += llg.by_shared[i] * llg.by_sharpness;
        for (int j = least; j <= i; ++j)
          sums.information(first + i, first + j) += llg.by_shared[i] * llg.by_shared[j];
      }
    }
  });
  TwinSums total(p.size());
  for (const TwinSums& part : parts) {
    total.llg += part.llg;
    total.slope += part.slope;
    total.information += part.information;
  }
  return total;
}

/// Parameters that press on a bound stay there.
Eigen::VectorXd TwinTarget::step_from(const Eigen::VectorXd& p, TwinSums sums) const {
  constexpr double kLongestInSharpness = 1;
  constexpr double kLongestInFraction = 0.2;
  Eigen::VectorXd longest = Eigen::VectorXd::Constant(p.size(), kLongestInSharpness);
  longest.tail(families_ + 2).setConstant(kLongestInFraction);
  const Eigen::VectorXd nudged = within_bounds(p + 1e-6 * sums.slope.cwiseSign());
  for (Eigen::Index i = 0; i < p.size(); ++i) sums.information(i, i) += nudged[i] == p[i] ? 1e12 : 1;
  return sums.information.selfadjointView<Eigen::Lower>()
      .ldlt()
      .solve(sums.slope)
      .cwiseMin(longest)
      .cwiseMax(-longest);
}

Eigen::VectorXd TwinTarget::within_bounds(Eigen::VectorXd p) const {
  p.head(shells_.size()) = p.head(shells_.size()).cwiseMax(0).cwiseMin(kMostSharpness);
  p.tail<2>() = p.tail<2>().cwiseMax(0).cwiseMin(1);
  auto fractions = p.segment(shells_.size(), families_);
  fractions = fractions.cwiseMax(kLeastFraction);
  const double others = 1 - point_at(p).fractions[0];
  if (others > kMostOfOtherDomains) fractions *= kMostOfOtherDomains / others;
  return p;
}

Eigen::VectorXd TwinTarget::maximise(Eigen::VectorXd p, int without_fold) const {
  constexpr int kMostTrials = 40;
  constexpr double kLeastRise = 0.05;
  TwinSums sums = sums_at(p, without_fold);
  Eigen::VectorXd step = step_from(p, sums);
  for (int trial = 0; trial < kMostTrials && step.dot(sums.slope) > kLeastRise; ++trial) {
    const Eigen::VectorXd next = within_bounds(p + step);
    TwinSums there = sums_at(next, without_fold);
    if (!(there.llg > sums.llg)) {
      step /= 3;
      continue;
    }
    p = next;
    sums = std::move(there);
    step = step_from(p, sums);
  }
  return p;
}

TwinEstimate TwinTarget::estimate(const Eigen::VectorXd& p) const {
  TwinEstimate estimate{hypothesis_.domains, point_at(p).coherence};
  for (int d = 1; d < domains_; ++d) estimate.domains[d - 1].fraction = p[shells_.size() + family_[d]];
  if (hypothesis_.fits_fractions && domains_ > 1) {
    const Eigen::MatrixXd information =
        sums_at(p, kNoFold).information + Eigen::MatrixXd::Identity(p.size(), p.size());
    const Eigen::VectorXd unit = Eigen::VectorXd::Unit(p.size(), shells_.size());
    estimate.fraction_error =
        std::sqrt(unit.dot(information.selfadjointView<Eigen::Lower>().ldlt().solve(unit)));
  }
  for (std::size_t n = 0; n < shells_.size(); ++n) {
    const double explained = -std::expm1(-p[n]);
    if (shells_[n].model_factor > 0)
      estimate.shells.push_back({shells_[n].s2, std::sqrt(explained), explained * shells_[n].model_factor});
  }
  return estimate;
}

std::vector<double> TwinTarget::llg_of_each(const std::vector<Eigen::VectorXd>& by_fold) const {
  std::vector<double> values(evidence_.lots.size(), NAN);
  threads_.for_each(by_fold.size(), [&](std::size_t fold) {
    const Point point = point_at(by_fold[fold]);
    for (const TwinRow& row : rows_)
      if (row.fold == static_cast<int>(fold)) values[row.reflection] = llg_of(row, point).value;
  });
  return values;
}

}  // namespace

int TwinMates::term(const gemmi::Miller& hkl, const gemmi::Op& law) const {
  const gemmi::Miller mate = index(hkl, law);
  const auto found = std::ranges::lower_bound(terms_, mate, {}, &MapTerm::hkl);
  return found != terms_.end() && found->hkl == mate ? static_cast<int>(found - terms_.begin()) : -1;
}

TwinEvidence::TwinEvidence(const Dataset& data, std::span<const MapTerm> model, double most)
    : dataset(data),
      terms(model),
      lots_used(static_cast<int>(std::min<double>(kLots * most / model.size() + 1, kLots))) {
  const LatticeOrbits orbits(dataset.data);
  lots.reserve(dataset.data.reflections.size());
  for (const Reflection& reflection : dataset.data.reflections)
    lots.push_back(Random(1, orbits.of(reflection.hkl)).below(kLots));
}

LlgDifference TwinEvidence::difference(const std::vector<double>& first,
                                       const std::vector<double>& second) const {
  Eigen::ArrayXd by_lot = Eigen::ArrayXd::Zero(lots_used);
  for (std::size_t i = 0; i < lots.size(); ++i)
    if (std::isfinite(first[i] - second[i])) by_lot[lots[i]] += first[i] - second[i];
  return {by_lot.sum(), std::sqrt((by_lot - by_lot.mean()).square().sum())};
}

TwinEstimate fit_twin(const TwinEvidence& evidence, const TwinHypothesis& hypothesis, SigmaASource source,
                      ThreadPool& threads) {
  const TwinTarget target(evidence, hypothesis, source, threads);
  return target.estimate(target.maximise(target.start(), kNoFold));
}

TwinEstimate cross_validate_twin(const TwinEvidence& evidence, const TwinHypothesis& hypothesis,
                                 ThreadPool& threads) {
  const TwinTarget target(evidence, hypothesis, SigmaASource::WorkSet, threads);
  const Eigen::VectorXd best = target.maximise(target.start(), kNoFold);
  std::vector<Eigen::VectorXd> by_fold(kFolds);
  threads.for_each(kFolds,
                   [&](std::size_t fold) { by_fold[fold] = target.maximise(best, static_cast<int>(fold)); });
  TwinEstimate estimate = target.estimate(best);
  estimate.llg = target.llg_of_each(by_fold);
  return estimate;
}

TwinEstimate best_account(const TwinEvidence& evidence, const std::vector<TwinDomain>& domains,
                          bool fits_fractions, ThreadPool& threads) {
  TwinEstimate apart = cross_validate_twin(evidence, {domains, {}, fits_fractions}, threads);
  if (domains.empty()) return apart;
  TwinEstimate alike = cross_validate_twin(evidence, {domains, {0.7, 0.5}, fits_fractions, true}, threads);
  return evidence.difference(alike.llg, apart.llg).llg > kLeastLlgOfCoherence ? std::move(alike)
                                                                              : std::move(apart);
}

}  // namespace sixfold

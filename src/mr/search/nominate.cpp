#include "nominate.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "sixfold/mr/rigid_body/poses.hpp"
#include "sixfold/mr/rotation/fast_rotation.hpp"
#include "sixfold/mr/search/ncs.hpp"

namespace sixfold {
namespace {

constexpr std::size_t kFastPeaks = 200;
/// Scored with the fast function's peaks, to show what an orientation scores by chance.
constexpr std::size_t kChanceOrientations = 48;
constexpr std::size_t kChanceOrientationsOfAGrid = 1024;
constexpr std::size_t kLeastTranslated = 8;
/// A quick search translates the peaks that rise at least this share as far above chance as the highest.
constexpr double kPeakShare = 0.5;
constexpr std::size_t kMostTranslatedByNcs = 24;
constexpr std::size_t kMostRemembered = 40;
constexpr std::size_t kPeaksReported = 20;

std::vector<Quaternion> random_orientations(std::size_t count) {
  std::vector<Quaternion> orientations;
  for (std::size_t i = 0; i < count; ++i) {
    Random random(1, i);
    orientations.push_back(random_orientation(random));
  }
  return orientations;
}

struct Spread {
  double mean = 0;
  double deviation = 1;
};

Spread spread_of(std::span<const double> scores) {
  double count = 0;
  double sum = 0;
  double squares = 0;
  for (const double score : scores) {
    if (!std::isfinite(score)) continue;
    count += 1, sum += score, squares += score * score;
  }
  if (count < 2) return {};
  return {sum / count, std::sqrt(std::max(squares / count - gemmi::sq(sum / count), 1e-12))};
}

/// The neighbours in a grid, which lie together in its list, a few at a time.
struct Huddles {
  std::vector<Quaternion> middles;
  std::vector<std::size_t> first;  ///< Of each, and one past the last.
};

Huddles huddles_of(std::span<const Quaternion> grid, double step_rad) {
  constexpr std::size_t kMostMembers = 4;
  constexpr double kWidthInSteps = 2.7;
  const PointGroup identity({gemmi::Mat33()});
  Huddles huddles{{}, {0}};
  for (std::size_t begin = 0, end = 0; begin < grid.size(); begin = end) {
    Quaternion sum{0, 0, 0, 0};
    for (; end < std::min(grid.size(), begin + kMostMembers) &&
           identity.are_near(grid[begin], grid[end], kWidthInSteps * step_rad);
         ++end) {
      const Quaternion& q = grid[end];
      const float sign = sum.w * q.w + sum.x * q.x + sum.y * q.y + sum.z * q.z < 0 ? -1.0F : 1.0F;
      sum = {sum.w + sign * q.w, sum.x + sign * q.x, sum.y + sign * q.y, sum.z + sign * q.z};
    }
    huddles.middles.push_back(kernels::normalised(sum));
    huddles.first.push_back(end);
  }
  return huddles;
}

/// Reports give orientations from the frame of the model's file.
void record(const Body& body, std::span<const Quaternion> orientations, std::span<const double> scores,
            std::span<const std::size_t> peaks, Spread chance, SearchStep& step) {
  const Quaternion from_file = quaternion_of(body.to_body_frame.mat);
  for (std::size_t i = 0; i < orientations.size(); ++i) {
    const Quaternion q = kernels::product(orientations[i], from_file);
    step.orientations.push_back({q.w, q.x, q.y, q.z});
    step.orientation_scores.push_back(static_cast<float>(std::isfinite(scores[i]) ? scores[i] : chance.mean));
  }
  for (const std::size_t i : peaks.first(std::min(peaks.size(), kPeaksReported))) {
    const std::array<float, 4>& q = step.orientations[i];
    const double score = step.orientation_scores[i];
    step.rotation_peaks.push_back(
        {{q[0], q[1], q[2], q[3]}, score, (score - chance.mean) / chance.deviation});
  }
}

}  // namespace

/// A placement whose LLG is L has a rotation score of about √(2L/n) deviations, for n operators, give or take
/// √(1 − 1/n). This share of the orientations holds all but one in forty of the weakest that chance does not
/// drown.
double share_worth_translating(int operators) {
  constexpr double kWeakestLlg = 25;
  constexpr double kKeptOnTheGrid = 0.8;
  // Helices and sheets give real rotation functions a long tail of false peaks.
  constexpr double kLeastShare = 0.1;
  const double z =
      kKeptOnTheGrid * std::sqrt(2 * kWeakestLlg / operators) - 2 * std::sqrt(1 - 1.0 / operators);
  return std::max(std::erfc(z / std::numbers::sqrt2) / 2, kLeastShare);
}

/// Made once, with nothing fixed. Later copies rescore the same peaks with what is fixed by then.
const std::vector<Quaternion>& Nominator::fast_peaks(const LikelihoodTarget& target, const Pose& model) {
  const auto [entry, is_new] = fast_peaks_.try_emplace(model.body);
  if (!is_new) return entry->second;
  const Crystal& crystal = scorer_.crystal();
  const ResolutionCut limit = crystal.search_limit({}, {&model, 1}, kAmpleLlg);
  const Body& body = scorer_.bodies()[model.body];
  scorer_.scheduler().check_interrupted();
  const ModelExpansion expansion(*target.bodies[model.body].transform, 2 * body.half_extent.length(),
                                 body.spread.length(), limit.d_min, scorer_.threads());
  scorer_.scheduler().check_interrupted();
  const FastRotationFunction function(expansion, patterson_weights(crystal, model, limit),
                                      crystal.point_group().rotations(), scorer_.threads());
  std::vector<Quaternion>& peaks = entry->second;
  peaks = random_orientations(kChanceOrientations);
  for (const FastRotationPeak& peak : function.peaks(kFastPeaks, scorer_.threads()))
    peaks.push_back(peak.rotation);
  return peaks;
}

const std::vector<Quaternion>& Nominator::grid(int body, const ResolutionCut& limit) {
  if (std::exchange(grid_key_, {body, limit.rows}) != std::pair(body, limit.rows)) {
    grid_ = scorer_.crystal().point_group().grid(rotation_step(scorer_.bodies()[body], limit.d_min),
                                                 scorer_.threads());
  }
  return grid_;
}

/// The rotation function costs the sixth power of the resolution. With a third of the reflections and a
/// quarter of the grid it still correlates by about 0.7, so that its best fifth holds nearly all of the
/// highest peaks.
std::vector<Quaternion> Nominator::shortlist(const LikelihoodTarget& target, const Pose& model,
                                             std::size_t count) {
  constexpr double kCoarser = 1.45;
  constexpr std::size_t kOneIn = 5;
  constexpr std::size_t kKeptForEachWanted = 8;
  constexpr int kFewestReflections = 1500;
  const std::vector<Quaternion>& all = grid(model.body, target.limit);
  LikelihoodTarget coarse = target;
  coarse.limit = scorer_.crystal().limit_reaching(kCoarser * target.limit.d_min);
  if (coarse.limit.reflections < kFewestReflections || count * kKeptForEachWanted * kOneIn > all.size())
    return {};
  const Huddles huddles = huddles_of(all, rotation_step(scorer_.bodies()[model.body], target.limit.d_min));
  const std::vector<double> scores =
      LikelihoodCalls(scorer_.scheduler()).score_orientations(coarse, model, huddles.middles);
  std::vector<std::size_t> best = best_first(scores, scores.size() / kOneIn);
  std::ranges::sort(best);
  std::vector<Quaternion> kept = random_orientations(kChanceOrientationsOfAGrid);
  for (const std::size_t i : best) {
    for (std::size_t n = huddles.first[i]; n < huddles.first[i + 1]; ++n) kept.push_back(all[n]);
  }
  return kept;
}

std::vector<Quaternion> Nominator::nominate(const LikelihoodTarget& target, const Pose& model,
                                            const Effort& effort, std::size_t count, SearchStep& step) {
  const Body& body = scorer_.bodies()[model.body];
  const std::vector<Quaternion> few =
      effort.fast_rotation ? fast_peaks(target, model) : shortlist(target, model, count);
  const std::vector<Quaternion>& all = few.empty() ? grid(model.body, target.limit) : few;
  const std::vector<double> scores =
      LikelihoodCalls(scorer_.scheduler()).score_orientations(target, model, all);
  const std::size_t random = effort.fast_rotation ? kChanceOrientations : kChanceOrientationsOfAGrid;
  const Spread chance = spread_of(std::span(scores).first(few.empty() ? scores.size() : random));
  const double angle = rotation_step(body, target.limit.d_min);
  const std::vector<std::size_t> peaks = scorer_.crystal().point_group().distinct_best(
      all, scores, effort.fast_rotation ? count : kPeaksReported, effort.fast_rotation ? angle : 2 * angle);
  record(body, all, scores, peaks, chance, step);

  std::vector<Quaternion> chosen = remembered_[model.body];
  std::size_t taken = 0;
  for (const std::size_t i : effort.fast_rotation ? peaks : best_first(scores, count)) {
    const bool is_low = scores[i] - chance.mean < kPeakShare * (scores[peaks.front()] - chance.mean);
    if (effort.fast_rotation && is_low && taken >= kLeastTranslated) break;
    chosen.push_back(all[i]);
    ++taken;
  }
  return chosen;
}

std::vector<Quaternion> Nominator::nominate_by_ncs(const LikelihoodTarget& target, const Pose& model,
                                                   std::span<const Pose> placed) {
  const Body& body = scorer_.bodies()[model.body];
  const auto [entry, is_new] = ncs_rotations_.try_emplace(model.body);
  if (is_new) entry->second = self_rotation_peaks(scorer_.crystal(), body.spread.length(), scorer_.threads());
  std::vector<Quaternion> all;
  for (const Pose& pose : placed) {
    if (pose.body != model.body) continue;
    for (const Quaternion& turn : entry->second) all.push_back(kernels::product(turn, pose.rotation));
  }
  if (all.empty()) return {};
  const std::vector<double> scores =
      LikelihoodCalls(scorer_.scheduler()).score_orientations(target, model, all);
  std::vector<Quaternion> chosen;
  for (const std::size_t i : scorer_.crystal().point_group().distinct_best(
           all, scores, kMostTranslatedByNcs, rotation_step(body, target.limit.d_min) / 2))
    chosen.push_back(all[i]);
  return chosen;
}

void Nominator::remember(const Pose& pose) {
  constexpr double kSameAngle = 0.03;
  std::vector<Quaternion>& known = remembered_[pose.body];
  std::erase_if(known, [&](const Quaternion& q) {
    return scorer_.crystal().point_group().are_near(q, pose.rotation, kSameAngle);
  });
  known.insert(known.begin(), pose.rotation);
  if (known.size() > kMostRemembered) known.pop_back();
}

}  // namespace sixfold

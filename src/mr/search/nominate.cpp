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
constexpr std::size_t kLeastTranslated = 8;
/// A quick search translates the peaks that rise at least this share as far above chance as the highest.
constexpr double kPeakShare = 0.5;
constexpr std::size_t kMostTranslatedByNcs = 24;
constexpr std::size_t kMostRemembered = 40;
constexpr std::size_t kPeaksReported = 20;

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
  for (std::size_t i = 0; i < kChanceOrientations; ++i) {
    Random random(1, i);
    peaks.push_back(random_orientation(random));
  }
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

std::vector<Quaternion> Nominator::nominate(const LikelihoodTarget& target, const Pose& model,
                                            const Effort& effort, std::size_t count, SearchStep& step) {
  const Body& body = scorer_.bodies()[model.body];
  const std::vector<Quaternion>& all =
      effort.fast_rotation ? fast_peaks(target, model) : grid(model.body, target.limit);
  const std::vector<double> scores =
      LikelihoodCalls(scorer_.scheduler()).score_orientations(target, model, all);
  const Spread chance =
      spread_of(std::span(scores).first(effort.fast_rotation ? kChanceOrientations : scores.size()));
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

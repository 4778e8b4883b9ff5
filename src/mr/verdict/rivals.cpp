// What a solution competes with: chance, and other positions and space groups.
#include <algorithm>
#include <cmath>

#include "../search/nominate.hpp"
#include "sixfold/mr/rigid_body/fits.hpp"
#include "sixfold/mr/rigid_body/poses.hpp"
#include "sixfold/mr/verdict/gather.hpp"
#include "sixfold/mr/verdict/thresholds.hpp"

namespace sixfold {

double chance_llg(const Scorer& scorer, int body, int models_tried) {
  const Crystal& crystal = scorer.crystal();
  const double d_min = crystal.search_limits().back().d_min;
  const double orientations = crystal.point_group().grid_size(rotation_step(scorer.bodies()[body], d_min));
  const double positions = crystal.asu_volume() * crystal.operators() / std::pow(d_min / 2, 3);
  const double chance =
      std::log(std::max(orientations * positions, 1e6) * crystal.groups_tried() * models_tried);
  // The margin of belief is inflated too, and is counted here so that every rule has it.
  return chance + (crystal.llg_inflation() - 1) * llg_to_believe(chance);
}

bool is_twin_mate(const Scorer& scorer, const Solution& solution, const Solution& other) {
  constexpr double kSameAngle = 0.1;
  // A law can exchange axes, and so turn P 2 21 21 into P 21 2 21.
  const auto& groups = scorer.crystal().groups();
  return groups[solution.group]->number == groups[other.group]->number &&
         std::ranges::any_of(scorer.crystal().twin_rotations(), [&](const Quaternion& law) {
           return std::ranges::all_of(other.copies, [&](const ModelCopy& turned) {
             return std::ranges::any_of(solution.copies, [&](const ModelCopy& copy) {
               const auto is_turned_by = [&](const Quaternion& own_symmetry) {
                 const Quaternion q =
                     kernels::product(law, kernels::product(copy.pose.rotation, own_symmetry));
                 return scorer.crystal().point_group().are_near(q, turned.pose.rotation, kSameAngle);
               };
               const auto& symmetries = scorer.bodies()[copy.pose.body].symmetries;
               return copy.pose.body == turned.pose.body &&
                      (is_turned_by({}) || std::ranges::any_of(symmetries, [&](const auto& move) {
                         return is_turned_by(quaternion_of(move.mat));
                       }));
             });
           });
         });
}

std::vector<Solution> peaks_in_every_group(const Scorer& scorer, std::span<const Pose> poses) {
  constexpr int kPeaks = 4;
  constexpr std::size_t kRefined = 6;
  const Crystal& crystal = scorer.crystal();
  LikelihoodTarget base = crystal.target(crystal.search_limit(scorer.fixed(), poses, kAmpleLlg));
  const bool has_fixed = !scorer.fixed().empty();
  base.groups = has_fixed ? 1 : static_cast<int>(crystal.groups().size());
  const std::vector<TranslationPeakFound> peaks =
      LikelihoodCalls(scorer.scheduler())
          .translate(scorer.target(base, Solution::kAnyGroup, {}, poses),
                     {crystal.map_grid(has_fixed, base.limit), static_cast<int>(poses.size()), kPeaks},
                     poses);
  std::vector<double> llgs(peaks.size());
  std::ranges::transform(peaks, llgs.begin(),
                         [](const auto& peak) { return peak.found() ? peak.llg : -INFINITY; });
  std::vector<Solution> solutions;
  for (const std::size_t i : best_first(llgs, llgs.size())) {
    if (!peaks[i].found() || (solutions.size() >= kRefined && i % kPeaks != 0)) continue;
    Solution& solution = solutions.emplace_back();
    solution.group = static_cast<int>(i / kPeaks);
    for (Pose pose : poses) {
      for (int axis = 0; axis < 3; ++axis) pose.centre[axis] += peaks[i].shift.by[axis];
      solution.copies.push_back({pose, {}});
    }
  }
  scorer.refine(solutions, base, fit_options(base.limit, 8));
  refine_with_all_reflections(scorer, solutions, 12);
  std::ranges::stable_sort(solutions, std::greater(), &Solution::llg);
  return solutions;
}

AnomalousEvidence weigh_anomalous_peaks(const Scorer& scorer, const Solution& solution,
                                        const std::function<double(std::span<const Pose>, int)>& peak_of) {
  AnomalousEvidence evidence{peak_of(solution.poses(), solution.group)};
  if (evidence.peak < threshold::kAnomalousPeak || scorer.crystal().operators() == 1) return evidence;
  const std::vector<Pose> poses = solution.whole_poses();
  for (const Solution& decoy : peaks_in_every_group(scorer, poses)) {
    if (decoy.group != solution.group || !scorer.packing().are_same(decoy.whole_poses(), poses, decoy.group))
      evidence.decoy_peak = std::max(evidence.decoy_peak, peak_of(decoy.poses(), decoy.group));
  }
  return evidence;
}

Rival as_rival(const Crystal& crystal, const Solution& other, int group) {
  Rival rival{other.llg, other.penalised_llg};
  if (other.group != group) rival.other_group = crystal.groups()[other.group]->xhm();
  return rival;
}

}  // namespace sixfold

// What each copy of a solution adds, against what it would add in a wrong place.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "sixfold/mr/rigid_body/fits.hpp"
#include "sixfold/mr/verdict/gather.hpp"
#include "sixfold/mr/verdict/thresholds.hpp"

namespace sixfold {
namespace {

constexpr std::size_t kNullTranslations = 500;
/// Two copies are parallel if a turn that moves their atoms by about this many Å would make them so.
constexpr double kParallelWithin = 4;

ModelCopy symmetry_mate(ModelCopy copy, const gemmi::UnitCell& cell, const gemmi::Op& move) {
  const Quaternion turn = quaternion_of(in_orthogonal_frame(cell, move));
  const auto apply = [&](Pose& pose) {
    const std::array<double, 3> centre = move.apply_to_xyz({pose.centre[0], pose.centre[1], pose.centre[2]});
    for (int axis = 0; axis < 3; ++axis) pose.centre[axis] = static_cast<float>(centre[axis]);
    pose.rotation = kernels::product(turn, pose.rotation);
  };
  apply(copy.pose);
  std::ranges::for_each(copy.parts, apply);
  return copy;
}

/// The operator that brings `other` parallel to `copy`, if there is one.
std::optional<gemmi::Op> parallel_under(const Scorer& scorer, int group, const ModelCopy& copy,
                                        const ModelCopy& other) {
  if (copy.pose.body != other.pose.body) return {};
  const Body& body = scorer.bodies()[copy.pose.body];
  const double angle = kParallelWithin / std::max(body.spread.length(), 8.0);
  const PointGroup identity({gemmi::Mat33()});
  for (const gemmi::Op& op : primitive_operators(*scorer.crystal().groups()[group])) {
    const Quaternion turned = symmetry_mate(other, scorer.crystal().cell(), op).pose.rotation;
    const auto is_parallel = [&](const gemmi::Transform& own) {
      return identity.are_near(kernels::product(turned, quaternion_of(own.mat)), copy.pose.rotation, angle);
    };
    if (is_parallel({}) || std::ranges::any_of(body.symmetries, is_parallel)) return op;
  }
  return {};
}

CopyEvidence weigh_together(const Scorer& scorer, const Solution& solution, std::size_t first,
                            std::size_t count) {
  Solution own;
  Solution rest;
  for (std::size_t i = 0; i < solution.copies.size(); ++i) {
    (i >= first && i < first + count ? own : rest).copies.push_back(solution.copies[i]);
  }
  const std::vector<Pose> moving = own.poses();
  std::vector<Pose> others = rest.poses();
  CopyEvidence evidence{first, count};
  evidence.net_llg = evidence.llg =
      solution.llg - (others.empty() ? scorer.fixed_llg() : scorer.llg_of(others, solution.group));

  const LikelihoodTarget fixed_rest =
      scorer.target(scorer.crystal().full_target(ReflectionChoice::All), solution.group, others, moving);
  if (!fixed_rest.fixed.empty() || scorer.crystal().operators() > 1) {
    std::vector<Shift> shifts(kNullTranslations);
    for (std::size_t i = 0; i < shifts.size(); ++i) {
      Random random(first, i);
      for (float& x : shifts[i].by) x = static_cast<float>(random.uniform());
    }
    const std::vector<double>& llgs = evidence.null_llgs =
        LikelihoodCalls(scorer.scheduler()).score_shifts(fixed_rest, moving, shifts);
    const double mean = std::accumulate(llgs.begin(), llgs.end(), 0.0) / kNullTranslations;
    double variance = 0;
    for (const double llg : llgs) variance += gemmi::sq(llg - mean) / (kNullTranslations - 1);
    evidence.tfz = (solution.llg - mean) / std::sqrt(std::max(variance, 1e-6));
    evidence.net_llg = std::min(evidence.llg, solution.llg - mean);
  }
  evidence.net_llg -= threshold::kChanceLlgOfABody * static_cast<double>(moving.size() - 1);
  const std::size_t first_own = others.size();
  others.insert(others.end(), moving.begin(), moving.end());
  evidence.clash_share = scorer.packing().clash_share(others, first_own, moving.size(), solution.group);
  return evidence;
}

/// The right copies of a set under translational NCS would carry one that is not there. So a set is worth no
/// more than as many of its weakest.
void weigh_members(const Scorer& scorer, const Solution& solution, CopyEvidence& set) {
  for (std::size_t i = set.first; i < set.first + set.count; ++i) {
    Solution rest = solution;
    rest.copies.erase(rest.copies.begin() + static_cast<std::ptrdiff_t>(i));
    const double added = solution.llg - scorer.llg_of(rest.poses(), solution.group);
    set.net_llg = std::min(set.net_llg, added * static_cast<double>(set.count));
  }
}

/// Two copies of any model, if parallel, modulate the intensities. So wrong ones that lie a Patterson peak
/// apart each stand out from their random translations, but not when they are moved together.
void weigh_parallel_copies(const Scorer& scorer, const Solution& solution, std::span<CopyEvidence> evidence) {
  std::vector<bool> is_weighed(evidence.size());
  for (std::size_t lead = 0; lead < evidence.size(); ++lead) {
    if (is_weighed[lead]) continue;
    Solution sorted{{}, solution.group, solution.llg};
    std::vector<ModelCopy> rest;
    std::vector<std::size_t> members;
    for (std::size_t i = 0; i < evidence.size(); ++i) {
      const std::span<const ModelCopy> copies =
          std::span(solution.copies).subspan(evidence[i].first, evidence[i].count);
      const std::optional<gemmi::Op> op =
          parallel_under(scorer, solution.group, solution.copies[evidence[lead].first], copies.front());
      if (!op) {
        rest.insert(rest.end(), copies.begin(), copies.end());
        continue;
      }
      members.push_back(i);
      for (const ModelCopy& copy : copies)
        sorted.copies.push_back(symmetry_mate(copy, scorer.crystal().cell(), *op));
    }
    if (members.size() < 2) continue;
    const std::size_t count = sorted.copies.size();
    sorted.copies.insert(sorted.copies.end(), rest.begin(), rest.end());
    const CopyEvidence together = weigh_together(scorer, sorted, 0, count);
    for (const std::size_t i : members) {
      is_weighed[i] = true;
      evidence[i].net_llg = std::min(
          evidence[i].net_llg, together.tfz ? together.net_llg : together.net_llg / threshold::kWithoutTfz);
      if (together.tfz) evidence[i].tfz = std::min(*together.tfz, evidence[i].tfz.value_or(*together.tfz));
    }
  }
}

}  // namespace

std::vector<CopyEvidence> weigh_copies(const Scorer& scorer, const Solution& solution) {
  std::vector<CopyEvidence> all;
  for (std::size_t first = 0; first < solution.copies.size(); first += all.back().count) {
    all.push_back(weigh_together(scorer, solution, first, solution.copies[first].pose.tncs_order));
    if (all.back().count > 2) weigh_members(scorer, solution, all.back());
  }
  weigh_parallel_copies(scorer, solution, all);
  return all;
}

FixedPartEvidence weigh_fixed_part(const Scorer& scorer, const Pose& fixed, Solution solution) {
  solution.copies.insert(solution.copies.begin(), {fixed, {}});
  solution.llg = scorer.llg_of(solution.poses(), solution.group);
  FixedPartEvidence evidence{scorer.bodies()[fixed.body].model, weigh_copies(scorer, solution).front()};
  Solution alone = Solution::of(fixed);
  refine_with_all_reflections(scorer, {&alone, 1}, 12);
  evidence.refined_llg = alone.llg;
  evidence.chance_llg = chance_llg(scorer, fixed.body, 1);
  const std::vector<Solution> peaks = peaks_in_every_group(scorer, alone.whole_poses());
  if (!peaks.empty()) evidence.top_peak = as_rival(scorer.crystal(), peaks.front(), 0);
  return evidence;
}

}  // namespace sixfold

#include "weigh_bent.hpp"

#include <algorithm>

#include "changed_placement.hpp"
#include "sixfold/mr/rigid_body/contents.hpp"
#include "sixfold/mr/rigid_body/poses.hpp"
#include "sixfold/mr/verdict/gather.hpp"
#include "sixfold/mr/verdict/thresholds.hpp"

namespace sixfold {
namespace {

/// Whether `other` has a copy where `pose` lies, on some origin. A copy's parts may have been placed apart.
bool holds_copy(const Scorer& scorer, const Solution& other, const Pose& pose, int group) {
  const auto is_there = [&](const Pose& one, const Pose& wanted) {
    return one.body == wanted.body && scorer.packing().are_same({&one, 1}, {&wanted, 1}, group);
  };
  const auto with_parts = [&](const Pose& whole) {
    std::vector<Pose> poses = parts_of(whole, scorer.bodies(), scorer.crystal().cell());
    poses.push_back(whole);
    return poses;
  };
  const std::vector<Pose> own = with_parts(pose);
  return other.group == group && std::ranges::any_of(other.copies, [&](const ModelCopy& copy) {
           return copy.pose.body == pose.body
                      ? is_there(copy.pose, pose)
                      : std::ranges::find_first_of(own, with_parts(copy.pose), is_there) != own.end();
         });
}

bool is_motif(const Scorer& scorer, const Pose& pose) {
  return scorer.bodies()[pose.body].residues < kSmallestFold &&
         scorer.share_of_contents(pose) < threshold::kSmallScatteringFraction;
}

struct SettledDecoy {
  const BentTrial* trial;
  Solution solution;
};

/// Those that have not bent to the leader's placement or to a better one's, and do not just add to it. Best
/// first.
std::vector<SettledDecoy> distinct_decoys(const Standings& standings, const Solution& leader,
                                          const Trials& trials) {
  std::vector<SettledDecoy> decoys;
  for (const BentTrial* other : standings.others) {
    Solution settled = trials.settled(*other);
    const auto is_same = [&](const SettledDecoy& known) {
      return is_same_placement(trials.scorer(), known.solution, settled);
    };
    const auto is_in_it = [&](const ModelCopy& copy) {
      return holds_copy(trials.scorer(), settled, copy.pose, leader.group);
    };
    const bool only_adds_to_it =
        settled.copies.size() > leader.copies.size() && std::ranges::all_of(leader.copies, is_in_it);
    if (only_adds_to_it || is_same_placement(trials.scorer(), leader, settled) ||
        std::ranges::any_of(decoys, is_same))
      continue;
    decoys.push_back({other, std::move(settled)});
  }
  std::ranges::stable_sort(decoys, std::greater(),
                           [](const SettledDecoy& decoy) { return decoy.trial->bent.llgs.back(); });
  return decoys;
}

/// `llgs` has one for each decoy.
std::optional<double> best_decoy_without(const Scorer& scorer, const Solution& leader,
                                         const CopyEvidence& copy, std::span<const SettledDecoy> decoys,
                                         std::span<const double> llgs) {
  std::optional<double> best;
  for (std::size_t i = 0; i < decoys.size(); ++i) {
    const Solution& other = decoys[i].solution;
    if (llgs[i] > best && !is_twin_mate(scorer, leader, other) &&
        !holds_copy(scorer, other, leader.copies[copy.first].pose, leader.group))
      best = llgs[i];
  }
  return best;
}

std::vector<double> unbent_llgs_of(const BentTrial& leader, std::span<const SettledDecoy> decoys,
                                   const Trials& trials) {
  std::vector<const refine::BentPlacement*> placements{&leader.bent};
  for (const SettledDecoy& decoy : decoys) placements.push_back(&decoy.trial->bent);
  return trials.cross_validation().unbent_llgs(placements, leader.bent.stages_done(),
                                               trials.scorer().scheduler());
}

Proof describe_proof(const BentTrial& leader, std::span<const SettledDecoy> decoys, const Trials& trials) {
  const Crystal& crystal = trials.scorer().crystal();
  const std::vector<double> unbent = unbent_llgs_of(leader, decoys, trials);
  Proof proof{.llg = leader.bent.llgs.back(),
              .rigid_llg = unbent.front(),
              .d_min = trials.cross_validation().d_min(leader.bent.stages_done()),
              .placements = trials.size() - trials.scorer().fixed().size(),
              .operators = crystal.operators()};
  for (std::size_t i = 0; i < decoys.size(); ++i) {
    const auto& [trial, solution] = decoys[i];
    const bool is_elsewhere = solution.group != leader.solution.group;
    const Decoy::Kind kind = trial->kind == Decoy::Kind::OtherPlacement ? trial->kind
                             : is_elsewhere                             ? Decoy::Kind::OtherGroup
                                                                        : Decoy::Kind::OtherPosition;
    proof.decoys.push_back({kind, crystal.groups()[solution.group]->xhm(), solution.copies.size(),
                            unbent[i + 1], trial->bent.llgs.back()});
  }
  return proof;
}

}  // namespace

SearchEvidence with_proof(SearchEvidence evidence, const Standings& standings, const Trials& trials) {
  const Scorer& scorer = trials.scorer();
  const BentTrial& leader = *standings.leader;
  const Solution settled = trials.settled(leader);
  const std::vector<SettledDecoy> decoys = distinct_decoys(standings, settled, trials);
  Proof& proof = evidence.proof.emplace(describe_proof(leader, decoys, trials));
  const ChangedPlacement bent(leader.bent, proof.llg, trials);
  proof.displaced_llg = bent.all_displaced();
  std::optional<ChangedPlacement> unbent;
  if (std::ranges::any_of(evidence.copies, &CopyEvidence::believed_as_rigid)) {
    refine::BentPlacement rigid = leader.bent;
    rigid.folds.clear();
    unbent.emplace(std::move(rigid), proof.rigid_llg, trials);
  }

  for (CopyEvidence& copy : evidence.copies) {
    const int first = leader.first_part[copy.first];
    const int end = leader.first_part[copy.first + copy.count];
    const auto weigh = [&](const ChangedPlacement& placement, double Decoy::* llg) {
      std::vector<double> llgs;
      llgs.reserve(proof.decoys.size());
      for (const Decoy& decoy : proof.decoys) llgs.push_back(decoy.*llg);
      const std::optional<double> decoy = best_decoy_without(scorer, settled, copy, decoys, llgs);
      return BentEvidence{placement.net_llg(first, end),
                          decoy ? std::optional(placement.llg() - *decoy) : std::nullopt};
    };
    BentEvidence& own = copy.bent.emplace(weigh(bent, &Decoy::llg));
    own.is_motif = is_motif(scorer, settled.copies[copy.first].pose);
    if (own.net_llg >= llg_to_prove(evidence.chance_llg))
      own.spread_llg = own.net_llg - bent.most_from_an_eighth(first, end);
    if (unbent && copy.believed_as_rigid) copy.unbent = weigh(*unbent, &Decoy::rigid_llg);
    for (std::size_t i = 0; i < copy.parts.size(); ++i) {
      int part = leader.first_part[copy.first + i];
      for (PartEvidence& one : copy.parts[i]) {
        one.cross_validated_llg = proof.llg - bent.without(part, part + 1);
        ++part;
      }
    }
  }
  if (!decoys.empty() && decoys.front().solution.group >= scorer.crystal().groups_tried() &&
      proof.decoys.front().llg >= std::max(proof.llg, llg_to_prove(evidence.chance_llg)))
    evidence.untried_group = {proof.decoys.front().space_group, proof.decoys.front().llg, proof.llg};
  return evidence;
}

}  // namespace sixfold

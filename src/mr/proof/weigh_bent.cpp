#include "weigh_bent.hpp"

#include <algorithm>
#include <numeric>

#include "sixfold/core/random.hpp"
#include "sixfold/mr/rigid_body/poses.hpp"
#include "sixfold/mr/verdict/gather.hpp"
#include "sixfold/mr/verdict/thresholds.hpp"

namespace sixfold {
namespace {

/// The leader, with some of its parts left out or moved.
class ChangedLeader {
 public:
  ChangedLeader(const Trial& leader, const Trials& trials) : leader_(leader), trials_(trials) {}

  double without(int first, int end) const {
    if (end - first == leader_.bent.model->parts()) return 0;
    return llgs_with(std::array{refine::PartsChange{parts_between(first, end), true}}).front();
  }

  /// The median of a few random translations, since one may fall near another origin.
  double displaced(int first, int end) const {
    std::array<refine::PartsChange, 3> changes;
    for (std::size_t i = 0; i < changes.size(); ++i) {
      Random random(first, i);
      const gemmi::Fractional shift{random.uniform(), random.uniform(), random.uniform()};
      changes[i] = {parts_between(first, end), false, trials_.scorer().crystal().cell().orthogonalize(shift)};
    }
    std::vector<double> llgs = llgs_with(changes);
    std::ranges::sort(llgs);
    return llgs[llgs.size() / 2];
  }

 private:
  static std::vector<int> parts_between(int first, int end) {
    std::vector<int> parts(end - first);
    std::iota(parts.begin(), parts.end(), first);
    return parts;
  }
  std::vector<double> llgs_with(std::span<const refine::PartsChange> changes) const {
    return trials_.cross_validation().llgs_with(leader_.bent, changes, trials_.scorer().scheduler());
  }

  const Trial& leader_;
  const Trials& trials_;
};

struct SettledDecoy {
  const Trial* trial;
  Solution solution;
};

/// Those that have not bent to the leader's placement, or to a better one's. Best first.
std::vector<SettledDecoy> distinct_decoys(const Standings& standings, const Solution& leader,
                                          const Trials& trials) {
  std::vector<SettledDecoy> decoys;
  for (const Trial* other : standings.others) {
    Solution settled = trials.settled(*other);
    const auto is_same = [&](const SettledDecoy& known) {
      return is_same_placement(trials.scorer(), known.solution, settled);
    };
    if (is_same_placement(trials.scorer(), leader, settled) || std::ranges::any_of(decoys, is_same)) continue;
    decoys.push_back({other, std::move(settled)});
  }
  std::ranges::stable_sort(decoys, std::greater(),
                           [](const SettledDecoy& decoy) { return decoy.trial->bent.llgs.back(); });
  return decoys;
}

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

std::optional<double> best_decoy_without(const Scorer& scorer, const Solution& leader,
                                         const CopyEvidence& copy, std::span<const SettledDecoy> decoys) {
  for (const auto& [trial, other] : decoys) {
    const bool is_turned_by_a_twin_law = is_twin_mate(scorer, leader, other);
    if (!is_turned_by_a_twin_law && !holds_copy(scorer, other, leader.copies[copy.first].pose, leader.group))
      return trial->bent.llgs.back();
  }
  return {};
}

std::vector<double> unbent_llgs_of(const Trial& leader, std::span<const SettledDecoy> decoys,
                                   const Trials& trials) {
  std::vector<const refine::BentPlacement*> placements{&leader.bent};
  for (const SettledDecoy& decoy : decoys) placements.push_back(&decoy.trial->bent);
  return trials.cross_validation().unbent_llgs(placements, leader.bent.stages_done(),
                                               trials.scorer().scheduler());
}

Proof describe_proof(const Trial& leader, std::span<const SettledDecoy> decoys, const Trials& trials) {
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
  const Trial& leader = *standings.leader;
  const Solution settled = trials.settled(leader);
  const std::vector<SettledDecoy> decoys = distinct_decoys(standings, settled, trials);
  const ChangedLeader changed(leader, trials);
  Proof& proof = evidence.proof.emplace(describe_proof(leader, decoys, trials));
  const int parts = leader.bent.model->parts();
  if (proof.operators > 1) proof.displaced_llg = changed.displaced(0, parts);

  for (CopyEvidence& copy : evidence.copies) {
    const int first = leader.first_part[copy.first];
    const int end = leader.first_part[copy.first + copy.count];
    // Parallel copies that lie a Patterson peak apart score wherever they lie, so all are moved together too.
    double otherwise = proof.displaced_llg.value_or(0);
    if (end - first < parts)
      otherwise = std::max({otherwise, changed.without(first, end), changed.displaced(first, end)});
    copy.bent = {proof.llg - otherwise};
    if (const std::optional<double> decoy = best_decoy_without(scorer, settled, copy, decoys))
      copy.bent->lead = proof.llg - *decoy;
    for (std::size_t i = 0; i < copy.parts.size(); ++i) {
      int part = leader.first_part[copy.first + i];
      for (PartEvidence& one : copy.parts[i]) {
        one.cross_validated_llg = proof.llg - changed.without(part, part + 1);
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

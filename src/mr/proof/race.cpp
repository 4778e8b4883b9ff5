#include "race.hpp"

#include <algorithm>

#include "sixfold/mr/verdict/gather.hpp"
#include "sixfold/mr/verdict/thresholds.hpp"

namespace sixfold {
namespace {

/// Right placements have pulled ahead by the end of these stages, at 2.5 Å.
constexpr int kFirstHeat = 3;
/// One that does not stand out after these, at 2 Å, will not be proved by the rest.
constexpr int kLastChance = 5;
constexpr std::size_t kFewestEntered = 3;
/// What a wrong copy adds to a cross-validated LLG, about, since its place was chosen with all reflections.
constexpr double kChanceLlgOfABentCopy = 6;

/// The first of each list in turn, then the second of each, and so on.
std::vector<std::size_t> dealt_in_turn(std::span<const std::vector<std::size_t>> lists) {
  std::size_t longest = 0;
  for (const std::vector<std::size_t>& list : lists) longest = std::max(longest, list.size());
  std::vector<std::size_t> all;
  for (std::size_t rank = 0; rank < longest; ++rank) {
    for (const std::vector<std::size_t>& list : lists) {
      if (rank < list.size() && std::ranges::count(all, list[rank]) == 0) all.push_back(list[rank]);
    }
  }
  return all;
}

struct FineScore {
  std::size_t candidate;
  double llg;
};

/// The `most` of `choice` that score best as rigid bodies, scored again with the finest reflections alone,
/// and put in that order. A rigid search is led by low resolution, where chance is strongest.
std::vector<FineScore> rank_finely(Trials& trials, std::span<const Solution> candidates,
                                   std::vector<std::size_t> choice, std::size_t most) {
  std::ranges::stable_sort(choice, std::greater(),
                           [&](std::size_t i) { return candidates[i].penalised_llg; });
  std::deque<BentTrial> unbent;
  std::vector<const refine::BentPlacement*> placements;
  std::vector<FineScore> scores;
  for (const std::size_t i : std::span(choice).first(std::min(choice.size(), most))) {
    std::optional<BentTrial> trial = trials.make(candidates[i]);
    if (!trial) continue;
    placements.push_back(&unbent.emplace_back(std::move(*trial)).bent);
    scores.push_back({i, 0});
  }
  const refine::CrossValidation& validation = trials.cross_validation();
  const std::vector<double> llgs =
      validation.unbent_llgs(placements, validation.stages(), trials.scorer().scheduler());
  for (std::size_t i = 0; i < scores.size(); ++i) scores[i].llg = llgs[i];
  std::ranges::stable_sort(scores, std::greater(), &FineScore::llg);
  return scores;
}

}  // namespace

/// Both the rigid ranking and the fine one count, for each number of copies.
std::vector<Solution> Race::in_order_of_promise(std::span<const Solution> candidates,
                                                std::size_t most) const {
  std::map<std::size_t, std::vector<std::size_t>> by_size;
  for (std::size_t i = 0; i < candidates.size(); ++i) by_size[candidates[i].copies.size()].push_back(i);
  std::vector<std::vector<std::size_t>> rankings;
  for (const auto& [size, choice] : by_size) {
    std::vector<std::size_t> order;
    for (const FineScore& score : rank_finely(trials_, candidates, choice, most / by_size.size() + 1))
      order.push_back(score.candidate);
    std::vector<std::size_t>& rigid = rankings.emplace_back(order);
    std::ranges::stable_sort(rigid, std::greater(),
                             [&](std::size_t i) { return candidates[i].penalised_llg; });
    rankings.push_back(std::move(order));
  }
  std::vector<Solution> ordered;
  for (const std::size_t i : dealt_in_turn(rankings)) ordered.push_back(candidates[i]);
  return ordered;
}

void Race::enter_new(std::span<const Solution> candidates, const BentTrial& best_so_far,
                     const ProofEffort& effort) {
  const double affordable =
      effort.budget / trials_.cross_validation().cost(*best_so_far.bent.model, kFirstHeat);
  const auto most = static_cast<std::size_t>(
      std::clamp(affordable, static_cast<double>(kFewestEntered), static_cast<double>(effort.entered)));
  std::size_t entered = 0;
  for (const Solution& solution : in_order_of_promise(candidates, effort.ranked * most / effort.entered)) {
    if (entered == most) break;
    if (trials_.find(solution) != nullptr) continue;
    running_.push_back(trials_.enter(solution));
    ++entered;
  }
}

double Race::added_llg(const BentTrial& trial, int stage) const {
  return trial.bent.llgs[stage] - (fixed_alone_ != nullptr ? fixed_alone_->bent.llgs[stage] : 0);
}

double Race::charged_llg(const BentTrial& trial, int stage) const {
  // The proof corrects translational NCS away, so one copy of a set predicts as well as the whole set.
  constexpr double kShareIfLone = 0.75;
  const std::vector<ModelCopy>& copies = trial.solution.copies;
  double sets = 0;
  for (const ModelCopy& copy : copies) sets += 1.0 / copy.pose.tncs_order;
  const bool is_lone = copies.size() == 1 && trials_.scorer().crystal().tncs() && fixed_alone_ == nullptr;
  return (is_lone ? kShareIfLone : 1) * added_llg(trial, stage) - kChanceLlgOfABentCopy * (sets - 1);
}

void Race::rank(int stage) {
  trials_.advance(running_, stage);
  if (fixed_alone_ != nullptr) trials_.advance({&fixed_alone_, 1}, stage);
  std::ranges::stable_sort(running_, std::greater(),
                           [&](const BentTrial* trial) { return charged_llg(*trial, stage); });
}

/// Near misses bend to the same placement.
void Race::keep_distinct(std::size_t count, const BentTrial& best_so_far) {
  std::vector<Solution> kept;
  std::erase_if(running_, [&](const BentTrial* trial) {
    if (std::ranges::count(decoys_, trial) > 0) return false;
    if (kept.size() >= count) return trial != &best_so_far;
    Solution settled = trials_.settled(*trial);
    const auto is_same = [&](const Solution& better) {
      return is_same_placement(trials_.scorer(), better, settled);
    };
    if (std::ranges::any_of(kept, is_same)) return trial != &best_so_far;
    kept.push_back(std::move(settled));
    return false;
  });
}

/// The same orientations at their next best position, and at their best in the other hand and with other
/// screw axes. Where the leader is only partly right, one of these is often the answer.
void Race::add_decoys(const BentTrial& leader, std::size_t count) {
  const Scorer& scorer = trials_.scorer();
  given_decoys_.push_back(&leader);
  if (scorer.fixed().empty() && scorer.crystal().operators() == 1) return;
  const Solution settled = trials_.settled(leader);
  std::vector<Solution> peaks = peaks_in_every_group(scorer, settled.whole_poses());
  std::erase_if(peaks, [&](const Solution& peak) {
    return is_same_placement(scorer, peak, settled) || is_same_placement(scorer, peak, leader.solution);
  });
  // First the best of each group, so that the groups are not crowded out by one's many peaks.
  std::vector<Solution> ordered;
  std::vector<Solution> later;
  for (Solution& peak : peaks)
    (std::ranges::count(ordered, peak.group, &Solution::group) == 0 ? ordered : later)
        .push_back(std::move(peak));
  ordered.insert(ordered.end(), later.begin(), later.end());
  decoys_.clear();
  for (Solution& peak : ordered) {
    peak.steps = leader.solution.steps;
    peak.penalised_llg = peak.last_llg = peak.llg;
    BentTrial* decoy = decoys_.size() < count ? trials_.enter(peak) : nullptr;
    if (decoy == nullptr || std::ranges::count(decoys_, decoy) > 0) continue;
    decoy->kind = peak.group == leader.solution.group ? Decoy::Kind::OtherPosition : Decoy::Kind::OtherGroup;
    decoys_.push_back(decoy);
    if (std::ranges::count(running_, decoy) == 0) running_.push_back(decoy);
  }
}

BentTrial* Race::best_searched() const {
  return *std::ranges::find_if(running_, [&](const BentTrial* trial) {
    return trial->solution.group < trials_.scorer().crystal().groups_tried();
  });
}

/// Whether the leader's only copy, or set of copies, is so far ahead that finer stages can change nothing.
bool Race::is_decided(int stage) const {
  constexpr double kFarAhead = 3;
  const BentTrial& leader = *running_.front();
  const double llg = added_llg(leader, stage);
  const Solution settled = trials_.settled(leader);
  const auto is_left_behind = [&](const BentTrial* other) {
    return kFarAhead * added_llg(*other, stage) < llg ||
           is_same_placement(trials_.scorer(), settled, trials_.settled(*other));
  };
  return static_cast<int>(leader.solution.copies.size()) == leader.solution.copies.front().pose.tncs_order &&
         llg >= kFarAhead * llg_to_prove(chance_) && std::ranges::all_of(running_, is_left_behind);
}

Standings Race::run(BentTrial& best_so_far, std::span<const Solution> candidates, const ProofEffort& effort) {
  constexpr std::size_t kMostSetsOfDecoys = 3;
  if (!trials_.scorer().fixed().empty()) fixed_alone_ = trials_.enter_exactly({.group = 0});
  if (std::ranges::count(running_, &best_so_far) == 0) running_.push_back(&best_so_far);
  enter_new(candidates, best_so_far, effort);
  const int last = trials_.cross_validation().stages();
  const std::size_t most_given_decoys = given_decoys_.size() + kMostSetsOfDecoys;
  const auto stands_out = [&](int stage) {
    return charged_llg(*best_searched(), stage) >= llg_of_interest(chance_);
  };
  int stage = kFirstHeat;
  for (std::size_t width = std::max(effort.entered / 4, effort.rivals + 1);; ++stage) {
    rank(stage);
    while (stands_out(stage) && std::ranges::count(given_decoys_, best_searched()) == 0 &&
           given_decoys_.size() < most_given_decoys) {
      add_decoys(*best_searched(), effort.decoys);
      rank(stage);
    }
    keep_distinct(width, best_so_far);
    width = std::max(width / 2, effort.rivals + 1);
    if (stage == last || is_decided(stage) || (stage >= kLastChance && !stands_out(stage))) break;
  }
  for (const BentTrial* trial : running_) stage = std::max(stage, trial->bent.stages_done());
  rank(stage);

  const bool is_beaten = stands_out(stage) && charged_llg(*best_searched(), stage) >=
                                                  charged_llg(best_so_far, stage) + threshold::kLeastLead;
  Standings standings{is_beaten ? best_searched() : &best_so_far, running_};
  std::erase(standings.others, standings.leader);
  return standings;
}

}  // namespace sixfold

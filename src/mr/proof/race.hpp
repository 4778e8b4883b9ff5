// Many placements start to bend, and fewer go on at each resolution.
#pragma once

#include <utility>

#include "trials.hpp"

namespace sixfold {

/// Every figure follows from the problem, and none from the hardware.
struct ProofEffort {
  std::size_t ranked;   ///< The most placements that are ranked again, unbent, with the finest reflections.
  std::size_t entered;  ///< The most that start to bend.
  double budget;        ///< For their first stages, in look-ups. It lowers both counts for large problems.
  std::size_t rivals;   ///< Those that go to the end beside the leader.
  std::size_t decoys;   ///< Made from the leader, if it stands out.
};

constexpr ProofEffort kQuickProof{16, 6, 3e8, 1, 2};
constexpr ProofEffort kDeepProof{96, 16, 1.5e9, 2, 3};
constexpr ProofEffort kFullProof{400, 36, 8e9, 2, 3};

/// All have done the same stages.
struct Standings {
  BentTrial* leader = nullptr;     ///< In a space group that was searched.
  std::vector<BentTrial*> others;  ///< Best first. Some may have bent to the leader's placement.

  void lead_with(BentTrial& trial) {
    others.push_back(std::exchange(leader, &trial));
    std::erase(others, &trial);
  }
};

class Race {
 public:
  Race(Trials& trials, double chance_llg) : trials_(trials), chance_(chance_llg) {}

  /// `best_so_far` is the leader unless another stands out, and clearly beats it. Those that finished earlier
  /// races run again.
  Standings run(BentTrial& best_so_far, std::span<const Solution> candidates, const ProofEffort& effort);

 private:
  std::vector<Solution> in_order_of_promise(std::span<const Solution> candidates, std::size_t most) const;
  void enter_new(std::span<const Solution> candidates, const BentTrial& best_so_far,
                 const ProofEffort& effort);
  void rank(int stage);
  void keep_distinct(std::size_t count, const BentTrial& best_so_far);
  void add_decoys(const BentTrial& leader, std::size_t count);
  double added_llg(const BentTrial& trial, int stage) const;
  double charged_llg(const BentTrial& trial, int stage) const;
  BentTrial* best_searched() const;
  bool is_decided(int stage) const;

  Trials& trials_;
  double chance_;
  std::vector<BentTrial*> running_;
  std::vector<BentTrial*> decoys_;              ///< Among those running. They run to the end.
  std::vector<const BentTrial*> given_decoys_;  ///< Those that decoys were made from.
  BentTrial* fixed_alone_ = nullptr;
};

}  // namespace sixfold

// Engines that take pieces of a list as they come free.
#pragma once

#include "sixfold/compute/job_cards.hpp"

namespace sixfold {

/// Independent items, for whichever engine is free.
struct PooledCall {
  std::size_t count = 0;
  Bytes bytes = 0;  ///< The most that an engine needs for any of them.
  /// Of an item. Short items are dealt in pieces that repay an engine's set-up. With zero, each is a piece.
  double look_ups = 0;
  /// Items that a card fails to finish are given again to another, so their inputs must stay as they were.
  std::function<void(Engine&, std::span<const std::size_t> items, const RoundDone&)> run;
};

/// Engines on all the cards, for rigid-body fits and refinements.
class RigidBodyGPUPool {
 public:
  explicit RigidBodyGPUPool(JobCards& cards) : cards_(cards) {}

  /// An engine takes its memory on first use.
  void reserve(std::span<const int> engines_of_card, Bytes engine_bytes);
  /// Lets the pool use an engine that is idle whenever it runs, on a card that has none reserved.
  void borrow(Engine& engine);
  /// Of the engines reserved on that card.
  void free_memory(int card);

  /// Runs pieces of `items`, each on whichever engine is free. Returns those for which no sound card was
  /// left.
  std::vector<std::size_t> run(const std::string& kind, const PooledCall& call,
                               std::vector<std::size_t> items, const RoundDone& done);

 private:
  std::vector<Engine*> usable_engines(const PooledCall& call, std::span<const CardRate> cards) const;

  JobCards& cards_;
  std::vector<std::unique_ptr<Engine>> owned_;
  std::vector<std::vector<Engine*>> of_card_;
};

}  // namespace sixfold

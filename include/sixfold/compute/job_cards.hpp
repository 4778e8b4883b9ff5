// One job's engines on each card, and the threads that drive them.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "sixfold/compute/engine.hpp"
#include "sixfold/compute/faults.hpp"

namespace sixfold {

/// A job's allowance on each card, and which of the cards have failed it.
class JobCards {
 public:
  using OnFault = std::function<void(int card, const std::string& what)>;

  JobCards(std::span<const std::shared_ptr<Card>> cards, std::span<const Bytes> limits,
           const std::string& faults, OnFault on_fault);

  int size() const { return static_cast<int>(states_.size()); }
  CardAllowance& operator[](int card) const { return states_[card]->allowance; }
  bool is_sound(int card) const { return !states_[card]->failed; }
  /// The items that the card has done.
  std::size_t items_done(int card) const { return states_[card]->items; }

  /// Runs `work` with the engine's card current. `work` passes on the RoundDone that it is given, which adds
  /// counting and any injected faults to `done`. False if the card has failed, now or earlier.
  bool attempt(Engine& engine, const RoundDone& done, const std::function<void(const RoundDone&)>& work);

 private:
  struct State {
    State(Card& card, Bytes limit, InjectedFaults injected) : allowance(card, limit), faults(injected) {}

    CardAllowance allowance;
    InjectedFaults faults;
    std::atomic<int> rounds = 0;
    std::atomic<std::size_t> items = 0;
    std::atomic<bool> failed = false;
  };

  std::vector<std::unique_ptr<State>> states_;
  OnFault on_fault_;
};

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
  std::vector<std::size_t> run(const PooledCall& call, std::vector<std::size_t> items, const RoundDone& done);

 private:
  std::vector<Engine*> usable_engines(const PooledCall& call, std::size_t& cards) const;

  JobCards& cards_;
  std::vector<std::unique_ptr<Engine>> owned_;
  std::vector<std::vector<Engine*>> of_card_;
};

/// Calls `task(i)` for each i on a thread of its own, and waits. Rethrows the first exception.
void run_side_by_side(std::size_t count, const std::function<void(std::size_t)>& task);

}  // namespace sixfold

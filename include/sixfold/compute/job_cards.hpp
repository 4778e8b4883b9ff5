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

/// A job's rooms, by card, and which of the cards have failed it.
class Rooms {
 public:
  using OnFault = std::function<void(int card, const std::string& what)>;

  Rooms(std::span<const std::shared_ptr<Card>> cards, std::span<const Bytes> limits,
        const std::string& faults, OnFault on_fault);

  int size() const { return static_cast<int>(states_.size()); }
  Room& operator[](int card) const { return states_[card]->room; }
  bool is_sound(int card) const { return !states_[card]->failed; }
  /// The items that the card has done.
  std::size_t items_done(int card) const { return states_[card]->items; }

  /// Runs `work` with the engine's card current. `work` passes on the RoundDone that it is given, which adds
  /// counting and any injected faults to `done`. False if the card has failed, now or earlier.
  bool attempt(Engine& engine, const RoundDone& done, const std::function<void(const RoundDone&)>& work);

 private:
  struct State {
    State(Card& card, Bytes limit, InjectedFaults injected) : room(card, limit), faults(injected) {}

    Room room;
    InjectedFaults faults;
    std::atomic<int> rounds = 0;
    std::atomic<std::size_t> items = 0;
    std::atomic<bool> failed = false;
  };

  std::vector<std::unique_ptr<State>> states_;
  OnFault on_fault_;
};

/// Each card's room for one call's buffers: on the search's own card the score engine, and on the others a
/// slice.
class ScoreEngines {
 public:
  ScoreEngines(Rooms& rooms, std::span<const Bytes> room_of_card);

  Engine& on(int card) const { return *engines_[card]; }
  /// The sound cards with room for `bytes_on(device)`, the own card first.
  std::vector<int> cards_with_room(const std::function<Bytes(const Device&)>& bytes_on) const;

 private:
  Rooms& rooms_;
  std::vector<std::unique_ptr<Engine>> engines_;
};

/// Rigid-body engines on all the cards.
class RigidBodyGPUPool {
 public:
  explicit RigidBodyGPUPool(Rooms& rooms) : rooms_(rooms) {}

  /// An engine takes its memory on first use.
  void reserve(std::span<const int> engines_of_card, Bytes engine_bytes);
  /// Lets fits use an engine that is idle whenever they run, on a card that has none reserved.
  void borrow(Engine& engine);
  /// Of the engines reserved on that card.
  void free_memory(int card);

  /// Each piece of `fits` runs on whichever engine is free, and its results take its place.
  /// Returns the places of the fits for which no sound card was left.
  std::vector<std::size_t> run(const LikelihoodTarget& target, const kernels::FitOptions& options,
                               std::span<Fit> fits, const RoundDone& done);

 private:
  std::vector<Engine*> usable_engines(const LikelihoodTarget& target, std::span<const Fit> fits,
                                      std::size_t& cards) const;

  Rooms& rooms_;
  std::vector<std::unique_ptr<Engine>> owned_;
  std::vector<std::vector<Engine*>> of_card_;
};

/// Calls `task(i)` for each i on a thread of its own, and waits. Rethrows the first exception.
void run_side_by_side(std::size_t count, const std::function<void(std::size_t)>& task);

}  // namespace sixfold

// One job's place on each card, and the threads that drive the cards.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "sixfold/compute/engine.hpp"
#include "sixfold/compute/faults.hpp"
#include "sixfold/compute/hardware.hpp"
#include "sixfold/planner/slices.hpp"

namespace sixfold {

/// Measured rates that differ by less than this factor may differ by chance.
constexpr double kClearlyFaster = 1.5;

/// A job's allowance on each card, and which of the cards have failed it. Cards go by their places in the
/// list.
class JobCards {
 public:
  using OnFault = std::function<void(int card, const std::string& what)>;

  /// Only `planned_bytes` and the own card are read from the plan, and the faults from the options.
  JobCards(std::span<const std::shared_ptr<Card>> cards, const Plan& plan, const HardwareOptions& options,
           OnFault on_fault);

  int size() const { return static_cast<int>(states_.size()); }
  CardAllowance& operator[](int card) const { return states_[card]->allowance; }
  bool is_sound(int card) const { return !states_[card]->failed; }
  /// The items that the card has done.
  std::size_t items_done(int card) const { return states_[card]->items; }

  int place_of(const Engine& engine) const;

  /// The sound cards that should share work of so many look-ups, of those that `has_room`. The first is the
  /// one to do it if only one does.
  std::vector<CardRate> cards_for(const std::string& kind, double look_ups,
                                  const std::function<bool(int card)>& has_room) const;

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

  static void inject_faults(State& state);

  std::vector<std::unique_ptr<State>> states_;
  int own_;
  OnFault on_fault_;
};

/// Calls `task(i)` for each i on a thread of its own, and waits. Rethrows the first exception.
void run_side_by_side(std::size_t count, const std::function<void(std::size_t)>& task);

}  // namespace sixfold

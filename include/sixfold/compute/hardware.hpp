// The cards and threads of a process, kept warm between jobs.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <typeindex>
#include <vector>

#include "sixfold/core/thread_pool.hpp"

namespace sixfold {

enum class DeviceChoice { Auto, Cpu, Gpu };

struct HardwareOptions {
  DeviceChoice device = DeviceChoice::Auto;
  std::vector<int> cards;  ///< CUDA ordinals; empty for all that are visible.
  int threads = 0;         ///< Zero for the CPUs that this process may use.
  /// The total bytes of each virtual card (zero for an even share of the device); empty for real cards.
  std::vector<std::uint64_t> virtual_cards;
  /// Faults to inject, for tests; see faults.hpp. If empty, SIXFOLD_FAULTS is read from the environment.
  std::string faults;
  /// For the CPU card; if empty, SIXFOLD_SIMD or else the fastest.
  std::string instruction_set;
  /// The threads of each virtual card on the CPU; empty for even shares.
  std::vector<int> card_threads;

  /// Called once, from any thread, when a card's context is lost. Only a new process can use a GPU again.
  std::function<void(int card, const std::string& what)> on_lost_context;
  /// For that process: the cards that were lost before, where `lose` is not injected again, and those of them
  /// that are to be left out.
  std::vector<int> lost_cards;
  std::vector<int> resting_cards;
};

struct CardInfo {
  int index = 0;
  std::string name;
  bool is_gpu = false;
  bool is_virtual = false;
  std::uint64_t total_bytes = 0;
  std::uint64_t resident_bytes = 0;
  std::uint64_t budget_bytes = 0;
};

/// Several jobs may share one, from different threads: each is admitted when its plan fits beside the others.
/// A job's own card is the first, unless it runs on `for_job()`.
class Hardware {
 public:
  struct State;

  /// Returns at once; CUDA contexts start in the background.
  explicit Hardware(HardwareOptions options = {});
  ~Hardware();
  Hardware(const Hardware&) = delete;
  Hardware& operator=(const Hardware&) = delete;

  /// The same cards and threads, for one of many jobs. Its own card is the one with the least work waiting
  /// when it first needs one, and stays so for as long as that card admits it.
  Hardware for_job() const { return {state_, true}; }

  ThreadPool& threads();
  /// Waits for the contexts. Throws InputError for a card that does not exist, and ResourceError if a GPU
  /// was demanded and there is none.
  std::vector<CardInfo> cards();
  /// Which device was taken and why, in one line.
  std::string choice();

  /// The one T that all jobs share, such as a cache. It is made on the first call.
  template <typename T>
  T& shared() {
    return *static_cast<T*>(
        shared(typeid(T), []() -> std::shared_ptr<void> { return std::make_shared<T>(); }));
  }

  State& state() { return *state_; }

  /// By its place among the cards.
  struct OwnCard {
    bool by_load = false;
    std::atomic<int> place = 0;  ///< Negative until it is chosen.
  };
  OwnCard& own_card() { return own_card_; }

 private:
  Hardware(std::shared_ptr<State> state, bool by_load);
  void* shared(std::type_index type, std::shared_ptr<void> (*make)());

  std::shared_ptr<State> state_;
  OwnCard own_card_;
};

}  // namespace sixfold

// The cards and threads of a process, kept warm between jobs.
#pragma once

#include <cstdint>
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
class Hardware {
 public:
  /// Returns at once; CUDA contexts start in the background.
  explicit Hardware(HardwareOptions options = {});
  ~Hardware();
  Hardware(const Hardware&) = delete;
  Hardware& operator=(const Hardware&) = delete;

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

  struct State;
  State& state() { return *state_; }

 private:
  void* shared(std::type_index type, std::shared_ptr<void> (*make)());

  std::unique_ptr<State> state_;
};

}  // namespace sixfold

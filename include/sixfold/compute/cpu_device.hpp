// The CPU as a card: threads and SIMD.
#pragma once

#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "sixfold/compute/device.hpp"
#include "sixfold/core/thread_pool.hpp"

namespace sixfold {

enum class InstructionSet { Scalar, Avx2, Avx512 };

/// Calls `use` with `set` as a constant, for a template's argument.
template <typename Use>
decltype(auto) with_constant(InstructionSet set, Use use) {
  using enum InstructionSet;
  if (set == Avx512) return use(std::integral_constant<InstructionSet, Avx512>());
  if (set == Avx2) return use(std::integral_constant<InstructionSet, Avx2>());
  return use(std::integral_constant<InstructionSet, Scalar>());
}

/// Of "avx512", "avx2" and "scalar", those that this CPU runs, fastest first. All give the same bits.
std::vector<std::string> instruction_sets();

/// With no `instruction_set`, takes SIXFOLD_SIMD from the environment, or else the fastest.
/// Throws InputError for one that this CPU lacks.
std::shared_ptr<Device> make_cpu_device(std::shared_ptr<ThreadPool> threads,
                                        std::string instruction_set = {});

/// Its work is done when a call returns.
class CpuStream final : public Stream {
 public:
  CpuStream(std::shared_ptr<ThreadPool> threads, InstructionSet set)
      : threads_(std::move(threads)), set_(set) {}

  ThreadPool& threads() const { return *threads_; }
  InstructionSet instruction_set() const { return set_; }

  /// Calls `task(begin, end)` on the threads, for consecutive ranges of `grain` indices.
  template <typename Task>
  void over(int count, int grain, Task task) const {
    threads_->for_ranges(count, grain, [&](std::size_t begin, std::size_t end) {
      task(static_cast<int>(begin), static_cast<int>(end));
    });
  }

  void upload(void* to, const void* from, std::size_t bytes) override { copy(to, from, bytes); }
  void download(void* to, const void* from, std::size_t bytes) override { copy(to, from, bytes); }
  void copy(void* to, const void* from, std::size_t bytes) override;
  void clear(void* at, std::size_t bytes) override;
  void wait() override { require_current(); }
  CpuStream* on_cpu() override {
    require_current();
    return this;
  }

 private:
  std::shared_ptr<ThreadPool> threads_;
  InstructionSet set_;
};

}  // namespace sixfold

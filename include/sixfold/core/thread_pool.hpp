// The threads that all host work shares.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>

namespace sixfold {

/// The CPUs that this process may use: its affinity mask, capped by its control group's quota.
int available_threads();

/// Loops may be started from several threads at once, and from inside another loop.
/// Results must not depend on the thread count: cut work into pieces of a fixed size, and combine in order.
class ThreadPool {
 public:
  /// `threads` counts the caller, so a pool of one starts no thread.
  explicit ThreadPool(int threads);
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  int size() const;
  /// Calls `task(i)` for each i below `count`, and waits. Rethrows the exception of the lowest i that threw.
  void for_each(std::size_t count, const std::function<void(std::size_t)>& task);
  /// Calls `task(begin, end)` on consecutive ranges of `grain` items.
  void for_ranges(std::size_t count, std::size_t grain,
                  const std::function<void(std::size_t, std::size_t)>& task);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace sixfold

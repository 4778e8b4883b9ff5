#include "sixfold/core/thread_pool.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include <sched.h>

#include "sixfold/core/control_groups.hpp"

namespace sixfold {
namespace {

// Loops of a search follow each other within microseconds, sooner than a sleeping thread wakes.
constexpr std::chrono::microseconds kSpinTime{100};

template <typename Condition>
bool spin_until(Condition condition) {
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::yield();
  }
  return true;
}

struct Loop {
  Loop(std::size_t items, const std::function<void(std::size_t)>& work) : count(items), task(work) {}

  /// Takes items until none is left. After a failure, the rest are counted but not run.
  void help() {
    for (std::size_t i = next++; i < count; i = next++) {
      if (i < failed_at) run(i);
      if (++finished == count) {
        const std::lock_guard lock(mutex);
        done.notify_all();
      }
    }
  }

  void run(std::size_t i) {
    try {
      task(i);
    } catch (...) {
      const std::lock_guard lock(mutex);
      if (i < failed_at) {
        failed_at = i;
        failure = std::current_exception();
      }
    }
  }

  const std::size_t count;
  const std::function<void(std::size_t)>& task;
  std::atomic<std::size_t> next = 0;
  std::atomic<std::size_t> finished = 0;
  std::atomic<std::size_t> failed_at = SIZE_MAX;
  std::exception_ptr failure;
  std::mutex mutex;
  std::condition_variable done;
};

}  // namespace

int available_threads() {
  cpu_set_t mask;
  int threads = sched_getaffinity(0, sizeof mask, &mask) == 0
                    ? CPU_COUNT(&mask)
                    : static_cast<int>(std::thread::hardware_concurrency());
  if (const auto cpus = control_group_limits().cpus; cpus && *cpus < threads)
    threads = static_cast<int>(std::ceil(*cpus));
  return std::max(threads, 1);
}

struct ThreadPool::State {
  void work() {
    std::unique_lock lock(mutex);
    while (!stopping) {
      // The newest loop first, so that a nested loop ends before its parent starts more items.
      const auto open = std::find_if(loops.rbegin(), loops.rend(),
                                     [](const auto& loop) { return loop->next < loop->count; });
      if (open != loops.rend()) {
        // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): the list changes once it is unlocked.
        const std::shared_ptr<Loop> loop = *open;
        lock.unlock();
        loop->help();
        lock.lock();
        continue;
      }
      const std::size_t seen = posted;
      lock.unlock();
      spin_until([&] { return posted != seen; });
      lock.lock();
      wake.wait(lock, [&] { return stopping || posted != seen; });
    }
  }

  std::mutex mutex;
  std::condition_variable wake;
  std::vector<std::shared_ptr<Loop>> loops;
  std::atomic<std::size_t> posted = 0;
  bool stopping = false;
  std::vector<std::thread> workers;
};

ThreadPool::ThreadPool(int threads) : state_(std::make_unique<State>()) {
  for (int i = 1; i < threads; ++i) state_->workers.emplace_back([state = state_.get()] { state->work(); });
}

ThreadPool::~ThreadPool() {
  {
    const std::lock_guard lock(state_->mutex);
    state_->stopping = true;
  }
  state_->wake.notify_all();
  for (std::thread& worker : state_->workers) worker.join();
}

int ThreadPool::size() const { return static_cast<int>(state_->workers.size()) + 1; }

void ThreadPool::for_each(std::size_t count, const std::function<void(std::size_t)>& task) {
  if (count < 2 || state_->workers.empty()) {
    for (std::size_t i = 0; i < count; ++i) task(i);
    return;
  }
  const auto loop = std::make_shared<Loop>(count, task);
  {
    const std::lock_guard lock(state_->mutex);
    state_->loops.push_back(loop);
    ++state_->posted;
  }
  state_->wake.notify_all();
  loop->help();
  {
    const std::lock_guard lock(state_->mutex);
    std::erase(state_->loops, loop);
  }
  const auto all_finished = [&] { return loop->finished == count; };
  spin_until(all_finished);
  std::unique_lock lock(loop->mutex);
  loop->done.wait(lock, all_finished);
  if (loop->failure) std::rethrow_exception(std::exchange(loop->failure, nullptr));
}

void ThreadPool::for_ranges(std::size_t count, std::size_t grain,
                            const std::function<void(std::size_t, std::size_t)>& task) {
  for_each((count + grain - 1) / grain,
           [&](std::size_t i) { task(i * grain, std::min(count, (i + 1) * grain)); });
}

}  // namespace sixfold

// Unlike steps side by side, so that the serial part of each overlaps the loops of the others.
#pragma once

#include <functional>
#include <vector>

#include "sixfold/core/thread_pool.hpp"

namespace sixfold {

inline void run_together(ThreadPool& threads, const std::vector<std::function<void()>>& steps) {
  threads.for_each(steps.size(), [&](std::size_t i) { steps[i](); });
}

}  // namespace sixfold

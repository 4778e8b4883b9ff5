// For tests that give jobs to the scripted worker.
#pragma once

#include <chrono>
#include <functional>
#include <stdexcept>
#include <string>
#include <thread>

#include "sixfold/service/batch/system.hpp"
#include "support/scratch_folder.hpp"

namespace sixfold::testing {

/// How often the job with that data file has been started.
inline std::size_t starts(const ScratchFolder& folder, const std::string& data) {
  return read_whole_file(folder / (data + ".starts")).value_or("").size();
}

/// The limit only keeps a broken test from hanging.
inline void wait_until(const std::function<bool()>& condition) {
  const auto limit = std::chrono::steady_clock::now() + std::chrono::minutes(3);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > limit)
      throw std::runtime_error("what the test waits for never happened");
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

}  // namespace sixfold::testing

// How a running job talks to its caller. Library code never prints.
#pragma once

#include <atomic>
#include <functional>
#include <string_view>

#include "sixfold/core/errors.hpp"

namespace sixfold {

/// Callbacks may be empty. They may come from any thread of the job, but never two at once.
struct Monitor {
  /// The step under way, and the share of it that is done, from 0 to 1.
  std::function<void(std::string_view step, double done)> on_progress;
  /// A line worth keeping: the device chosen, a copy placed, how long a step is likely to take.
  std::function<void(std::string_view line)> on_message;
  std::function<void(std::string_view line)> on_warning;
  /// Set it from any thread to make the job throw Cancelled.
  const std::atomic<bool>* cancel = nullptr;

  void progress(std::string_view step, double done) const {
    if (on_progress) on_progress(step, done);
  }
  void message(std::string_view line) const {
    if (on_message) on_message(line);
  }
  void warning(std::string_view line) const {
    if (on_warning) on_warning(line);
  }
  void check_cancelled() const {
    if (cancel != nullptr && cancel->load()) throw Cancelled();
  }
};

}  // namespace sixfold

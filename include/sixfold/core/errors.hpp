// The kinds of failure that users can act on. Any other exception is an internal error (exit 1).
#pragma once

#include <stdexcept>

namespace sixfold {

/// Bad input or usage (exit 2). The message is one line: the file, the place, the cause and the remedy.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Out of memory, disk or cards (exit 5). A retry may help.
class ResourceError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The caller asked for the job to stop. No output is written.
class Cancelled : public std::runtime_error {
 public:
  Cancelled() : std::runtime_error("cancelled") {}
};

}  // namespace sixfold

// How a job, or the program, ends.
#pragma once

#include <string>

namespace sixfold {

/// These numbers are released, and are stored in batch folders and job databases.
enum class ExitCode { Solved = 0, Internal = 1, BadInput = 2, NoSolution = 3, Open = 4, OutOfResources = 5 };

constexpr int number_of(ExitCode code) { return static_cast<int>(code); }

struct JobExit {
  ExitCode code = ExitCode::Solved;
  std::string failure;  ///< The reason, if the verdict is `error`.
};

/// The exit of the exception being handled.
JobExit current_failure();

}  // namespace sixfold

// How a benchmark joins `sixfold-bench`. Each file in this folder registers its own:
//
//   const Registration registration("name", "What it measures", [](Context& context) { context.report(...);
//   });
#pragma once

#include <cmath>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "sixfold/compute/hardware.hpp"

namespace sixfold::bench {

struct Figure {
  std::string benchmark;
  std::string what;
  double value = 0;
  std::string unit;
};

/// Thrown by a benchmark that cannot run here. It is listed as skipped, with the reason.
struct Skip {
  std::string reason;
};

struct Context {
  HardwareOptions hardware;        ///< From the command line.
  std::filesystem::path program;   ///< The `sixfold` program, for timing whole processes.
  std::filesystem::path corpus;    ///< From --corpus or SIXFOLD_CORPUS; may be empty.
  std::filesystem::path campaign;  ///< From --campaign; may be empty.
  std::filesystem::path scratch;   ///< An empty folder, removed afterwards.
  bool small = false;              ///< Whether to use small sizes, only to see that it runs.
  std::function<void(const std::string& what, double value, const std::string& unit)> report;

  /// The folder of a corpus case. Throws Skip if there is none.
  std::filesystem::path case_folder(const std::string& name) const;
  /// The words of `sixfold TASK` for a corpus case, as far as its data and models. Throws Skip.
  std::vector<std::string> case_words(const std::string& name, const std::string& task) const;
  /// Runs `program` with its output discarded, and returns the seconds that it took. Throws if it is killed,
  /// or if its exit code is not that of a verdict.
  double run_program(const std::vector<std::string>& words) const;
};

struct Registration {
  Registration(const char* name, const char* description, std::function<void(Context&)> run);
};

struct Times {
  double seconds = INFINITY;
  double cpu_seconds = INFINITY;  ///< Summed over threads. Other work on the machine disturbs it least.
};

/// The least of each over `repeats` runs.
Times best_times(int repeats, const std::function<void()>& work);
/// Only the seconds on the clock.
double best_time(int repeats, const std::function<void()>& work);

}  // namespace sixfold::bench

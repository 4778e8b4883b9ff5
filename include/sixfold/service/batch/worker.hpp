// The process that holds the cards and runs jobs for a supervisor.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "sixfold/core/exit_code.hpp"
#include "sixfold/core/monitor.hpp"

namespace sixfold {

/// A job as it would be typed, less the program's name.
struct JobWords {
  std::vector<std::string> words;
  std::filesystem::path folder;  ///< What relative paths start from.
};

struct WorkerStart {
  std::string device;      ///< Which cards were chosen, and why.
  int jobs = 1;            ///< How many it runs side by side.
  std::vector<int> cards;  ///< None if it has only the whole CPU.
};

/// May be called from any thread.
using ReportLostContext = std::function<void(int card, const std::string& what)>;

struct WorkerEngine {
  /// Waits for the cards. Throws if no job could run.
  std::function<WorkerStart(ReportLostContext)> start;
  /// Called from several threads at once.
  std::function<JobExit(const JobWords&, const Monitor&)> run;
};

/// Takes orders from the socket on standard input. Ends the process with its supervisor.
[[noreturn]] void run_worker(const WorkerEngine& engine);

}  // namespace sixfold

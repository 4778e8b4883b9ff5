// What the commands for many jobs share.
#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "sixfold/compute/hardware.hpp"
#include "sixfold/service/batch/supervisor.hpp"

namespace CLI {
class App;
class Option;
}  // namespace CLI

namespace sixfold::cli {

struct WorkerSettings {
  HardwareOptions hardware;
  int jobs = 0;  ///< Zero to suit the threads.

  /// This program's `command`, with these settings.
  std::vector<std::string> words(const char* command) const;
  WorkerOptions worker() const;
};

/// `--jobs` and the hardware options.
void add_worker_options(CLI::App& command, WorkerSettings& settings);
CLI::Option* add_count_option(CLI::App& command, const std::string& name, const std::string& help, int& count,
                              int lowest = 1);

/// Counts SIGINT and SIGTERM from the first call on.
struct StopSignals {
  std::atomic<int> count = 0;
  std::atomic<bool> any = false;
  std::atomic<int> last = 0;
};
const StopSignals& watch_stop_signals();

void add_batch_commands(CLI::App& app, ExitCode& exit_code);
void add_server_commands(CLI::App& app, ExitCode& exit_code);

}  // namespace sixfold::cli

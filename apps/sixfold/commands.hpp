// The program's commands. Each is declared on the parser, and runs as its callback.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "console.hpp"
#include "sixfold/compute/hardware.hpp"
#include "sixfold/core/exit_code.hpp"
#include "sixfold/job/request.hpp"

namespace CLI {
class App;
}

namespace sixfold::cli {

/// What the options fill in, and what a command leaves. It is never destroyed.
struct Invocation {
  std::vector<std::string> words;  ///< As given.
  Request request;
  HardwareOptions hardware_options;
  bool json = false;
  bool quiet = false;

  std::optional<Hardware> hardware;
  bool job_started = false;  ///< From then on, PREFIX.json is the job's to write.
  ExitCode exit_code = ExitCode::Solved;

  /// For a command that runs one job at most.
  Hardware& start_hardware();
};

/// Starts the hardware and calls `job`. An interrupt ends the process, and leaves no staged file at `prefix`.
void run_one_job(Invocation& invocation, const std::shared_ptr<Console>& console,
                 const std::filesystem::path& prefix,
                 const std::function<void(Hardware&, const Monitor&)>& job);

/// run, mr, validate, refine and screen.
void add_job_commands(CLI::App& app, Invocation& invocation);
void add_dimple_command(CLI::App& app, Invocation& invocation);
/// DIMPLE takes any beginning of an option that no other shares.
std::vector<std::string> with_options_spelt_out(const CLI::App& command, std::vector<std::string> words);
/// plan, devices and inspect.
void add_query_commands(CLI::App& app, Invocation& invocation);
void add_simulate_command(CLI::App& app);
/// manual and completions, which describe the other commands.
void add_manual_commands(CLI::App& app);

}  // namespace sixfold::cli

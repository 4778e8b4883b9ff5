// The commands that run many jobs: batch, serve, submit, jobs and cancel.
#pragma once

#include "sixfold/core/exit_code.hpp"

namespace CLI {
class App;
}

namespace sixfold {

/// Also adds the hidden commands by which this program starts its own workers and Slurm tasks. A command runs
/// as it is parsed, prints, and sets `exit_code`; it throws InputError or ResourceError for the caller to
/// report.
void add_service_commands(CLI::App& app, ExitCode& exit_code);

}  // namespace sixfold

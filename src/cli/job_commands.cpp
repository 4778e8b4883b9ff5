#include <csignal>

#include <CLI/CLI.hpp>

#include "commands.hpp"
#include "console.hpp"
#include "interrupt.hpp"
#include "sixfold/job/job.hpp"
#include "sixfold/options/options.hpp"
#include "sixfold/options/values.hpp"
#include "sixfold/report/outputs.hpp"
#include "sixfold/report/text.hpp"

namespace sixfold::cli {
namespace {

using Job = std::function<Outcome(Hardware&, const Monitor&)>;

void report(const Outcome& outcome, const std::filesystem::path& prefix, Console& console) {
  console.erase_bar();
  if (outcome.result.verdict == Verdict::Error) {
    print_error(outcome.result.reason);
    return;
  }
  for (const std::string& warning : outcome.result.warnings) console.warn(warning);
  print_text(text_summary(outcome.result));
  print_text("Report: " + printable(prefix.string()) + "_report.html");
}

void supervise(Invocation& invocation, const Job& job) {
  // A reader that leaves early, such as `head`, must not cost the user the result.
  std::signal(SIGPIPE, SIG_IGN);
  const auto console = std::make_shared<Console>(invocation.quiet);
  Monitor monitor = console->monitor();
  monitor.cancel = &watch_for_interrupt([console, prefix = invocation.request.prefix] {
    console->erase_bar();
    print_error("interrupted");
    remove_staged_outputs(prefix);
  });
  // The CUDA contexts start here, in the background, while the job reads its files.
  Hardware& hardware = invocation.start_hardware();
  invocation.job_started = true;
  try {
    const Outcome outcome = job(hardware, monitor);
    report(outcome, invocation.request.prefix, *console);
    invocation.exit_code = static_cast<int>(outcome.exit_code);
  } catch (const Cancelled&) {
    yield_to_interrupt();
  } catch (...) {
    console->erase_bar();
    throw;
  }
}

void add_shared_options(CLI::App& command, Invocation& invocation) {
  add_prefix_option(command, invocation.request.prefix, true);
  add_switch(command, "-q,--quiet", "Show only warnings, errors and the result", invocation.quiet);
  add_job_options(command, invocation.request);
  add_hardware_options(command, invocation.hardware_options);
}

void add_task_command(CLI::App& app, Invocation& invocation, Task task, const char* name, const char* help) {
  CLI::App& command = *app.add_subcommand(name, help);
  add_model_option(command, invocation.request);
  add_shared_options(command, invocation);
  command.callback([&invocation, task] {
    invocation.request.task = task;
    supervise(invocation, [&](Hardware& hardware, const Monitor& monitor) {
      return run_job(invocation.request, hardware, monitor);
    });
  });
}

}  // namespace

void add_job_commands(CLI::App& app, Invocation& invocation) {
  add_task_command(app, invocation, Task::Run, "run",
                   "Validate the model if its cell fits the data; search if not, or if that fails");
  add_task_command(app, invocation, Task::MolecularReplacement, "mr",
                   "Place models by molecular replacement");
  add_task_command(app, invocation, Task::Validate, "validate",
                   "Fit and judge a model that is already placed");
}

}  // namespace sixfold::cli

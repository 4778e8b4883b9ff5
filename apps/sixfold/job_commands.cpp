#include <csignal>

#include <CLI/CLI.hpp>

#include "commands.hpp"
#include "console.hpp"
#include "interrupt.hpp"
#include "sixfold/job/options/options.hpp"
#include "sixfold/job/options/values.hpp"
#include "sixfold/job/screen.hpp"
#include "sixfold/report/outputs.hpp"
#include "sixfold/report/text.hpp"

namespace sixfold::cli {
namespace {

/// It may leave a table, to be shown above the summary.
using Job = std::function<Outcome(Hardware&, const Monitor&, std::string& table)>;

void report(const Outcome& outcome, const std::string& table, const std::filesystem::path& prefix,
            Console& console) {
  console.erase_bar();
  if (outcome.result.verdict == Verdict::Error) {
    print_error(outcome.failure);
    return;
  }
  for (const std::string& warning : outcome.result.warnings) console.warn(warning);
  if (!table.empty()) print_text(table + "\n");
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
    std::string table;
    const Outcome outcome = job(hardware, monitor, table);
    report(outcome, table, invocation.request.prefix, *console);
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
  add_overwrite_option(command, invocation.request.overwrite);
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
    supervise(invocation, [&](Hardware& hardware, const Monitor& monitor, std::string& /*table*/) {
      return run_job(invocation.request, hardware, monitor);
    });
  });
}

void add_screen_command(CLI::App& app, Invocation& invocation) {
  CLI::App& command = *app.add_subcommand("screen", "Rank many candidate models against one data set");
  add_value_option(command, "--library", "DIR", "A folder of models", [&](const std::string& text) {
    invocation.library = parse_path(text);
  })->required();
  add_shared_options(command, invocation);
  command.callback([&invocation] {
    invocation.request.task = Task::MolecularReplacement;
    supervise(invocation, [&](Hardware& hardware, const Monitor& monitor, std::string& table) {
      ScreenOutcome outcome = screen_library(invocation.request, invocation.library, hardware, monitor);
      table = outcome.table_text;
      return std::move(outcome.best);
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
  add_screen_command(app, invocation);
}

}  // namespace sixfold::cli

#include <csignal>

#include <CLI/CLI.hpp>

#include "commands.hpp"
#include "console.hpp"
#include "interrupt.hpp"
#include "sixfold/job/options/options.hpp"
#include "sixfold/job/options/values.hpp"
#include "sixfold/report/outputs.hpp"
#include "sixfold/report/run_text.hpp"
#include "sixfold/report/text.hpp"
#include "sixfold/service/run_request.hpp"

namespace sixfold::cli {
namespace {

void report(const Result& result, const Invocation& invocation, Console& console) {
  const std::filesystem::path& prefix = invocation.request.prefix;
  console.erase_bar();
  if (invocation.json) print_text(result_json(result));
  if (result.verdict == Verdict::Error) {
    print_error(result.error.failure);
    return;
  }
  for (const std::string& warning : warnings_of(result)) console.warn(warning);
  if (invocation.json) return;
  if (!result.ranking.empty()) print_text(ranking_summary(result.ranking) + "\n");
  print_text(text_summary(result, prefix.string()));
  if (result.refined) print_text("Refined model: " + printable(prefix.string()) + "_refined.cif");
  print_text("Report: " + printable(prefix.string()) + "_report.html");
}

void run_task(Invocation& invocation, Task task) {
  invocation.request.settings.task = task;
  const auto console = std::make_shared<Console>(invocation.quiet);
  run_one_job(invocation, console, invocation.request.prefix,
              [&](Hardware& hardware, const Monitor& monitor) {
                const Result result = run_request(invocation.request, hardware, monitor);
                report(result, invocation, *console);
                invocation.exit_code = exit_code_of(result);
              });
}

void add_shared_options(CLI::App& command, Invocation& invocation) {
  add_prefix_option(command, invocation.request.prefix, true);
  add_overwrite_option(command, invocation.request.overwrite);
  add_switch(command, "-q,--quiet", "Show only warnings, errors and the result", invocation.quiet);
  add_switch(command, "--json", "Print PREFIX.json in place of the summary", invocation.json);
  add_job_options(command, invocation.request);
  add_hardware_options(command, invocation.hardware_options);
}

void add_task_command(CLI::App& app, Invocation& invocation, Task task, const char* name, const char* help) {
  CLI::App& command = *app.add_subcommand(name, help);
  add_model_option(command, invocation.request);
  add_shared_options(command, invocation);
  command.callback([&invocation, task] { run_task(invocation, task); });
}

void add_screen_command(CLI::App& app, Invocation& invocation) {
  CLI::App& command = *app.add_subcommand("screen", "Rank many candidate models against one data set");
  add_value_option(command, "--library", "DIR", "A folder of models", [&](const std::string& text) {
    invocation.request.library = parse_path(text);
  })->required();
  add_shared_options(command, invocation);
  command.callback([&invocation] { run_task(invocation, Task::MolecularReplacement); });
}

}  // namespace

void run_one_job(Invocation& invocation, const std::shared_ptr<Console>& console,
                 const std::filesystem::path& prefix,
                 const std::function<void(Hardware&, const Monitor&)>& job) {
  // A reader that leaves early, such as `head`, must not cost the user the result.
  std::signal(SIGPIPE, SIG_IGN);
  Monitor monitor = console->monitor();
  monitor.cancel = &watch_for_interrupt([console, prefix] {
    console->erase_bar();
    print_error("interrupted");
    remove_staged_outputs(prefix);
  });
  // The CUDA contexts start here, in the background, while the job reads its files.
  Hardware& hardware = invocation.start_hardware();
  invocation.job_started = true;
  try {
    job(hardware, monitor);
  } catch (const Cancelled&) {
    yield_to_interrupt();
  } catch (...) {
    console->erase_bar();
    throw;
  }
}

void add_job_commands(CLI::App& app, Invocation& invocation) {
  add_task_command(
      app, invocation, Task::Run, "run",
      "Validate the model if its cell fits the data; search if not, or if that fails; then refine");
  add_task_command(app, invocation, Task::MolecularReplacement, "mr",
                   "Place models by molecular replacement");
  add_task_command(app, invocation, Task::Validate, "validate",
                   "Fit and judge a model that is already placed");
  add_task_command(app, invocation, Task::Refine, "refine",
                   "Refine a model where it stands, with restraints");
  add_screen_command(app, invocation);
}

}  // namespace sixfold::cli

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <memory>

#include <CLI/CLI.hpp>
#include <fmt/format.h>
#include <gemmi/util.hpp>

#include "console.hpp"
#include "service.hpp"
#include "sixfold/io/file_kind.hpp"
#include "sixfold/io/read_model.hpp"
#include "sixfold/job/options/options.hpp"
#include "sixfold/job/options/values.hpp"
#include "sixfold/report/text.hpp"
#include "sixfold/service/batch/batch.hpp"
#include "sixfold/service/batch/fields.hpp"

namespace sixfold::cli {
namespace {

using Text = const std::string&;

struct BatchWords {
  BatchOptions batch;
  SlurmOptions slurm;
  WorkerSettings settings;
  bool on_slurm = false;
  bool quiet = false;
  int task = 0;
  std::vector<std::string> files;
  Request job;  ///< What the options for every job say.
  std::vector<const CLI::Option*> job_options;
};

/// If a signal stops the work, the process dies of it, so that a shell's loop stops too.
void run_until_signal(bool quiet, const std::function<void(const Monitor&)>& work) {
  const StopSignals& signals = watch_stop_signals();
  try {
    Console console(quiet);
    Monitor monitor = console.monitor();
    monitor.cancel = &signals.any;
    work(monitor);
  } catch (const Cancelled&) {
    print_error("interrupted; the same command goes on from here");
    std::signal(signals.last, SIG_DFL);
    std::raise(signals.last);
    throw;
  }
}

void add_options_for_every_job(CLI::App& command, BatchWords& given) {
  const std::size_t before = command.get_options().size();
  add_model_option(command, given.job);
  command.get_option("--model")->required(false);
  add_optional_job_options(command, given.job);
  const std::vector<CLI::Option*> options = command.get_options();
  given.job_options.assign(options.begin() + static_cast<std::ptrdiff_t>(before), options.end());
}

/// A manifest's jobs start from its own folder, so for them a path must be absolute.
std::vector<std::string> words_for_every_job(const BatchWords& given) {
  std::vector<std::string> words;
  for (const CLI::Option* option : given.job_options) {
    if (option->get_expected_min() == 0) {
      // A switch may be turned off again, as in --no-maps=false.
      if (option->count() > 0 && option->as<bool>()) words.push_back(option->get_name());
      continue;
    }
    const bool must_be_absolute = given.job.models.empty() && option->get_type_name().starts_with("FILE");
    for (Text value : option->results()) {
      words.push_back(option->get_name());
      words.push_back(must_be_absolute ? std::filesystem::absolute(value).string() : value);
    }
  }
  return words;
}

/// With --model the files are data; without it, the one file is a manifest.
void settle_jobs(BatchWords& given) {
  given.batch.job_options = words_for_every_job(given);
  if (!given.job.models.empty()) {
    // One error is clearer than the same for every crystal.
    for (const ModelRequest& model : given.job.models) read_model(model.file);
    if (!given.job.free_from.empty()) file_kind(given.job.free_from);
    given.batch.data_files = given.files;
    return;
  }
  if (given.files.size() > 1)
    throw InputError(
        fmt::format("'{}' is a second file; give one manifest, or data files and --model", given.files[1]));
  if (gemmi::giends_with(given.files[0], ".mtz"))
    throw InputError(given.files[0] + ": data files need --model; only a manifest goes without");
  given.batch.manifest = given.files[0];
}

ExitCode batch(BatchWords& given, const std::vector<std::string>& from_separator) {
  settle_jobs(given);
  given.batch.threads = given.settings.hardware.threads;
  if (from_separator.size() > 1) {
    if (!given.on_slurm) throw InputError("the words after -- are for sbatch, and need --slurm");
    given.slurm.sbatch_options.assign(from_separator.begin() + 1, from_separator.end());
  }
  given.batch.worker = given.settings.worker();
  given.slurm.task_command = given.settings.words("slurm-task");
  if (given.on_slurm) given.batch.slurm = given.slurm;
  BatchResult result;
  run_until_signal(given.quiet, [&](const Monitor& monitor) { result = run_batch(given.batch, monitor); });
  print_text(fmt::format("{}\nSummary: {}", result.tally,
                         printable((given.batch.output / "summary.html").string())));
  if (result.has_campaign_page)
    print_text("Campaign: " + printable((given.batch.output / "campaign.html").string()));
  return result.exit_code;
}

void slurm_task(BatchWords& given) {
  // Not every cluster confines a task to the CPUs that it asked for.
  const char* allotted = std::getenv("SLURM_CPUS_ON_NODE");
  if (int& threads = given.settings.hardware.threads; threads == 0 && allotted != nullptr) {
    threads = std::min(parse_field<int>(allotted).value_or(0), available_threads());
  }
  run_until_signal(false, [&](const Monitor& monitor) {
    run_slurm_task(given.batch.manifest, given.task, given.settings.worker(), monitor);
  });
}

void add_slurm_options(CLI::App& command, BatchWords& given) {
  command.usage(
      "sixfold batch (MANIFEST | DATA... --model M) -o DIR [OPTIONS] [--slurm [-- SBATCH_OPTIONS...]]");
  command.prefix_command(CLI::PrefixCommandMode::SeparatorOnly);
  command.option_defaults()->group("Slurm");
  CLI::Option* slurm =
      add_switch(command, "--slurm", "Run the jobs as a Slurm job array, and follow it", given.on_slurm);
  add_count_option(command, "--jobs-per-task", "The jobs in each task of the array (20)",
                   given.slurm.jobs_per_task)
      ->needs(slurm);
  add_count_option(command, "--max-tasks", "The most tasks that run at once", given.slurm.most_tasks_at_once)
      ->needs(slurm);
}

}  // namespace

void add_batch_commands(CLI::App& app, ExitCode& exit_code) {
  const auto given = std::make_shared<BatchWords>();
  CLI::App& command =
      *app.add_subcommand("batch", "Run many crystals, or the jobs of a manifest, here or through Slurm");
  add_value_option(command, "FILES", "",
                   "Data files, with --model; or a manifest: a table with the header id data model options",
                   [given](Text text) { given->files.push_back(parse_path(text)); })
      ->required()
      ->allow_extra_args();
  add_value_option(command, "-o,--output", "DIR", "Job ID writes DIR/ID/ID; a rerun does only what is left",
                   [given](Text text) { given->batch.output = parse_path(text); })
      ->required();
  add_value_option(command, "--command", "run|mr|validate|refine", "What to do with each row (run)",
                   [given](Text text) {
                     parse_choice(text, {"run", "mr", "validate", "refine"});
                     given->batch.command = text;
                   });
  add_switch(command, "--force", "Run the finished jobs too", given->batch.force);
  add_overwrite_option(command, given->batch.overwrite);
  add_switch(command, "-q,--quiet", "Show only warnings, errors and the tally", given->quiet);
  add_options_for_every_job(command, *given);
  add_worker_options(command, given->settings);
  add_slurm_options(command, *given);
  command.callback([given, &command, &exit_code] { exit_code = batch(*given, command.remaining()); });

  CLI::App& task = *app.add_subcommand("slurm-task", "Run one task of a batch's array")->group("");
  add_value_option(task, "PLAN", "", "The jobs of the array", [given](Text text) {
    given->batch.manifest = parse_path(text);
  })->required();
  add_count_option(task, "TASK", "This task's number", given->task, 0)->required();
  add_worker_options(task, given->settings);
  task.callback([given] { slurm_task(*given); });
}

}  // namespace sixfold::cli

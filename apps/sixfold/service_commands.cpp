#include "service_commands.hpp"

#include <algorithm>
#include <csignal>
#include <memory>
#include <optional>

#include <CLI/CLI.hpp>

#include "service.hpp"
#include "sixfold/job/options/options.hpp"
#include "sixfold/job/options/values.hpp"
#include "sixfold/service/batch/system.hpp"
#include "sixfold/service/run_request.hpp"

namespace sixfold {
namespace cli {
namespace {

/// Two let one job's reading and writing overlap another's search. A job's steps on the host do not keep many
/// threads busy, so more threads want more jobs, but each holds its data and maps in memory.
constexpr int kFewestJobsPerCard = 2;
constexpr int kMostJobsPerCard = 16;

StopSignals stop_signals;

void note_signal(int signal) {
  stop_signals.last = signal;
  ++stop_signals.count;
  stop_signals.any = true;
}

[[noreturn]] void work(const WorkerSettings& settings) {
  std::optional<Hardware> hardware;
  const auto start = [&](ReportLostContext report) {
    HardwareOptions options = settings.hardware;
    options.on_lost_context = std::move(report);
    const std::vector<CardInfo> cards = hardware.emplace(std::move(options)).cards();
    const int count = static_cast<int>(cards.size());
    WorkerStart started{hardware->choice(), settings.jobs};
    if (started.jobs == 0)
      started.jobs =
          std::clamp(hardware->threads().size(), kFewestJobsPerCard * count, kMostJobsPerCard * count);
    for (const CardInfo& card : cards) {
      if (card.is_gpu || card.is_virtual) started.cards.push_back(card.index);
    }
    return started;
  };
  const auto run = [&](const JobWords& job, const Monitor& monitor) {
    Hardware own = hardware->for_job();
    const Result result = run_request(parse_job_words(job.words, job.folder), own, monitor);
    return JobExit{exit_code_of(result), result.error_reason};
  };
  run_worker({start, run});
}

}  // namespace

std::vector<std::string> WorkerSettings::words(const char* command) const {
  std::vector<std::string> all = hardware_words(hardware);
  all.insert(all.begin(), {this_program(), command});
  if (jobs > 0) all.insert(all.end(), {"--jobs", std::to_string(jobs)});
  return all;
}

WorkerOptions WorkerSettings::worker() const { return {.command = words("worker"), .jobs = jobs}; }

CLI::Option* add_count_option(CLI::App& command, const std::string& name, const std::string& help, int& count,
                              int lowest) {
  return add_value_option(command, name, "N", help, [&count, lowest](const std::string& text) {
    count = parse_integer(text, lowest, 1'000'000'000);
  });
}

void add_worker_options(CLI::App& command, WorkerSettings& settings) {
  add_value_option(command, "--jobs", "N",
                   "The most jobs side by side; by default one a thread, from 2 to 16 a card",
                   [&settings](const std::string& text) { settings.jobs = parse_integer(text, 1, 256); });
  add_hardware_options(command, settings.hardware);
}

const StopSignals& watch_stop_signals() {
  std::signal(SIGINT, note_signal);
  std::signal(SIGTERM, note_signal);
  // A reader of the log that leaves early must not end the jobs.
  std::signal(SIGPIPE, SIG_IGN);
  return stop_signals;
}

}  // namespace cli

void add_service_commands(CLI::App& app, ExitCode& exit_code) {
  cli::add_batch_commands(app, exit_code);
  cli::add_server_commands(app, exit_code);

  const auto settings = std::make_shared<cli::WorkerSettings>();
  CLI::App& worker = *app.add_subcommand("worker", "Run the jobs of a batch or a server")->group("");
  cli::add_worker_options(worker, *settings);
  worker.add_option("--lost-cards", settings->hardware.lost_cards)->delimiter(',');
  worker.add_option("--resting-cards", settings->hardware.resting_cards)->delimiter(',');
  worker.callback([settings] { cli::work(*settings); });
}

}  // namespace sixfold

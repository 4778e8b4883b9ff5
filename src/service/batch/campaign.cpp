#include "campaign.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include <fmt/format.h>

#include "sixfold/report/outputs.hpp"

namespace sixfold {
namespace {

constexpr double kSecondsBetweenLooks = 0.2;

std::size_t count_ended(const std::vector<BatchJob>& jobs) {
  return std::ranges::count_if(jobs, [](const BatchJob& job) { return job.outcome.has_value(); });
}

/// Ends the job at once, and returns false, if it cannot be run.
bool begin(Campaign& campaign, Ledger& ledger, BatchJob& job) {
  try {
    ledger.begin(job);
    if (!job.fault.empty()) throw InputError(job.fault);
    return true;
  } catch (const InputError& error) {
    campaign.conclude(job, ledger.end(job, {ExitCode::BadInput, error.what()}, campaign.monitor));
    return false;
  }
}

class LocalRun {
 public:
  LocalRun(Campaign& campaign, const WorkerOptions& worker)
      : campaign_(campaign), ledger_(campaign.output), supervisor_(std::in_place, worker) {}

  ~LocalRun() {
    supervisor_.reset();
    for (const auto& [id, job] : running_) remove_staged_outputs(job->files.prefix);
  }
  LocalRun(const LocalRun&) = delete;
  LocalRun& operator=(const LocalRun&) = delete;

  void run() {
    const std::vector<BatchJob*> pending = campaign_.pending();
    // A wrong --device is found before any earlier result is withdrawn.
    if (!pending.empty()) supervisor_->warm_up();
    for (auto next = pending.begin(); next != pending.end() || !supervisor_->idle();) {
      campaign_.monitor.check_cancelled();
      while (next != pending.end() && supervisor_->has_room()) start(**next++);
      for (const JobEvent& event : supervisor_->wait(kSecondsBetweenLooks)) take(event);
    }
  }

 private:
  void start(BatchJob& job) {
    if (!begin(campaign_, ledger_, job)) return;
    running_[job.id] = &job;
    supervisor_->add(job.id, job.with_prefix());
  }

  void take(const JobEvent& event) {
    const Monitor& monitor = campaign_.monitor;
    switch (event.kind) {
      case JobEvent::Kind::Device:
        return monitor.message(event.text);
      case JobEvent::Kind::CardFailed:
        return monitor.warning(event.text);
      case JobEvent::Kind::Progress:
        // Following one job keeps the line still.
        if (event.key != running_.begin()->first) return;
        return campaign_.show_progress(fmt::format("{}: {} {}%", event.key, event.text, event.percent));
      case JobEvent::Kind::Warning:
        return monitor.warning(fmt::format("{}: {}", event.key, event.text));
      case JobEvent::Kind::Suspected:
        // Its worker may have died just after the result was written.
        if (finished_outcome(running_.at(event.key)->files.prefix)) return supervisor_->cancel(event.key);
        return monitor.warning(fmt::format("{}: {}; it will run again, alone", event.key, event.text));
      case JobEvent::Kind::Cancelled:
      case JobEvent::Kind::Ended:
        BatchJob& job = *running_.extract(event.key).mapped();
        campaign_.conclude(job, ledger_.end(job, event.exit, monitor));
    }
  }

  Campaign& campaign_;
  Ledger ledger_;
  std::optional<Supervisor> supervisor_;
  std::map<std::string, BatchJob*> running_;
};

}  // namespace

std::vector<BatchJob*> Campaign::pending() {
  std::vector<BatchJob*> waiting;
  for (BatchJob& job : jobs) {
    if (!job.outcome) waiting.push_back(&job);
  }
  return waiting;
}

void Campaign::conclude(BatchJob& job, JobOutcome outcome) {
  job.outcome = std::move(outcome);
  const std::string line =
      fmt::format("[{}/{}] {}: {}", count_ended(jobs), jobs.size(), job.id, describe(job.outcome->headline));
  if (job.outcome->failed()) {
    monitor.warning(line);
  } else {
    monitor.message(line);
  }
  show_progress();
  if (on_conclusion) on_conclusion();
}

void Campaign::show_progress(std::string_view detail) const {
  const std::size_t ended = count_ended(jobs);
  monitor.progress(fmt::format("{} of {} jobs{}{}", ended, jobs.size(), detail.empty() ? "" : "; ", detail),
                   static_cast<double>(ended) / static_cast<double>(jobs.size()));
}

void reject_faulty(Campaign& campaign) {
  Ledger ledger(campaign.output);
  for (BatchJob* job : campaign.pending()) {
    if (!job->fault.empty()) begin(campaign, ledger, *job);
  }
}

void run_here(Campaign& campaign, const WorkerOptions& worker) { LocalRun(campaign, worker).run(); }

}  // namespace sixfold

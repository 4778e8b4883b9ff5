#include "dispatcher.hpp"

#include <limits>

#include <fmt/format.h>

#include "sixfold/report/outputs.hpp"
#include "sixfold/service/batch/fields.hpp"
#include "sixfold/service/batch/whole_outputs.hpp"

namespace sixfold {
namespace {

constexpr double kSecondsBetweenLooks = 0.2;

void log_outcome(const Monitor& monitor, std::int64_t id, const JobOutcome& outcome) {
  monitor.message(fmt::format("job {}: {}", id, describe(outcome.headline)));
}

/// For a job that was stopped, perhaps too late. Outputs are not synced, so a power cut may have cut them
/// short.
void wind_up(Queue& queue, const JobRecord& record, const Monitor& monitor) {
  const std::optional<JobOutcome> outcome = finished_outcome(record.prefix);
  if (outcome && outputs_look_whole(record.prefix)) {
    queue.finish(record.id, *outcome);
    log_outcome(monitor, record.id, *outcome);
  } else {
    remove_staged_outputs(record.prefix);
    queue.put_back(record.id);
    monitor.message(fmt::format("job {}: {}", record.id,
                                record.cancel_requested ? "cancelled" : "interrupted, and queued again"));
  }
}

}  // namespace

void Dispatcher::step() {
  for (const std::int64_t id : queue_.running_to_cancel()) supervisor_.cancel(std::to_string(id));
  while (!queue_.is_closed() && supervisor_.has_room()) {
    const std::optional<JobRecord> record = queue_.next();
    if (!record) break;
    start(*record);
  }
  for (const JobEvent& event : supervisor_.wait(kSecondsBetweenLooks)) take(event);
}

void Dispatcher::start(const JobRecord& record) {
  JobFiles files;
  try {
    // Links, and the roots themselves, may have changed while it waited.
    files = roots_.admit(record.submission.job);
    if (files.prefix != record.prefix)
      throw InputError("a link in the output prefix has changed; submit the job again");
    withdraw_result(files);
  } catch (const InputError& error) {
    return finish(record.id, failed_outcome({ExitCode::BadInput, error.what()}));
  }
  if (!queue_.start(record.id)) return;
  running_[record.id] = std::move(files);
  supervisor_.add(std::to_string(record.id), record.submission.job, record.suspected);
}

void Dispatcher::take(const JobEvent& event) {
  const std::int64_t id = parse_field<std::int64_t>(event.key).value_or(0);
  switch (event.kind) {
    case JobEvent::Kind::Device:
      return monitor_.message(event.text);
    case JobEvent::Kind::CardFailed:
      return monitor_.warning(event.text);
    case JobEvent::Kind::Progress:
      return queue_.set_step(id, fmt::format("{} {}%", event.text, event.percent));
    case JobEvent::Kind::Warning:
      return monitor_.warning(fmt::format("job {}: {}", id, event.text));
    case JobEvent::Kind::Suspected:
      // Its worker may have died just after the result was written.
      if (finished_outcome(running_.at(id).prefix)) return supervisor_.cancel(event.key);
      queue_.suspect(id);
      return monitor_.warning(fmt::format("job {}: {}; it will run again, alone", id, event.text));
    case JobEvent::Kind::Cancelled:
      running_.erase(id);
      return wind_up(queue_, queue_.find(id), monitor_);
    case JobEvent::Kind::Ended:
      return finish(id, settle(running_.extract(id).mapped(), event.exit));
  }
}

void Dispatcher::finish(std::int64_t id, const JobOutcome& outcome) {
  queue_.finish(id, outcome);
  log_outcome(monitor_, id, outcome);
}

void recover(Queue& queue, const Monitor& monitor) {
  for (const JobRecord& record :
       queue.list({.state = JobState::Running, .limit = std::numeric_limits<int>::max()})) {
    wind_up(queue, record, monitor);
  }
}

}  // namespace sixfold

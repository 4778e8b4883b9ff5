// A job as the server keeps it and its clients see it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "sixfold/service/batch/job_files.hpp"

namespace sixfold {

/// `Done` has a verdict other than `error`, and `Failed` has that one.
enum class JobState { Queued, Running, Done, Failed, Cancelled };
inline constexpr std::array kJobStates{JobState::Queued, JobState::Running, JobState::Done, JobState::Failed,
                                       JobState::Cancelled};

const char* name_of(JobState state);
/// Throws InputError.
JobState job_state_named(std::string_view name);

struct Submission {
  JobWords job;
  int priority = 0;  ///< The highest starts first, and equals in order of arrival.
  /// Unless empty, a repeat of this submission gets the first one's job. That makes it safe to send again
  /// when the answer was lost.
  std::string key;
};

struct JobRecord {
  std::int64_t id = 0;
  JobState state = JobState::Queued;
  Submission submission;
  std::string prefix;  ///< With the links in its folder resolved.
  int starts = 0;
  bool suspected = false;  ///< Its worker died once.
  bool cancel_requested = false;
  std::optional<double> submitted;  ///< In seconds since 1970.
  std::optional<double> started;
  std::optional<double> ended;
  std::string step;  ///< While it runs.
  std::optional<JobOutcome> outcome;

  bool is_over() const { return state != JobState::Queued && state != JobState::Running; }
};

/// As the HTTP routes give it.
std::string json_text(const JobRecord& record);
std::string json_text(const std::vector<JobRecord>& records);

struct JobFilter {
  std::optional<JobState> state;
  std::optional<std::int64_t> before;  ///< Only lower ids.
  int limit = 100;
};

}  // namespace sixfold

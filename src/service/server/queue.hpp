// The jobs of a server. Every change is on the disk before its method returns. Any thread may call any
// method.
#pragma once

#include <condition_variable>
#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "database.hpp"
#include "sixfold/service/server/job_record.hpp"

namespace sixfold {

/// The counts of `in_state` are of all jobs remembered; the rest are since the server started.
struct QueueStatistics {
  std::map<JobState, std::int64_t> in_state;
  std::map<std::string, std::int64_t> verdicts;
  std::int64_t submitted = 0;
  std::int64_t suspected = 0;
  std::int64_t timed = 0;  ///< The jobs that the two sums are over.
  double seconds_queued = 0;
  double seconds_running = 0;
};

class Queue {
 public:
  /// Throws InputError if the file is not a queue of this release's schema.
  Queue(const std::filesystem::path& file, int most_queued, int history);

  struct Receipt {
    JobRecord record;
    bool is_new = true;
  };
  /// Throws Refusal if the queue is full or closed, or another job's files are in the way of `prefix`.
  Receipt add(const Submission& submission, const std::string& prefix);
  /// Refuses all further jobs.
  void close();
  bool is_closed() const;

  /// Waits up to `seconds` for the job to be over. Throws Refusal if there is no such job.
  JobRecord find(std::int64_t id, double seconds = 0);
  /// Ends all waiting, now and to come.
  void release_waiters();
  std::vector<JobRecord> list(const JobFilter& filter) const;
  QueueStatistics statistics() const;

  /// A queued job is cancelled at once, and a running one is marked for the dispatcher.
  JobRecord cancel(std::int64_t id);
  std::vector<std::int64_t> running_to_cancel() const;

  std::optional<JobRecord> next() const;
  /// False if the job has been cancelled meanwhile.
  bool start(std::int64_t id);
  void set_step(std::int64_t id, std::string step);
  void suspect(std::int64_t id);
  void finish(std::int64_t id, const JobOutcome& outcome);
  /// For a running job that left no result: queued again, or cancelled if that was asked for.
  void put_back(std::int64_t id);

 private:
  std::vector<JobRecord> select(const std::string& clauses,
                                std::initializer_list<SqlValue> parameters = {}) const;
  JobRecord get(std::int64_t id) const;
  void refuse_if_prefix_is_taken(const std::string& prefix) const;
  void note_ending(std::int64_t id);
  void forget_oldest();

  mutable std::mutex mutex_;
  std::condition_variable job_over_;
  Database database_;
  int most_queued_;
  int history_;
  bool closed_ = false;
  bool released_ = false;
  int waiters_ = 0;
  std::map<std::int64_t, std::string> steps_;
  QueueStatistics statistics_;
};

}  // namespace sixfold

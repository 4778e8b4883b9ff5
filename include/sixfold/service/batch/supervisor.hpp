// Runs jobs in a worker process, so that a crash costs only the job that caused it.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "sixfold/service/batch/worker.hpp"

namespace sixfold {

struct WorkerOptions {
  std::vector<std::string> command;  ///< A program that calls run_worker.
  int jobs = 1;                      ///< How many it runs side by side.
  double cancel_seconds = 10;        ///< A job that takes longer to stop is killed with its worker.
};

struct JobEvent {
  enum class Kind {
    Device,    ///< A worker has started; `text` names its cards. There is no key.
    Progress,  ///< `text` is the step under way.
    Warning,
    Suspected,  ///< The job will be run again, alone; `text` says why.
    Cancelled,
    Ended,
  };
  Kind kind = Kind::Ended;
  std::string key;
  std::string text;
  int percent = 0;
  JobExit exit;
};

/// When the worker dies, every job in it is suspected, and runs again alone in a new one. So does a job that
/// fails for want of resources or with an internal error, which may be a neighbour's doing: a fault on a card
/// spoils the context for all. A suspect's second failure is final.
///
/// One thread drives it, and the worker dies with that thread. Only `wake` may be called from others.
class Supervisor {
 public:
  explicit Supervisor(WorkerOptions options);
  ~Supervisor();
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;

  /// Starts the worker now, rather than for the first job, and says which cards it took.
  std::string warm_up();

  /// Whether a job added now would start without waiting for another.
  bool has_room() const;
  bool idle() const;
  void add(std::string key, JobWords job, bool suspected = false);
  /// The job's last event is Cancelled, unless it ends first.
  void cancel(const std::string& key);

  /// Returns when something has happened, on `wake`, or after `seconds`. Throws InputError or ResourceError
  /// if no worker can be started.
  std::vector<JobEvent> wait(double seconds);
  void wake();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace sixfold

// Runs jobs in a worker process, so that a crash costs only the job that caused it.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "sixfold/service/batch/worker.hpp"

namespace sixfold {

struct WorkerOptions {
  /// A program that calls run_worker. After a loss it is also given `--lost-cards` and `--resting-cards`.
  std::vector<std::string> command;
  int jobs = 1;                    ///< How many it runs side by side; zero for as many as it says.
  double cancel_seconds = 10;      ///< A job that takes longer to stop is killed with its worker.
  double first_rest_seconds = 60;  ///< Of a card that keeps failing.
};

struct WorkerStatus {
  int jobs = 0;                      ///< The most side by side.
  int replaced = 0;                  ///< The workers after the first.
  std::map<int, int> contexts_lost;  ///< By card.
  std::vector<int> resting_cards;
};

struct JobEvent {
  enum class Kind {
    Device,      ///< A worker has started; `text` names its cards. There is no key.
    CardFailed,  ///< `text` says which, and what is done about it. There is no key.
    Progress,    ///< `text` is the step under way.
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
/// A worker that loses a card's context is killed at once, unless its job is a suspect: that one goes on as
/// best it can.
///
/// One thread drives it, and the worker dies with that thread. Only `wake` and `status` may be called from
/// others.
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
  WorkerStatus status() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace sixfold

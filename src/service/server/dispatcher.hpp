// Moves jobs from the queue to the worker, and their outcomes back.
//
// A job is marked as running only once the result of any earlier job with its prefix is gone. So a running
// job that is found with a result has finished, and one without is to be run again, however the server
// stopped.
#pragma once

#include <map>
#include <optional>

#include "queue.hpp"
#include "roots.hpp"
#include "sixfold/service/batch/supervisor.hpp"

namespace sixfold {

class Dispatcher {
 public:
  Dispatcher(Queue& queue, const Roots& roots, Supervisor& supervisor, const Monitor& monitor)
      : queue_(queue), roots_(roots), supervisor_(supervisor), monitor_(monitor) {}

  /// Starts what there is room for, unless the queue is closed, and waits a moment for news.
  void step();

 private:
  void start(const JobRecord& record);
  void take(const JobEvent& event);
  void finish(std::int64_t id, const JobOutcome& outcome);

  Queue& queue_;
  const Roots& roots_;
  Supervisor& supervisor_;
  const Monitor& monitor_;
  std::map<std::int64_t, JobFiles> running_;
};

/// Deals with the jobs that are marked as running, when no worker is.
void recover(Queue& queue, const Monitor& monitor);

}  // namespace sixfold

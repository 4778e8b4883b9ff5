// A batch's jobs as they stand, and the running of them on this machine.
#pragma once

#include <filesystem>
#include <functional>
#include <vector>

#include "ledger.hpp"
#include "sixfold/service/batch/supervisor.hpp"

namespace sixfold {

struct Campaign {
  /// The jobs that have not ended.
  std::vector<BatchJob*> pending();
  /// Keeps the outcome, and says it.
  void conclude(BatchJob& job, JobOutcome outcome);
  void show_progress(std::string_view detail = "") const;

  std::filesystem::path output;
  std::vector<BatchJob> jobs;
  const Monitor& monitor;
  std::function<void()> on_conclusion;  ///< May be empty.
};

/// Ends the pending jobs whose rows are at fault, for which no worker is needed.
void reject_faulty(Campaign& campaign);
/// Throws Cancelled, and whatever the supervisor does.
void run_here(Campaign& campaign, const WorkerOptions& worker);

}  // namespace sixfold

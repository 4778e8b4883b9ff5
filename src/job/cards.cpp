#include "cards.hpp"

#include <algorithm>
#include <iterator>

namespace sixfold {

std::optional<Scheduler::Clock::time_point> deadline_of(const JobSettings& settings, const JobContext& job) {
  // Time limits beyond a year are no limit, and would overflow the clock.
  constexpr double kLongestTimeLimit = 3e7;
  if (!settings.time_limit || *settings.time_limit >= kLongestTimeLimit) return {};
  return job.record.started + std::chrono::duration_cast<Scheduler::Clock::duration>(
                                  std::chrono::duration<double>(*settings.time_limit));
}

bool is_past_deadline(const JobSettings& settings, const JobContext& job) {
  const std::optional<Scheduler::Clock::time_point> deadline = deadline_of(settings, job);
  return deadline && Scheduler::Clock::now() > *deadline;
}

void with_scheduler(const JobContext& job, JobKind kind, const SizesOn& sizes,
                    const std::function<void(Scheduler&)>& work) {
  const bool refines = kind == JobKind::Tasks;
  const char* const stage = refines ? "refine" : "search";
  std::vector<JobPlan>& plans = refines ? job.record.refinement_plans : job.record.plans;
  job.record.lap(stage);
  if (!refines && plans.empty()) job.monitor.message("device: " + job.hardware.choice());
  {
    Scheduler scheduler(job.hardware, kind, sizes, job.monitor);
    job.record.lap("wait_for_cards");
    const auto record_plans = [&] { std::ranges::copy(scheduler.plans(), std::back_inserter(plans)); };
    try {
      work(scheduler);
    } catch (const ResourceError&) {
      record_plans();
      throw;
    }
    record_plans();
    job.record.lap(stage);
  }
  job.record.lap("release_cards");
}

}  // namespace sixfold

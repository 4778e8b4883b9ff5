// A job's turns on the cards.
#pragma once

#include <functional>
#include <optional>

#include "sixfold/compute/scheduler.hpp"
#include "sixfold/job/job.hpp"

namespace sixfold {

std::optional<Scheduler::Clock::time_point> deadline_of(const JobSettings& settings, const JobContext& job);
bool is_past_deadline(const JobSettings& settings, const JobContext& job);

/// Waits for the cards, runs `work` with them, and records the plan and the times. Tasks count as refinement.
void with_scheduler(const JobContext& job, JobKind kind, const SizesOn& sizes,
                    const std::function<void(Scheduler&)>& work);

}  // namespace sixfold

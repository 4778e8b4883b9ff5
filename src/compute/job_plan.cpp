#include "sixfold/compute/job_plan.hpp"

#include <utility>

#include <fmt/format.h>

#include "sixfold/compute/hardware_state.hpp"
#include "sixfold/core/bytes.hpp"

namespace sixfold {

JobPlan plan_on_cards(const CardSet& set, Plan plan, const JobSizes& sizes) {
  JobPlan job{std::move(plan), sizes, set.choice};
  for (const std::shared_ptr<Card>& card : set.cards) {
    CardUse& use = job.cards.emplace_back(
        CardUse{info_of(*card), job.plan.cards[job.cards.size()], card->device().look_ups_per_second()});
    use.info.budget_bytes = use.plan.budget_bytes;
  }
  return job;
}

JobPlan plan_on_hardware(Hardware& hardware, JobKind kind, const SizesOn& sizes_on) {
  const CardSet& set = hardware.state().chosen_cards();
  const JobSizes sizes = set.sizes(sizes_on);
  return plan_on_cards(set, plan_job(kind, set.descriptions(), sizes), sizes);
}

std::string why_left_out(const CardPlan& card) {
  const std::string bytes = readable_bytes(card.left_out.bytes);
  const std::string budget = readable_bytes(card.budget_bytes);
  const auto past_half = [&](const char* what) {
    return fmt::format("{} ({}) would pass half of its budget of {}", what, bytes, budget);
  };
  switch (card.left_out.what) {
    case LeftOut::What::Job:
      return fmt::format("the job needs {} and its budget is {}", bytes, budget);
    case LeftOut::What::JobOnOwnCard:
      return "the job does not fit its own card";
    case LeftOut::What::Copy:
      return past_half("a copy of the transform");
    case LeftOut::What::Engine:
      return past_half(card.engines == 0 ? "an engine" : "another engine");
    case LeftOut::What::Nothing:
      break;
  }
  return {};
}

}  // namespace sixfold

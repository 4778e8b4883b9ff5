// `sixfold plan`: the plans of both routes, in words and as JSON.
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "sixfold/core/bytes.hpp"
#include "sixfold/job/plans.hpp"
#include "sixfold/report/run_text.hpp"
#include "sixfold/report/text.hpp"

namespace sixfold {
namespace {

using Json = nlohmann::ordered_json;

/// Of each call that the cards have room for.
double slice_share(const JobPlan& plan, const CardUse& card) {
  double total = 0;
  for (const CardUse& other : plan.cards) total += other.plan.slice_bytes > 0 ? other.rate : 0;
  return card.plan.slice_bytes > 0 ? card.rate / total : 0;
}

std::string route_plan_text(const char* title, const JobPlan& job) {
  std::string text = fmt::format("\n{}\n  working set {}, transforms and reflections {}, each engine {}\n",
                                 title, readable_bytes(job.sizes.working_set),
                                 readable_bytes(job.sizes.transform), readable_bytes(job.sizes.engine));
  text += fmt::format("  {:>4}  {:>10}  {:>7}  {:>4}  {:>10}  {:>6}  {:>13}\n", "card", "budget", "engines",
                      "copy", "planned", "slice", "room for it");
  for (const CardUse& card : job.cards) {
    text += fmt::format("  {:>4}  {:>10}  {:>7}  {:>4}  {:>10}  {:>5.0f}%  {:>13}{}{}\n", card.info.index,
                        readable_bytes(card.plan.budget_bytes), card.plan.engines,
                        card.plan.transform ? "yes" : "no", readable_bytes(card.plan.planned_bytes),
                        100 * slice_share(job, card), readable_bytes(card.plan.slice_bytes),
                        card.plan.left_out ? "  left out: " : "", why_left_out(card.plan));
  }
  if (!job.plan.fits) {
    return text + fmt::format("  It does not fit: it needs {} bytes, and {} are available.\n",
                              job.plan.needed_bytes, job.plan.available_bytes);
  }
  return text + fmt::format("  It holds at most {} on a card. A second such job {} run beside it.\n",
                            readable_bytes(job.plan.gpu_bytes), job.plan.beside ? "may" : "may not");
}

}  // namespace

std::string plan_text(const RoutePlans& plans) {
  std::string text = "Device: " + plans.search.device + "\n" +
                     route_plan_text("Molecular replacement", plans.search) +
                     route_plan_text("Validation", plans.validation);
  if (plans.refinement) text += route_plan_text("Refinement", *plans.refinement);
  if (!plans.refinement_obstacle.empty())
    text += "\nNo refinement: " + printable(plans.refinement_obstacle) + "\n";
  return text;
}

std::string plan_json(const RoutePlans& plans) {
  const JobPlan& search = plans.search;
  const JobPlan& validation = plans.validation;
  const auto summary = [](const JobPlan& job) {
    return Json{{"fits", job.plan.fits},
                {"needed_bytes", job.plan.needed_bytes},
                {"available_bytes", job.plan.available_bytes},
                {"gpu_bytes", job.plan.gpu_bytes},
                {"beside", job.plan.beside},
                {"working_set_bytes", job.sizes.working_set},
                {"transform_bytes", job.sizes.transform},
                {"engine_bytes", job.sizes.engine}};
  };
  Json json{{"device", search.device}};
  json.update(summary(search));
  json["validation"] = summary(validation);
  json["refinement"] = plans.refinement ? summary(*plans.refinement) : Json();
  for (const CardUse& card : search.cards) {
    const CardPlan& validating = validation.cards[&card - search.cards.data()].plan;
    json["cards"].push_back(
        {{"index", card.info.index},
         {"name", card.info.name},
         {"budget_bytes", card.plan.budget_bytes},
         {"engines", card.plan.engines},
         {"transform", card.plan.transform},
         {"planned_bytes", card.plan.planned_bytes},
         {"slice_share", slice_share(search, card)},
         {"slice_room_bytes", card.plan.slice_bytes},
         {"left_out", card.plan.left_out ? Json(why_left_out(card.plan)) : Json()},
         {"validation_engines", validating.engines},
         {"validation_left_out", validating.left_out ? Json(why_left_out(validating)) : Json()}});
  }
  return json.dump(2) + "\n";
}

}  // namespace sixfold

// PREFIX_run.json: what may differ between runs.
#include <algorithm>

#include <nlohmann/json.hpp>
#include <sys/resource.h>

#include "sixfold/job/request.hpp"
#include "sixfold/job/run_record.hpp"
#include "sixfold/report/run_text.hpp"

namespace sixfold {
namespace {

using Json = nlohmann::ordered_json;

Json describe_card(const CardUse& card) {
  return {{"index", card.info.index},
          {"name", card.info.name},
          {"gpu", card.info.is_gpu},
          {"virtual", card.info.is_virtual},
          {"budget_bytes", card.plan.budget_bytes},
          {"engines", card.plan.engines},
          {"transform", card.plan.transform},
          {"planned_bytes", card.plan.planned_bytes},
          {"peak_bytes", card.peak_bytes},
          {"uploads", card.uploads},
          {"items", card.items},
          {"fault", card.fault.empty() ? Json() : Json(card.fault)}};
}

Json describe_plan(const JobPlan& plan, const char* stage) {
  Json json{{"stage", stage},
            {"device", plan.device},
            {"own_card", plan.own_card()},
            {"fits", plan.plan.fits},
            {"needed_bytes", plan.plan.needed_bytes},
            {"gpu_bytes", plan.plan.gpu_bytes},
            {"beside", plan.plan.beside},
            {"seconds", {{"rotation", 0.0}, {"translation", 0.0}, {"shifts", 0.0}, {"fits", 0.0}}},
            {"cards", Json::array()}};
  for (const auto& [kind, seconds] : plan.seconds) json["seconds"][kind] = seconds;
  for (const CardUse& card : plan.cards) json["cards"].push_back(describe_card(card));
  return json;
}

}  // namespace

std::string run_json(const RunRecord& record, const Request& request,
                     std::span<const std::filesystem::path> outputs, int threads) {
  const std::vector<JobPlan>& plans = record.plans;
  Bytes gpu_bytes = 0;
  for (const auto* list : {&plans, &record.refinement_plans})
    for (const JobPlan& plan : *list) gpu_bytes = std::max(gpu_bytes, plan.plan.gpu_bytes);
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  Json json{
      {"format", 1},
      {"seconds", record.seconds},
      {"threads", threads},
      {"device", plans.empty() ? Json() : Json(plans.back().device)},
      {"own_card", plans.empty() ? Json() : Json(plans.back().own_card())},
      {"gpu_bytes", gpu_bytes},
      {"host_peak_bytes", usage.ru_maxrss * 1024},
      {"cards", plans.empty() ? Json::array() : describe_plan(plans.back(), "search")["cards"]},
      {"plans", Json::array()},
      {"paths", {{"data", request.data.string()}, {"models", Json::array()}, {"outputs", Json::array()}}}};
  json["seconds"]["total"] =
      std::chrono::duration<double>(std::chrono::steady_clock::now() - record.started).count();
  for (const JobPlan& plan : plans) json["plans"].push_back(describe_plan(plan, "search"));
  for (const JobPlan& plan : record.refinement_plans) json["plans"].push_back(describe_plan(plan, "refine"));
  for (const ModelRequest& model : request.models) {
    json["paths"]["models"].push_back(model.file.string());
    for (const ModelSource& other : model.alternatives)
      json["paths"]["models"].push_back(other.file.string());
  }
  for (const std::filesystem::path& path : outputs) json["paths"]["outputs"].push_back(path.string());
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace sixfold

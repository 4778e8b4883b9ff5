#include "run_record.hpp"

#include <algorithm>

#include <nlohmann/json.hpp>
#include <sys/resource.h>

namespace sixfold {
namespace {

using Json = nlohmann::ordered_json;

Json card_json(const CardUse& card) {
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

Json plan_json(const JobPlan& plan) {
  Json json{{"device", plan.device},
            {"own_card", plan.own_card()},
            {"fits", plan.plan.fits},
            {"needed_bytes", plan.plan.needed_bytes},
            {"gpu_bytes", plan.plan.gpu_bytes},
            {"beside", plan.plan.beside},
            {"seconds", {{"rotation", 0.0}, {"translation", 0.0}, {"shifts", 0.0}, {"fits", 0.0}}},
            {"cards", Json::array()}};
  for (const auto& [kind, seconds] : plan.seconds) json["seconds"][kind] = seconds;
  for (const CardUse& card : plan.cards) json["cards"].push_back(card_json(card));
  return json;
}

}  // namespace

Bytes RunRecord::gpu_bytes() const {
  Bytes most = 0;
  for (const JobPlan& plan : plans_) most = std::max(most, plan.plan.gpu_bytes);
  return most;
}

std::string RunRecord::json(const Request& request, const std::vector<std::filesystem::path>& outputs,
                            int threads) const {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  Json json{
      {"format", 1},
      {"seconds", seconds_},
      {"threads", threads},
      {"device", plans_.empty() ? Json() : Json(plans_.back().device)},
      {"own_card", plans_.empty() ? Json() : Json(plans_.back().own_card())},
      {"gpu_bytes", gpu_bytes()},
      {"host_peak_bytes", usage.ru_maxrss * 1024},
      {"cards", plans_.empty() ? Json::array() : plan_json(plans_.back())["cards"]},
      {"plans", Json::array()},
      {"paths", {{"data", request.data.string()}, {"models", Json::array()}, {"outputs", Json::array()}}}};
  json["seconds"]["total"] = std::chrono::duration<double>(Scheduler::Clock::now() - started_).count();
  for (const JobPlan& plan : plans_) json["plans"].push_back(plan_json(plan));
  for (const ModelRequest& model : request.models) json["paths"]["models"].push_back(model.file.string());
  for (const std::filesystem::path& path : outputs) json["paths"]["outputs"].push_back(path.string());
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace sixfold

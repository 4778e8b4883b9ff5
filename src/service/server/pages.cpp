#include "pages.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "sixfold/service/batch/table_page.hpp"

namespace sixfold {
namespace {

constexpr int kRefreshSeconds = 10;

std::vector<TableCell> job_row(const JobRecord& record) {
  const Headline headline = record.outcome ? record.outcome->headline : Headline{.reason = record.step};
  const bool has_report = record.state == JobState::Done;
  return {
      number_cell(record.id),
      {name_of(record.state)},
      number_cell(record.submission.priority),
      {.text = record.prefix, .link = has_report ? fmt::format("v1/jobs/{}/report", record.id) : ""},
      {.text = headline.verdict, .is_verdict = true},
      number_cell(headline.llg, 1),
      number_cell(headline.r_free, 4),
      number_cell(
          record.started && record.ended ? std::optional(*record.ended - *record.started) : std::nullopt, 1),
      {headline.reason}};
}

std::string section(const char* title, const std::vector<JobRecord>& records) {
  if (records.empty()) return "";
  TextTable table{
      .header = {"id", "state", "priority", "prefix", "verdict", "llg", "r_free", "seconds", "note"}};
  for (const JobRecord& record : records) table.rows.push_back(job_row(record));
  return fmt::format("<h2>{}</h2>\n{}", title, html_table(table));
}

std::string heading(const char* name, const char* type, const char* help) {
  return fmt::format("# HELP sixfold_{0} {1}\n# TYPE sixfold_{0} {2}\n", name, help, type);
}

std::string single(const char* name, const char* type, const char* help, std::int64_t value) {
  return heading(name, type, help) + fmt::format("sixfold_{} {}\n", name, value);
}

std::string summary(const char* name, const char* help, double sum, std::int64_t count) {
  return heading(name, "summary", help) +
         fmt::format("sixfold_{0}_sum {1:.3f}\nsixfold_{0}_count {2}\n", name, sum, count);
}

}  // namespace

std::string status_page(const Queue& queue) {
  std::vector<std::string> counts;
  for (const auto& [state, count] : queue.statistics().in_state)
    counts.push_back(fmt::format("{} {}", count, name_of(state)));
  const std::string body = fmt::format(
      "<p>{}: {}. <a href=\"metrics\">Metrics</a>, <a href=\"openapi.json\">OpenAPI "
      "description</a></p>\n{}{}",
      queue.is_closed() ? "Shutting down" : "Taking jobs", fmt::join(counts, ", "),
      section("Running", queue.list({.state = JobState::Running})), section("Latest", queue.list({})));
  return html_page("sixfold server", body, kRefreshSeconds);
}

std::string health_text(const WorkerStatus& worker) {
  nlohmann::ordered_json health{{"status", worker.resting_cards.empty() ? "ok" : "degraded"}};
  if (!worker.contexts_lost.empty() || !worker.resting_cards.empty()) {
    int lost = 0;
    for (const auto& [card, count] : worker.contexts_lost) lost += count;
    health["contexts_lost"] = lost;
    health["workers_replaced"] = worker.replaced;
    health["resting_cards"] = worker.resting_cards;
  }
  return health.dump() + "\n";
}

std::string metrics_text(const Queue& queue, const ServerOptions& options, const WorkerStatus& worker,
                         const std::map<int, std::int64_t>& refusals) {
  QueueStatistics statistics = queue.statistics();
  std::string text = heading("jobs", "gauge", "Jobs that the server remembers, by state.");
  for (const auto& [state, count] : statistics.in_state)
    text += fmt::format("sixfold_jobs{{state=\"{}\"}} {}\n", name_of(state), count);
  text += heading("verdicts_total", "counter", "Jobs ended, by verdict.");
  for (const char* verdict : {"solved", "partial", "uncertain", "no_solution", "error"}) {
    text +=
        fmt::format("sixfold_verdicts_total{{verdict=\"{}\"}} {}\n", verdict, statistics.verdicts[verdict]);
  }
  text += heading("refused_requests_total", "counter", "Requests refused, by HTTP status.");
  for (const auto& [status, count] : refusals)
    text += fmt::format("sixfold_refused_requests_total{{status=\"{}\"}} {}\n", status, count);
  text += heading("contexts_lost_total", "counter", "CUDA contexts lost, by card.");
  for (const auto& [card, count] : worker.contexts_lost)
    text += fmt::format("sixfold_contexts_lost_total{{card=\"{}\"}} {}\n", card, count);
  text += single("workers_replaced_total", "counter", "Worker processes replaced.", worker.replaced) +
          single("resting_cards", "gauge", "Cards left out because they keep failing.",
                 std::ssize(worker.resting_cards));
  return text + single("submitted_total", "counter", "Jobs taken.", statistics.submitted) +
         single("reruns_total", "counter",
                "Jobs run again alone, after a crash or a failure for want of resources.",
                statistics.suspected) +
         summary("queued_seconds", "Time from submission to start.", statistics.seconds_queued,
                 statistics.timed) +
         summary("running_seconds", "Time from start to end.", statistics.seconds_running, statistics.timed) +
         single("queue_limit", "gauge", "The most jobs that may be queued.", options.most_queued) +
         single("running_limit", "gauge", "The most jobs that run side by side.", worker.jobs) +
         single("draining", "gauge", "1 while the server is shutting down.", queue.is_closed() ? 1 : 0);
}

}  // namespace sixfold

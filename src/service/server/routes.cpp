#include "routes.hpp"

#include <limits>
#include <utility>

#include <fmt/format.h>

#include "openapi.hpp"
#include "pages.hpp"
#include "refusal.hpp"
#include "sixfold/service/batch/fields.hpp"
#include "sixfold/service/batch/system.hpp"
#include "wire.hpp"

namespace sixfold {
namespace {

constexpr std::string_view kJobRoute = "/v1/jobs/";
constexpr const char* kHtml = "text/html; charset=utf-8";
constexpr int kLongestWait = 60;

template <typename Number>
std::optional<Number> parameter(const Query& query, const char* name, Number lowest, Number highest) {
  const auto given = query.find(name);
  if (given == query.end()) return std::nullopt;
  const std::optional<Number> number = parse_field<Number>(given->second);
  if (number && *number >= lowest && *number <= highest) return number;
  throw InputError(fmt::format("{} must be a number from {} to {}", name, lowest, highest));
}

JobFilter filter_of(const Query& query) {
  JobFilter filter;
  filter.limit = parameter(query, "limit", 1, kLongestList).value_or(filter.limit);
  filter.before = parameter<std::int64_t>(query, "before", 1, std::numeric_limits<std::int64_t>::max());
  if (const auto state = query.find("state"); state != query.end())
    filter.state = job_state_named(state->second);
  return filter;
}

/// Throws if the path is right and the method is not.
bool matches(const HttpRequest& request, std::string_view method, std::string_view path) {
  if (request.path != path) return false;
  if (request.method == method) return true;
  throw Refusal(status::kMethodNotAllowed,
                fmt::format("{} does not take {}; see /openapi.json", path, request.method));
}

[[noreturn]] void no_such_route() {
  throw Refusal(status::kNotFound, "there is no such route; see /openapi.json");
}

}  // namespace

Routes::Routes(Queue& queue, const Roots& roots, const ServerOptions& options, Supervisor& supervisor)
    : queue_(queue), roots_(roots), options_(options), supervisor_(supervisor) {}

HttpHandlers Routes::handlers() {
  return {std::bind_front(&Routes::answer, this), std::bind_front(&Routes::refuse, this)};
}

HttpResponse Routes::answer(const HttpRequest& request, const Query& query) {
  try {
    return route(request, query);
  } catch (const Refusal& refusal) {
    return refuse(refusal.status, refusal.what());
  } catch (const InputError& error) {
    return refuse(status::kBadRequest, error.what());
  } catch (const ResourceError& error) {
    return refuse(status::kUnavailable, error.what());
  } catch (const std::exception& error) {
    return refuse(status::kInternal, error.what());
  }
}

HttpResponse Routes::route(const HttpRequest& request, const Query& query) {
  if (request.method == "POST" && request.path == "/v1/jobs") return submit(request.body);
  if (matches(request, "GET", "/v1/jobs")) return {.body = json_text(queue_.list(filter_of(query)))};
  if (request.path.starts_with(kJobRoute)) return route_job(request, query);
  if (matches(request, "GET", "/health")) {
    if (queue_.is_closed()) return {status::kUnavailable, json_pair("status", "draining")};
    return {.body = health_text(supervisor_.status())};
  }
  if (matches(request, "GET", "/metrics")) {
    return {.body = metrics_text(queue_, options_, supervisor_.status(), refusals()),
            .content_type = "text/plain; version=0.0.4; charset=utf-8"};
  }
  if (matches(request, "GET", "/openapi.json")) return {.body = kOpenApi};
  if (matches(request, "GET", "/")) return {.body = status_page(queue_), .content_type = kHtml};
  no_such_route();
}

HttpResponse Routes::route_job(const HttpRequest& request, const Query& query) {
  const std::string job = request.path.substr(0, request.path.find('/', kJobRoute.size()));
  const std::optional<std::int64_t> id = parse_field<std::int64_t>(job.substr(kJobRoute.size()));
  if (!id) no_such_route();
  if (matches(request, "GET", job)) {
    return {.body =
                json_text(queue_.find(*id, parameter<double>(query, "wait", 0, kLongestWait).value_or(0)))};
  }
  if (matches(request, "POST", job + "/cancel")) {
    const JobRecord record = queue_.cancel(*id);
    supervisor_.wake();
    return {.body = json_text(record)};
  }
  if (matches(request, "GET", job + "/result")) return output_of(*id, ".json", "application/json");
  if (matches(request, "GET", job + "/report")) return output_of(*id, "_report.html", kHtml);
  no_such_route();
}

HttpResponse Routes::submit(const std::string& body) {
  Submission submission = parse_submission(body);
  if (submission.job.folder.empty()) submission.job.folder = options_.roots.front();
  const JobFiles files = roots_.admit(submission.job);
  const Queue::Receipt receipt = queue_.add(submission, files.prefix);
  supervisor_.wake();
  return {receipt.is_new ? status::kCreated : status::kOk, json_text(receipt.record)};
}

HttpResponse Routes::output_of(std::int64_t id, const char* suffix, const char* content_type) {
  const JobRecord record = queue_.find(id);
  if (!record.outcome)
    throw Refusal(status::kConflict,
                  fmt::format("job {} is {}, and has no result", id, name_of(record.state)));
  std::optional<std::string> content = read_whole_file(roots_.for_reading(record.prefix + suffix));
  if (!content) throw Refusal(status::kNotFound, fmt::format("{}{} is not there", record.prefix, suffix));
  return {.body = std::move(*content), .content_type = content_type};
}

HttpResponse Routes::refuse(int status, const std::string& reason) {
  const std::scoped_lock lock(mutex_);
  ++refusals_[status];
  return {status, json_pair("error", reason)};
}

std::map<int, std::int64_t> Routes::refusals() {
  const std::scoped_lock lock(mutex_);
  return refusals_;
}

}  // namespace sixfold

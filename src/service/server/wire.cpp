#include "wire.hpp"

#include <cmath>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "sixfold/core/errors.hpp"

namespace sixfold {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kHighestPriority = 1000;
constexpr std::size_t kLongestKey = 200;

std::string dump(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

Json or_null(const std::optional<double>& number) { return number ? Json(*number) : Json(); }
Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }
std::optional<double> number_in(const Json& json) {
  return json.is_null() ? std::nullopt : std::optional(json.get<double>());
}
std::string text_in(const Json& json) { return json.is_null() ? "" : json.get<std::string>(); }

Json json_of(const JobRecord& record) {
  const Headline headline = record.outcome ? record.outcome->headline : Headline();
  Json json;
  json["id"] = record.id;
  json["state"] = name_of(record.state);
  json["priority"] = record.submission.priority;
  json["arguments"] = record.submission.job.words;
  json["folder"] = record.submission.job.folder.string();
  json["prefix"] = record.prefix;
  json["starts"] = record.starts;
  json["submitted"] = or_null(record.submitted);
  json["started"] = or_null(record.started);
  json["ended"] = or_null(record.ended);
  json["step"] = or_null(record.step);
  json["exit_code"] = record.outcome ? Json(record.outcome->exit_code) : Json();
  json["verdict"] = or_null(headline.verdict);
  json["reason"] = or_null(headline.reason);
  json["llg"] = or_null(headline.llg);
  json["tfz"] = or_null(headline.tfz);
  json["r_free"] = or_null(headline.r_free);
  return json;
}

JobRecord record_of(const Json& json) {
  JobRecord record{.id = json.at("id"),
                   .state = job_state_named(text_in(json.at("state"))),
                   .submission = {.job = {json.at("arguments").get<std::vector<std::string>>(),
                                          text_in(json.at("folder"))},
                                  .priority = json.at("priority")},
                   .prefix = text_in(json.at("prefix")),
                   .starts = json.at("starts"),
                   .submitted = number_in(json.at("submitted")),
                   .started = number_in(json.at("started")),
                   .ended = number_in(json.at("ended")),
                   .step = text_in(json.at("step"))};
  if (json.at("exit_code").is_null()) return record;
  record.outcome = {json.at("exit_code"),
                    {.verdict = text_in(json.at("verdict")),
                     .reason = text_in(json.at("reason")),
                     .llg = number_in(json.at("llg")),
                     .tfz = number_in(json.at("tfz")),
                     .r_free = number_in(json.at("r_free"))}};
  return record;
}

/// The system would read a name only as far as a NUL, and the checks to its end.
std::string checked_text(const Json& json, const char* what) {
  if (json.is_string() && json.get_ref<const std::string&>().find('\0') == std::string::npos) return json;
  throw InputError(fmt::format("{} must be text, with no NUL", what));
}

void read_member(const std::string& name, const Json& value, Submission& submission) {
  if (name == "arguments") {
    if (!value.is_array()) throw InputError("arguments must be a list");
    for (const Json& word : value) submission.job.words.push_back(checked_text(word, "each argument"));
  } else if (name == "folder") {
    submission.job.folder = checked_text(value, "folder");
    if (!submission.job.folder.is_absolute()) throw InputError("folder must be an absolute path");
  } else if (name == "priority") {
    if (!value.is_number_integer() || std::abs(value.get<double>()) > kHighestPriority) {
      throw InputError(fmt::format("priority must be a whole number from -{0} to {0}", kHighestPriority));
    }
    submission.priority = value;
  } else if (name == "key") {
    submission.key = checked_text(value, "key");
    if (submission.key.size() > kLongestKey)
      throw InputError(fmt::format("key must be at most {} bytes", kLongestKey));
  } else {
    throw InputError(fmt::format("'{}' is not one of arguments, folder, priority and key", name));
  }
}

}  // namespace

const char* name_of(JobState state) {
  constexpr std::array kNames{"queued", "running", "done", "failed", "cancelled"};
  return kNames.at(static_cast<std::size_t>(state));
}

JobState job_state_named(std::string_view name) {
  for (const JobState state : kJobStates) {
    if (name == name_of(state)) return state;
  }
  throw InputError(
      fmt::format("the state '{}' is not one of queued, running, done, failed and cancelled", name));
}

std::string json_text(const JobRecord& record) { return dump(json_of(record)); }

std::string json_text(const std::vector<JobRecord>& records) {
  Json json;
  json["jobs"] = Json::array();
  for (const JobRecord& record : records) json["jobs"].push_back(json_of(record));
  return dump(json);
}

std::string json_text(const Submission& submission) {
  Json json;
  json["arguments"] = submission.job.words;
  if (!submission.job.folder.empty()) json["folder"] = submission.job.folder.string();
  json["priority"] = submission.priority;
  json["key"] = submission.key;
  try {
    return json.dump();
  } catch (const Json::type_error&) {
    throw InputError("the server takes only names in UTF-8; rename the file or folder");
  }
}

Submission parse_submission(const std::string& text) {
  const auto keep_shallow = [](int depth, Json::parse_event_t /*event*/, const Json& /*value*/) {
    if (depth > 2) throw InputError("the body is nested more deeply than a job is");
    return true;
  };
  const Json json = Json::parse(text, keep_shallow, false);
  if (!json.is_object()) throw InputError("the body must be a JSON object");
  Submission submission;
  for (const auto& [name, value] : json.items()) read_member(name, value, submission);
  if (submission.job.words.empty())
    throw InputError(R"(arguments must list a job, like ["run", DATA, "--model", MODEL, "-o", PREFIX])");
  return submission;
}

JobRecord parse_record(const std::string& text) try {
  return record_of(Json::parse(text));
} catch (const Json::exception& error) {
  throw ResourceError(fmt::format("the server's answer is not a job: {}", error.what()));
}

std::vector<JobRecord> parse_records(const std::string& text) try {
  const Json json = Json::parse(text);
  std::vector<JobRecord> records;
  for (const Json& job : json.at("jobs")) records.push_back(record_of(job));
  return records;
} catch (const Json::exception& error) {
  throw ResourceError(fmt::format("the server's answer is not a list of jobs: {}", error.what()));
}

std::string json_pair(const char* key, const std::string& value) {
  Json json;
  json[key] = value;
  return dump(json);
}

std::string value_in_pair(const std::string& text, const char* key) {
  const Json json = Json::parse(text, nullptr, false);
  return json.contains(key) && json[key].is_string() ? text_in(json[key]) : "";
}

}  // namespace sixfold

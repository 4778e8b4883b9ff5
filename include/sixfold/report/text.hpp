// A result in words and as JSON.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sixfold {

struct Result;
enum class Route;
enum class Verdict;

/// As in PREFIX.json: "solved", "no_solution" and so on.
const char* name_of(Verdict verdict);
const char* name_of(Route route);

/// The sentences under the keys of these names in PREFIX.json. All but the reason may be empty.
std::string reason_of(const Result& result);
/// A command in it names the job's files by `prefix`. Result files hold no paths.
std::string next_step_of(const Result& result, const std::string& prefix = "PREFIX");
std::string route_reason_of(const Result& result);
std::vector<std::string> warnings_of(const Result& result);

/// The content of PREFIX_report.txt.
std::string text_report(const Result& result);
/// A few lines for the terminal: verdict, reason, key figures, the top blob and the next step.
std::string text_summary(const Result& result, const std::string& prefix = "PREFIX");
/// The content of PREFIX.json.
std::string result_json(const Result& result);
/// The same for a job that was refused.
std::string failure_json(const std::string& reason);

/// Any bytes as one line of valid UTF-8: white space becomes a space, and other control characters and
/// malformed sequences become U+FFFD.
std::string printable(std::string_view text);

}  // namespace sixfold

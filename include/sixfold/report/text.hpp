// A result in words and as JSON.
#pragma once

#include <string>
#include <string_view>

namespace sixfold {

struct Result;

/// The content of PREFIX_report.txt.
std::string text_report(const Result& result);
/// A few lines for the terminal: verdict, reason, key figures, the top blob and the next step.
std::string text_summary(const Result& result);
/// The content of PREFIX.json.
std::string result_json(const Result& result);

/// Any bytes as one line of valid UTF-8: white space becomes a space, and other control characters and
/// malformed sequences become U+FFFD.
std::string printable(std::string_view text);

}  // namespace sixfold

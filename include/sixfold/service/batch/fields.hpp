// A list of strings as one line of text: the form of messages to workers, and of stored jobs.
// JSON would not do, since file names are bytes and need not be UTF-8.
#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sixfold/core/exit_code.hpp"

namespace sixfold {

using Fields = std::vector<std::string>;

/// Each field ends in a tab, and the line in a newline. Within a field, those and the backslash are escaped.
std::string encode_fields(const Fields& fields);
/// The fields of each whole line. A last line that was cut short is left out.
std::vector<Fields> decode_lines(std::string_view text);

/// Empty unless the whole text is a number of that type.
template <typename Number>
std::optional<Number> parse_field(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return number;
}

inline std::string field_of(ExitCode code) { return std::to_string(number_of(code)); }

/// `Internal` if it is no number.
inline ExitCode parse_exit_code(std::string_view text) {
  return static_cast<ExitCode>(parse_field<int>(text).value_or(number_of(ExitCode::Internal)));
}

}  // namespace sixfold

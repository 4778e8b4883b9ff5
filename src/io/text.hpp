// Lines, words and numbers of text files, read the same way in every locale.
#pragma once

#include <algorithm>
#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sixfold::io {

inline bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; }
inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
inline bool is_letter(char c) { return (c >= 'A' && c <= 'Z') || (c >= 'a' && c <= 'z'); }

inline std::string_view trim(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

inline bool contains(std::string_view text, char c) { return text.find(c) != std::string_view::npos; }

/// The part of a fixed-width field that the line reaches.
inline std::string_view field(std::string_view line, std::size_t start, std::size_t width) {
  return line.substr(std::min(start, line.size()), width);
}

/// Empty unless all of `text`, blanks aside, is one number. For floating point, that includes "nan".
template <typename Number>
std::optional<Number> parse(std::string_view text) {
  text = trim(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  if (text.empty()) return std::nullopt;
  Number value{};
  const char* const last = text.data() + text.size();
  const auto [end, error] = std::from_chars(&text.front(), last, value);
  if (error != std::errc() || end != last) return std::nullopt;
  return value;
}

/// A number, or NaN for one of the usual marks of a missing value. Empty for anything else.
std::optional<float> parse_value(std::string_view text);

/// Removes the first word from `text` and returns it.
std::string_view take_word(std::string_view& text);
std::vector<std::string_view> split_words(std::string_view text);
std::string upper(std::string_view text);
/// Text from a file, made safe for a one-line message: printable ASCII, cut to `length`.
std::string printable(std::string_view text, std::size_t length = 60);

/// Steps through the lines that are not blank.
class LineReader {
 public:
  explicit LineReader(std::string_view text) : rest_(text) {}

  bool next() {
    while (!rest_.empty()) {
      const std::size_t end = rest_.find('\n');
      terminated_ = end != std::string_view::npos;
      line_ = rest_.substr(0, end);
      rest_.remove_prefix(terminated_ ? end + 1 : rest_.size());
      ++number_;
      while (!line_.empty() && is_blank(line_.back())) line_.remove_suffix(1);
      if (!line_.empty()) return true;
    }
    line_ = {};
    return false;
  }

  std::string_view line() const { return line_; }  ///< Without trailing blanks.
  std::size_t number() const { return number_; }
  bool terminated() const { return terminated_; }  ///< Whether a newline follows the line.
  std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
  std::string_view line_;
  std::size_t number_ = 0;
  bool terminated_ = false;
};

}  // namespace sixfold::io

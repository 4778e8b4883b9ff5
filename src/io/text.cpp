#include "text.hpp"

#include <cmath>

namespace sixfold::io {

std::optional<float> parse_value(std::string_view text) {
  if (const auto number = parse<double>(text))
    return std::abs(*number) < 1e30 ? static_cast<float>(*number) : NAN;
  const std::string word = upper(trim(text));
  for (const char* mark :
       {"", "?", ".", "-", "NA", "N/A", "#N/A", "#DIV/0!", "#NUM!", "#VALUE!", "#REF!", "NONE", "NULL"})
    if (word == mark) return NAN;
  return std::nullopt;
}

std::string_view take_word(std::string_view& text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  std::size_t length = 0;
  while (length < text.size() && !is_blank(text[length])) ++length;
  const std::string_view word = text.substr(0, length);
  text.remove_prefix(length);
  return word;
}

std::vector<std::string_view> split_words(std::string_view text) {
  std::vector<std::string_view> words;
  for (auto word = take_word(text); !word.empty(); word = take_word(text)) words.push_back(word);
  return words;
}

std::string upper(std::string_view text) {
  std::string result(text);
  for (char& c : result)
    if (c >= 'a' && c <= 'z') c = static_cast<char>(c - 'a' + 'A');
  return result;
}

std::string printable(std::string_view text, std::size_t length) {
  text = trim(text);
  std::string result(text.substr(0, length));
  for (char& c : result)
    if (c < ' ' || c > '~') c = is_blank(c) ? ' ' : '?';
  return text.size() > length ? result + "..." : result;
}

}  // namespace sixfold::io

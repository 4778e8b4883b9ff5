// Keeps users' text from acting as markup or as terminal commands.
#include "sixfold/report/html.hpp"
#include "sixfold/report/text.hpp"

namespace sixfold {
namespace {

/// The bytes in the printable character that starts `text`, or zero if there is none (RFC 3629).
std::size_t printable_length(std::string_view text) {
  const auto byte = [&](std::size_t i) { return static_cast<unsigned char>(text[i]); };
  if (byte(0) < 0x80) return byte(0) >= 0x20 && byte(0) != 0x7f ? 1 : 0;
  if (byte(0) < 0xc2 || byte(0) > 0xf4) return 0;
  const std::size_t length = byte(0) < 0xe0 ? 2 : byte(0) < 0xf0 ? 3 : 4;
  if (text.size() < length) return 0;
  char32_t code = byte(0) & (0x7fU >> length);
  for (std::size_t i = 1; i < length; ++i) {
    if ((byte(i) & 0xc0U) != 0x80) return 0;
    code = (code << 6U) | (byte(i) & 0x3fU);
  }
  // Two-byte characters start after the C1 controls.
  const char32_t lowest = length == 2 ? 0xa0 : length == 3 ? 0x800 : 0x10000;
  const bool surrogate = code >= 0xd800 && code < 0xe000;
  return code >= lowest && code <= 0x10ffff && !surrogate ? length : 0;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string line;
  while (!text.empty()) {
    const std::size_t length = printable_length(text);
    if (length > 0) {
      line += text.substr(0, length);
    } else {
      line += text[0] >= '\t' && text[0] <= '\r' ? " " : "\uFFFD";
    }
    text.remove_prefix(length > 0 ? length : 1);
  }
  return line;
}

std::string escape_html(std::string_view text) {
  std::string escaped;
  for (const char c : printable(text)) {
    constexpr std::string_view kSpecial = "&<>\"'";
    constexpr const char* kEntities[] = {"&amp;", "&lt;", "&gt;", "&quot;", "&#39;"};
    if (const std::size_t place = kSpecial.find(c); place != std::string_view::npos) {
      escaped += kEntities[place];
    } else {
      escaped += c;
    }
  }
  return escaped;
}

}  // namespace sixfold

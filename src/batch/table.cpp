#include "table.hpp"

#include <algorithm>

namespace sixfold {
namespace {

void append_utf8(std::string& text, char32_t code) {
  const unsigned following = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  const unsigned lead_mark = following == 0 ? 0 : 0xff80U >> following;
  text += static_cast<char>(lead_mark | code >> (6 * following));
  for (unsigned i = following; i-- > 0;) text += static_cast<char>(0x80U | (code >> (6 * i) & 0x3fU));
}

/// Excel's "Unicode text".
std::string from_utf16(std::string_view bytes, bool big_endian) {
  const auto unit = [&](std::size_t at) -> char32_t {
    return static_cast<unsigned char>(bytes[at + (big_endian ? 0 : 1)]) * 256U +
           static_cast<unsigned char>(bytes[at + (big_endian ? 1 : 0)]);
  };
  std::string text;
  for (std::size_t at = 0; at + 1 < bytes.size(); at += 2) {
    char32_t code = unit(at);
    if (code >= 0xd800 && code < 0xdc00 && at + 3 < bytes.size()) {
      at += 2;
      code = 0x10000 + ((code & 0x3ffU) << 10U) + (unit(at) & 0x3ffU);
    }
    append_utf8(text, code);
  }
  return text;
}

}  // namespace

std::string plain_text(std::string_view bytes) {
  std::string converted;
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) {
    converted = from_utf16(bytes, bytes.front() == '\xfe');
    bytes = converted;
  }
  if (bytes.starts_with("\uFEFF")) bytes.remove_prefix(3);
  if (bytes.starts_with("sep=")) bytes.remove_prefix(std::min(bytes.find_first_of("\r\n"), bytes.size()));
  std::string text;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    if (bytes.substr(i, 2) != "\r\n") text += bytes[i] == '\r' ? '\n' : bytes[i];
  }
  if (!text.ends_with('\n')) text += '\n';
  return text;
}

std::optional<TableRow> TableReader::next() {
  while (!text_.empty()) {
    const bool has_hash = text_.starts_with('#');
    const bool is_remark = text_.starts_with("# ");
    TableRow row{.line = line_};
    row.cells = read_cells();
    while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
    if (!is_remark && row.cells.size() > (has_hash ? 1U : 0U)) return row;
  }
  return std::nullopt;
}

Fields TableReader::read_cells() {
  Fields cells;
  while (true) {
    text_.remove_prefix(text_.find_first_not_of(separator_ == '\t' ? " " : " \t"));
    const bool is_last = cells.size() == last_column_;
    const std::string_view before = text_;
    const int line_before = line_;
    std::optional<std::string> cell = read_quoted_cell();
    if (!cell || (is_last && text_[text_.find_first_not_of(" \t")] != '\n')) {
      text_ = before;
      line_ = line_before;
      cell = read_plain_cell(is_last);
    }
    cells.push_back(std::move(*cell));
    const bool ends_row = text_.front() == '\n';
    text_.remove_prefix(1);
    if (ends_row) break;
  }
  ++line_;
  return cells;
}

/// Quotes that do not enclose the whole cell are part of its text.
std::optional<std::string> TableReader::read_quoted_cell() {
  if (text_.front() != '"') return std::nullopt;
  std::string cell;
  std::size_t at = 1;
  for (; at < text_.size(); ++at) {
    if (text_[at] == '"') {
      ++at;
      if (text_[at] != '"') break;
    }
    cell += text_[at];
  }
  while (at < text_.size() && text_[at] == ' ' && separator_ != ' ') ++at;
  if (at >= text_.size() || (text_[at] != '\n' && !separates(text_[at]))) return std::nullopt;
  line_ += static_cast<int>(std::ranges::count(cell, '\n'));
  text_.remove_prefix(at);
  cell.erase(cell.find_last_not_of(" \t\n") + 1);
  cell.erase(0, cell.find_first_not_of(" \t\n"));
  return cell;
}

std::string TableReader::read_plain_cell(bool to_end_of_line) {
  std::size_t end = 0;
  while (text_[end] != '\n' && (to_end_of_line || !separates(text_[end]))) ++end;
  const std::string_view cell = text_.substr(0, end);
  text_.remove_prefix(end);
  return std::string(cell.substr(0, cell.find_last_not_of(" \t") + 1));
}

}  // namespace sixfold

#include "table.hpp"

#include <algorithm>

#include "sixfold/core/utf8.hpp"

namespace sixfold {

std::string plain_text(std::string_view bytes) {
  const std::string converted = to_utf8(std::string(bytes));
  bytes = converted;
  if (bytes.starts_with("sep=")) bytes.remove_prefix(std::min(bytes.find_first_of("\r\n"), bytes.size()));
  std::string text;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    if (bytes.substr(i, 2) != "\r\n") text += bytes[i] == '\r' ? '\n' : bytes[i];
  }
  if (!text.ends_with('\n')) text += '\n';
  return text;
}

std::optional<TableRow> TableReader::next(bool may_be_header) {
  while (!text_.empty()) {
    const std::string_view start = text_.substr(text_.find_first_not_of(separator_ == '\t' ? " " : " \t"));
    // A header may call its column of row numbers "#".
    if (start[0] == '#' && !(may_be_header && separator_ != ' ' && start[1] == separator_)) {
      text_.remove_prefix(text_.find('\n') + 1);
      ++line_;
      continue;
    }
    TableRow row{.line = line_};
    row.cells = read_cells();
    while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
    // A spreadsheet quotes a comment that holds a separator.
    if (row.cells.size() > 1 || (row.cells.size() == 1 && !row.cells[0].starts_with('#'))) return row;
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

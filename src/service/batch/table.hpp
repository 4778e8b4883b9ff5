// Delimited text as spreadsheets write it (RFC 4180, loosely).
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "sixfold/service/batch/fields.hpp"

namespace sixfold {

/// With no byte-order mark or `sep=` hint, UTF-16 turned into UTF-8, and every line ending in one newline.
std::string plain_text(std::string_view bytes);

struct TableRow {
  int line = 0;
  Fields cells;  ///< Trimmed, and with no empty ones at the end.
};

class TableReader {
 public:
  /// With a space for `separator`, any run of spaces and tabs is one.
  TableReader(std::string_view text, char separator) : text_(text), separator_(separator) {}

  /// Skips blank rows, and comments: lines that start with "#".
  std::optional<TableRow> next(bool may_be_header = false);
  /// From now on, that cell runs to the end of the line, quotes and all.
  void keep_rest_from(std::size_t column) { last_column_ = column; }

 private:
  Fields read_cells();
  std::optional<std::string> read_quoted_cell();
  std::string read_plain_cell(bool to_end_of_line);
  bool separates(char c) const { return c == separator_ || (separator_ == ' ' && c == '\t'); }

  std::string_view text_;
  char separator_;
  int line_ = 1;
  std::size_t last_column_ = std::string::npos;
};

}  // namespace sixfold

// Tables as text for spreadsheets and as self-contained, sortable pages. Whatever a cell holds stays text.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sixfold {

struct TableCell {
  std::string text;
  std::string link;  ///< A relative URL, or empty.
  bool is_number = false;
  bool is_verdict = false;  ///< It is coloured by its text.
  std::string markup;       ///< Unless empty, a page shows this, unescaped, in place of the text.
};

/// Blank if there is no value.
TableCell number_cell(std::optional<double> value, int decimals = 0);

struct TextTable {
  std::vector<std::string> header;
  std::vector<std::vector<TableCell>> rows;
};

/// Text that a spreadsheet would take for a formula gets an apostrophe in front.
std::string tab_separated(const TextTable& table);
std::string comma_separated(const TextTable& table);
std::string html_table(const TextTable& table);
/// `body` and `head` are markup. With `refresh_seconds`, the page reloads itself.
std::string html_page(std::string_view title, std::string_view body, int refresh_seconds = 0,
                      std::string_view head = {});

/// A file name as one segment of a URL.
std::string url_segment(std::string_view name);

}  // namespace sixfold

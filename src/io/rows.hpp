// Lines of numbers, in fixed columns or between separators.
#pragma once

#include "table.hpp"
#include "text.hpp"

namespace sixfold::io {

/// Three indices of four columns each, and then values of eight columns each, which may touch.
struct FixedRow {
  gemmi::Miller hkl{};
  std::array<float, 4> values{NAN, NAN, NAN, NAN};
};

/// Reads `count` values from column `start` on. Empty if the line is not laid out so.
std::optional<FixedRow> parse_fixed_row(std::string_view line, std::size_t start, std::size_t count);
/// The same numbers between blanks, commas or semicolons. Empty if there are fewer than two values.
std::optional<FixedRow> parse_free_row(std::string_view line, std::size_t count);
/// Says what is wrong with the current line.
[[noreturn]] void refuse_row(const InputFile& file, const LineReader& lines, std::string_view layout);

/// Splits lines at the separator that a sample line uses.
class RowSplitter {
 public:
  /// Tabs that make `expected_cells` are separators even if a cell is empty or holds blanks.
  explicit RowSplitter(std::string_view sample, std::size_t expected_cells = 0);
  char separator() const { return separator_; }
  /// Valid until the next call.
  const std::vector<std::string_view>& split(std::string_view line);
  std::optional<float> value(std::string_view word) const;
  /// Decides from the rows whether a mark that stands alone, as in 1,234, groups thousands.
  void learn_grouping(LineReader lines, const std::vector<Column>& columns);

 private:
  char separator_ = ' ';
  char group_mark_ = 0;
  std::vector<std::string_view> words_;
};

bool is_comment(std::string_view line);
/// Up to a `!`, or a `#` that stands alone, after a blank. `#N/A` is a value, and `#obs` a label.
std::string_view without_comment(std::string_view line);
/// Steps to the next line that is no comment.
bool next_row(LineReader& lines);
/// How many of the line's first words are numbers.
std::size_t leading_numbers(std::string_view line);
/// Steps past comments and a few lines of title, to what would be the first line of a scalepack header.
bool find_scalepack_header(LineReader& lines);

/// Reads a table with the given column labels from the current line on, up to a line that starts with
/// `end_mark`. If that is empty, a row of zeros or the end of the file ends the table.
ColumnTable read_rows(const InputFile& file, LineReader& lines, const Labels& names,
                      std::string_view end_mark);

}  // namespace sixfold::io

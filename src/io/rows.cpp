#include "rows.hpp"

#include <set>
#include <utility>

#include <fmt/format.h>

#include "sixfold/io/limits.hpp"

namespace sixfold::io {
namespace {

/// Like 12,345,678, or 12 with no mark at all.
bool is_grouped_integer(std::string_view word, char mark) {
  if (word.empty() || word.size() % 4 == 0 || (word[0] == '0' && word.size() > 1)) return false;
  for (std::size_t i = 0; i < word.size(); ++i)
    if ((word.size() - i) % 4 == 0 ? word[i] != mark : !is_digit(word[i])) return false;
  return true;
}

}  // namespace

std::optional<FixedRow> parse_fixed_row(std::string_view line, std::size_t start, std::size_t count) {
  if (line.size() <= start + 8) return std::nullopt;
  FixedRow row;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const auto index = parse<int>(line.substr(4 * axis, 4));
    if (!index || !is_digit(line[4 * axis + 3])) return std::nullopt;
    row.hkl[axis] = *index;
  }
  for (std::size_t i = 0; i < count; ++i) {
    const auto value = parse_value(field(line, start + 8 * i, 8));
    if (!value) return std::nullopt;
    row.values[i] = *value;
  }
  // A number that runs past its field shows that the columns are wider. A batch number may touch an F8.2.
  const std::string_view after = field(line, start + 8 * count, 4);
  if (after.empty() || is_blank(after[0])) return row;
  const bool batch =
      after.size() == 4 && is_digit(after[3]) && parse<int>(after) && line[start + 8 * count - 3] == '.';
  return batch ? std::optional(row) : std::nullopt;
}

std::optional<FixedRow> parse_free_row(std::string_view line, std::size_t count) {
  RowSplitter splitter(line);
  const auto& words = splitter.split(line);
  if (words.size() < 5) return std::nullopt;
  FixedRow row;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const auto index = parse<int>(words[axis]);
    if (!index) return std::nullopt;
    row.hkl[axis] = *index;
  }
  for (std::size_t i = 0; i < count && i + 3 < words.size(); ++i) {
    const auto value = splitter.value(words[i + 3]);
    if (!value) return std::nullopt;
    row.values[i] = *value;
  }
  return row;
}

void refuse_row(const InputFile& file, const LineReader& lines, std::string_view layout) {
  if (const std::size_t place = lines.line().find("**"); place != std::string_view::npos)
    file.fail_at(lines.number(),
                 fmt::format("column {} holds asterisks, where a number overflowed its field; write the "
                             "file again on a smaller scale, or delete the line",
                             place + 1));
  file.fail_at(lines.number(),
               fmt::format("'{}' is not {}; {}", printable(lines.line()), layout,
                           lines.terminated() ? "mend or delete the line" : "the file is truncated"));
}

RowSplitter::RowSplitter(std::string_view sample, std::size_t expected_cells) {
  sample = without_comment(sample);
  if (expected_cells > 3 && std::cmp_equal(std::ranges::count(sample, '\t') + 1, expected_cells)) {
    separator_ = '\t';
    return;
  }
  // Semicolons and tabs come first, since commas between them are decimal commas.
  for (const char separator : {';', '\t', ','}) {
    if (std::ranges::count(sample, separator) < 3) continue;
    separator_ = separator;
    const bool one_word_each =
        std::ranges::all_of(split(sample), [](std::string_view word) { return !contains(word, " "); });
    if (separator != '\t' ||
        (one_word_each && !contains(sample, "\t\t") && !contains(sample, ",\t") && !is_blank(sample[0])))
      return;
  }
  separator_ = ' ';
}

const std::vector<std::string_view>& RowSplitter::split(std::string_view line) {
  words_.clear();
  line = without_comment(line);
  if (separator_ == ' ') {
    for (auto word = take_word(line); !word.empty(); word = take_word(line)) words_.push_back(word);
    return words_;
  }
  for (std::size_t start = 0; start <= line.size();) {
    const std::size_t quote = line.substr(start).starts_with('"') ? line.find('"', start + 1) : start;
    const std::size_t end = std::min(line.find(separator_, quote), line.size());
    std::string_view word = trim(line.substr(start, end - start));
    if (word.size() >= 2 && word.front() == '"' && word.back() == '"') word = word.substr(1, word.size() - 2);
    words_.push_back(word);
    start = end + 1;
  }
  return words_;
}

// Decimals fail this test: they come in other numbers than three, or after a zero, or on every value.
void RowSplitter::learn_grouping(LineReader lines, const std::vector<Column>& columns) {
  constexpr std::size_t enough_unmarked = 3;  // One or two may be codes for a missing value.
  char mark = 0;
  std::set<std::string_view> unmarked;
  do {
    const auto& words = split(is_comment(lines.line()) ? "" : lines.line());
    for (std::size_t i = 0; i < std::min(words.size(), columns.size()); ++i) {
      std::string_view word = words[i];
      if (word.starts_with('-')) word.remove_prefix(1);
      if (!contains("JFQKMGL", columns[i].type) || word.empty() || !is_digit(word[0])) continue;
      const std::size_t place = word.find_first_of(",.");
      if (mark == 0 && place != std::string_view::npos) mark = word[place];
      if (!is_grouped_integer(word, mark)) return;
      if (place == std::string_view::npos) unmarked.insert(word);
    }
  } while (lines.next());
  if (unmarked.size() >= enough_unmarked) group_mark_ = mark;
}

std::optional<float> RowSplitter::value(std::string_view word) const {
  if (const auto plain = parse_value(word); plain && group_mark_ == 0) return plain;
  std::string number = upper(word);
  if (group_mark_ != 0 && is_grouped_integer(word.substr(word.starts_with('-') ? 1 : 0), group_mark_))
    std::erase(number, group_mark_);
  if (constexpr std::string_view minus = "\u2212"; number.starts_with(minus))
    number.replace(0, minus.size(), "-");
  if (number == "TRUE" || number == "FALSE") return number == "TRUE" ? 1 : 0;
  std::ranges::replace(number, 'D', 'E');  // Fortran's exponent.
  // Spreadsheets group thousands with blanks, or with the mark that is not their decimal one.
  for (const std::string_view blank : {"\u00a0", "\u202f"})
    for (std::size_t at = number.find(blank); at != std::string::npos; at = number.find(blank))
      number.erase(at, blank.size());
  const bool grouped = contains(number, ',') && contains(number, '.');
  if (grouped) std::erase(number, number.rfind(',') < number.rfind('.') ? ',' : '.');
  if (grouped || separator_ != ',') std::ranges::replace(number, ',', '.');
  return parse_value(number);
}

bool is_comment(std::string_view line) {
  line = trim(line);
  return line.starts_with('#') || line.starts_with('!');
}

std::string_view without_comment(std::string_view line) {
  for (std::size_t i = 1; i < line.size(); ++i) {
    const bool marks = line[i] == '!' || (line[i] == '#' && (i + 1 == line.size() || line[i + 1] == ' '));
    if (marks && is_blank(line[i - 1])) return line.substr(0, line.find_last_not_of(" \t", i - 1) + 1);
  }
  return line;
}

bool next_row(LineReader& lines) {
  while (lines.next())
    if (!is_comment(lines.line())) return true;
  return false;
}

std::size_t leading_numbers(std::string_view line) {
  std::size_t count = 0;
  while (parse<double>(take_word(line))) ++count;
  return count;
}

ColumnTable read_rows(const InputFile& file, LineReader& lines, const Labels& names,
                      std::string_view end_mark) {
  if (names.size() > limits::max_columns)
    file.fail(fmt::format("has more than the limit of {} columns", limits::max_columns));
  ColumnTable table;
  for (const std::string& name : names) table.columns.push_back({printable(name), type_from_label(name)});
  const auto indices = index_columns(file, table);
  const std::string layout = fmt::format("a row of {} numbers that starts with whole indices", names.size());
  const auto is_end = [&] { return !end_mark.empty() && trim(lines.line()).starts_with(end_mark); };
  while (is_comment(lines.line()) && !is_end()) lines.next();
  RowSplitter splitter(lines.line(), names.size());
  splitter.learn_grouping(lines, table.columns);
  for (bool more = !lines.line().empty(); more; more = lines.next()) {
    if (is_end()) return table;
    if (is_comment(lines.line()) || lines.line().find_first_not_of(",; \t") == std::string_view::npos)
      continue;
    const auto& words = splitter.split(lines.line());
    const auto is_zero = [&](std::size_t i) { return i < words.size() && splitter.value(words[i]) == 0.F; };
    if (end_mark.empty() && !table.values.empty() && std::ranges::all_of(indices, is_zero) &&
        (words.size() <= 3 || is_zero(std::ranges::max(indices) + 1)))
      return table;
    // Empty fields at the end of a line are trimmed with its tabs, and some programs add a separator there.
    const bool trimmed = splitter.separator() == '\t' && lines.terminated() && words.size() >= 3 &&
                         words.size() * 4 >= names.size();
    const bool too_few = words.size() < names.size() && !trimmed;
    if (too_few || words.size() > names.size() + (words.back().empty() ? 1 : 0))
      refuse_row(file, lines, layout);
    for (std::size_t i = 0; i < names.size(); ++i) {
      const auto value = i < words.size() ? splitter.value(words[i]) : NAN;
      const char type = table.columns[i].type;
      if (type != column_type::other &&
          (!value || (type == column_type::index && *value != std::round(*value))))
        refuse_row(file, lines, layout);
      table.values.push_back(value.value_or(NAN));
    }
  }
  if (!end_mark.empty())
    file.fail_at(lines.number(), fmt::format("the file ends without '{}'; it is truncated", end_mark));
  return table;
}

}  // namespace sixfold::io

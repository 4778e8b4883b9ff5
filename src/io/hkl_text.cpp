// Text without a signature: SHELX HKLF 3 and 4 (3I4,2F8.2,I4), and plain tables.
#include <fmt/format.h>

#include "data_sets.hpp"
#include "rows.hpp"
#include "sixfold/io/limits.hpp"

namespace sixfold::io {
namespace {

constexpr std::size_t shelx_value_start = 12;
constexpr std::size_t shelx_row_width = 28;

bool starts_with_numbers(std::string_view line) {
  if (parse_fixed_row(line, shelx_value_start, 0) || parse_fixed_row(line, shelx_value_start, 1) ||
      parse_fixed_row(line, shelx_value_start, 2))
    return true;
  RowSplitter splitter(line);
  const auto& words = splitter.split(line);
  return words.size() >= 4 && std::all_of(words.begin(), words.begin() + 3,
                                          [](auto word) { return parse<double>(word).has_value(); });
}

/// The labels of a line such as `# h k l I sigma`; none if it is a title. `cells` is as for RowSplitter.
Labels header_labels(std::string_view line, std::size_t cells = 0) {
  const bool commented = is_comment(line);
  while (is_comment(line)) line = trim(trim(line).substr(1));
  if (cells == 0) line = trim(line);
  RowSplitter splitter(line, cells);
  const auto& words = splitter.split(line);
  const auto count_of = [&](std::string_view types) {
    return std::ranges::count_if(words, [&](auto word) { return contains(types, type_from_label(word)); });
  };
  // A comment may speak of h, k and l without naming a column of values.
  if (count_of("H") != 3 || (commented && count_of("JFKGQ") == 0)) return {};
  return {words.begin(), words.end()};
}

/// Leaves `lines` on the first row, and returns the labels of a header line before it.
Labels skip_titles(const InputFile& file, LineReader& lines, std::size_t& titles) {
  constexpr std::size_t most_titles = 50;
  std::string_view header;
  while (titles <= most_titles && lines.next()) {
    if (starts_with_numbers(lines.line())) {
      // Between as many tabs as the rows have, a label may be empty or of several words.
      const auto tabs = static_cast<std::size_t>(std::ranges::count(lines.line(), '\t'));
      Labels labels = header_labels(header, tabs + 1);
      return labels.empty() ? header_labels(header) : labels;
    }
    if (!header_labels(lines.line()).empty()) {
      header = lines.line();
    } else if (!is_comment(lines.line())) {
      // A damaged first row must not pass for a title.
      if (parse<int>(field(lines.line(), 0, 4)) && parse<int>(field(lines.line(), 4, 4)))
        refuse_row(file, lines, "a row of h k l, a value and its sigma");
      ++titles;
    }
  }
  file.fail(
      "holds no reflections in a known format (MTZ, mmCIF, SHELX, XDS_ASCII, scalepack, CNS, CrystFEL, or "
      "rows of h k l I sigma)");
}

bool is_terminator(std::string_view line) {
  for (int axis = 0; axis < 3; ++axis)
    if (take_word(line) != "0") return false;
  return true;
}

bool has_shelx_columns(LineReader lines) {
  constexpr int sample = 200;
  int rows = 0;
  int fitting = 0;
  do {
    if (is_comment(lines.line())) continue;
    if (rows > 0 && is_terminator(lines.line())) break;
    ++rows;
    const bool fits =
        lines.line().size() >= shelx_row_width && parse_fixed_row(lines.line(), shelx_value_start, 2);
    fitting += fits || contains(lines.line(), "****") ? 1 : 0;
  } while (rows < sample && lines.next());
  return fitting * 4 >= rows * 3;
}

/// What `--labels` or a header line says of the two values of a SHELX file.
std::optional<Quantity> labelled_quantity(const Labels& labels) {
  for (const std::string& label : labels) {
    const char type = type_from_label(label);
    if (type == column_type::intensity) return Quantity::Intensity;
    if (type == column_type::amplitude) return Quantity::Amplitude;
  }
  return std::nullopt;
}

/// Fortran's F8.2 takes the last two digits of a number with no decimal point as its decimals. Returns how
/// many of the row's two values are such.
std::size_t imply_decimal_points(std::string_view line, FixedRow& row) {
  std::size_t implied = 0;
  for (std::size_t i = 0; i < 2; ++i) {
    if (contains(field(line, shelx_value_start + 8 * i, 8), '.') || !(std::abs(row.values[i]) > 0)) continue;
    row.values[i] /= 100;
    ++implied;
  }
  return implied;
}

RawData parse_shelx(const InputFile& file, LineReader& lines, const Labels& header, const Labels& labels) {
  RawData raw;
  raw.result.format = "SHELX";
  raw.instructions.emplace();
  raw.quantity = labelled_quantity(labels.empty() ? header : labels);
  if (!labels.empty() && !raw.quantity)
    file.fail("for a SHELX file, --labels is I,SIGI (HKLF 4) or F,SIGF (HKLF 3)");
  raw.values.reserve(
      std::min<std::size_t>(lines.rest().size() / shelx_row_width + 1, limits::max_reflections));
  std::array<std::size_t, 2> zero_or_one{};
  std::size_t negative = 0;
  std::size_t implied = 0;
  do {
    const std::string_view line = lines.line();
    std::optional<FixedRow> row = parse_fixed_row(line, shelx_value_start, 2);
    const bool fixed = row.has_value();
    if (fixed ? row->hkl == gemmi::Miller{} : is_terminator(line)) {
      if (raw.rows == 0) continue;  // F(000), not the end.
      raw.instructions = parse_shelx_instructions(lines.rest());
      if (!trim(lines.rest()).empty())
        raw.result.notes.push_back(
            fmt::format("The reflections end with 0 0 0 on line {}; text follows.", lines.number()));
      break;
    }
    if (!fixed && is_comment(line)) continue;
    if (!fixed) row = parse_free_row(line, 3);
    if (!row || (!lines.terminated() && line.size() < shelx_row_width))
      refuse_row(file, lines, "a SHELX row (3I4,2F8.2)");
    if (fixed) implied += imply_decimal_points(line, *row);
    FlagCode flag = flag_code(row->values[2]);
    if (fixed) flag = flag_code(static_cast<float>(parse<int>(field(line, shelx_row_width, 4)).value_or(1)));
    if (flag < 2) ++zero_or_one[flag];
    if (flag == negative_flag) ++negative;
    raw.add_row(file, lines.number(), row->hkl, {row->values[0], row->values[1]}, {}, {}, flag);
  } while (lines.next());
  if (implied > 0)
    raw.result.warnings.push_back(fmt::format(
        "{} values have no decimal point, and are read as SHELX reads them (F8.2): 1234 is 12.34.", implied));

  // The batch column marks the test set by −1, and in some programs by 0 and 1. Otherwise it holds batches.
  const std::size_t rarer = std::ranges::min(zero_or_one);
  if (negative > 0) {
    raw.free_code = negative_flag;
    raw.result.notes.emplace_back("Negative batch numbers mark the test set.");
  } else if (zero_or_one[0] + zero_or_one[1] < raw.rows || rarer == 0 || rarer * 4 > raw.rows) {
    for (RawValue& value : raw.values) value.flag = no_flag;
  }
  return raw;
}

std::size_t count_columns(std::string_view line, std::size_t expected = 0) {
  RowSplitter splitter(line, expected);
  const auto& words = splitter.split(line);
  return words.size() - (words.size() > 5 && words.back().empty() ? 1 : 0);
}

/// Without a header, `--labels` names the columns: all of them, or those after h k l.
Labels name_columns(const InputFile& file, const LineReader& lines, const Labels& labels) {
  const std::size_t count = count_columns(lines.line());
  Labels names = labels;
  if (labels.empty()) {
    RowSplitter splitter(lines.line());
    const bool with_batch = count == 6 && parse<int>(splitter.split(lines.line())[5]);
    if (count != 5 && !with_batch)
      file.fail_at(
          lines.number(),
          fmt::format(
              "a table of {} unnamed columns and no cell, which is not SHELX; say what the columns after h k "
              "l are with "
              "--labels (I,SIGI or F,SIGF, with - for one to skip), and give --cell and --space-group",
              count));
    names = {"I", "SIGI"};
  }
  if (std::ranges::none_of(
          names, [](const std::string& name) { return type_from_label(name) == column_type::index; }))
    names.insert(names.begin(), {"H", "K", "L"});
  if (names.size() > count)
    file.fail_at(lines.number(),
                 fmt::format("has {} columns, but --labels describes {}", count, names.size()));
  names.resize(count, "-");
  return names;
}

/// A column such as `dataset` or `wavelength_id` says which data set a row belongs to.
RowSets numbered_sets(const InputFile& file, const ColumnTable& table) {
  std::vector<std::size_t> columns;
  for (const char* label : {"crystal", "crystal_id", "dataset", "dataset_id", "set", "iset", "wavelength_id"})
    if (const auto column = table.find_label(label)) columns.push_back(*column);
  if (columns.empty()) return {};
  const auto id_of = [&](std::size_t row) {
    std::string id;
    for (const std::size_t column : columns)
      id += fmt::format("{}{}", id.empty() ? "" : "/", table.at(row, column));
    return id;
  };
  return group_rows(file, table.rows(), id_of, [&](std::size_t row) { return DataSet{{id_of(row)}}; });
}

RawData parse_table(const InputFile& file, LineReader& lines, const Labels& header,
                    const ReflectionOptions& options) {
  const Labels& labels = options.labels;
  RawData raw;
  raw.result.format = "plain table";
  ColumnTable table = read_rows(file, lines, header.empty() ? name_columns(file, lines, labels) : header, "");
  keep_one_data_set(file, numbered_sets(file, table), options.dataset, table, raw);
  extract(file, table, choose_columns(file, table, header.empty() ? Labels{} : labels, raw.result), raw);
  if (header.empty() && labels.empty()) {
    raw.quantity.reset();
    raw.result.columns.clear();
    raw.result.notes.emplace_back(table.columns.size() == 5
                                      ? "The columns are taken as h, k, l, a value and its sigma."
                                      : "The columns are taken as h, k, l, a value and its sigma; if the "
                                        "sixth holds free flags, give --labels I,SIGI,FREE.");
  }
  return raw;
}

/// Whether a header calls for more than the value and sigma that SHELX has, in that order.
bool needs_table(const Labels& header) {
  if (header.empty()) return false;
  if (header.size() < 5 || upper(header[0]) != "H" || upper(header[1]) != "K") return true;
  return !labelled_quantity({header[3]}) || type_from_label(header[4]) != column_type::sigma ||
         (header.size() > 5 && type_from_label(header[5]) != column_type::other);
}

/// A header typed with blanks may have more words than there are columns: units in brackets, an introduction
/// that ends with a colon, and a remark after the last label.
void drop_surplus_words(Labels& header, std::string_view first_row) {
  const std::size_t count = count_columns(first_row, header.size());
  if (header.size() <= count || RowSplitter(first_row).separator() != ' ') return;
  Labels words = header;
  const auto first = std::ranges::find(words, column_type::index,
                                       [](const std::string& word) { return type_from_label(word); });
  if (first != words.begin() && first[-1].ends_with(':')) words.erase(words.begin(), first);
  if (words.size() > count)
    std::erase_if(words, [](const std::string& word) {
      return word.size() > 1 && contains("([", word.front()) && contains(")]", word.back());
    });
  if (words.size() < count) return;
  words.resize(count);
  // Only a header that keeps its sigma cannot have slipped against its columns.
  if (std::ranges::any_of(words,
                          [](const std::string& word) { return contains("QML", type_from_label(word)); }))
    header = std::move(words);
}

}  // namespace

RawData parse_hkl_text(const InputFile& file, const ReflectionOptions& options) {
  const Labels& labels = options.labels;
  LineReader lines(file.content());
  std::size_t titles = 0;
  Labels header = skip_titles(file, lines, titles);
  drop_surplus_words(header, lines.line());
  const std::size_t count = count_columns(lines.line(), header.size());
  const bool header_fits = header.size() == count || (!header.empty() && header.back().empty());
  const bool shelx = has_shelx_columns(lines) && !(header_fits && needs_table(header)) &&
                     !(header.empty() && labels.size() > 2);
  if (!shelx && !header_fits && !header.empty()) {
    if (labels.empty() && count > header.size())
      file.fail_at(lines.number(),
                   fmt::format("has {} columns, but the header names {}; say what they are with --labels",
                               count, header.size()));
    if (!labels.empty()) header.clear();
  }
  RawData raw = shelx ? parse_shelx(file, lines, header, labels) : parse_table(file, lines, header, options);
  if (titles > 0)
    raw.result.notes.push_back(fmt::format("Lines of text skipped before the first reflection: {}.", titles));
  return raw;
}

}  // namespace sixfold::io

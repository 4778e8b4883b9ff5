// XDS_ASCII files from CORRECT, XSCALE and programs that imitate them.
#include <map>
#include <span>

#include <fmt/format.h>

#include "data_sets.hpp"
#include "rows.hpp"
#include "sixfold/io/limits.hpp"

namespace sixfold::io {
namespace {

const Labels usual_items{"H", "K", "L", "IOBS", "SIGMA(IOBS)"};

struct XdsHeader {
  Labels items;  ///< The ITEM_ names by position.
  StatedCrystal crystal;
  bool merged = true;
  std::map<int, double> wavelengths;  ///< By ISET, which is 0 in a file of one sweep.

  double wavelength(int set) const {
    auto found = wavelengths.find(set);
    if (found == wavelengths.end()) found = wavelengths.find(0);
    return found == wavelengths.end() ? 0 : found->second;
  }
};

/// Takes the value of one `KEYWORD=` from the start of `rest`. What follows an ISET is that input file's.
void read_keyword(const InputFile& file, const LineReader& lines, std::string_view keyword,
                  std::string_view rest, int& set, XdsHeader& header) {
  if (keyword == "UNIT_CELL_CONSTANTS" && set == 0) {
    const auto cell = take_cell(rest);
    if (!cell) refuse_row(file, lines, "a cell of six numbers");
    if ((*cell)[0] != 0) header.crystal.cell = cell;
    return;
  }
  const std::string_view value = take_word(rest);
  if (keyword == "ISET") {
    set = parse<int>(value).value_or(-1);
  } else if (keyword == "X-RAY_WAVELENGTH") {
    header.wavelengths[set] = std::max(0.0, parse<double>(value).value_or(0));
  } else if (keyword == "OUTPUT_FILE" && value == "INTEGRATE.HKL") {
    file.fail(
        "is INTEGRATE.HKL, which is neither corrected nor scaled; give the XDS_ASCII.HKL that CORRECT "
        "writes");
  } else if (keyword == "MERGE" && set == 0) {
    header.merged = value != "FALSE";
  } else if (keyword == "SPACE_GROUP_NUMBER" && set == 0) {
    if (parse<int>(value) > 0) header.crystal.symbol = value;
  } else if (keyword.starts_with("ITEM_") || keyword.starts_with("NUMBER_OF_ITEMS")) {
    const auto place = parse<std::size_t>(value);
    if (!place || *place == 0 || *place > limits::max_columns)
      refuse_row(file, lines, "the number of a column");
    header.items.resize(std::max(header.items.size(), *place), "-");
    if (keyword.starts_with("ITEM_")) header.items[*place - 1] = keyword.substr(5);
  }
}

/// Leaves `lines` on the last line of the header. A line holds any number of keywords, and a second `!`
/// starts a comment. A line that does not start with a keyword is a remark.
XdsHeader read_xds_header(const InputFile& file, LineReader& lines) {
  XdsHeader header;
  while (lines.next() && !trim(lines.line()).starts_with("!END_OF_HEADER")) {
    std::string_view rest = trim(lines.line());
    if (!rest.starts_with('!')) continue;
    rest.remove_prefix(1);
    if (!trim(rest).starts_with("ISET=") && (rest.empty() || is_blank(rest[0]))) continue;
    rest = rest.substr(0, rest.find_first_of("!#"));
    if (const auto first = trim(rest.substr(0, rest.find('='))); contains(first, ' ')) continue;
    int set = 0;
    for (std::size_t equals = rest.find('='); equals != std::string_view::npos; equals = rest.find('=')) {
      const std::string_view before = trim(rest.substr(0, equals));
      rest.remove_prefix(equals + 1);
      read_keyword(file, lines, before.substr(before.find_last_of(" \t") + 1), rest, set, header);
    }
  }
  if (lines.line().empty()) file.fail("has no !END_OF_HEADER; the file is truncated");
  if (std::ranges::count(header.items, "-") == std::ssize(header.items)) header.items = usual_items;
  return header;
}

/// Rows that start with the usual items need no table. XDS marks those that it rejects with a negative sigma.
void read_usual_rows(const InputFile& file, LineReader& lines, RawData& raw) {
  raw.quantity = Quantity::Intensity;
  raw.result.columns = {usual_items[3], usual_items[4]};
  std::size_t items = 0;
  while (lines.next()) {
    if (trim(lines.line()).starts_with("!END_OF_DATA")) return;
    if (is_comment(lines.line())) continue;
    const std::size_t count = split_words(without_comment(lines.line())).size();
    if (items == 0) items = count;
    const std::optional<FixedRow> row = parse_free_row(lines.line(), 2);
    if (count != items || !row) refuse_row(file, lines, fmt::format("a row of {} numbers", items));
    raw.add_row(file, lines.number(), row->hkl, {row->values[0], row->values[1]});
  }
  file.fail_at(lines.number(), "the file ends without '!END_OF_DATA'; it is truncated");
}

}  // namespace

RawData parse_xds(const InputFile& file, const ReflectionOptions& options) {
  LineReader lines(file.content());
  const XdsHeader header = read_xds_header(file, lines);
  const Labels& items = header.items;
  RawData raw;
  raw.merged = header.merged;
  raw.result.format = raw.merged ? "XDS_ASCII" : "unmerged XDS_ASCII";
  raw.crystal = header.crystal;
  if (!header.wavelengths.empty()) raw.result.data.source.wavelength = header.wavelengths.begin()->second;
  const bool has_sets = std::ranges::count(items, "ISET") > 0;
  if (options.labels.empty() && !has_sets && items.size() >= usual_items.size() &&
      std::ranges::equal(usual_items, std::span(items).first(usual_items.size()))) {
    read_usual_rows(file, lines, raw);
    return raw;
  }
  lines.next();
  ColumnTable table = read_rows(file, lines, items, "!END_OF_DATA");
  if (const auto column = table.find_label("ISET")) {
    const auto id_of = [&](std::size_t row) { return fmt::to_string(table.at(row, *column)); };
    const auto describe = [&](std::size_t row) {
      return DataSet{{id_of(row)}, {.wavelength = header.wavelength(parse<int>(id_of(row)).value_or(0))}};
    };
    keep_one_data_set(file, group_rows(file, table.rows(), id_of, describe), options.dataset, table, raw);
  }
  extract(file, table, choose_columns(file, table, options.labels, raw.result), raw);
  return raw;
}

}  // namespace sixfold::io

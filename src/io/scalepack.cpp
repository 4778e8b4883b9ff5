// Scalepack's merged output (3I4,4F8.1), and its "no merge original index" output.
#include "rows.hpp"

namespace sixfold::io {
namespace {

RawData start_data(const char* format) {
  RawData raw;
  raw.result.format = format;
  raw.quantity = Quantity::Intensity;
  return raw;
}

/// Whether the file ends within a field of eight columns, or between a value and its sigma.
bool is_cut_short(const LineReader& lines, std::size_t start) {
  return !lines.terminated() && (lines.line().size() < start + 16 || (lines.line().size() - start) % 16 != 0);
}

}  // namespace

RawData parse_scalepack(const InputFile& file) {
  constexpr std::size_t value_start = 12;
  RawData raw = start_data("scalepack");
  LineReader lines(file.content());
  for (int i = 0; i < 3; ++i) lines.next();
  std::string_view header = lines.line();
  raw.crystal.cell = take_cell(header);
  if (!raw.crystal.cell) refuse_row(file, lines, "a cell of six numbers");
  raw.crystal.symbol = trim(header);
  bool pairs = false;
  while (lines.next()) {
    std::optional<FixedRow> row = parse_fixed_row(lines.line(), value_start, 4);
    if (row && is_cut_short(lines, value_start)) refuse_row(file, lines, "a whole row");
    if (!row) row = parse_free_row(lines.line(), 4);
    if (!row) refuse_row(file, lines, "a scalepack row (3I4,4F8.1)");
    const auto [plus, plus_sigma, minus, minus_sigma] = row->values;
    pairs = pairs || minus_sigma > 0;
    raw.add_row(file, lines.number(), row->hkl, {plus, plus_sigma}, {minus, minus_sigma});
  }
  if (pairs) raw.result.columns = {"I(+)", "SIGI(+)", "I(-)", "SIGI(-)"};
  return raw;
}

RawData parse_unmerged_scalepack(const InputFile& file) {
  // The original index, the unique index, the batch and three flags come first (6I4,I6,2I2,I3).
  constexpr std::size_t value_start = 37;
  constexpr std::size_t words_in_row = 12;
  RawData raw = start_data("unmerged scalepack");
  raw.merged = false;
  LineReader lines(file.content());
  lines.next();
  std::string_view header = lines.line();
  const int operators = parse<int>(take_word(header)).value_or(0);
  raw.crystal.symbol = trim(header);
  for (int i = 0; i < operators; ++i)
    if (!lines.next() || split_words(lines.line()).size() != 9 || !lines.next())
      file.fail_at(lines.number(),
                   "the header promises more symmetry operators than follow; the file is damaged");
  while (lines.next()) {
    std::optional<FixedRow> row = parse_fixed_row(lines.line(), value_start, 2);
    if (row && is_cut_short(lines, value_start)) refuse_row(file, lines, "a whole row");
    if (!row) {
      const auto words = split_words(lines.line());
      row = words.size() == words_in_row ? parse_free_row(lines.line(), 0) : std::nullopt;
      if (!row || !parse_value(words[10]) || !parse_value(words[11]))
        refuse_row(file, lines, "an unmerged scalepack row");
      row->values = {*parse_value(words[10]), *parse_value(words[11])};
    }
    raw.add_row(file, lines.number(), row->hkl, {row->values[0], row->values[1]});
  }
  return raw;
}

}  // namespace sixfold::io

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

/// The most words at the start of `text` that name a space group, since others may follow. Failing that, all.
std::string leading_symbol(std::string_view text) {
  constexpr int most_words = 5;
  text = trim(without_comment(text));
  std::string_view symbol = text;
  std::string_view rest = text;
  for (int i = 0; i < most_words && !take_word(rest).empty(); ++i) {
    std::string_view words = text.substr(0, text.size() - rest.size());
    if (contains(",;", words.back())) words.remove_suffix(1);
    if (find_space_group({.symbol = std::string(words)}) != nullptr) symbol = words;
  }
  return std::string(symbol);
}

}  // namespace

bool find_scalepack_header(LineReader& lines) {
  constexpr int most_titles = 3;
  for (int titles = 0; titles <= most_titles && next_row(lines); ++titles) {
    std::string_view line = lines.line();
    const std::string_view word = take_word(line);
    if (parse<int>(word)) return true;
    if (word.starts_with('_') || upper(word) == "LOOP_") break;
  }
  return false;
}

RawData parse_scalepack(const InputFile& file) {
  constexpr std::size_t value_start = 12;
  RawData raw = start_data("scalepack");
  LineReader lines(file.content());
  find_scalepack_header(lines);
  for (int i = 0; i < 2; ++i) next_row(lines);
  std::string_view header = lines.line();
  raw.crystal.cell = take_cell(header);
  if (!raw.crystal.cell) refuse_row(file, lines, "a cell of six numbers");
  raw.crystal.symbol = leading_symbol(header);
  bool pairs = false;
  while (next_row(lines)) {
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
  find_scalepack_header(lines);
  std::string_view header = lines.line();
  const int operators = parse<int>(take_word(header)).value_or(0);
  raw.crystal.symbol = leading_symbol(header);
  for (int i = 0; i < operators; ++i)
    if (!next_row(lines) || leading_numbers(lines.line()) != 9 || !next_row(lines))
      file.fail_at(lines.number(),
                   "the header promises more symmetry operators than follow; the file is damaged");
  while (next_row(lines)) {
    std::optional<FixedRow> row = parse_fixed_row(lines.line(), value_start, 2);
    if (row && is_cut_short(lines, value_start)) refuse_row(file, lines, "a whole row");
    if (!row) {
      const auto words = split_words(without_comment(lines.line()));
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

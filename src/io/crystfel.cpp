// CrystFEL's merged reflection lists, and its unit cell files.
#include <map>

#include "rows.hpp"

namespace sixfold::io {

RawData parse_crystfel(const InputFile& file, const Labels& labels) {
  RawData raw;
  raw.result.format = "CrystFEL";
  Labels names;
  LineReader lines(file.content());
  while (names.empty() && lines.next()) {
    const auto words = split_words(without_comment(trim(lines.line())));
    if (words[0] == "h") names.assign(words.begin(), words.end());
    // The point group says nothing of the centring, so it cannot stand in for a space group.
    if (words[0] == "Symmetry:" && words.size() > 1)
      raw.result.notes.push_back("CrystFEL merged the data in point group " + printable(words[1]) + ".");
  }
  if (!next_row(lines))
    file.fail("the CrystFEL list has no reflections after a line 'h k l I phase sigma(I) nmeas'");
  // Words after the last label are a remark.
  if (const auto last = std::ranges::find(names, "nmeas"); last != names.end())
    names.resize(std::clamp<std::size_t>(split_words(without_comment(lines.line())).size(),
                                         last + 1 - names.begin(), names.size()));
  const ColumnTable table = read_rows(file, lines, names, "End of reflections");
  extract(file, table, choose_columns(file, table, labels, raw.result), raw);
  return raw;
}

StatedCrystal parse_crystfel_cell(const InputFile& file) {
  const std::array<std::string_view, 6> keys{"a", "b", "c", "al", "be", "ga"};
  const std::map<std::string_view, double> units{{"A", 1}, {"nm", 10}, {"deg", 1}, {"rad", gemmi::deg(1)}};
  CellParameters cell{};
  for (LineReader lines(file.content()); lines.next();) {
    const auto words = split_words(lines.line());
    const auto key = std::ranges::find(keys, words[0]);
    if (key == keys.end()) continue;
    if (words.size() < 4 || !parse<double>(words[2]) || !units.contains(words[3]))
      refuse_row(file, lines, "of the form 'a = 79.2 A'");
    cell[key - keys.begin()] = *parse<double>(words[2]) * units.at(words[3]);
  }
  if (std::ranges::count(cell, 0.0) > 0) return {};
  return {cell};
}

}  // namespace sixfold::io

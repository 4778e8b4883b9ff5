#include "cif.hpp"

#include <gemmi/numb.hpp>
#include <gemmi/read_cif.hpp>

#include "rows.hpp"
#include "text.hpp"

namespace sixfold::io {

namespace cif = gemmi::cif;

namespace {

/// What follows the first block's name, such as the rest of a file's name that had blanks in it.
std::string_view words_after_block_name(std::string_view text) {
  LineReader lines(text);
  if (!next_row(lines)) return {};
  std::string_view line = lines.line();
  if (!upper(take_word(line)).starts_with("DATA_")) return {};
  line = trim(line);
  return line.starts_with('_') || line.starts_with('#') || line.starts_with("loop_") ? "" : line;
}

}  // namespace

std::vector<std::string> find_values(cif::Block& block, std::initializer_list<const char*> tags) {
  std::vector<std::string> values;
  for (std::string tag : tags)
    for (int spelling = 0; spelling < 2; ++spelling) {
      for (const std::string& value : block.find_values(tag))
        if (!cif::is_null(value)) values.push_back(cif::as_string(value));
      if (!values.empty()) return values;
      std::ranges::replace(tag, '.', '_');
    }
  return values;
}

cif::Document parse_cif(const InputFile& file) {
  std::string_view text = file.content();
  std::string mended;
  if (const std::string_view words = words_after_block_name(text); !words.empty()) {
    mended = text;
    text = mended.erase(words.data() - text.data(), words.size());
  }
  // Level 0 lets repeated block names and tags pass, which real files have.
  return call_gemmi([&] { return gemmi::read_cif_from_memory(text.data(), text.size(), "line", 0); },
                    [&](std::string_view why) {
                      std::string message = printable(why, 200);
                      if (message.starts_with("line:")) message[4] = ' ';
                      file.fail(message + "; the CIF file is truncated or damaged");
                    });
}

StatedCrystal stated_crystal(cif::Block& block) {
  StatedCrystal crystal;
  CellParameters cell{};
  std::size_t found = 0;
  for (const char* tag : {"_cell.length_a", "_cell.length_b", "_cell.length_c", "_cell.angle_alpha",
                          "_cell.angle_beta", "_cell.angle_gamma"})
    if (const auto values = find_values(block, {tag}); !values.empty())
      cell[found++] = cif::as_number(values[0]);
  if (found == cell.size() && cell[0] != 0 && cell[0] != 1) crystal.cell = cell;
  for (const char* tag : {"_symmetry.space_group_name_H-M", "_space_group.name_H-M_alt",
                          "_symmetry.Int_Tables_number", "_space_group.IT_number"})
    if (const auto values = find_values(block, {tag}); !values.empty() && crystal.symbol.empty())
      crystal.symbol = values[0];
  for (const std::string& triplet :
       find_values(block, {"_space_group_symop.operation_xyz", "_symmetry_equiv.pos_as_xyz"}))
    if (const auto op = parse_operator(triplet)) crystal.operators.push_back(*op);
  return crystal;
}

}  // namespace sixfold::io

#include "cif.hpp"

#include <gemmi/numb.hpp>
#include <gemmi/read_cif.hpp>

#include "text.hpp"

namespace sixfold::io {

namespace cif = gemmi::cif;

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
  const std::string_view text = file.content();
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

// Cells and space groups as files state them, checked and reconciled.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <gemmi/symmetry.hpp>
#include <gemmi/unitcell.hpp>

namespace sixfold::io {

using CellParameters = std::array<double, 6>;

/// What a file says of its crystal. Any part may be missing.
struct StatedCrystal {
  std::optional<CellParameters> cell;
  std::string symbol;  ///< A name in any spelling, or a number.
  std::vector<gemmi::Op> operators;

  bool has_symmetry() const { return !symbol.empty() || !operators.empty(); }
};

/// Empty for the placeholders that stand for no cell: edges of 0 or 1.
std::optional<CellParameters> stated_cell(const gemmi::UnitCell& cell);
/// Empty unless the text starts with six numbers, which are removed from it.
std::optional<CellParameters> take_cell(std::string_view& text);
std::string cell_text(const CellParameters& cell);
/// Why no crystal has this cell; empty if one can.
std::string cell_fault(const CellParameters& cell);

/// Empty unless the text is a crystallographic operator such as `-x,y+1/2,-z`.
std::optional<gemmi::Op> parse_operator(std::string_view triplet);
/// Operators outrank a symbol that disagrees with them. Null if neither can be used.
const gemmi::SpaceGroup* find_space_group(const StatedCrystal& stated);

/// The settings of `group` that `cell` allows, the likeliest first.
std::vector<const gemmi::SpaceGroup*> fitting_settings(const gemmi::UnitCell& cell,
                                                       const gemmi::SpaceGroup& group);

}  // namespace sixfold::io

#include "reflection_table.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include <fmt/ranges.h>
#include <gemmi/mtz.hpp>

#include "sixfold/crystal/reflection_data.hpp"
#include "sixfold/io/limits.hpp"
#include "sixfold/report/text.hpp"

namespace sixfold {
namespace {

constexpr std::size_t kIndexColumns = 3;

/// A reader would take a bad cell for none, and borrow the model's.
gemmi::UnitCell checked_cell(const std::array<double, 6>& cell) {
  const auto is_edge = [](double x) { return x >= limits::min_cell_edge && x <= limits::max_cell_edge; };
  const auto is_angle = [](double x) { return x > 1 && x < 179; };
  if (std::all_of(cell.begin(), cell.begin() + 3, is_edge) &&
      std::all_of(cell.begin() + 3, cell.end(), is_angle)) {
    if (gemmi::UnitCell made(cell); made.volume > 0) return made;
  }
  throw std::invalid_argument(fmt::format(
      "{} is not a crystal's cell; give a, b and c in Å, then the angles in degrees", fmt::join(cell, " ")));
}

const gemmi::SpaceGroup* checked_group(const ReflectionTable& table) {
  const gemmi::SpaceGroup* group =
      gemmi::find_spacegroup_by_name(table.space_group, table.cell[3], table.cell[5]);
  // XDS writes 0 for an unknown group, which gemmi takes for P 1.
  if (group != nullptr && table.space_group != "0") return group;
  throw std::invalid_argument(fmt::format(
      "'{}' is not a space group; give a symbol such as P212121, or a number", printable(table.space_group)));
}

}  // namespace

std::string v1::to_mtz(const ReflectionTable& table) {
  if (!std::isfinite(table.wavelength) || table.wavelength < 0)
    throw std::invalid_argument(fmt::format("{} is not a wavelength; give one in Å", table.wavelength));
  gemmi::Mtz mtz(true);
  mtz.add_dataset("sixfold").wavelength = table.wavelength;
  mtz.set_cell_for_all(checked_cell(table.cell));
  mtz.set_spacegroup(checked_group(table));
  for (const ReflectionColumn& column : table.columns) {
    if (column.values.size() != table.hkl.size())
      throw std::invalid_argument(fmt::format("the column {} has {} values, for {} indices",
                                              printable(column.label), column.values.size(),
                                              table.hkl.size()));
    mtz.add_column(column.label, column.type, -1, -1, false);
  }
  mtz.nreflections = static_cast<int>(table.hkl.size());
  mtz.data.reserve(table.hkl.size() * mtz.columns.size());
  for (std::size_t row = 0; row < table.hkl.size(); ++row) {
    for (const int index : table.hkl[row]) mtz.data.push_back(static_cast<float>(index));
    for (const ReflectionColumn& column : table.columns) mtz.data.push_back(column.values[row]);
  }
  std::string content;
  mtz.write_to_string(content);
  return content;
}

ReflectionTable table_of_mtz(std::string_view content) {
  gemmi::Mtz mtz;
  gemmi::MemoryStream stream(content.data(), content.size());
  mtz.read_stream(stream, true);
  const gemmi::UnitCell& cell = mtz.cell;
  ReflectionTable table{.cell = cell_parameters(cell),
                        .space_group = mtz.spacegroup->xhm(),
                        .wavelength = mtz.datasets.back().wavelength};
  for (std::size_t start = 0; start < mtz.data.size(); start += mtz.columns.size())
    table.hkl.push_back(mtz.get_hkl(start));
  for (gemmi::Mtz::Column& column : std::span(mtz.columns).subspan(kIndexColumns))
    table.columns.push_back({column.label, column.type, {column.begin(), column.end()}});
  return table;
}

}  // namespace sixfold

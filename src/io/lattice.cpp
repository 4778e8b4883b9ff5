#include "lattice.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "sixfold/crystal/point_groups.hpp"
#include "sixfold/io/limits.hpp"
#include "text.hpp"

namespace sixfold::io {
namespace {

/// Accepts `p212121`, `P2(1)2(1)2(1)`, `P2_12_12_1`, `'P 21 21 21'` and numbers.
const gemmi::SpaceGroup* group_by_symbol(std::string_view text) {
  std::string symbol = printable(text);
  std::erase_if(symbol, [](char c) { return contains("'\"_", c); });
  if (const auto number = parse<int>(symbol))
    return *number > 0 ? gemmi::find_spacegroup_by_number(*number) : nullptr;
  if (symbol.empty() || !is_letter(symbol[0])) return nullptr;
  if (const gemmi::SpaceGroup* group = gemmi::find_spacegroup_by_name(symbol)) return group;
  std::erase_if(symbol, [](char c) { return contains("() ", c); });
  return gemmi::find_spacegroup_by_name(symbol);
}

}  // namespace

std::optional<CellParameters> stated_cell(const gemmi::UnitCell& cell) {
  if (cell.a == cell.b && cell.b == cell.c && (cell.a == 0 || cell.a == 1)) return std::nullopt;
  return cell_parameters(cell);
}

std::optional<CellParameters> take_cell(std::string_view& text) {
  CellParameters cell{};
  for (double& parameter : cell) {
    const auto value = parse<double>(take_word(text));
    if (!value) return std::nullopt;
    parameter = *value;
  }
  return cell;
}

std::string cell_text(const CellParameters& cell) { return fmt::format("{:g}", fmt::join(cell, " ")); }

std::string cell_fault(const CellParameters& cell) {
  std::array<double, 3> cosine{};
  for (std::size_t i = 0; i < 3; ++i) {
    if (!(cell[i] >= limits::min_cell_edge && cell[i] <= limits::max_cell_edge))
      return fmt::format("edges must lie within the limits of {:g} and {:g} Å", limits::min_cell_edge,
                         limits::max_cell_edge);
    if (!(cell[i + 3] > 5 && cell[i + 3] < 175)) return "angles must lie between 5 and 175 degrees";
    cosine[i] = std::cos(gemmi::rad(cell[i + 3]));
  }
  const auto [x, y, z] = cosine;
  return 1 - x * x - y * y - z * z + 2 * x * y * z > 1e-4 ? "" : "its angles enclose no volume";
}

std::optional<gemmi::Op> parse_operator(std::string_view triplet) {
  try {
    const gemmi::Op op = gemmi::parse_triplet(printable(triplet, 100));
    const auto small = [](const auto& row) {
      return std::ranges::all_of(row,
                                 [](int x) { return x >= -4 * gemmi::Op::DEN && x <= 4 * gemmi::Op::DEN; });
    };
    if (op.is_hkl() || !small(op.tran) || !std::ranges::all_of(op.rot, small)) return std::nullopt;
    return op;
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

const gemmi::SpaceGroup* find_space_group(const StatedCrystal& stated) {
  constexpr std::size_t largest_order = 192;
  const gemmi::SpaceGroup* named = group_by_symbol(stated.symbol);
  if (stated.operators.empty() || stated.operators.size() > largest_order) return named;
  std::vector<gemmi::Op> operators = stated.operators;
  for (gemmi::Op& op : operators) op.wrap();
  std::sort(operators.begin(), operators.end());
  operators.erase(std::unique(operators.begin(), operators.end()), operators.end());
  if (named != nullptr) {
    // Some programs list only a part of the group.
    const std::vector<gemmi::Op> all = named->operations().all_ops_sorted();
    if (std::includes(all.begin(), all.end(), operators.begin(), operators.end())) return named;
  }
  const gemmi::SpaceGroup* listed = gemmi::find_spacegroup_by_ops(gemmi::split_centering_vectors(operators));
  return listed != nullptr ? listed : named;
}

std::vector<const gemmi::SpaceGroup*> fitting_settings(const gemmi::UnitCell& cell,
                                                       const gemmi::SpaceGroup& group) {
  std::vector<const gemmi::SpaceGroup*> settings;
  for (const gemmi::SpaceGroup& other : gemmi::spacegroup_tables::main)
    if (other.number == group.number && metric_misfit(cell, other) <= kMostMetricMisfit)
      settings.push_back(&other);
  std::ranges::stable_sort(settings, {}, [&](const gemmi::SpaceGroup* other) {
    return other == &group ? 0 : other->hm[0] == group.hm[0] ? 1 : 2;
  });
  return settings;
}

}  // namespace sixfold::io

#include "lattice.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include <fmt/format.h>
#include <fmt/ranges.h>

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

/// The metric tensor after a rotation given in fractional coordinates.
gemmi::Mat33 rotated_metric(const gemmi::UnitCell& cell, const gemmi::Op& op) {
  const gemmi::Mat33 axes = cell.orth.mat.multiply(gemmi::rot_as_mat33(op));
  return axes.transpose().multiply(axes);
}

}  // namespace

std::optional<CellParameters> stated_cell(const gemmi::UnitCell& cell) {
  if (cell.a == cell.b && cell.b == cell.c && (cell.a == 0 || cell.a == 1)) return std::nullopt;
  return CellParameters{cell.a, cell.b, cell.c, cell.alpha, cell.beta, cell.gamma};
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

double metric_misfit(const gemmi::UnitCell& cell, const gemmi::SpaceGroup& group) {
  const gemmi::Mat33 metric = rotated_metric(cell, gemmi::Op::identity());
  double misfit = 0;
  for (const gemmi::Op& op : group.operations().sym_ops) {
    const gemmi::Mat33 rotated = rotated_metric(cell, op);
    for (int i = 0; i < 3; ++i)
      for (int j = 0; j <= i; ++j)
        misfit =
            std::max(misfit, std::abs(rotated[i][j] - metric[i][j]) / std::sqrt(metric[i][i] * metric[j][j]));
  }
  return misfit;
}

std::vector<const gemmi::SpaceGroup*> fitting_settings(const gemmi::UnitCell& cell,
                                                       const gemmi::SpaceGroup& group) {
  std::vector<const gemmi::SpaceGroup*> settings;
  for (const gemmi::SpaceGroup& other : gemmi::spacegroup_tables::main)
    if (other.number == group.number && metric_misfit(cell, other) <= max_metric_misfit)
      settings.push_back(&other);
  std::ranges::stable_sort(settings, {}, [&](const gemmi::SpaceGroup* other) {
    return other == &group ? 0 : other->hm[0] == group.hm[0] ? 1 : 2;
  });
  return settings;
}

gemmi::UnitCell symmetrised_cell(const gemmi::UnitCell& cell, const gemmi::SpaceGroup& group) {
  if (metric_misfit(cell, group) < 1e-9) return cell;
  const std::vector<gemmi::Op> operators = group.operations().sym_ops;
  gemmi::Mat33 sum(0);
  for (const gemmi::Op& op : operators) sum = sum + rotated_metric(cell, op);
  // Rounding makes equal edges equal and right angles exact.
  const auto rounded = [](double x) { return std::round(x * 1e6) / 1e6; };
  const auto edge = [&](int i) {
    return rounded(std::sqrt(sum[i][i] / static_cast<double>(operators.size())));
  };
  const auto angle = [&](int i, int j) {
    return rounded(gemmi::deg(std::acos(sum[i][j] / std::sqrt(sum[i][i] * sum[j][j]))));
  };
  return {edge(0), edge(1), edge(2), angle(1, 2), angle(0, 2), angle(0, 1)};
}

}  // namespace sixfold::io

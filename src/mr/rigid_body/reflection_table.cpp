// Data and symmetry in the kernels' form.
#include <algorithm>
#include <cmath>

#include "sixfold/core/errors.hpp"
#include "sixfold/mr/rigid_body/crystal.hpp"

namespace sixfold {
namespace {

constexpr int kBlock = kernels::kReflectionBlock;
/// A kernel's grid holds no more. The lowest-resolution ones are kept.
constexpr std::size_t kMostReflections = 4'000'000;

struct Row {
  std::uint64_t key;
  std::uint32_t reflection;

  auto operator<=>(const Row&) const = default;
};

/// Spreads ten bits to every third place.
std::uint64_t spread_bits(std::uint64_t x) {
  x = (x | x << 16U) & 0x030000FFU;
  x = (x | x << 8U) & 0x0300F00FU;
  x = (x | x << 4U) & 0x030C30C3U;
  return (x | x << 2U) & 0x09249249U;
}

std::uint64_t morton_code(const gemmi::Vec3& s, double s_max) {
  std::uint64_t code = 0;
  for (int axis = 0; axis < 3; ++axis) {
    code = code << 1U |
           spread_bits(static_cast<std::uint64_t>(std::clamp(512 + 511 * s.at(axis) / s_max, 0.0, 1023.0)));
  }
  return code;
}

/// Each shell adds a tenth to the count, which is 3% in resolution.
std::vector<int> shell_ends(int count, int cut) {
  std::vector<int> ends;
  for (int end = 4 * kBlock; end < count; end += std::max(end / 10 / kBlock, 2) * kBlock) ends.push_back(end);
  if (cut >= kBlock && cut < count) ends.push_back(cut / kBlock * kBlock);
  ends.push_back(count);
  std::ranges::sort(ends);
  ends.erase(std::ranges::unique(ends).begin(), ends.end());
  return ends;
}

}  // namespace

ReflectionTable make_reflection_table(const ReflectionData& data, const Observations& observations,
                                      double d_min, ReflectionChoice choice, std::optional<double> cut) {
  std::vector<Row> rows;
  int within_cut = 0;
  for (std::uint32_t i = 0; i < data.reflections.size(); ++i) {
    const Observation& observation = observations.values[i];
    if (!observation.usable() || observation.s2 * d_min * d_min > 1 + 1e-6) continue;
    if (choice == ReflectionChoice::WorkSet && data.reflections[i].flag == FreeFlag::Free) continue;
    rows.push_back({std::bit_cast<std::uint32_t>(observation.s2), i});
    if (cut && observation.s2 * *cut * *cut <= 1) ++within_cut;
  }
  if (rows.empty()) throw InputError("no usable reflection lies within the resolution that the model allows");
  std::ranges::sort(rows);
  rows.resize(std::min(rows.size(), kMostReflections));

  ReflectionTable table;
  const int count = static_cast<int>(rows.size());
  table.rows = (count + kBlock - 1) / kBlock * kBlock;
  int begin = 0;
  for (const int end : shell_ends(count, within_cut)) {
    const double s_max = std::sqrt(observations.values[rows[end - 1].reflection].s2);
    table.limits.push_back({1 / s_max, end == count ? table.rows : end, end});
    const std::span<Row> shell = std::span(rows).subspan(begin, end - begin);
    for (Row& row : shell) {
      row.key = morton_code(
          data.cell.frac.mat.left_multiply(gemmi::Vec3(data.reflections[row.reflection].hkl)), s_max);
    }
    std::ranges::sort(shell);
    begin = end;
  }

  const auto operators = static_cast<float>(data.space_group->operations().sym_ops.size());
  table.values.resize(static_cast<std::size_t>(table.rows) * ReflectionTable::kColumns);
  for (int i = 0; i < table.rows; ++i) {
    std::array<float, ReflectionTable::kColumns> row{0, 0, 0, 0, 0, 0, 1, 1, 0};
    if (i < count) {
      const gemmi::Miller& hkl = data.reflections[rows[i].reflection].hkl;
      const Observation& o = observations.values[rows[i].reflection];
      // Bulk solvent, which no model holds, cancels most of the scattering at low resolution.
      const float solvent = 1 - 0.95F * kernels::power_of_two(-75 * kernels::kLog2E * o.s2);
      row = {static_cast<float>(hkl[0]),
             static_cast<float>(hkl[1]),
             static_cast<float>(hkl[2]),
             o.s2,
             o.e,
             o.weight * std::sqrt(solvent),
             1 / std::sqrt(operators * static_cast<float>(o.epsilon)),
             1 / std::sqrt(o.tau),
             o.centric ? 0.5F : 1.0F};
    }
    for (std::size_t column = 0; column < row.size(); ++column)
      table.values[column * table.rows + i] = row[column];
  }
  return table;
}

kernels::Symmetry make_symmetry(const gemmi::UnitCell& cell,
                                std::span<const gemmi::SpaceGroup* const> groups) {
  kernels::Symmetry symmetry{};
  for (int i = 0; i < 9; ++i) symmetry.fractionalise[i] = static_cast<float>(cell.frac.mat[i / 3][i % 3]);
  for (std::size_t group = 0; group < groups.size(); ++group) {
    const std::vector<gemmi::Op> ops = primitive_operators(*groups[group]);
    symmetry.operators = static_cast<int>(ops.size());
    for (std::size_t op = 0; op < ops.size(); ++op) {
      for (int i = 0; i < 9; ++i)
        symmetry.rotation[op][i] = static_cast<float>(ops[op].rot[i / 3][i % 3]) / gemmi::Op::DEN;
      for (int i = 0; i < 3; ++i)
        symmetry.translation[group][op][i] = static_cast<float>(ops[op].tran[i]) / gemmi::Op::DEN;
    }
  }
  return symmetry;
}

}  // namespace sixfold

#include "sixfold/refine/xray/data_table.hpp"

#include <algorithm>

#include "sixfold/core/errors.hpp"
#include "sixfold/refine/kernels/data_term.hpp"
#include "twin_rows.hpp"

namespace sixfold::refine {
namespace {

constexpr int kLeastPerShell = 60;

/// The 1/d² at which each shell but the first begins. The first shells are small, since the solvent makes
/// scale and σA change fast at low resolution.
std::vector<float> shell_starts(std::vector<float> s2) {
  std::ranges::sort(s2);
  const int count = static_cast<int>(s2.size());
  const int shells =
      std::clamp(std::min<int>(std::sqrt(count) / 5, count / (2 * kLeastPerShell)), 1, kMostShells);
  std::vector<float> starts;
  for (int i = 1; i < shells; ++i)
    starts.push_back(
        s2[kLeastPerShell * i + (count - kLeastPerShell * shells) * gemmi::sq(1.0 * i / shells)]);
  // Many reflections of a cubic cell share their resolution, and no shell may be empty.
  starts.erase(std::ranges::unique(starts).begin(), starts.end());
  std::erase(starts, s2.front());
  return starts;
}

std::array<float, kDataColumns> table_row(const gemmi::UnitCell& cell, const gemmi::Miller& hkl,
                                          const Observation& value) {
  const gemmi::Vec3 s = cell.frac.mat.left_multiply(gemmi::Vec3(hkl));
  std::array<float, kDataColumns> row{};
  for (int i = 0; i < 3; ++i) row[kSx + i] = s.at(i);
  row[kObservedF] = value.f;
  row[kPerWilsonF] = 1 / value.wilson_f;
  row[kEffectiveE2] = value.outlier ? 0 : value.e * value.e;
  row[kWeight] = value.outlier ? 0 : value.weight;
  row[kHalfIfCentric] = value.centric ? 0.5F : 1;
  row[kRepeats] = value.epsilon / (2 * row[kHalfIfCentric]);
  return row;
}

void add_to_shell(const Observation& value, bool is_free, DataShell& shell) {
  (is_free ? shell.free_f : shell.work_f) += value.f;
  if (is_free || value.outlier) return;
  const double weight_sq = value.weight * value.weight;
  shell.s2 += (value.s2 - shell.s2) / ++shell.fitted;
  shell.weight_sq += weight_sq;
  shell.power += weight_sq * (1 + weight_sq * (value.e * value.e - 1));
}

/// The reflections of each group, in the data's order.
std::vector<std::vector<int>> deal_into_groups(const ReflectionData& data, const Observations& observations) {
  const gemmi::GroupOps operations = data.space_group->operations();
  std::vector<int> present;
  std::vector<float> fitted_s2;
  for (std::size_t i = 0; i < data.reflections.size(); ++i) {
    const Observation& value = observations.values[i];
    if (value.s2 == 0 || (value.maybe_absent && operations.is_systematically_absent(data.reflections[i].hkl)))
      continue;
    present.push_back(static_cast<int>(i));
    if (!value.outlier && data.reflections[i].flag != FreeFlag::Free) fitted_s2.push_back(value.s2);
  }
  if (fitted_s2.empty())
    throw InputError("every reflection is in the free set, so there is nothing to refine against");
  const std::vector<float> starts = shell_starts(std::move(fitted_s2));
  const std::size_t shells = starts.size() + 1;
  std::vector<std::vector<int>> groups(2 * shells);
  for (const int i : present) {
    const std::size_t shell = std::ranges::upper_bound(starts, observations.values[i].s2) - starts.begin();
    groups[shell + (data.reflections[i].flag == FreeFlag::Free ? shells : 0)].push_back(i);
  }
  return groups;
}

}  // namespace

DataTable::DataTable(const ReflectionData& data, const Observations& measured,
                     std::span<const TwinDomain> domains)
    : first_column{0} {
  const PartlyDetwinned detwinned(data, measured, domains);
  const Observations& observations = detwinned.observations;
  const std::vector<std::vector<int>> groups = deal_into_groups(data, observations);
  const std::vector<std::vector<gemmi::Miller>> mates = unobserved_mates(data, groups, domains);
  shells.resize(groups.size() / 2);
  for (std::size_t group = 0; group < groups.size(); ++group) {
    const std::size_t blocks = (groups[group].size() + mates[group].size() + kBlockRows - 1) / kBlockRows;
    shell_of_block.insert(shell_of_block.end(), blocks, static_cast<int>(group % shells.size()));
    first_column.push_back(static_cast<int>(shell_of_block.size()) * kMostLanes);
  }
  hkl.resize(shell_of_block.size() * kBlockRows);
  values.resize(hkl.size() * kDataColumns);
  for (const DataColumn column : {kHalfIfCentric, kRepeats})
    std::fill_n(&values[column * hkl.size()], hkl.size(), 1);

  const auto put_row = [&](std::size_t row, const gemmi::Miller& index,
                           const std::array<float, kDataColumns>& entries) {
    hkl[row] = index;
    for (std::size_t column = 0; column < entries.size(); ++column)
      values[column * hkl.size() + row] = entries[column];
  };
  std::vector<int> reflection_of(hkl.size(), -1);
  for (std::size_t group = 0; group < groups.size(); ++group) {
    const bool is_free = group >= shells.size();
    std::size_t row = first_column[group] * kColumnRows;
    for (const int i : groups[group]) {
      put_row(row, data.reflections[i].hkl,
              table_row(data.cell, data.reflections[i].hkl, observations.values[i]));
      reflection_of[row] = i;
      add_to_shell(observations.values[i], is_free, shells[group % shells.size()]);
      ++(is_free ? free_reflections : work_reflections);
      ++row;
    }
    for (const gemmi::Miller& mate : mates[group])
      put_row(row++, mate, table_row(data.cell, mate, {.wilson_f = INFINITY}));
  }
  if (!domains.empty()) twin = link_twin_mates(data, hkl, reflection_of, domains, detwinned.left);
}

int DataTable::work_rows() const { return first_column[shells.size()] * kColumnRows; }

}  // namespace sixfold::refine

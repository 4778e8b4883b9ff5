// Finds which value of a flag column marks the test set.
#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/format.h>

#include "raw_data.hpp"

namespace sixfold::io {
namespace {

using Counts = std::array<std::size_t, 256>;

Counts count_codes(const std::vector<RawValue>& values) {
  Counts counts{};
  for (const RawValue& value : values) ++counts[value.flag];
  counts[no_flag] = 0;
  return counts;
}

std::size_t total(const Counts& counts) {
  return std::accumulate(counts.begin(), counts.end(), std::size_t{0});
}

/// Flags that stop short of the data are often padded with one value. Taken as they stand, they would put
/// the outer shells wholly in or out of the test set.
void clear_padding(RawData& raw) {
  const gemmi::UnitCell& cell = raw.result.data.cell;
  std::array<double, 256> reach{};
  for (const RawValue& value : raw.values)
    reach[value.flag] = std::max(reach[value.flag], cell.calculate_1_d2(value.index()));
  reach[no_flag] = 0;
  const auto padding = static_cast<FlagCode>(std::ranges::max_element(reach) - reach.begin());
  reach[padding] = 0;
  const double limit = *std::ranges::max_element(reach);
  const auto is_padding = [&](const RawValue& value) {
    return value.flag == padding && cell.calculate_1_d2(value.index()) > limit;
  };
  const Counts counts = count_codes(raw.values);
  const auto all = static_cast<double>(total(counts));
  const auto run = static_cast<double>(std::ranges::count_if(raw.values, is_padding));
  if (run == all) return;
  const double others_share = (all - static_cast<double>(counts[padding])) / (all - run);
  const bool by_chance = run * others_share < 30;
  // A test set of thin shells may leave a few per cent of working reflections outside its last shell.
  const bool thin_shells = others_share < 0.5 && run < 0.06 * all;
  if (by_chance || thin_shells) return;
  for (RawValue& value : raw.values)
    if (is_padding(value)) value.flag = no_flag;
  raw.result.notes.push_back(fmt::format("The free flags stop at {:.2f} Å.", 1 / std::sqrt(limit)));
}

/// With flags 0 to N in like shares, 0 is the test set. Where one value holds most reflections, it is the
/// working set and the lowest other value is the test set. Negative flags come last: beside two other
/// values they mean "not used".
FlagCode find_free_code(const Counts& counts) {
  std::vector<FlagCode> codes;
  for (int code = 0; code < no_flag; ++code)
    if (counts[code] > 0) codes.push_back(static_cast<FlagCode>(code));
  if (codes.size() < 2) return no_flag;
  const std::size_t assigned = total(counts) - (codes.size() > 2 ? counts[negative_flag] : 0);
  return 2 * counts[codes[0]] > assigned ? codes[1] : codes[0];
}

}  // namespace

FlagCode flag_code(float value) {
  if (!std::isfinite(value)) return no_flag;
  return value < 0 ? negative_flag : static_cast<FlagCode>(std::min(value, 253.F));
}

void interpret_flags(RawData& raw) {
  FlagCode free_code = no_flag;
  if (total(count_codes(raw.values)) > 0) {
    clear_padding(raw);
    const Counts counts = count_codes(raw.values);
    free_code = raw.free_code ? *raw.free_code : find_free_code(counts);
    if (counts[free_code] == 0 || counts[free_code] == total(counts)) free_code = no_flag;
    if (free_code == no_flag)
      raw.result.notes.emplace_back("The file's free flags are all the same, and are not used.");
    else if (!raw.free_code)
      raw.result.notes.push_back(fmt::format(
          "Flag {} marks the test set ({:.1f}% of the flags).", free_code == negative_flag ? -1 : free_code,
          100.0 * static_cast<double>(counts[free_code]) / static_cast<double>(total(counts))));
  }
  for (RawValue& value : raw.values) {
    FreeFlag flag = FreeFlag::Unassigned;
    if (free_code != no_flag && value.flag == free_code)
      flag = FreeFlag::Free;
    else if (free_code != no_flag && value.flag < negative_flag)
      flag = FreeFlag::Work;
    value.flag = static_cast<FlagCode>(flag);
  }
}

}  // namespace sixfold::io

// Finds which value of a flag column marks the test set.
#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/format.h>

#include "raw_data.hpp"

namespace sixfold::io {
namespace {

FlagCounts count_codes(const std::vector<RawValue>& values) {
  FlagCounts counts{};
  for (const RawValue& value : values) ++counts[value.flag];
  counts[no_flag] = 0;
  return counts;
}

std::size_t total(const FlagCounts& counts) {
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
  const FlagCounts counts = count_codes(raw.values);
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

}  // namespace

/// With flags 0 to N in like shares, the format says which is the test set. Where one value holds most
/// reflections, it is the working set and the lowest other value is the test set. Negative flags come last:
/// beside two other values they mean "not used".
FlagCode find_free_code(const FlagCounts& counts, FlagCode usual) {
  std::vector<FlagCode> codes;
  for (int code = 0; code < no_flag; ++code)
    if (counts[code] > 0) codes.push_back(static_cast<FlagCode>(code));
  if (codes.size() < 2) return no_flag;
  const std::size_t assigned = total(counts) - (codes.size() > 2 ? counts[negative_flag] : 0);
  if (2 * counts[codes[0]] > assigned) return codes[1];
  return counts[usual] > 0 && 2 * counts[usual] <= assigned ? usual : codes[0];
}

FreeFlag meaning_of(FlagCode code, FlagCode free_code) {
  if (free_code == no_flag) return FreeFlag::Unassigned;
  if (code == free_code) return FreeFlag::Free;
  return code < negative_flag ? FreeFlag::Work : FreeFlag::Unassigned;
}

FlagCode flag_code(float value) {
  if (!std::isfinite(value)) return no_flag;
  return value < 0 ? negative_flag : static_cast<FlagCode>(std::min(value, 253.F));
}

void interpret_flags(const InputFile& file, std::optional<int> free_value, RawData& raw) {
  if (free_value) {
    raw.free_code = flag_code(static_cast<float>(*free_value));
    if (count_codes(raw.values)[*raw.free_code] == 0)
      file.fail(
          fmt::format("no reflection has the free flag {}; correct or leave out --free-value", *free_value));
  }
  FlagCode free_code = no_flag;
  if (total(count_codes(raw.values)) > 0) {
    clear_padding(raw);
    const FlagCounts counts = count_codes(raw.values);
    free_code = raw.free_code ? *raw.free_code : find_free_code(counts, raw.usual_free_code);
    if (counts[free_code] == 0 || counts[free_code] == total(counts)) free_code = no_flag;
    if (free_code == no_flag)
      raw.result.notes.emplace_back("The file's free flags are all the same, and are not used.");
    else if (!raw.free_code || free_value)
      raw.result.notes.push_back(fmt::format(
          "Flag {} marks the test set ({:.1f}% of the flags).", free_code == negative_flag ? -1 : free_code,
          100.0 * static_cast<double>(counts[free_code]) / static_cast<double>(total(counts))));
  }
  for (RawValue& value : raw.values) value.flag = static_cast<FlagCode>(meaning_of(value.flag, free_code));
}

}  // namespace sixfold::io

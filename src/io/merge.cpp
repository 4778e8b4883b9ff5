// Merges symmetry equivalents with inverse-variance weights, keeping Bijvoet mates apart.
#include <algorithm>
#include <bit>
#include <cmath>
#include <span>

#include <fmt/format.h>

#include "raw_data.hpp"
#include "sixfold/io/limits.hpp"

namespace sixfold::io {
namespace {

class WeightedMean {
 public:
  void add(Measurement m) {
    const double weight = 1 / (static_cast<double>(m.sigma) * m.sigma);
    weights_ += weight;
    sum_ += weight * m.value;
    last_ = m;
    ++count_;
  }

  Measurement result() const {
    if (count_ <= 1) return last_;
    return {static_cast<float>(sum_ / weights_), static_cast<float>(1 / std::sqrt(weights_))};
  }

 private:
  double weights_ = 0;
  double sum_ = 0;
  Measurement last_;
  std::size_t count_ = 0;
};

std::uint64_t bits(Measurement m) { return std::bit_cast<std::uint64_t>(m); }

std::int64_t sort_key(const RawValue& v) {
  constexpr std::int64_t base = 1 << 16;
  return ((v.hkl[0] * base + v.hkl[1]) * base + v.hkl[2]) * 4 + static_cast<int>(v.mate);
}

/// Equivalents are ordered by value, so that sums do not depend on the order of the file.
void sort_values(std::vector<RawValue>& values) {
  const auto before = [](const RawValue& a, const RawValue& b) {
    const std::int64_t key_a = sort_key(a);
    const std::int64_t key_b = sort_key(b);
    return key_a != key_b ? key_a < key_b : bits(a.measurement) < bits(b.measurement);
  };
  if (!std::is_sorted(values.begin(), values.end(), before)) std::sort(values.begin(), values.end(), before);
}

void move_to_asu(std::vector<RawValue>& values, const gemmi::SpaceGroup& group, const gemmi::GroupOps& ops) {
  const gemmi::ReciprocalAsu asu(&group);
  for (RawValue& value : values) {
    if (asu.is_in(value.index())) continue;
    const auto [hkl, isym] = asu.to_asu(value.index(), ops);
    value.set_index(hkl);
    if (isym % 2 == 0 && value.mate != Mate::Mean)
      value.mate = value.mate == Mate::Plus ? Mate::Minus : Mate::Plus;
  }
}

/// `group` holds the sorted values of one unique reflection.
Reflection merge_group(std::span<const RawValue> group, bool centric, bool& flags_disagree) {
  std::array<WeightedMean, 3> by_mate;
  WeightedMean both_mates;
  bool free = false;
  bool work = false;
  for (const RawValue& value : group) {
    by_mate[static_cast<std::size_t>(value.mate)].add(value.measurement);
    if (value.mate != Mate::Mean) both_mates.add(value.measurement);
    free = free || value.flag == static_cast<FlagCode>(FreeFlag::Free);
    work = work || value.flag == static_cast<FlagCode>(FreeFlag::Work);
  }
  flags_disagree = free && work;
  Reflection merged{group[0].index(), by_mate[0].result(), by_mate[1].result(), by_mate[2].result(),
                    free   ? FreeFlag::Free
                    : work ? FreeFlag::Work
                           : FreeFlag::Unassigned};
  // Identical mates are one measurement written twice.
  const Measurement pooled = bits(merged.plus) == bits(merged.minus) ? merged.plus : both_mates.result();
  if (!merged.mean.measured()) merged.mean = pooled;
  if (centric) merged.plus = merged.minus = pooled;
  return merged;
}

/// A few stray pairs, or mates that are copies of each other, carry no anomalous signal.
void settle_bijvoet_pairs(ReflectionData& data) {
  const auto pairs = std::ranges::count_if(data.reflections, [](const Reflection& r) {
    return r.plus.measured() && r.minus.measured() && r.plus.value != r.minus.value;
  });
  data.has_bijvoet_pairs = static_cast<std::size_t>(pairs) * 20 > data.reflections.size();
  if (!data.has_bijvoet_pairs)
    for (Reflection& r : data.reflections) r.plus = r.minus = {};
}

void settle_flag_conflicts(ReflectionFile& result, std::size_t conflicts) {
  if (conflicts == 0) return;
  auto& reflections = result.data.reflections;
  const auto free = std::ranges::count(reflections, FreeFlag::Free, &Reflection::flag);
  const bool usable = static_cast<std::size_t>(free) * 4 <= reflections.size();
  result.warnings.push_back(
      fmt::format("The equivalents of {} reflections have different free flags; {}.", conflicts,
                  usable ? "these reflections count as free" : "the file's flags are not used"));
  if (!usable)
    for (Reflection& r : reflections) r.flag = FreeFlag::Unassigned;
}

void check_resolution(const InputFile& file, const ReflectionData& data) {
  for (const Reflection& r : data.reflections)
    if (data.cell.calculate_1_d2(r.hkl) > 1 / (limits::min_d_spacing * limits::min_d_spacing))
      file.fail(
          fmt::format("reflection {} {} {} lies at {:.3f} Å, beyond the limit of {} Å; mend it, or give the "
                      "right cell with --cell",
                      r.hkl[0], r.hkl[1], r.hkl[2], data.cell.calculate_d(r.hkl), limits::min_d_spacing));
}

}  // namespace

void RawData::add_row(const InputFile& file, std::size_t place, const gemmi::Miller& hkl, Measurement plus,
                      Measurement minus, Measurement mean, FlagCode flag) {
  for (const int index : hkl)
    if (index < -limits::max_index || index > limits::max_index)
      file.fail(fmt::format("{} {}: the index {} is beyond the limit of {}", place_name, place, index,
                            limits::max_index));
  if (++rows > limits::max_reflections)
    file.fail(fmt::format("has more than the limit of {} reflections", limits::max_reflections));
  const std::size_t before = values.size();
  const auto add = [&](Mate mate, Measurement m) {
    if (!m.measured() || (quantity == Quantity::Amplitude && m.value < 0) || hkl == gemmi::Miller{}) return;
    values.push_back({{}, mate, flag, m});
    values.back().set_index(hkl);
  };
  add(Mate::Mean, mean);
  add(Mate::Plus, plus);
  add(Mate::Minus, minus);
  if (values.size() == before) ++unmeasured_rows;
}

void merge(const InputFile& file, RawData& raw) {
  ReflectionData& data = raw.result.data;
  const gemmi::GroupOps ops = data.space_group->operations();
  move_to_asu(raw.values, *data.space_group, ops);
  sort_values(raw.values);

  const std::span<const RawValue> values = raw.values;
  std::size_t unique = 0;
  for (std::size_t i = 0; i < values.size(); ++i)
    unique += i == 0 || values[i].hkl != values[i - 1].hkl ? 1 : 0;
  data.reflections.reserve(unique);
  std::size_t conflicts = 0;
  for (std::size_t begin = 0, end = 0; begin < values.size(); begin = end) {
    while (end < values.size() && values[end].hkl == values[begin].hkl) ++end;
    bool flags_disagree = false;
    const Reflection merged = merge_group(values.subspan(begin, end - begin),
                                          ops.is_reflection_centric(values[begin].index()), flags_disagree);
    if (merged.mean.measured()) data.reflections.push_back(merged);
    conflicts += flags_disagree ? 1 : 0;
  }
  check_resolution(file, data);
  settle_bijvoet_pairs(data);
  settle_flag_conflicts(raw.result, conflicts);
}

}  // namespace sixfold::io

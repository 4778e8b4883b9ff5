// Merges symmetry equivalents with inverse-variance weights, keeping Bijvoet mates apart.
#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <span>

#include <fmt/format.h>

#include "raw_data.hpp"
#include "sixfold/crystal/free_flags.hpp"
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

/// Sums for R-merge, Σ|I − <I>| / ΣI over the reflections that are measured more than once.
class Agreement {
 public:
  /// `group` holds the sorted values of one unique reflection. In a merged file, its mates are no repeats.
  void add(std::span<const RawValue> group, bool merged) {
    for (std::size_t begin = 0, end = 0; begin < group.size(); begin = end) {
      while (end < group.size() && (!merged || group[end].mate == group[begin].mate)) ++end;
      if (end - begin > 1) add_repeats(group.subspan(begin, end - begin));
    }
  }

  void report(std::size_t values, ReflectionFile& result) const {
    // Weak data have a high R-merge by their noise alone, so only what the sigmas leave unexplained counts.
    constexpr double most_unexplained = 0.12;
    if (repeats_ < 20 || repeats_ * 20 < values || !(total_ > 0)) return;
    const double r_merge = result.r_merge.emplace(deviations_ / total_);
    const double expected = expected_ / total_;
    if (r_merge <= std::hypot(expected, most_unexplained))
      result.notes.push_back(fmt::format("R-merge is {:.3f}.", r_merge));
    else
      result.warnings.push_back(fmt::format(
          "Equivalent reflections disagree: R-merge is {:.3f}, where their sigmas explain {:.3f}. The data "
          "may "
          "be unscaled, of several crystals, or in too high a symmetry; scale and merge them first.",
          r_merge, expected));
  }

 private:
  void add_repeats(std::span<const RawValue> repeats) {
    const auto n = static_cast<double>(repeats.size());
    double sum = 0;
    for (const RawValue& value : repeats) sum += value.measurement.value;
    for (const RawValue& value : repeats) {
      deviations_ += std::abs(value.measurement.value - sum / n);
      expected_ += value.measurement.sigma * std::sqrt(2 * std::numbers::inv_pi * (n - 1) / n);
    }
    total_ += sum;
    repeats_ += repeats.size();
  }

  double deviations_ = 0;
  double expected_ = 0;
  double total_ = 0;
  std::size_t repeats_ = 0;
};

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

void warn_of_small_test_set(ReflectionFile& result) {
  const auto& all = result.data.reflections;
  const auto count = [&](FreeFlag flag) -> std::size_t {
    return std::ranges::count(all, flag, &Reflection::flag);
  };
  const std::size_t free = count(FreeFlag::Free);
  if (free > 0 && is_too_small_a_test_set(free, free + count(FreeFlag::Work), all.size()))
    result.warnings.push_back(
        fmt::format("The file's test set of {} reflections is too small for R-free, so a job makes new free "
                    "flags, unless "
                    "--free-from gives others.",
                    free));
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
  const std::size_t bare_before = bare_values.size();
  const auto add = [&](Mate mate, Measurement m) {
    if ((quantity == Quantity::Amplitude && m.value < 0) || hkl == gemmi::Miller{}) return;
    const bool bare = values.empty() && m.sigma == 0 && std::abs(m.value) > 0;
    if (!m.measured() && !bare) return;
    (bare ? bare_values : values).emplace_back(RawValue{{}, mate, flag, m}).set_index(hkl);
  };
  add(Mate::Mean, mean);
  add(Mate::Plus, plus);
  add(Mate::Minus, minus);
  if (values.size() == before) ++unmeasured_rows;
  if (bare_values.size() > bare_before) ++bare_rows;
}

StandInSigma::StandInSigma(std::vector<float> sizes) {
  std::erase_if(sizes, [](float size) { return !(size > 0); });
  if (sizes.empty()) return;
  const auto middle = sizes.begin() + std::ssize(sizes) / 2;
  std::ranges::nth_element(sizes, middle);
  floor_ = 0.01F * *middle;
}

void adopt_bare_values(RawData& raw) {
  if (!raw.values.empty() || raw.bare_values.empty()) return;
  raw.values.swap(raw.bare_values);
  raw.unmeasured_rows -= raw.bare_rows;
  std::vector<float> sizes;
  sizes.reserve(raw.values.size());
  for (const RawValue& value : raw.values) sizes.push_back(std::abs(value.measurement.value));
  const StandInSigma sigma_of(std::move(sizes));
  for (RawValue& value : raw.values) value.measurement.sigma = sigma_of(value.measurement.value);
  raw.result.warnings.emplace_back("The file has no sigmas but zeros; errors of about 2% are assumed.");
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
  Agreement agreement;
  for (std::size_t begin = 0, end = 0; begin < values.size(); begin = end) {
    while (end < values.size() && values[end].hkl == values[begin].hkl) ++end;
    bool flags_disagree = false;
    const Reflection merged = merge_group(values.subspan(begin, end - begin),
                                          ops.is_reflection_centric(values[begin].index()), flags_disagree);
    if (merged.mean.measured()) data.reflections.push_back(merged);
    agreement.add(values.subspan(begin, end - begin), raw.merged);
    conflicts += flags_disagree ? 1 : 0;
  }
  check_resolution(file, data);
  settle_bijvoet_pairs(data);
  settle_flag_conflicts(raw.result, conflicts);
  warn_of_small_test_set(raw.result);
  agreement.report(values.size(), raw.result);
}

}  // namespace sixfold::io

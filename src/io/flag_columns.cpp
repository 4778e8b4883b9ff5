// Chooses among a file's columns of free flags.
#include <algorithm>
#include <tuple>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "sixfold/crystal/free_flags.hpp"
#include "table.hpp"
#include "text.hpp"

namespace sixfold::io {
namespace {

/// The test set that one column marks among the rows that have the observations.
struct MarkedSet {
  std::size_t column = 0;
  std::vector<FreeFlag> flags;
  std::size_t free = 0;
  std::size_t flagged = 0;
};

MarkedSet read_marked_set(const ColumnTable& table, std::size_t column, std::size_t observations) {
  std::vector<FlagCode> codes;
  FlagCounts counts{};
  for (std::size_t row = 0; row < table.rows(); ++row)
    if (!std::isnan(table.at(row, observations)))
      ++counts[codes.emplace_back(flag_code(table.at(row, column)))];
  counts[no_flag] = 0;
  const FlagCode free_code = find_free_code(counts);
  MarkedSet set{column};
  for (const FlagCode code : codes) {
    const FreeFlag flag = set.flags.emplace_back(meaning_of(code, free_code));
    set.free += flag == FreeFlag::Free ? 1 : 0;
    set.flagged += flag != FreeFlag::Unassigned ? 1 : 0;
  }
  return set;
}

bool marks_otherwise(const MarkedSet& a, const MarkedSet& b) {
  return !std::ranges::equal(a.flags, b.flags, [](FreeFlag x, FreeFlag y) {
    return x == y || x == FreeFlag::Unassigned || y == FreeFlag::Unassigned;
  });
}

}  // namespace

std::vector<std::size_t> flag_columns(const ColumnTable& table) {
  std::vector<std::size_t> found;
  for (std::size_t i = 0; i < table.columns.size(); ++i) {
    const Column& c = table.columns[i];
    if (c.type != column_type::integer && c.type != column_type::other) continue;
    // Unmerged files use the label FLAG for something else.
    if (upper(c.label) == "FLAG" && table.find_type(column_type::batch)) continue;
    if (type_from_label(c.label) == column_type::integer) found.push_back(i);
  }
  return found;
}

std::optional<std::size_t> choose_flag_column(const ColumnTable& table, std::size_t observations,
                                              ReflectionFile& result) {
  const std::vector<std::size_t> columns = flag_columns(table);
  if (columns.size() < 2) return columns.empty() ? std::nullopt : std::optional(columns[0]);
  std::vector<MarkedSet> sets;
  sets.reserve(columns.size());
  for (const std::size_t column : columns) sets.push_back(read_marked_set(table, column, observations));
  const std::size_t most = std::ranges::max_element(sets, {}, &MarkedSet::flagged)->flagged;
  const MarkedSet& best = *std::ranges::min_element(sets, {}, [&](const MarkedSet& set) {
    const int dataset = table.columns[set.column].dataset;
    return std::tuple(set.free == 0, is_too_small_a_test_set(set.free, set.flagged, set.flags.size()),
                      set.flagged * 10 < most * 7,
                      dataset != 0 && dataset != table.columns[observations].dataset);
  });
  Labels rivals;
  for (const MarkedSet& set : sets)
    if (marks_otherwise(set, best)) rivals.push_back(table.columns[set.column].label);
  if (!rivals.empty())
    result.warnings.push_back(fmt::format(
        "The free flags of {} are used, but those of {} mark another test set; if the model was refined with "
        "those, give --labels {}.",
        table.columns[best.column].label, printable(fmt::to_string(fmt::join(rivals, ", ")), 300),
        rivals[0]));
  return best.column;
}

ColumnChoice choose_flags_alone(const InputFile& file, ColumnTable& table, const Labels& labels,
                                ReflectionFile& result) {
  const std::size_t ones = table.columns.size();
  std::vector<float> values;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    for (std::size_t column = 0; column < ones; ++column) values.push_back(table.at(row, column));
    values.push_back(1);
  }
  table.values = std::move(values);
  table.columns.push_back({"", column_type::amplitude});
  const auto flag = labels.empty() ? choose_flag_column(table, ones, result) : table.find_label(labels[0]);
  if (!flag)
    file.fail(labels.empty() ? "has no free flags" : fmt::format("has no column '{}'", printable(labels[0])));
  return {.mean = Series{ones, ones, Quantity::Amplitude}, .flag = flag};
}

}  // namespace sixfold::io

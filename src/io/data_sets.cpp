#include "data_sets.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "text.hpp"

namespace sixfold::io {
namespace {

constexpr std::size_t most_data_sets = 100'000;

std::string list_sets(const std::vector<DataSet>& sets) {
  Labels names;
  for (const DataSet& set : sets) names.push_back(set.keys[0]);
  return printable(fmt::to_string(fmt::join(names, ", ")), 300);
}

struct SetCensus {
  std::vector<std::size_t> unique;  ///< The measured reflections of each set.
  std::vector<bool> has_test_set;
  std::size_t shared = 0;  ///< Reflections that several sets have.
};

SetCensus take_census(const InputFile& file, const RowSets& rows, const ColumnTable& table,
                      const RawData& raw) {
  const gemmi::SpaceGroup* stated = find_space_group(raw.crystal);
  const gemmi::SpaceGroup& group = stated != nullptr ? *stated : gemmi::get_spacegroup_p1();
  const gemmi::ReciprocalAsu asu(&group);
  const gemmi::GroupOps ops = group.operations();
  const auto indices = index_columns(file, table);
  const std::vector<std::size_t> observed = observation_columns(table);
  const std::vector<std::size_t> flags = flag_columns(table);

  SetCensus census{std::vector<std::size_t>(rows.sets.size()), std::vector<bool>(rows.sets.size())};
  std::vector<float> last_flag(rows.sets.size(), NAN);
  std::vector<std::pair<gemmi::Miller, std::uint32_t>> seen;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const gemmi::Miller hkl = index_at(file, table, row, indices);
    if (std::ranges::none_of(observed, [&](std::size_t i) { return std::abs(table.at(row, i)) > 0; }))
      continue;
    const std::uint32_t set = rows.of_row[row];
    seen.emplace_back(asu.to_asu(hkl, ops).first, set);
    const float flag = flags.empty() ? NAN : table.at(row, flags[0]);
    if (std::abs(flag - last_flag[set]) > 0) census.has_test_set[set] = true;
    if (!std::isnan(flag)) last_flag[set] = flag;
  }
  std::ranges::sort(seen);
  seen.erase(std::unique(seen.begin(), seen.end()), seen.end());
  for (std::size_t i = 0; i < seen.size(); ++i) {
    ++census.unique[seen[i].second];
    if (i > 0 && seen[i].first == seen[i - 1].first) ++census.shared;
  }
  return census;
}

/// Fair completeness, then a test set (which marks the data of a refinement), then the most reflections.
std::size_t best_set(const SetCensus& census) {
  const std::size_t most = std::ranges::max(census.unique);
  const auto rank = [&](std::size_t i) {
    return std::tuple(census.unique[i] * 10 >= most * 7, census.has_test_set[i], census.unique[i]);
  };
  std::size_t best = 0;
  for (std::size_t i = 1; i < census.unique.size(); ++i)
    if (rank(i) > rank(best)) best = i;
  return best;
}

/// Unmerged sweeps at one wavelength are one measurement. So are merged sets that share few reflections.
std::vector<bool> parts_of(std::size_t best, const RowSets& rows, const SetCensus& census, bool merged) {
  constexpr double same_wavelength = 0.002;
  std::size_t others = 0;
  for (std::size_t i = 0; i < rows.sets.size(); ++i) others += i == best ? 0 : census.unique[i];
  const double wavelength = rows.sets[best].source.wavelength;
  std::vector<bool> kept(rows.sets.size());
  for (std::size_t i = 0; i < kept.size(); ++i)
    kept[i] = merged ? census.shared * 10 < others
                     : std::abs(rows.sets[i].source.wavelength - wavelength) <= same_wavelength * wavelength;
  kept[best] = true;
  return kept;
}

void keep_rows(const RowSets& rows, const std::vector<bool>& kept, ColumnTable& table) {
  const std::size_t width = table.columns.size();
  std::size_t end = 0;
  for (std::size_t i = 0; i < table.values.size(); ++i)
    if (kept[rows.of_row[i / width]]) table.values[end++] = table.values[i];
  table.values.resize(end);
}

}  // namespace

bool DataSet::answers_to(std::string_view key) const {
  return std::ranges::any_of(keys, [&](const std::string& own) { return upper(own) == upper(key); });
}

RowSets group_rows(const InputFile& file, std::size_t rows,
                   const std::function<std::string(std::size_t)>& id_of,
                   const std::function<DataSet(std::size_t)>& describe) {
  RowSets grouped;
  grouped.of_row.reserve(rows);
  std::map<std::string, std::uint32_t> places;
  for (std::size_t row = 0; row < rows; ++row) {
    const auto [place, is_new] = places.try_emplace(id_of(row), static_cast<std::uint32_t>(places.size()));
    if (places.size() > most_data_sets)
      file.fail(fmt::format("has more than the limit of {} data sets", most_data_sets));
    if (is_new) grouped.sets.push_back(describe(row));
    grouped.of_row.push_back(place->second);
  }
  return grouped;
}

void refuse_data_set(const InputFile& file, const std::string& wanted, const std::vector<DataSet>& sets) {
  file.fail(fmt::format("has no data set '{}'; give --dataset from: {}", printable(wanted), list_sets(sets)));
}

void keep_one_data_set(const InputFile& file, const RowSets& rows, const std::string& wanted,
                       ColumnTable& table, RawData& raw) {
  const std::vector<DataSet>& sets = rows.sets;
  if (sets.empty()) return;
  raw.has_data_sets = true;
  const auto is_wanted = [&](const DataSet& set) { return wanted.empty() || set.answers_to(wanted); };
  if (std::ranges::none_of(sets, is_wanted)) refuse_data_set(file, wanted, sets);
  raw.result.data.source = sets[0].source;
  if (sets.size() == 1) return;

  SetCensus census = take_census(file, rows, table, raw);
  // A wanted set comes first even if it is empty.
  for (std::size_t i = 0; !wanted.empty() && i < sets.size(); ++i)
    census.unique[i] = is_wanted(sets[i]) ? census.unique[i] + 1 : 0;
  const std::size_t best = best_set(census);
  std::vector<bool> kept(sets.size());
  if (wanted.empty()) kept = parts_of(best, rows, census, raw.merged);
  kept[best] = true;
  keep_rows(rows, kept, table);
  raw.result.data.source = sets[best].source;

  std::vector<DataSet> used;
  for (std::size_t i = 0; i < sets.size(); ++i)
    if (kept[i]) used.push_back(sets[i]);
  raw.result.notes.push_back(
      used.size() == sets.size()
          ? fmt::format("The data sets {} are merged as parts of one; --dataset chooses one alone.",
                        list_sets(sets))
          : fmt::format("Of the data sets {}, only {} {} used; --dataset chooses another.", list_sets(sets),
                        list_sets(used), used.size() == 1 ? "is" : "are"));
}

}  // namespace sixfold::io

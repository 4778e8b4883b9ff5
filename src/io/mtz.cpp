// MTZ files, merged or not. gemmi reads the headers, once their counts are known to be sane.
#include <algorithm>
#include <cstring>
#include <map>
#include <numeric>
#include <utility>

#include <fmt/format.h>
#include <gemmi/mtz.hpp>

#include "data_sets.hpp"
#include "sixfold/io/limits.hpp"
#include "text.hpp"

namespace sixfold::io {
namespace {

constexpr std::size_t record_bytes = 80;

/// gemmi takes memory for whatever the NCOL and NDIF records promise.
void check_counts(const InputFile& file, std::size_t header_start) {
  const std::string_view bytes = file.content();
  std::size_t column_records = 0;
  for (std::size_t place = header_start; place + record_bytes <= bytes.size(); place += record_bytes) {
    std::string_view record = bytes.substr(place, record_bytes);
    const std::string keyword = upper(record.substr(0, 4));
    take_word(record);
    if (keyword == "END ") return;
    if (keyword == "COLU" && ++column_records > limits::max_columns)
      file.fail(fmt::format("has more than the limit of {} columns", limits::max_columns));
    if (keyword != "NCOL" && keyword != "NDIF") continue;
    std::array<std::uint64_t, 3> counts{};
    for (std::uint64_t& count : counts)
      if (const auto word = take_word(record); !word.empty())
        count = parse<std::uint64_t>(word).value_or(UINT64_MAX);
    const auto [columns, rows, batches] = counts;
    if (columns > limits::max_columns || rows > limits::max_reflections ||
        batches > bytes.size() / record_bytes)
      file.fail(fmt::format(
          "the header record '{}' promises more than the file has, or than the limits of {} columns and {} "
          "reflections",
          printable(bytes.substr(place, record_bytes)), limits::max_columns, limits::max_reflections));
    if (4 * columns * rows > header_start - record_bytes)
      file.fail(fmt::format("the header promises {} reflections, but the file has room for {}; it is damaged",
                            rows, (header_start - record_bytes) / (4 * columns)));
  }
  file.fail(
      fmt::format("the MTZ header at byte {} has no END; the file is truncated or damaged", header_start));
}

/// The data are whole without the history and the batch headers, so damage to those is no reason to refuse.
void read_history_and_batches(gemmi::Mtz& mtz, gemmi::MemoryStream& stream) {
  try {
    mtz.read_history_and_batch_headers(stream);
  } catch (const std::exception&) {
    mtz.batches.clear();
  }
}

gemmi::Mtz read_headers(const InputFile& file) {
  const std::string_view bytes = file.content();
  gemmi::Mtz mtz;
  const auto read = [&] {
    if (!bytes.starts_with("MTZ ")) file.fail("is not an MTZ file");
    if (bytes.size() < 2 * record_bytes) file.fail("the MTZ file is truncated; copy it again");
    gemmi::MemoryStream stream(bytes.data(), bytes.size());
    mtz.read_first_bytes(stream);
    if (mtz.header_offset <= 20 || static_cast<std::uint64_t>(mtz.header_offset) > bytes.size() / 4)
      file.fail(fmt::format(
          "the MTZ header is promised at word {}, but the file has {} words; it is truncated or damaged",
          mtz.header_offset, bytes.size() / 4));
    const auto header_start = static_cast<std::size_t>(4 * (mtz.header_offset - 1));
    check_counts(file, header_start);
    stream.skip(header_start - static_cast<std::size_t>(stream.tell()));
    mtz.read_main_headers(stream, nullptr);
    if (mtz.nreflections < 0 || 4 * mtz.columns.size() * mtz.nreflections > header_start - record_bytes)
      file.fail("the MTZ header promises more reflections than the file has; it is damaged");
    read_history_and_batches(mtz, stream);
  };
  call_gemmi(read, [&](std::string_view why) { file.fail("damaged MTZ header: " + printable(why, 150)); });
  return mtz;
}

StatedCrystal crystal_of_dataset(const gemmi::Mtz& mtz, int dataset) {
  StatedCrystal crystal{stated_cell(mtz.get_cell(dataset)), mtz.spacegroup_name};
  for (const gemmi::Op& op : mtz.symops)
    if (const auto checked = parse_operator(op.triplet())) crystal.operators.push_back(*checked);
  if (find_space_group(crystal) == nullptr && mtz.spacegroup_number > 0 && mtz.symops.empty())
    crystal.symbol = std::to_string(mtz.spacegroup_number);
  return crystal;
}

ColumnTable read_table(const InputFile& file, const gemmi::Mtz& mtz) {
  ColumnTable table;
  for (const gemmi::Mtz::Column& column : mtz.columns) {
    const auto dataset = std::ranges::find(mtz.datasets, column.dataset_id, &gemmi::Mtz::Dataset::id);
    table.columns.push_back({printable(column.label), column.type, column.dataset_id,
                             dataset == mtz.datasets.end() ? "" : printable(dataset->dataset_name)});
  }
  table.values.resize(mtz.columns.size() * mtz.nreflections);
  if (table.values.empty()) file.fail("has no reflections");
  std::memcpy(table.values.data(), file.content().data() + record_bytes, 4 * table.values.size());
  if (!mtz.same_byte_order)
    for (float& value : table.values) gemmi::swap_four_bytes(&value);
  if (!std::isnan(mtz.valm))
    for (std::size_t i = 0; i < table.values.size(); ++i)
      if (table.values[i] == mtz.valm && table.columns[i % table.columns.size()].type != column_type::index)
        table.values[i] = NAN;
  return table;
}

DataSet describe_dataset(const gemmi::Mtz& mtz, int id) {
  using Dataset = gemmi::Mtz::Dataset;
  const auto is_base = [](const Dataset& d) { return d.dataset_name == "HKL_base"; };
  auto found = std::ranges::find(mtz.datasets, id, &Dataset::id);
  // Some programs leave all columns in the base, beside the one data set that describes them.
  if ((found == mtz.datasets.end() || is_base(*found)) &&
      std::ranges::count_if(mtz.datasets, is_base) + 1 == std::ssize(mtz.datasets))
    found = std::ranges::find_if_not(mtz.datasets, is_base);
  DataSet set{{std::to_string(id)}, {.title = std::string(trim(mtz.title)), .history = mtz.history}};
  if (found == mtz.datasets.end()) return set;
  set.source.wavelength = found->wavelength;
  if (is_base(*found)) return set;
  set.source.project = found->project_name;
  set.source.crystal = found->crystal_name;
  set.source.dataset = found->dataset_name;
  const std::string in_crystal = found->crystal_name + "/" + found->dataset_name;
  set.keys.insert(set.keys.end(), {found->dataset_name, in_crystal, found->crystal_name});
  // What is shown must tell the set from the others.
  const auto alike = [&](std::string Dataset::* name) {
    return std::ranges::count(mtz.datasets, (*found).*name, name);
  };
  std::swap(set.keys[0], set.keys[alike(&Dataset::dataset_name) == 1   ? 1
                                  : alike(&Dataset::crystal_name) == 1 ? 2
                                                                       : 0]);
  return set;
}

/// In a merged file, each data set has its own columns. Those of the others lose their names and types.
void hide_other_datasets(const InputFile& file, const gemmi::Mtz& mtz, const std::string& wanted,
                         ColumnTable& table) {
  std::map<int, DataSet> observed;
  for (const std::size_t i : observation_columns(table))
    observed.try_emplace(table.columns[i].dataset, describe_dataset(mtz, table.columns[i].dataset));
  std::vector<DataSet> sets;
  sets.reserve(observed.size());
  for (const auto& [id, set] : observed) sets.push_back(set);
  if (std::ranges::none_of(sets, [&](const DataSet& set) { return set.answers_to(wanted); }))
    refuse_data_set(file, wanted, sets);
  for (Column& column : table.columns)
    if (observed.contains(column.dataset) && !observed[column.dataset].answers_to(wanted) &&
        column.type != column_type::index && type_from_label(column.label) != column_type::integer)
      column = {"-"};
}

/// In an unmerged file, each batch header names its data set. Returns the one that is kept, if there are any.
std::optional<int> keep_batches_of_one_dataset(const InputFile& file, const gemmi::Mtz& mtz,
                                               const std::string& wanted, ColumnTable& table, RawData& raw) {
  constexpr std::size_t words_to_dataset = 21;
  const auto column = table.find_type(column_type::batch);
  std::map<float, int> dataset_of_batch;
  for (const gemmi::Mtz::Batch& batch : mtz.batches)
    if (batch.ints.size() >= words_to_dataset && batch.dataset_id() > 0)
      dataset_of_batch[static_cast<float>(batch.number)] = batch.dataset_id();
  if (!column || dataset_of_batch.empty()) return std::nullopt;
  const auto dataset_of = [&](std::size_t row) {
    const auto found = dataset_of_batch.find(table.at(row, *column));
    return (found == dataset_of_batch.end() ? dataset_of_batch.begin() : found)->second;
  };
  const RowSets rows = group_rows(
      file, table.rows(), [&](std::size_t row) { return std::to_string(dataset_of(row)); },
      [&](std::size_t row) { return describe_dataset(mtz, dataset_of(row)); });
  keep_one_data_set(file, rows, wanted, table, raw);
  // With one data set, the columns name it as well.
  return rows.sets.size() > 1 ? std::optional(dataset_of(0)) : std::nullopt;
}

/// One row of an unmerged file. M/ISYM is 256 M + ISYM, where M marks a part of a reflection.
struct Spot {
  gemmi::Miller hkl;
  int m_isym;
  float batch;
  float fraction;
  Measurement measurement;
  FlagCode flag;
  std::size_t row;

  bool continues(const Spot& last) const {
    return m_isym >= 256 && m_isym == last.m_isym && hkl == last.hkl && batch == last.batch + 1;
  }
};

std::vector<Spot> read_spots(const InputFile& file, const ColumnTable& table, const ColumnChoice& choice) {
  const auto indices = index_columns(file, table);
  const std::size_t symmetry = *table.find_type(column_type::symmetry);
  const auto batch = table.find_type(column_type::batch);
  const auto fraction = table.find_label("FRACTIONCALC");
  const SeriesReader read_mean(table, choice.mean);
  std::vector<Spot> spots;
  spots.reserve(table.rows());
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const float m_isym = table.at(row, symmetry);
    if (!(m_isym >= 0 && m_isym < 512))
      file.fail(fmt::format("reflection {}: M/ISYM is {}; the file is damaged", row + 1, m_isym));
    spots.push_back({index_at(file, table, row, indices), static_cast<int>(m_isym),
                     batch && std::isfinite(table.at(row, *batch)) ? table.at(row, *batch) : 0,
                     fraction ? table.at(row, *fraction) : NAN, read_mean(row),
                     choice.flag ? flag_code(table.at(row, *choice.flag)) : no_flag, row + 1});
  }
  return spots;
}

/// Sums the parts that consecutive images hold of one reflection. Incomplete sums become unmeasured.
void sum_partials(std::vector<Spot>& spots, ReflectionFile& result) {
  // Scaling programs leave M set on the sums that they write, and each of those is whole.
  const auto is_part = [](const Spot& spot) { return spot.m_isym >= 256 && spot.fraction < 0.95F; };
  if (std::ranges::none_of(spots, is_part)) return;
  std::ranges::sort(spots, {}, [](const Spot& s) { return std::tuple(s.hkl, s.m_isym, s.batch, s.row); });
  std::vector<Spot> sums;
  for (const Spot& spot : spots) {
    if (sums.empty() || !spot.continues(sums.back())) {
      sums.push_back(spot);
      continue;
    }
    Spot& sum = sums.back();
    sum.measurement = {sum.measurement.value + spot.measurement.value,
                       std::hypot(sum.measurement.sigma, spot.measurement.sigma)};
    sum.fraction += spot.fraction;
    sum.batch = spot.batch;
  }
  for (Spot& sum : sums)
    if (is_part(sum)) sum.measurement = {};
  result.warnings.push_back(fmt::format(
      "The file holds partial reflections, so it has not been scaled; its {} rows are summed to {}. "
      "Scaled data, as from AIMLESS, would be better.",
      spots.size(), sums.size()));
  spots = std::move(sums);
}

/// The indices are stored in the asymmetric unit. ISYM is 2n − 1 or, for the Friedel mate, 2n, where
/// operator n of the header took them there. The original indices let the data merge in any group.
void extract_unmerged(const InputFile& file, const ColumnTable& table, const ColumnChoice& choice,
                      RawData& raw) {
  std::vector<gemmi::Op> inverses;
  for (const gemmi::Op& op : raw.crystal.operators) {
    if (std::abs(op.det_rot()) != gemmi::Op::DEN * gemmi::Op::DEN * gemmi::Op::DEN)
      file.fail("damaged MTZ header: a SYMM record is no rotation");
    inverses.push_back(op.inverse());
  }
  std::vector<Spot> spots = read_spots(file, table, choice);
  sum_partials(spots, raw.result);
  raw.quantity = choice.mean->quantity;
  raw.place_name = "reflection";
  raw.values.reserve(spots.size());
  for (const Spot& spot : spots) {
    const int isym = std::max(1, spot.m_isym % 256);
    const auto n = static_cast<std::size_t>((isym - 1) / 2);
    const bool sane = std::ranges::all_of(spot.hkl, [](int x) { return std::abs(x) <= limits::max_index; });
    const gemmi::Miller hkl = sane && n < inverses.size() ? inverses[n].apply_to_hkl(spot.hkl) : spot.hkl;
    const bool plus = isym % 2 == 1;
    raw.add_row(file, spot.row, hkl, plus ? spot.measurement : Measurement{},
                plus ? Measurement{} : spot.measurement, {}, spot.flag);
  }
}

}  // namespace

StatedCrystal parse_mtz_crystal(const InputFile& file) { return crystal_of_dataset(read_headers(file), -1); }

RawData parse_mtz(const InputFile& file, const ReflectionOptions& options) {
  const gemmi::Mtz mtz = read_headers(file);
  ColumnTable table = read_table(file, mtz);
  RawData raw;
  raw.crystal = crystal_of_dataset(mtz, -1);
  // Some merged files have an ISYM column too, with another meaning, but none has batches.
  raw.merged = !(table.find_type(column_type::symmetry) &&
                 (table.find_type(column_type::batch) || table.find_label("M/ISYM")));
  const std::optional<int> of_batches =
      raw.merged ? std::nullopt : keep_batches_of_one_dataset(file, mtz, options.dataset, table, raw);
  if (!raw.has_data_sets && !options.dataset.empty()) hide_other_datasets(file, mtz, options.dataset, table);
  const ColumnChoice choice = options.for_flags && !has_observations(file, table)
                                  ? choose_flags_alone(file, table, options.labels, raw.result)
                                  : choose_columns(file, table, options.labels, raw.result);
  const int dataset = of_batches.value_or(table.columns[choice.first_column()].dataset);
  if (!raw.has_data_sets) {
    const DataSet set = describe_dataset(mtz, dataset);
    raw.result.data.source = set.source;
    if (std::ranges::any_of(observation_columns(table),
                            [&](std::size_t i) { return table.columns[i].dataset != dataset; }))
      raw.result.notes.push_back(
          fmt::format("Data set {} is used; --dataset chooses another.", printable(set.keys[0])));
  }
  raw.has_data_sets = true;
  raw.crystal = crystal_of_dataset(mtz, dataset);
  if (const auto global = stated_cell(mtz.cell);
      global && raw.crystal.cell && !std::ranges::equal(*global, *raw.crystal.cell, [](double a, double b) {
        return std::abs(a - b) < 0.005 * b;
      }))
    raw.result.warnings.push_back(
        fmt::format("The cell of the chosen data set is used, and not the file's overall cell of {}.",
                    cell_text(*global)));
  if (const auto room = static_cast<std::size_t>(mtz.header_offset - 21) / table.columns.size();
      std::cmp_greater(room, mtz.nreflections))
    raw.result.warnings.push_back(fmt::format(
        "The header counts {} reflections, and only those are read, but the file has room for {}.",
        mtz.nreflections, room));
  raw.merged = raw.merged || !choice.mean || choice.mates;
  raw.result.format = raw.merged ? "MTZ" : "unmerged MTZ";
  if (raw.merged)
    extract(file, table, choice, raw);
  else
    extract_unmerged(file, table, choice, raw);
  return raw;
}

}  // namespace sixfold::io

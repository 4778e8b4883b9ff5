// Structure-factor mmCIF, and the core CIF lists that SHELXL writes.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gemmi/numb.hpp>

#include "cif.hpp"
#include "data_sets.hpp"
#include "sixfold/io/limits.hpp"
#include "text.hpp"

namespace sixfold::io {
namespace {

namespace cif = gemmi::cif;

constexpr float free_status = 0;
constexpr float work_status = 1;
constexpr float unreliable_status = -1000;

float status_value(const std::string& text) {
  const std::string status = upper(cif::as_string(text));
  if (status == "X") return unreliable_status;
  return status == "F" ? free_status : status == "O" ? work_status : parse<float>(status).value_or(NAN);
}

ColumnTable read_loop(const InputFile& file, const cif::Loop& loop, std::size_t prefix_length) {
  if (loop.width() > limits::max_columns)
    file.fail(fmt::format("has more than the limit of {} columns", limits::max_columns));
  ColumnTable table;
  for (const std::string& tag : loop.tags) {
    const std::string label = printable(field(tag, prefix_length, tag.size()));
    table.columns.push_back({label, type_from_label(label)});
  }
  const auto status = table.find_label("status");
  table.values.reserve(loop.values.size());
  for (std::size_t i = 0; i < loop.values.size(); ++i) {
    const std::size_t column = i % loop.width();
    const std::string& text = loop.values[i];
    std::optional<float> value = column == status ? status_value(text) : parse_value(text);
    if (!value) value = parse_value(cif::as_string(text).substr(0, text.find('(')));
    const char type = table.columns[column].type;
    if (!value && type != column_type::other && type != column_type::integer)
      file.fail(fmt::format("reflection {}, column {}: '{}' is not a number; mend it", i / loop.width() + 1,
                            table.columns[column].label, printable(text)));
    table.values.push_back(value.value_or(NAN));
  }
  // Status x marks a measurement that its authors rejected.
  const std::vector<std::size_t> observed = observation_columns(table);
  for (std::size_t row = 0; status && row < table.rows(); ++row)
    if (table.at(row, *status) == unreliable_status)
      for (const std::size_t column : observed) table.values[row * loop.width() + column] = NAN;
  return table;
}

struct ReflectionLoop {
  cif::Block* block;
  const cif::Loop* loop;
  std::string_view prefix;
};

/// Merged lists come first.
std::vector<ReflectionLoop> find_loops(cif::Document& document) {
  std::vector<ReflectionLoop> loops;
  for (const std::string_view prefix : {"_refln.", "_refln_", "_diffrn_refln."})
    for (cif::Block& block : document.blocks)
      if (const cif::Loop* loop = block.find_loop(std::string(prefix) + "index_h").get_loop())
        loops.push_back({&block, loop, prefix});
  return loops;
}

/// The value of `tag` in the row of `category` whose `key` is `id`. Empty if there is none.
std::string look_up(cif::Block& block, const char* category, const char* key, const std::string& id,
                    const char* tag) {
  for (const auto row : block.find(category, {key, tag}))
    if (row.str(0) == id) return row.str(1);
  return "";
}

double stated_wavelength(cif::Block& block, const std::string& id) {
  const std::string listed = look_up(block, "_diffrn_radiation_wavelength.", "id", id, "wavelength");
  if (!listed.empty()) return cif::as_number(listed, 0);
  const Labels all =
      find_values(block, {"_diffrn_radiation_wavelength.wavelength", "_diffrn_radiation.wavelength",
                          "_diffrn_radiation.pdbx_wavelength", "_diffrn_source.pdbx_wavelength",
                          "_diffrn_source.pdbx_wavelength_list"});
  return all.size() == 1 || (!all.empty() && id.empty()) ? cif::as_number(all[0], 0) : 0;
}

/// The columns of a loop that say which data set a row belongs to.
class SetColumns {
 public:
  explicit SetColumns(const ReflectionLoop& source) : source_(source), in_name_(tags.size()) {
    for (std::size_t n = 0; n < tags.size(); ++n) {
      columns_[n] = source.loop->find_tag(std::string(source.prefix) + tags[n]);
      for (std::size_t row = 1; columns_[n] >= 0 && !in_name_[n] && row < source.loop->length(); ++row)
        in_name_[n] = id(n, row) != id(n, 0);
    }
    // Within a crystal or a wavelength, scale groups are parts of one set.
    if (in_name_[crystal] || in_name_[wavelength] || in_name_[diffrn]) in_name_.back() = false;
  }

  /// The ids that vary, as in `2` or `1/2`.
  std::string name(std::size_t row) const {
    std::string text;
    for (std::size_t n = 0; n < tags.size(); ++n)
      if (in_name_[n]) text += (text.empty() ? "" : "/") + (id(n, row).empty() ? "?" : id(n, row));
    return text;
  }

  /// The name is shown after the block's if the file has `several_lists`.
  DataSet describe(std::size_t row, bool several_lists) const {
    cif::Block& block = *source_.block;
    const std::string own = name(row);
    DataSet set{{block.name}};
    if (!own.empty()) set.keys.insert(set.keys.begin(), {own, block.name + "/" + own});
    if (!own.empty() && several_lists) std::swap(set.keys[0], set.keys[1]);
    const std::string sweep = id(diffrn, row);
    std::string wavelength_id = id(wavelength, row);
    if (wavelength_id.empty())
      wavelength_id = look_up(block, "_diffrn_radiation.", "diffrn_id", sweep, "wavelength_id");
    if (own.empty() && !wavelength_id.empty()) set.keys.push_back(wavelength_id);
    const Labels entry = find_values(block, {"_entry.id"});
    const Labels crystals = find_values(block, {"_exptl_crystal.id"});
    set.source = {entry.empty() ? block.name : entry[0], id(crystal, row), block.name,
                  stated_wavelength(block, wavelength_id)};
    if (set.source.crystal.empty())
      set.source.crystal = look_up(block, "_diffrn.", "id", sweep, "crystal_id");
    if (set.source.crystal.empty() && crystals.size() == 1) set.source.crystal = crystals[0];
    return set;
  }

 private:
  static constexpr std::array tags{"crystal_id", "wavelength_id", "diffrn_id", "scale_group_code"};
  static constexpr std::size_t crystal = 0, wavelength = 1, diffrn = 2;

  std::string id(std::size_t n, std::size_t row) const {
    return columns_[n] < 0 ? ""
                           : cif::as_string(source_.loop->val(row, static_cast<std::size_t>(columns_[n])));
  }

  const ReflectionLoop& source_;
  std::array<int, tags.size()> columns_{};
  std::vector<bool> in_name_;
};

RowSets find_sets(const InputFile& file, const ReflectionLoop& source, bool several_lists) {
  const SetColumns columns(source);
  return group_rows(
      file, source.loop->length(), [&](std::size_t row) { return columns.name(row); },
      [&](std::size_t row) { return columns.describe(row, several_lists); });
}

/// The loops that hold the data set.
std::vector<ReflectionLoop> loops_with(const InputFile& file, const std::vector<ReflectionLoop>& loops,
                                       const std::string& wanted) {
  std::vector<ReflectionLoop> found;
  std::vector<DataSet> all;
  for (const ReflectionLoop& loop : loops) {
    const std::vector<DataSet> sets = find_sets(file, loop, loops.size() > 1).sets;
    if (std::ranges::any_of(sets, [&](const DataSet& set) { return set.answers_to(wanted); }))
      found.push_back(loop);
    all.insert(all.end(), sets.begin(), sets.end());
  }
  if (found.empty()) refuse_data_set(file, wanted, all);
  return found;
}

/// The first loop with observations or with the `labels`, since a deposition lists the data of its refinement
/// first. It is read into `table`.
ReflectionLoop choose_loop(const InputFile& file, const std::vector<ReflectionLoop>& loops,
                           const Labels& labels, ColumnTable& table) {
  const auto suits = [&](const ReflectionLoop& candidate) {
    table = read_loop(file, *candidate.loop, candidate.prefix.size());
    if (labels.empty()) return has_observations(file, table);
    return std::ranges::all_of(labels,
                               [&](const std::string& label) { return table.find_label(label).has_value(); });
  };
  if (const auto chosen = std::ranges::find_if(loops, suits); chosen != loops.end()) return *chosen;
  // The choice of columns then says what the first loop lacks.
  if (loops.size() > 1) suits(loops[0]);
  return loops[0];
}

void count_unreliable(const ColumnTable& table, ReflectionFile& result) {
  const auto status = table.find_label("status");
  std::size_t count = 0;
  for (std::size_t row = 0; status && row < table.rows(); ++row)
    count += table.at(row, *status) == unreliable_status ? 1 : 0;
  if (count > 0)
    result.notes.push_back(fmt::format("{} rows with status x (unreliable) are left out.", count));
}

}  // namespace

RawData parse_reflection_cif(const InputFile& file, const ReflectionOptions& options) {
  cif::Document document = parse_cif(file);
  const std::vector<ReflectionLoop> loops = find_loops(document);
  if (loops.empty()) file.fail("has no loop of reflections (_refln)");
  ColumnTable table;
  const ReflectionLoop chosen =
      choose_loop(file, options.dataset.empty() ? loops : loops_with(file, loops, options.dataset),
                  options.labels, table);

  RawData raw;
  raw.merged = chosen.prefix != "_diffrn_refln.";
  raw.result.format = raw.merged ? "SF-mmCIF" : "unmerged SF-mmCIF";
  if (loops.size() > 1)
    raw.result.notes.push_back(
        fmt::format("Of {} lists of reflections, that in block {} is used; --dataset chooses another block.",
                    loops.size(), printable(chosen.block->name)));
  raw.crystal = stated_crystal(*chosen.block);
  const StatedCrystal first = stated_crystal(document.blocks[0]);
  if (!raw.crystal.cell) raw.crystal.cell = first.cell;
  if (!raw.crystal.has_symmetry()) raw.crystal = {raw.crystal.cell, first.symbol, first.operators};
  const bool whole_block = upper(options.dataset) == upper(chosen.block->name);
  keep_one_data_set(file, find_sets(file, chosen, loops.size() > 1), whole_block ? "" : options.dataset,
                    table, raw);
  count_unreliable(table, raw.result);
  const ColumnChoice choice = choose_columns(file, table, options.labels, raw.result);
  if (choice.flag && choice.flag == table.find_label("status") &&
      !parse<int>(chosen.loop->values[*choice.flag]))
    raw.free_code = flag_code(free_status);
  extract(file, table, choice, raw);
  return raw;
}

}  // namespace sixfold::io

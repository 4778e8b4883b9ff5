// Structure-factor mmCIF, and the core CIF lists that SHELXL writes.
#include "cif.hpp"

#include <fmt/format.h>
#include <gemmi/numb.hpp>
#include <gemmi/read_cif.hpp>

#include "sixfold/io/limits.hpp"
#include "table.hpp"
#include "text.hpp"

namespace sixfold::io {
namespace {

namespace cif = gemmi::cif;

/// The values of the first of `tags` that the block has, in mmCIF's spelling or in that of core CIF.
std::vector<std::string> find_values(cif::Block& block, std::initializer_list<const char*> tags) {
  std::vector<std::string> values;
  for (std::string tag : tags)
    for (int spelling = 0; spelling < 2; ++spelling) {
      for (const std::string& value : block.find_values(tag))
        if (!cif::is_null(value)) values.push_back(cif::as_string(value));
      if (!values.empty()) return values;
      std::ranges::replace(tag, '.', '_');
    }
  return values;
}

constexpr float free_status = 0;
constexpr float work_status = 1;

float status_value(const std::string& text) {
  const std::string status = upper(cif::as_string(text));
  return status == "F" ? free_status : status == "O" ? work_status : parse<float>(status).value_or(NAN);
}

Table read_loop(const InputFile& file, const cif::Loop& loop, std::size_t prefix_length) {
  if (loop.width() > limits::max_columns)
    file.fail(fmt::format("has more than the limit of {} columns", limits::max_columns));
  Table table;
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

}  // namespace

cif::Document parse_cif(const InputFile& file) {
  const std::string_view text = file.content();
  // Level 0 lets repeated block names and tags pass, which real files have.
  return call_gemmi([&] { return gemmi::read_cif_from_memory(text.data(), text.size(), "line", 0); },
                    [&](std::string_view why) {
                      std::string message = printable(why, 200);
                      if (message.starts_with("line:")) message[4] = ' ';
                      file.fail(message + "; the CIF file is truncated or damaged");
                    });
}

StatedCrystal stated_crystal(cif::Block& block) {
  StatedCrystal crystal;
  CellParameters cell{};
  std::size_t found = 0;
  for (const char* tag : {"_cell.length_a", "_cell.length_b", "_cell.length_c", "_cell.angle_alpha",
                          "_cell.angle_beta", "_cell.angle_gamma"})
    if (const auto values = find_values(block, {tag}); !values.empty())
      cell[found++] = cif::as_number(values[0]);
  if (found == cell.size() && cell[0] != 0 && cell[0] != 1) crystal.cell = cell;
  for (const char* tag : {"_symmetry.space_group_name_H-M", "_space_group.name_H-M_alt",
                          "_symmetry.Int_Tables_number", "_space_group.IT_number"})
    if (const auto values = find_values(block, {tag}); !values.empty() && crystal.symbol.empty())
      crystal.symbol = values[0];
  for (const std::string& triplet :
       find_values(block, {"_space_group_symop.operation_xyz", "_symmetry_equiv.pos_as_xyz"}))
    if (const auto op = parse_operator(triplet)) crystal.operators.push_back(*op);
  return crystal;
}

RawData parse_reflection_cif(const InputFile& file, const Labels& labels) {
  cif::Document document = parse_cif(file);
  const std::vector<ReflectionLoop> loops = find_loops(document);
  if (loops.empty()) file.fail("has no loop of reflections (_refln)");
  Table table;
  const auto suits = [&](const ReflectionLoop& candidate) {
    table = read_loop(file, *candidate.loop, candidate.prefix.size());
    if (labels.empty()) return has_observations(file, table);
    return std::ranges::all_of(labels,
                               [&](const std::string& label) { return table.find_label(label).has_value(); });
  };
  auto chosen = std::ranges::find_if(loops, suits);
  // The choice of columns then says what the first loop lacks.
  if (chosen == loops.end()) {
    chosen = loops.begin();
    if (loops.size() > 1) suits(*chosen);
  }

  RawData raw;
  raw.merged = chosen->prefix != "_diffrn_refln.";
  raw.result.format = raw.merged ? "SF-mmCIF" : "unmerged SF-mmCIF";
  if (loops.size() > 1)
    raw.result.notes.push_back(fmt::format("Of {} lists of reflections, that in block {} is used.",
                                           loops.size(), printable(chosen->block->name)));
  raw.crystal = stated_crystal(*chosen->block);
  const StatedCrystal first = stated_crystal(document.blocks[0]);
  if (!raw.crystal.cell) raw.crystal.cell = first.cell;
  if (!raw.crystal.has_symmetry()) raw.crystal = {raw.crystal.cell, first.symbol, first.operators};
  const ColumnChoice choice = choose_columns(file, table, labels, raw.result);
  if (choice.flag && choice.flag == table.find_label("status") &&
      !parse<int>(chosen->loop->values[*choice.flag]))
    raw.free_code = flag_code(free_status);
  extract(file, table, choice, raw);
  return raw;
}

}  // namespace sixfold::io

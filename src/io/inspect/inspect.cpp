#include "sixfold/io/inspect.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gemmi/calculate.hpp>
#include <gemmi/polyheur.hpp>
#include <nlohmann/json.hpp>

#include "sixfold/core/errors.hpp"
#include "sixfold/crystal/observations.hpp"
#include "sixfold/io/file_kind.hpp"
#include "sixfold/io/read_model.hpp"
#include "sixfold/model/body.hpp"

namespace sixfold {
namespace {

using Json = nlohmann::ordered_json;
using Lines = std::vector<std::string>;

/// Collects each fact as a JSON member and as a line of text.
class Sheet {
 public:
  Sheet(const std::filesystem::path& path, const char* kind) {
    add("file", path.filename().string(), "File", path.filename().string());
    json_["kind"] = kind;
  }

  void set(const char* key, Json value) { json_[key] = std::move(value); }

  void line(std::string_view label, std::string text) {
    // Names from files must not steer a terminal.
    std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' || c == 0x7f; }, '?');
    text_ += fmt::format("{:<16}{}\n", label, text);
  }

  void add(const char* key, Json value, std::string_view label, std::string text) {
    set(key, std::move(value));
    line(label, std::move(text));
  }

  Inspection finish(const Lines& notes = {}, const Lines& warnings = {}) {
    set("notes", notes);
    set("warnings", warnings);
    for (const std::string& note : notes) line("Note", note);
    for (const std::string& warning : warnings) line("Warning", warning);
    return {text_, json_.dump(2, ' ', false, Json::error_handler_t::replace) + "\n"};
  }

 private:
  Json json_;
  std::string text_;
};

double rounded(double value) { return std::round(value * 1e4) / 1e4; }

void describe_crystal(Sheet& sheet, const std::optional<std::array<double, 6>>& exact,
                      const gemmi::SpaceGroup* group) {
  if (exact) {
    std::array<double, 6> cell{};
    std::ranges::transform(*exact, cell.begin(), rounded);
    sheet.add("cell", cell, "Cell", fmt::format("{}", fmt::join(cell, " ")));
  } else {
    sheet.add("cell", nullptr, "Cell", "none");
  }
  if (group != nullptr)
    sheet.add("space_group", group->xhm(), "Space group",
              fmt::format("{} (number {})", group->xhm(), group->number));
  else
    sheet.add("space_group", nullptr, "Space group", "none");
}

void describe_reflections(Sheet& sheet, const ReflectionFile& file) {
  const ReflectionData& data = file.data;
  const auto& all = data.reflections;
  sheet.set("rows", file.rows);
  sheet.set("unmeasured_rows", file.unmeasured_rows);
  sheet.add("reflections", all.size(), "Reflections",
            fmt::format("{} unique, from {} rows", all.size(), file.rows));
  sheet.set("r_merge", file.r_merge ? Json(rounded(*file.r_merge)) : Json());
  const double wavelength = data.source.wavelength;
  sheet.add("wavelength", wavelength > 0 ? Json(wavelength) : Json(), "Wavelength",
            wavelength > 0 ? fmt::format("{:g} Å", wavelength) : "not given");
  const auto pairs = std::ranges::count_if(all, [](const Reflection& r) {
    return r.plus.measured() && r.minus.measured() && r.plus.value != r.minus.value;
  });
  sheet.add("bijvoet_pairs", pairs, "Bijvoet pairs", pairs > 0 ? std::to_string(pairs) : "none");

  const auto [nearest, farthest] =
      std::ranges::minmax(all, {}, [&](const Reflection& r) { return data.cell.calculate_1_d2(r.hkl); });
  const double d_max = data.cell.calculate_d(nearest.hkl);
  const double d_min = data.cell.calculate_d(farthest.hkl);
  sheet.set("d_max", rounded(d_max));
  sheet.add("d_min", rounded(d_min), "Resolution", fmt::format("{:.2f} to {:.2f} Å", d_max, d_min));

  const auto free = std::ranges::count(all, FreeFlag::Free, &Reflection::flag);
  const auto work = std::ranges::count(all, FreeFlag::Work, &Reflection::flag);
  const auto unassigned = std::ssize(all) - free - work;
  std::string flags = "none; a job makes new ones";
  if (free > 0)
    flags = fmt::format("{} free ({:.1f}%)", free,
                        100.0 * static_cast<double>(free) / static_cast<double>(free + work));
  if (free > 0 && unassigned > 0)
    flags += fmt::format("; a job extends them to {} reflections that have none", unassigned);
  sheet.add("free_flags", {{"free", free}, {"work", work}, {"unassigned", unassigned}}, "Free flags", flags);
}

void describe_twinning(Sheet& sheet, const Twinning& twinning) {
  Lines laws;
  for (const gemmi::Op& law : twinning.laws) laws.push_back(law.as_hkl().triplet());
  std::string text = "not tested";
  if (twinning.mean_abs_l)
    text = fmt::format("{}; <|L|> = {:.3f} (0.5 untwinned, 0.375 for a perfect twin)",
                       twinning.suspected ? "suspected" : "not suspected", *twinning.mean_abs_l);
  sheet.add("twinning",
            {{"suspected", twinning.suspected},
             {"mean_abs_l", twinning.mean_abs_l ? Json(rounded(*twinning.mean_abs_l)) : Json()},
             {"laws", laws}},
            "Twinning", text);
  if (!laws.empty()) sheet.line("Twin laws", fmt::format("{}", fmt::join(laws, "  ")));
}

void describe_statistics(Sheet& sheet, const DataStatistics& statistics) {
  sheet.add("completeness", rounded(statistics.completeness), "Completeness",
            fmt::format("{:.1f}%", 100 * statistics.completeness));
  sheet.add("wilson_b", rounded(statistics.wilson_b), "Wilson B",
            fmt::format("{:.1f} Å²", statistics.wilson_b));
  sheet.add("anisotropic_delta_b", rounded(statistics.anisotropic_delta_b), "Anisotropy",
            fmt::format("B differs by {:.1f} Å² between directions", statistics.anisotropic_delta_b));
  sheet.add("outliers", statistics.outliers, "Outliers", std::to_string(statistics.outliers));
  describe_twinning(sheet, statistics.twinning);
  if (!statistics.tncs) {
    sheet.add("tncs", nullptr, "tNCS", "none found");
    return;
  }
  const gemmi::Fractional& shift = statistics.tncs->shift();
  std::vector<int> orders;
  for (const TncsSet& set : statistics.tncs->sets) orders.push_back(set.order());
  sheet.add(
      "tncs",
      {{"shift", {rounded(shift.x), rounded(shift.y), rounded(shift.z)}},
       {"peak_height", rounded(statistics.tncs->peak_height)},
       {"orders", orders}},
      "tNCS",
      fmt::format("a Patterson peak of {:.0f}% of the origin at {:.3f} {:.3f} {:.3f}; order {}",
                  100 * statistics.tncs->peak_height, shift.x, shift.y, shift.z, fmt::join(orders, " and ")));
}

Inspection inspect_data(const std::filesystem::path& path, const ReflectionOptions& options,
                        ThreadPool& threads) {
  ReflectionFile file = read_reflections(path, options);
  const ReflectionData& data = file.data;
  Sheet sheet(path, "reflections");
  sheet.add("format", file.format, "Format", file.format);
  const char* quantity = data.quantity == Quantity::Intensity ? "intensities" : "amplitudes";
  sheet.set("quantity", quantity);
  sheet.add("columns", file.columns, "Columns",
            fmt::format("{} ({})", fmt::join(file.columns, ", "), quantity));
  describe_crystal(sheet, cell_parameters(data.cell), data.space_group);
  describe_reflections(sheet, file);
  if (!data.space_group->is_sohncke())
    file.warnings.push_back(
        fmt::format("{} is not chiral, so it cannot hold a protein; a search needs --space-group.",
                    data.space_group->xhm()));
  try {
    const DataStatistics statistics = prepare_observations(data, threads).statistics;
    describe_statistics(sheet, statistics);
    file.warnings.insert(file.warnings.end(), statistics.warnings.begin(), statistics.warnings.end());
  } catch (const InputError& error) {
    for (const char* key :
         {"completeness", "wilson_b", "anisotropic_delta_b", "outliers", "twinning", "tncs"})
      sheet.set(key, nullptr);
    file.warnings.push_back(
        fmt::format("The data are not analysed, and a search would refuse them: {}", error.what()));
  }
  return sheet.finish(file.notes, file.warnings);
}

struct ChainSummary {
  std::string name;
  std::string type = "other";
  std::size_t residues = 0;  ///< Of the polymer.
  std::size_t ligands = 0;
  std::size_t waters = 0;
  std::size_t atoms = 0;
};

/// A PDB file may list a chain's ligands and waters apart from its polymer.
std::vector<ChainSummary> summarise_chains(const gemmi::Model& model) {
  std::vector<ChainSummary> summaries;
  std::map<std::string, std::size_t> places;
  for (const gemmi::Chain& chain : model.chains) {
    const auto [place, is_new] = places.emplace(chain.name, summaries.size());
    if (is_new) summaries.push_back({chain.name});
    ChainSummary& summary = summaries[place->second];
    const gemmi::PolymerType type = gemmi::check_polymer_type(chain.get_polymer());
    if (gemmi::is_polypeptide(type)) summary.type = "protein";
    if (gemmi::is_polynucleotide(type)) summary.type = "nucleic acid";
    for (const gemmi::Residue& residue : chain.first_conformer())
      ++(residue.is_water()                                  ? summary.waters
         : residue.entity_type == gemmi::EntityType::Polymer ? summary.residues
                                                             : summary.ligands);
    summary.atoms += gemmi::count_atom_sites(chain);
  }
  return summaries;
}

void describe_chains(Sheet& sheet, const gemmi::Model& model) {
  constexpr std::size_t most_lines = 40;
  const std::vector<ChainSummary> chains = summarise_chains(model);
  std::size_t residues = 0;
  for (const ChainSummary& chain : chains) residues += chain.residues;
  sheet.add("residues", residues, "Residues", fmt::format("{} in polymers", residues));
  Json list = Json::array();
  for (const ChainSummary& c : chains) {
    list.push_back({{"name", c.name},
                    {"type", c.type},
                    {"residues", c.residues},
                    {"ligands", c.ligands},
                    {"waters", c.waters},
                    {"atoms", c.atoms}});
    if (list.size() <= most_lines)
      sheet.line("Chain",
                 fmt::format("{}: {}, {} residues, {} ligands, {} waters",
                             c.name.empty() ? "unnamed" : c.name, c.type, c.residues, c.ligands, c.waters));
  }
  if (chains.size() > most_lines)
    sheet.line("", fmt::format("and {} more; --json lists all", chains.size() - most_lines));
  sheet.set("chains", std::move(list));
}

Inspection inspect_model(const std::filesystem::path& path) {
  const ModelFile file = read_model(path);
  const gemmi::Structure& structure = *file.structure;
  const gemmi::Model& first = structure.models[0];
  Sheet sheet(path, "model");
  sheet.add("format", file.format, "Format", file.format);
  describe_crystal(sheet, file.cell.is_crystal() ? std::optional(cell_parameters(file.cell)) : std::nullopt,
                   file.space_group);
  const std::size_t models = structure.models.size();
  sheet.add("models", models, "Models",
            models == 1 ? "1" : fmt::format("{}; the counts are of the first", models));
  const std::size_t atoms = gemmi::count_atom_sites(first);
  sheet.add("atoms", atoms, "Atoms", std::to_string(atoms));
  describe_chains(sheet, first);
  const auto [low, high] = gemmi::calculate_b_iso_range(first);
  const BColumn column = judge_b_column(structure);
  constexpr std::array kSettings{"plddt", "rmsd", "b"};
  constexpr std::array kMeanings{"pLDDT", "error estimates in Å", "B factors"};
  sheet.set("b_range", {rounded(low), rounded(high)});
  sheet.set("plddt", column == BColumn::Plddt);
  sheet.add(
      "b_column", kSettings.at(static_cast<std::size_t>(column)), "B column",
      fmt::format("{}, from {:.2f} to {:.2f}", kMeanings.at(static_cast<std::size_t>(column)), low, high));
  return sheet.finish(file.notes, file.warnings);
}

Inspection inspect_sequence(const std::filesystem::path& path) {
  const Mass mass = total_mass(read_sequences(path)).value();
  Sheet sheet(path, "sequence");
  sheet.add("protein_daltons", std::lround(mass.protein), "Protein", fmt::format("{:.0f} Da", mass.protein));
  sheet.add("nucleic_acid_daltons", std::lround(mass.nucleic_acid), "Nucleic acid",
            fmt::format("{:.0f} Da", mass.nucleic_acid));
  return sheet.finish();
}

Inspection inspect_instructions(const std::filesystem::path& path) {
  const InstructionFile file = read_instructions(path);
  Sheet sheet(path, "instructions");
  sheet.add("format", "SHELX instructions", "Format", "SHELX instructions");
  describe_crystal(sheet, file.cell, file.space_group);
  sheet.add("hklf", file.hklf != 0 ? Json(file.hklf) : Json(), "HKLF",
            file.hklf != 0 ? std::to_string(file.hklf) : "not given");
  return sheet.finish({"These are used for the .hkl file of the same name."});
}

}  // namespace

Inspection inspect_file(const std::filesystem::path& path, const ReflectionOptions& options,
                        ThreadPool& threads) {
  switch (file_kind(path)) {
    case FileKind::Model:
      return inspect_model(path);
    case FileKind::Sequence:
      return inspect_sequence(path);
    case FileKind::Instructions:
      return inspect_instructions(path);
    case FileKind::Reflections:
    case FileKind::AlignedErrors:
      break;
  }
  return inspect_data(path, options, threads);
}

}  // namespace sixfold

#include <algorithm>

#include <fmt/format.h>
#include <gemmi/mtz.hpp>
#include <gemmi/polyheur.hpp>
#include <gemmi/to_pdb.hpp>

#include "sixfold/report/atomic_file.hpp"
#include "sixfold/report/outputs.hpp"
#include "sixfold/report/ownership.hpp"
#include "sixfold/simulate/simulate.hpp"

namespace sixfold {
namespace {

struct SimulatedFile {
  std::string suffix;
  std::string content;
};

std::string mtz_bytes(const ReflectionData& data, const std::vector<SimulatedFile>& beside) {
  constexpr std::size_t kMostHistoryLines = 30;
  const bool has_flags = data.reflections.front().flag != FreeFlag::Unassigned;
  gemmi::Mtz mtz(true);
  mtz.title = kSimulationTitle;
  mtz.spacegroup = data.space_group;
  mtz.add_dataset("simulated");
  mtz.set_cell_for_all(data.cell);
  mtz.sort_order = {1, 2, 3};
  const auto add_column = [&](const std::string& label, char type) {
    mtz.add_column(label, type, -1, -1, false);
  };
  if (has_flags) add_column("FreeR_flag", 'I');
  add_column("IMEAN", 'J');
  add_column("SIGIMEAN", 'Q');
  if (data.has_bijvoet_pairs)
    for (const std::string label : {"I(+)", "I(-)"}) {
      add_column(label, 'K');
      add_column("SIG" + label, 'M');
    }
  std::vector<float> rows;
  for (const Reflection& reflection : data.reflections) {
    rows.insert(rows.end(), reflection.hkl.begin(), reflection.hkl.end());
    if (has_flags) rows.push_back(reflection.flag == FreeFlag::Free ? 0 : 1);
    rows.insert(rows.end(), {reflection.mean.value, reflection.mean.sigma});
    if (data.has_bijvoet_pairs)
      for (const Measurement& mate : {reflection.plus, reflection.minus})
        rows.insert(rows.end(), {mate.value, mate.sigma});
  }
  mtz.set_data(rows.data(), rows.size());
  mtz.history = {
      simulation_seal(".mtz", {reinterpret_cast<const char*>(rows.data()), rows.size() * sizeof(float)})};
  for (const SimulatedFile& file : beside)
    if (mtz.history.size() < kMostHistoryLines)
      mtz.history.push_back(simulation_seal(file.suffix, file.content));
  std::string bytes;
  mtz.write_to_string(bytes);
  return bytes;
}

std::string pdb_text(const gemmi::Structure& structure) {
  gemmi::PdbWriteOptions options;
  options.cryst1_record = structure.cell.is_crystal();
  return gemmi::make_pdb_string(structure, options);
}

/// One record for each different sequence.
std::string fasta_text(const gemmi::Structure& structure) {
  std::string text;
  std::string previous;
  for (const gemmi::Chain& chain : structure.models[0].chains) {
    std::string sequence = gemmi::make_one_letter_sequence(chain.get_polymer());
    std::ranges::transform(sequence, sequence.begin(), gemmi::alpha_up);
    if (sequence != previous) text += fmt::format(">{}\n{}\n", chain.name, sequence);
    previous = sequence;
  }
  return text;
}

}  // namespace

SimulatedFiles write_simulation(const SimulatedCrystal& crystal, const std::filesystem::path& prefix,
                                bool overwrite) {
  std::vector<SimulatedFile> files;
  const auto add = [&](const std::string& suffix, std::string content) {
    files.push_back({suffix, std::move(content)});
    return std::filesystem::path(prefix) += suffix;
  };
  SimulatedFiles paths{.truth = add("_truth.pdb", pdb_text(*crystal.structure)),
                       .placed_model = add("_placed.pdb", pdb_text(*crystal.placed_model)),
                       .sequence = add(".fasta", fasta_text(*crystal.structure))};
  for (std::size_t i = 0; i < crystal.search_models.size(); ++i) {
    paths.search_models.push_back(add(i == 0 ? "_search.pdb" : fmt::format("_search{}.pdb", i + 1),
                                      pdb_text(*crystal.search_models[i])));
  }
  paths.data = add(".mtz", mtz_bytes(crystal.data, files));

  prepare_folder_of(prefix);
  for (const auto& [suffix, content] : files)
    check_replaceable(prefix, suffix, {.overwrite = overwrite, .simulating = true}, content);
  for (const auto& [suffix, content] : files) write_file_atomically(prefix.native() + suffix, content);
  return paths;
}

}  // namespace sixfold

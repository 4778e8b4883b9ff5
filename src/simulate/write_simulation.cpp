#include <algorithm>
#include <fstream>

#include <fmt/format.h>
#include <gemmi/mtz.hpp>
#include <gemmi/polyheur.hpp>
#include <gemmi/to_pdb.hpp>

#include "sixfold/core/errors.hpp"
#include "sixfold/simulate/simulate.hpp"

namespace sixfold {
namespace {

std::filesystem::path write_whole(const std::filesystem::path& prefix, const std::string& suffix,
                                  const std::string& content) {
  std::filesystem::path path = prefix.string() + suffix;
  const std::filesystem::path partial = path.string() + ".partial";
  std::ofstream file(partial, std::ios::binary);
  if (!file)
    throw InputError(fmt::format("{}: cannot be written; choose another prefix with -o", path.string()));
  file << content;
  file.close();
  std::error_code error;
  if (file) std::filesystem::rename(partial, path, error);
  if (!file || error) {
    std::filesystem::remove(partial, error);
    throw ResourceError(fmt::format("{}: writing failed; is the disk full?", path.string()));
  }
  return path;
}

std::string mtz_bytes(const ReflectionData& data) {
  const bool has_flags = data.reflections.front().flag != FreeFlag::Unassigned;
  gemmi::Mtz mtz(true);
  mtz.title = "Simulated by sixfold";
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

SimulatedFiles write_simulation(const SimulatedCrystal& crystal, const std::filesystem::path& prefix) {
  std::error_code reported_on_writing;
  std::filesystem::create_directories(prefix.parent_path(), reported_on_writing);
  SimulatedFiles files{write_whole(prefix, ".mtz", mtz_bytes(crystal.data)),
                       write_whole(prefix, "_truth.pdb", pdb_text(*crystal.structure)),
                       write_whole(prefix, "_placed.pdb", pdb_text(*crystal.placed_model)),
                       write_whole(prefix, ".fasta", fasta_text(*crystal.structure))};
  for (std::size_t i = 0; i < crystal.search_models.size(); ++i)
    files.search_models.push_back(write_whole(prefix,
                                              i == 0 ? "_search.pdb" : fmt::format("_search{}.pdb", i + 1),
                                              pdb_text(*crystal.search_models[i])));
  return files;
}

}  // namespace sixfold

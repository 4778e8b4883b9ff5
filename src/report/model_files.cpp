// PREFIX_model.cif and PREFIX_model.pdb.
#include <algorithm>
#include <sstream>

#include <fmt/format.h>
#include <gemmi/polyheur.hpp>
#include <gemmi/to_cif.hpp>
#include <gemmi/to_mmcif.hpp>
#include <gemmi/to_pdb.hpp>

#include "tables.hpp"
#include "writers.hpp"

namespace sixfold {
namespace {

constexpr std::size_t kMostPdbSerials = 99999;
constexpr std::size_t kRemarkWidth = 69;

bool fits_pdb_columns(const gemmi::Atom& atom) {
  const auto fits = [](double x) { return x > -999.999 && x < 9999.999; };
  return atom.name.size() <= 4 && fits(atom.pos.x) && fits(atom.pos.y) && fits(atom.pos.z) &&
         atom.b_iso < 999.99F;
}

bool fits_pdb_columns(const gemmi::Residue& residue) {
  return residue.name.size() <= 3 && residue.seqid.num.value >= -999 && residue.seqid.num.value <= 9999 &&
         std::ranges::all_of(residue.atoms, [](const gemmi::Atom& atom) { return fits_pdb_columns(atom); });
}

/// The atoms and what describes them, without the input's records of another crystal and experiment.
gemmi::Structure structure_to_write(const Result& result) {
  gemmi::Structure structure;
  structure.name = "placed_model";
  structure.models = result.model->models;
  structure.entities = result.model->entities;
  structure.connections = result.model->connections;
  structure.cell = result.data.cell;
  structure.spacegroup_hm = result.data.space_group->xhm();
  gemmi::setup_entities(structure);
  return structure;
}

/// Both formats are ASCII.
std::string to_ascii(std::string_view text) {
  std::string ascii;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    if (text.substr(i).starts_with("Å")) {
      ascii += 'A';
    } else if ((byte & 0xc0U) != 0x80) {
      ascii += byte >= ' ' && byte <= '~' ? text[i] : '?';
    }
  }
  return ascii;
}

}  // namespace

bool fits_pdb_format(const gemmi::Structure& model) {
  std::size_t serials = 0;
  for (const gemmi::Model& member : model.models) {
    for (const gemmi::Chain& chain : member.chains) {
      if (chain.name.size() > 1) return false;
      ++serials;  // Its TER record.
      for (const gemmi::Residue& residue : chain.residues) {
        if (!fits_pdb_columns(residue)) return false;
        serials += residue.atoms.size();
      }
    }
  }
  return serials <= kMostPdbSerials;
}

void write_model_pdb(const Result& result, StagedFile& file, ThreadPool& /*threads*/) {
  std::string header = fmt::format("TITLE     {:<70}\n", verdict_mark(result));
  for (const std::string& line : wrap_words(to_ascii(result.reason), kRemarkWidth))
    header += fmt::format("REMARK  99 {:<69.69}\n", line);
  gemmi::Structure structure = structure_to_write(result);
  structure.spacegroup_hm = result.data.space_group->pdb_name();
  gemmi::PdbWriteOptions options;
  options.minimal_file = true;
  file.write(header);
  file.write(gemmi::make_pdb_string(structure, options));
}

void write_model_cif(const Result& result, StagedFile& file, ThreadPool& /*threads*/) {
  gemmi::Structure structure = structure_to_write(result);
  structure.info["_struct.title"] = verdict_mark(result);
  gemmi::cif::Block block = gemmi::make_mmcif_block(structure);
  gemmi::cif::ItemSpan(block.items, "_struct.")
      .set_pair("_struct.pdbx_model_details", gemmi::cif::quote(to_ascii(result.reason)));
  std::ostringstream text;
  gemmi::cif::write_cif_block_to_stream(text, block);
  file.write(text.view());
}

}  // namespace sixfold

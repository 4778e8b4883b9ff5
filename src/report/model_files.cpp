// PREFIX_model and PREFIX_refined, as .cif and .pdb.
#include "sixfold/report/model_files.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <sstream>

#include <fmt/format.h>
#include <gemmi/polyheur.hpp>
#include <gemmi/to_cif.hpp>
#include <gemmi/to_mmcif.hpp>
#include <gemmi/to_pdb.hpp>
#include <gemmi/util.hpp>

#include "sixfold/core/descriptions.hpp"
#include "tables.hpp"
#include "twin_text.hpp"
#include "writers.hpp"

namespace sixfold {
namespace {

constexpr std::size_t kMostPdbSerials = 99999;
constexpr std::size_t kRemarkWidth = 69;

/// Empty if it fits.
std::string beyond_pdb_columns(const gemmi::Residue& residue) {
  if (residue.name.size() > 3) return "the residue name " + residue.name;
  if (*residue.seqid.num < -999 || *residue.seqid.num > 9999)
    return "the residue number " + residue.seqid.str();
  for (const gemmi::Atom& atom : residue.atoms) {
    if (atom.name.size() > 4) return "the atom name " + atom.name;
    if (atom.b_iso >= 999.99F) return fmt::format("a B factor of {:.0f}", atom.b_iso);
    for (const double x : {atom.pos.x, atom.pos.y, atom.pos.z})
      if (x <= -999.999 || x >= 9999.999) return fmt::format("a coordinate of {:.0f}", x);
  }
  return {};
}

/// One of a result's two models.
struct WrittenModel {
  const char* name;
  const gemmi::Structure& structure;
  const ModelFit* fit;
  const refine::GeometryFigures* geometry = nullptr;
};

WrittenModel rigid_model_of(const Result& result) {
  return {"placed_model", *result.model, result.fit ? &*result.fit : nullptr};
}

WrittenModel sure_model_of(const Result& result) { return {"sure_model", *result.sure_model, nullptr}; }

WrittenModel refined_model_of(const Result& result) {
  return {"refined_model", *result.refined->model, &result.refined->fit, &result.refined->geometry()};
}

/// The two sets' R factors, each weighted by its sum of amplitudes.
double r_of_both_sets(const ModelFit& fit, const Dataset& dataset) {
  double work = 0;
  double free = 0;
  for (const MapTerm& term : fit.terms) {
    if (term.reflection < 0) continue;
    (dataset.data.reflections[term.reflection].flag == FreeFlag::Free ? free : work) +=
        dataset.observations.values[term.reflection].f;
  }
  return (work * fit.r_work.value_or(NAN) + free * fit.r_free.value_or(0)) / (work + free);
}

/// How well the model fits, if that is known. A twin has its twinned R factors, as in the PDB.
std::optional<gemmi::RefinementInfo> fit_of(const WrittenModel& model, const Dataset& dataset) {
  if (model.fit == nullptr || model.fit->shells.empty()) return {};
  const ModelFit& fit = *model.fit;
  gemmi::RefinementInfo info;
  const auto rounded = [](double value, double unit) { return std::round(value * unit) / unit; };
  info.id = "X-RAY DIFFRACTION";
  info.resolution_high = rounded(fit.shells.back().d_min, 1e3);
  info.resolution_low = rounded(fit.shells.front().d_max, 1e3);
  info.reflection_count = static_cast<int>(fit.work_reflections + fit.free_reflections);
  info.work_set_count = static_cast<int>(fit.work_reflections);
  info.rfree_set_count = static_cast<int>(fit.free_reflections);
  if (!fit.twin) info.r_all = rounded(r_of_both_sets(fit, dataset), 1e4);
  info.r_work = rounded((fit.twin ? fit.twin->r_work : fit.r_work).value_or(NAN), 1e4);
  info.r_free = rounded((fit.twin ? fit.twin->r_free : fit.r_free).value_or(NAN), 1e4);
  if (model.geometry != nullptr) {
    info.restr_stats.emplace_back("r_bond_refined_d").dev_ideal = rounded(model.geometry->bond_rmsd, 1e4);
    info.restr_stats.emplace_back("r_angle_refined_deg").dev_ideal =
        rounded(model.geometry->angle_rmsd_deg, 1e3);
  }
  return info;
}

/// In the wwPDB's words, by which other programs find the numbers.
std::string remarks_on(const gemmi::RefinementInfo& fit, const std::optional<TwinFit>& twin) {
  const auto r_factor = [](double r) { return std::isnan(r) ? "NULL" : fmt::format("{:.4f}", r); };
  std::string text;
  const auto add = [&](int number, const std::string& line) {
    text += fmt::format("REMARK {:3} {:<69}\n", number, line);
  };
  add(2, "");
  add(2, fmt::format("RESOLUTION. {:7.2f} ANGSTROMS.", fit.resolution_high));
  add(3, "");
  add(3, "REFINEMENT.");
  add(3, fmt::format("  PROGRAM     : SIXFOLD {}", kProgramVersion));
  add(3, "");
  add(3, " DATA USED IN REFINEMENT.");
  add(3, fmt::format("  RESOLUTION RANGE HIGH (ANGSTROMS) : {:.2f}", fit.resolution_high));
  add(3, fmt::format("  RESOLUTION RANGE LOW  (ANGSTROMS) : {:.2f}", fit.resolution_low));
  add(3, fmt::format("  NUMBER OF REFLECTIONS             : {}", fit.reflection_count));
  add(3, "");
  add(3, " FIT TO DATA USED IN REFINEMENT.");
  add(3, "  R VALUE     (WORKING + TEST SET) : " + r_factor(fit.r_all));
  add(3, "  R VALUE            (WORKING SET) : " + r_factor(fit.r_work));
  add(3, "  FREE R VALUE                     : " + r_factor(fit.r_free));
  add(3, fmt::format("  FREE R VALUE TEST SET COUNT      : {}", fit.rfree_set_count));
  if (twin)
    for (const std::string& line : twin_remarks(*twin)) add(3, line);
  if (fit.restr_stats.empty()) return text;
  add(3, "");
  add(3, " RMS DEVIATIONS FROM IDEAL VALUES.");
  add(3, fmt::format("  BOND LENGTHS                 (A) : {:.3f}", fit.restr_stats[0].dev_ideal));
  add(3, fmt::format("  BOND ANGLES            (DEGREES) : {:.2f}", fit.restr_stats[1].dev_ideal));
  return text;
}

gemmi::Structure structure_to_write(const Result& result, const WrittenModel& model) {
  gemmi::Structure structure = model.structure;
  structure.name = model.name;
  structure.cell = result.dataset.data.cell;
  structure.spacegroup_hm = result.dataset.data.space_group->xhm();
  structure.setup_cell_images();
  gemmi::setup_entities(structure);
  return structure;
}

/// PDBx wants a sequence for every polymer, and a place in it for each residue. Where no SEQRES gave those,
/// the residues present are the sequence.
void complete_sequences(gemmi::Structure& structure) {
  for (gemmi::Chain& chain : structure.models[0].chains) {
    for (gemmi::ResidueSpan& polymer : chain.subchains()) {
      if (polymer[0].entity_type != gemmi::EntityType::Polymer || polymer[0].label_seq.has_value()) continue;
      gemmi::Entity& entity = *structure.get_entity_of(polymer);
      entity.full_sequence.clear();
      const gemmi::Residue* previous = nullptr;
      for (gemmi::Residue& residue : polymer) {
        if (previous != nullptr && previous->seqid == residue.seqid) {
          entity.full_sequence.back() += "," + residue.name;
        } else {
          entity.full_sequence.push_back(residue.name);
        }
        residue.label_seq = static_cast<int>(entity.full_sequence.size());
        previous = &residue;
      }
      entity.reflects_microhetero = true;
    }
  }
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

std::string described_records(const gemmi::Structure& structure, const std::string& key) {
  std::string text;
  for (const std::string& line : gemmi::split_str(structure.get_info(key), '\n'))
    if (!line.empty()) text += fmt::format("{:<80.80}\n", to_ascii(line));
  return text;
}

/// They follow the HET records.
void insert_residue_names(const gemmi::Structure& structure, std::string& pdb) {
  std::string text;
  const std::vector<std::string> present = structure.models[0].get_all_residue_names();
  for (const char* record : {"HETNAM", "HETSYN"})
    for (const std::string& name : present) text += described_records(structure, residue_key(record, name));
  const auto comes_later = [&](std::size_t start) {
    return std::string_view("HELIX  SHEET  SSBOND LINK   LINKR  CISPEP CRYST1").find(pdb.substr(start, 6)) !=
           std::string_view::npos;
  };
  std::size_t start = 0;
  while (!comes_later(start)) start = std::min(pdb.find('\n', start), pdb.size() - 1) + 1;
  pdb.insert(start, text);
}

/// Adds the column `tag` to its category, if the input described any of its rows.
template <typename Key>
void add_described_column(const gemmi::Structure& structure, const std::string& tag, const Key& key_of,
                          gemmi::cif::Block& block) {
  gemmi::cif::Column ids = block.find_loop(tag.substr(0, tag.find('.')) + ".id");
  const auto words_on = [&](const std::string& id) {
    return to_ascii(gemmi::join_str(
        gemmi::split_str_multi(structure.get_info(key_of(tag, gemmi::cif::as_string(id))), " \t\r\n"), ' '));
  };
  if (std::all_of(ids.begin(), ids.end(), [&](const std::string& id) { return words_on(id).empty(); }))
    return;
  gemmi::cif::Loop& loop = *ids.get_loop();
  loop.add_columns({tag}, "?");
  for (int row = 0; row < ids.length(); ++row)
    if (const std::string words = words_on(ids[row]); !words.empty())
      loop.val(row, loop.width() - 1) = gemmi::cif::quote(words);
}

void write_pdb(const Result& result, const WrittenModel& model, StagedFile& file) {
  std::string header = fmt::format("TITLE     {:<70}\n", verdict_mark(result));
  for (const char* record : {"COMPND", "SOURCE"})
    header += described_records(model.structure, molecule_key(record));
  if (const auto fit = fit_of(model, result.dataset)) header += remarks_on(*fit, model.fit->twin);
  for (const std::string& line : wrap_words(to_ascii(reason_of(result)), kRemarkWidth))
    header += fmt::format("REMARK  99 {:<69.69}\n", line);
  gemmi::Structure structure = structure_to_write(result, model);
  structure.spacegroup_hm = result.dataset.data.space_group->pdb_name();
  gemmi::PdbWriteOptions options;
  options.use_link_id = true;
  options.conect_records = options.preserve_serial = !structure.conect_map.empty();
  std::string pdb = gemmi::make_pdb_string(structure, options);
  insert_residue_names(structure, pdb);
  file.write(header);
  file.write(pdb);
}

void write_cif(const Result& result, const WrittenModel& model, StagedFile& file) {
  gemmi::Structure structure = structure_to_write(result, model);
  structure.info["_struct.title"] = verdict_mark(result);
  complete_sequences(structure);
  if (const auto fit = fit_of(model, result.dataset)) {
    structure.info["_exptl.method"] = fit->id;
    structure.meta.refinement = {*fit};
  }
  gemmi::cif::Block block = gemmi::make_mmcif_block(structure);
  add_described_column(structure, "_entity.pdbx_description", molecule_key, block);
  add_described_column(structure, "_chem_comp.name", residue_key, block);
  if (model.fit != nullptr && model.fit->twin) add_twin_category(*model.fit->twin, block);
  gemmi::cif::ItemSpan(block.items, "_struct.")
      .set_pair("_struct.pdbx_model_details", gemmi::cif::quote(to_ascii(reason_of(result))));
  std::ostringstream text;
  gemmi::cif::write_cif_block_to_stream(text, block);
  file.write(text.view());
}

}  // namespace

std::string beyond_pdb_format(const gemmi::Structure& model) {
  std::size_t serials = 0;
  for (const gemmi::Model& member : model.models) {
    for (const gemmi::Chain& chain : member.chains) {
      if (chain.name.size() > 1) return "the chain name " + chain.name;
      ++serials;  // Its TER record.
      for (const gemmi::Residue& residue : chain.residues) {
        if (std::string excess = beyond_pdb_columns(residue); !excess.empty()) return excess;
        serials += residue.atoms.size();
      }
    }
  }
  return serials > kMostPdbSerials ? "more than 99,999 atoms" : "";
}

std::vector<Warning> missing_pdb_files(const Result& result) {
  std::vector<Warning> missing;
  const auto check = [&](const char* stem, const gemmi::Structure& model) {
    if (std::string excess = beyond_pdb_format(model); !excess.empty())
      missing.emplace_back(warnings::NoPdbFile{stem, std::move(excess)});
  };
  if (result.model) check("_model", *result.model);
  if (result.refined) check("_refined", *result.refined->model);
  return missing;
}

void write_model_pdb(const Result& result, StagedFile& file, ThreadPool& /*threads*/) {
  write_pdb(result, rigid_model_of(result), file);
}

void write_model_cif(const Result& result, StagedFile& file, ThreadPool& /*threads*/) {
  write_cif(result, rigid_model_of(result), file);
}

void write_sure_pdb(const Result& result, StagedFile& file, ThreadPool& /*threads*/) {
  write_pdb(result, sure_model_of(result), file);
}

void write_sure_cif(const Result& result, StagedFile& file, ThreadPool& /*threads*/) {
  write_cif(result, sure_model_of(result), file);
}

void write_refined_pdb(const Result& result, StagedFile& file, ThreadPool& /*threads*/) {
  write_pdb(result, refined_model_of(result), file);
}

void write_refined_cif(const Result& result, StagedFile& file, ThreadPool& /*threads*/) {
  write_cif(result, refined_model_of(result), file);
}

}  // namespace sixfold

#include "sixfold/io/read_model.hpp"

#include <cmath>
#include <utility>

#include <fmt/format.h>
#include <gemmi/assembly.hpp>
#include <gemmi/calculate.hpp>
#include <gemmi/mmcif.hpp>
#include <gemmi/modify.hpp>
#include <gemmi/pdb.hpp>
#include <gemmi/polyheur.hpp>
#include <gemmi/resinfo.hpp>

#include "cif.hpp"
#include "format.hpp"
#include "model_parsers.hpp"
#include "sixfold/core/descriptions.hpp"
#include "sixfold/io/limits.hpp"
#include "text.hpp"

namespace sixfold {
namespace io {
namespace {

/// gemmi needs these columns, which predictors and converters often leave out.
void complete_atom_sites(gemmi::cif::Loop& loop) {
  for (const auto& [name, filler] : {std::pair{"id", "1"},
                                     {"type_symbol", "X"},
                                     {"label_alt_id", "."},
                                     {"label_asym_id", "."},
                                     {"occupancy", "1"},
                                     {"B_iso_or_equiv", "20"}}) {
    const std::string tag = std::string("_atom_site.") + name;
    if (!loop.has_tag(tag)) loop.add_columns({tag}, filler);
  }
}

/// Some programs write charges as in a PDB file, like 2+, where mmCIF wants an integer.
void mend_charges(gemmi::cif::Block& block) {
  for (std::string& value : block.find_values("_atom_site.pdbx_formal_charge")) {
    const std::string text = gemmi::cif::as_string(value);
    if (text.ends_with('+') || text.ends_with('-'))
      value = text.back() + (text.size() > 1 ? text.substr(0, text.size() - 1) : "1");
    else if (const auto number = parse<double>(text))
      value = fmt::format("{:.0f}", *number);
  }
}

void keep_descriptions(gemmi::cif::Block& block, gemmi::Structure& structure) {
  for (const auto row : block.find("_entity.", {"id", "pdbx_description"}))
    structure.info[molecule_key("_entity.pdbx_description", row.str(0))] = row.str(1);
  for (const auto row : block.find("_chem_comp.", {"id", "name"}))
    structure.info[residue_key("_chem_comp.name", row.str(0))] = row.str(1);
}

/// Such files have atoms too, but not those of a model.
void refuse_other_molecules(const InputFile& file) {
  const auto has = [&](std::string_view tag) { return contains(file.content(), tag); };
  if (has("_atom_site.Cartn_x")) return;
  if (has("_atom_site_fract_x") || has("_atom_site.fract_x"))
    file.fail("is a small-molecule CIF, with fractional coordinates; give the model as PDB or mmCIF");
  if (has("_chem_comp_atom."))
    file.fail("is a ligand dictionary, not a model; give the macromolecule's coordinates as PDB or mmCIF");
}

gemmi::Structure parse_model_cif(const InputFile& file, StatedCrystal& crystal, ModelFile& result) {
  std::size_t atoms = 0;
  for (LineReader lines(file.content()); lines.next();)
    if ((lines.line().starts_with("ATOM") || lines.line().starts_with("HETATM")) &&
        ++atoms > limits::max_atoms)
      file.fail_at(lines.number(), fmt::format("more than the limit of {} atoms", limits::max_atoms));
  gemmi::cif::Document document = parse_cif(file);
  const auto has_atoms = [](const gemmi::cif::Block& block) { return block.has_tag("_atom_site.Cartn_x"); };
  const auto block = std::ranges::find_if(document.blocks, has_atoms);
  if (block == document.blocks.end()) file.fail("has no atoms (_atom_site.Cartn_x)");
  if (std::ranges::count_if(document.blocks, has_atoms) > 1)
    result.warnings.push_back(fmt::format("{} has several blocks with atoms; only the first, {}, is read.",
                                          file.name(), printable(block->name)));
  std::uint64_t models = 0;
  std::string_view last_model;
  for (const std::string& number : block->find_values("_atom_site.pdbx_PDB_model_num"))
    if (std::exchange(last_model, number) != number && ++models > limits::max_models)
      file.fail(fmt::format("has more than the limit of {} models", limits::max_models));
  crystal = stated_crystal(*block);
  return call_gemmi(
      [&] {
        if (gemmi::cif::Loop* loop = block->find_loop("_atom_site.Cartn_x").get_loop())
          complete_atom_sites(*loop);
        mend_charges(*block);
        gemmi::Structure structure = gemmi::make_structure_from_block(*block);
        keep_descriptions(*block, structure);
        return structure;
      },
      [&](std::string_view why) { file.fail("damaged mmCIF model: " + printable(why, 150)); });
}

void check_atoms(const InputFile& file, const gemmi::Structure& structure) {
  const std::size_t atoms = gemmi::count_atom_sites(structure);
  if (atoms == 0) file.fail("has no atoms");
  if (atoms > limits::max_atoms || structure.models.size() > limits::max_models)
    file.fail(fmt::format("has more than the limit of {} atoms or {} models", limits::max_atoms,
                          limits::max_models));
  for (const gemmi::Model& model : structure.models)
    for (const gemmi::const_CRA site : model.all()) {
      const gemmi::Atom& atom = *site.atom;
      if (!(atom.pos.length() < limits::max_coordinate) ||
          !std::isfinite(atom.occ + atom.b_iso + atom.aniso.determinant()))
        file.fail(
            fmt::format("atom {} ({}): a coordinate, occupancy or B is not a number, or it lies beyond {:g} "
                        "Å; mend or delete it",
                        atom.serial, printable(gemmi::atom_str(site)), limits::max_coordinate));
    }
}

/// In a standard residue the first letter of a name is its element, whatever an earlier program guessed.
std::size_t mend_elements(gemmi::Residue& residue) {
  const gemmi::ResidueInfo& info = gemmi::find_tabulated_residue(residue.name);
  const bool polymer =
      (info.is_amino_acid() || info.is_nucleic_acid()) && (info.is_standard() || residue.name == "MSE");
  std::size_t mended = 0;
  for (gemmi::Atom& atom : residue.atoms) {
    const auto letter = std::ranges::find_if(atom.name, is_letter);
    if (letter == atom.name.end()) continue;
    const bool unknown = atom.element == gemmi::El::X;
    gemmi::Element element = atom.element;
    if (atom.name == "SE" && polymer)
      element = gemmi::El::Se;
    else if ((polymer || info.is_water()) && contains("CNOSPH", *letter) &&
             (unknown || std::string_view(atom.element.name()).size() == 2) && atom.element != gemmi::El::Se)
      element = gemmi::Element(std::string(1, *letter));
    else if (unknown && atom.name == residue.name && atom.name.size() <= 2)
      element = gemmi::Element(atom.name);
    mended += element.elem != atom.element.elem ? 1 : 0;
    atom.element = element;
  }
  return mended;
}

void mend_atoms(gemmi::Structure& structure, ModelFile& result) {
  std::size_t mended = 0;
  std::size_t unknown = 0;
  bool occupied = false;
  for (gemmi::Model& model : structure.models)
    for (gemmi::Chain& chain : model.chains)
      for (gemmi::Residue& residue : chain.residues) {
        mended += mend_elements(residue);
        for (const gemmi::Atom& atom : residue.atoms) {
          unknown += atom.element == gemmi::El::X ? 1 : 0;
          occupied = occupied || atom.occ > 0;
        }
      }
  if (mended > 0)
    result.notes.push_back(
        fmt::format("{}: the elements of {} atoms are corrected from their names.", result.name, mended));
  if (unknown > 0)
    result.notes.push_back(fmt::format("{}: {} atoms are of unknown element.", result.name, unknown));
  if (occupied) return;
  for (gemmi::Model& model : structure.models)
    for (const gemmi::CRA site : model.all()) site.atom->occ = 1;
  result.warnings.push_back(fmt::format("{}: every occupancy is zero, so all are set to 1.", result.name));
}

bool is_rigid(const gemmi::Transform& transform) {
  return transform.vec.length() < limits::max_coordinate && transform.mat.determinant() > 0 &&
         transform.mat.transpose().multiply(transform.mat).approx(gemmi::Mat33(), 0.02);
}

/// Files often fail to mark an operator whose copy they already hold.
bool copy_is_present(const std::vector<gemmi::Position>& centres, const gemmi::NcsOp& op) {
  const gemmi::Position moved = op.apply(centres[0]);
  return std::any_of(centres.begin() + 1, centres.end(),
                     [&](const gemmi::Position& centre) { return centre.dist(moved) < 1.5; });
}

void expand_copies(const InputFile& file, gemmi::Structure& structure, ModelFile& result) {
  if (!structure.ncs_not_expanded()) return;
  if ((structure.ncs.size() + 1) * gemmi::count_atom_sites(structure) > limits::max_atoms)
    file.fail(fmt::format("with its {} MTRIX copies it has more than the limit of {} atoms",
                          structure.ncs.size(), limits::max_atoms));
  const auto& chains = structure.models[0].chains;
  std::vector<gemmi::Position> centres;
  for (const gemmi::Chain& chain : chains)
    if (2 * chain.residues.size() > chains[0].residues.size()) centres.push_back(centroid(chain));
  std::size_t copies = 0;
  for (gemmi::NcsOp& op : structure.ncs) {
    if (op.given) continue;
    if (!is_rigid(op.tr))
      file.fail(fmt::format("MTRIX operator {} is not a rotation; mend or delete it", printable(op.id)));
    op.given = op.tr.approx(gemmi::Transform(), 1e-3) || copy_is_present(centres, op);
    if (op.given)
      result.notes.push_back(
          fmt::format("{} already holds the copy of MTRIX operator {}.", result.name, printable(op.id)));
    else
      ++copies;
  }
  if (copies == 0) return;
  gemmi::expand_ncs(structure, gemmi::HowToNameCopiedChain::Short, 0);
  for (gemmi::NcsOp& op : structure.ncs) op.given = true;
  result.notes.push_back(fmt::format("{}: its MTRIX operators add {} copies.", result.name, copies));
}

/// Brings atoms from the frame of unusual SCALE records to the standard one.
void standardise_frame(gemmi::Structure& structure, const gemmi::UnitCell& standard, ModelFile& result) {
  if (!structure.cell.explicit_matrices) return;
  const gemmi::Transform move = standard.orth.combine(structure.cell.frac);
  if (!is_rigid(move) || move.approx(gemmi::Transform(), 0.01)) return;
  for (gemmi::Model& model : structure.models) gemmi::transform_pos_and_adp(model, move);
  structure.ncs.clear();
  result.notes.push_back(
      fmt::format("{} is moved from the frame of its SCALE records to the standard one.", result.name));
}

/// A search model needs no cell, so a bad one only makes the file "not a crystal".
void settle_model_crystal(gemmi::Structure& structure, const StatedCrystal& stated, ModelFile& result) {
  std::string fault;
  if (stated.cell) fault = cell_fault(*stated.cell);
  if (stated.cell && fault.empty()) {
    const gemmi::UnitCell cell(*stated.cell);
    const gemmi::SpaceGroup* named = find_space_group(stated);
    const auto settings =
        named != nullptr ? fitting_settings(cell, *named) : std::vector<const gemmi::SpaceGroup*>{};
    if (named == nullptr)
      fault = fmt::format("its space group '{}' is unknown", printable(stated.symbol));
    else if (settings.empty())
      fault = "it contradicts the space group " + named->xhm();
    else
      result.space_group = settings[0];
    if (named == nullptr || !settings.empty()) result.cell = cell;
    standardise_frame(structure, cell, result);
  }
  if (!fault.empty())
    result.warnings.push_back(fmt::format("{} is not taken as a crystal with the cell {}: {}.", result.name,
                                          cell_text(*stated.cell), fault));
  structure.cell = result.cell;
  structure.spacegroup_hm = result.space_group != nullptr ? result.space_group->pdb_name() : "";
  result.cell.set_cell_images_from_spacegroup(result.space_group);
  structure.setup_cell_images();
}

gemmi::Structure parse_structure(const InputFile& file, StatedCrystal& crystal, ModelFile& result) {
  switch (const Format format = detect_format(file.content()); format) {
    case Format::Pdb: {
      result.format = "PDB";
      gemmi::Structure structure = parse_pdb(file, result);
      crystal = {stated_cell(structure.cell), structure.spacegroup_hm};
      if (crystal.cell && find_space_group(crystal) == nullptr)
        crystal.operators =
            call_gemmi([&] { return gemmi::read_remark_290(structure.raw_remarks); },
                       [&](std::string_view why) { file.fail("REMARK 290: " + printable(why)); });
      return structure;
    }
    case Format::ReflectionCif:
    case Format::ModelCif:
    case Format::OtherCif:
      refuse_other_molecules(file);
      if (format == Format::ReflectionCif && !contains(file.content(), "_atom_site.Cartn_x")) break;
      result.format = "mmCIF";
      return parse_model_cif(file, crystal, result);
    case Format::Sequence:
      file.fail("is a sequence, not a model; give it with --sequence");
    case Format::ShelxInstructions:
      file.fail("holds SHELX instructions; give the model as PDB or mmCIF");
    case Format::Other:
      file.fail(
          "has no atoms, and is neither PDB nor mmCIF; if it holds reflections, data and model are swapped");
    default:
      break;
  }
  file.fail(
      "holds reflection data, not a model; are the two swapped? The data come first, and the model after "
      "--model");
}

}  // namespace

gemmi::Position centroid(const gemmi::Chain& chain) {
  gemmi::Position sum;
  for (const gemmi::Residue& residue : chain.residues)
    for (const gemmi::Atom& atom : residue.atoms) sum += atom.pos;
  return sum / static_cast<double>(std::max<std::size_t>(1, gemmi::count_atom_sites(chain)));
}

ModelFile parse_model(const InputFile& file) {
  ModelFile result;
  result.name = file.name();
  StatedCrystal crystal;
  auto structure = std::make_shared<gemmi::Structure>(parse_structure(file, crystal, result));
  std::erase_if(structure->models,
                [](const gemmi::Model& model) { return gemmi::count_atom_sites(model) == 0; });
  check_atoms(file, *structure);
  remove_stray_atoms(*structure, result);
  standardise_names(*structure, result);
  mend_atoms(*structure, result);
  call_gemmi(
      [&] {
        gemmi::setup_entities(*structure);
        expand_copies(file, *structure, result);
      },
      [&](std::string_view why) { file.fail("damaged model: " + printable(why, 150)); });
  warn_of_doubled_chains(structure->models[0], result);
  settle_model_crystal(*structure, crystal, result);
  result.structure = std::move(structure);
  return result;
}

}  // namespace io

ModelFile read_model(const std::filesystem::path& path, const MemoryFiles& memory) {
  return io::parse_model(io::InputFile(path, FileKind::Model, memory));
}

}  // namespace sixfold

// The residue names of CHARMM, AMBER and GROMACS, which spell out protonation states and chain ends.
#include <array>
#include <map>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gemmi/modify.hpp>
#include <gemmi/resinfo.hpp>

#include "model_parsers.hpp"
#include "text.hpp"

namespace sixfold::io {
namespace {

bool is_among(std::string_view words, std::string_view word) {
  return contains(fmt::format(" {} ", words), fmt::format(" {} ", word));
}

struct Variants {
  std::string_view standard;
  std::string_view names;
  std::string_view side_chain;
};

constexpr std::array residue_variants{
    Variants{"HIS", "HID HIE HIP HSD HSE HSP HSC HISA HISB HISD HISE HISH HISP HIS1 HIS2",
             "CG ND1 CD2 CE1 NE2"},
    Variants{"CYS", "CYX CYM CYN CYS1 CYS2 CYSH CYSD CYSM", "SG"},
    Variants{"ASP", "ASH ASPH ASPP", "CG OD1 OD2"},
    Variants{"GLU", "GLH GLUH GLUP", "CG CD OE1 OE2"},
    Variants{"LYS", "LYN LYP LSN LYSH LYSN LYSP", "CG CD CE NZ"},
    Variants{"ARG", "ARN ARGN", "CG CD NE CZ NH1 NH2"},
    Variants{"ASN", "ASN1", "CG OD1 ND2"},
    Variants{"GLN", "QLN", "CG CD OE1 NE2"},
    Variants{"HOH", "WAT SOL SPC SPCE TIP TIP3 TIP4 TIP5 TP3 T3P T4P T5P", ""}};

/// Many of the three-letter names also mean another compound in the PDB's dictionary, with other atoms.
bool has_atoms_of(const gemmi::Residue& residue, std::string_view standard) {
  const auto variants = std::ranges::find(residue_variants, standard, &Variants::standard);
  if (residue.name.size() > 3 || variants == residue_variants.end()) return true;
  return std::ranges::all_of(residue.atoms, [&](const gemmi::Atom& atom) {
    if (atom.is_hydrogen()) return true;
    if (standard == "HOH") return is_among("O OW OH2 MW OM EPW", atom.name);
    return is_among("N CA C O CB OXT OT1 OT2 OC1 OC2 O1 O2", atom.name) ||
           is_among(variants->side_chain, atom.name);
  });
}

/// AMBER's DA5, RA3 and the like; CHARMM's ADE, for DNA and RNA alike.
std::string standard_nucleotide(const gemmi::Residue& residue) {
  std::string_view name = residue.name;
  if (gemmi::find_tabulated_residue(residue.name).is_nucleic_acid()) return {};
  if (is_among("ADE CYT GUA THY URA", name)) {
    name = name.substr(0, 1);
  } else if (residue.het_flag != 'H') {
    if (name.starts_with('D') || name.starts_with('R')) name.remove_prefix(1);
    if (name.ends_with('5') || name.ends_with('3')) name.remove_suffix(1);
  }
  if (!is_among("A C G T U", name) || residue.find_atom("C4'", '*') == nullptr) return {};
  return (residue.find_atom("O2'", '*') != nullptr ? "" : "D") + std::string(name);
}

std::string standard_ion(const gemmi::Residue& residue) {
  if (residue.atoms.size() != 1 || residue.atoms[0].name != residue.name) return {};
  for (const auto& [names, ion] :
       {std::pair{"SOD Na+ NA+", "NA"}, {"POT K+", "K"}, {"CLA Cl- CL-", "CL"}, {"CAL", "CA"}, {"CES", "CS"}})
    if (is_among(names, residue.name)) return ion;
  return {};
}

/// False if the residue's name is not a force field's.
bool rename_residue(gemmi::Residue& residue) {
  if (gemmi::find_tabulated_residue(residue.name).is_standard() || residue.name == "HOH") return false;
  if (const std::string ion = standard_ion(residue); !ion.empty()) {
    residue.name = residue.atoms[0].name = ion;
    residue.atoms[0].element = gemmi::Element(ion);
    return true;
  }
  std::string name(standard_residue_name(residue.name));
  if (!name.empty() && !has_atoms_of(residue, name)) return false;
  if (name.empty()) name = standard_nucleotide(residue);
  if (name.empty()) return false;
  residue.name = name;
  if (name == "HOH") residue.entity_type = gemmi::EntityType::Water;
  return true;
}

void rename_heavy_atoms(gemmi::Residue& residue) {
  const auto rename = [&](std::string_view names, const char* standard) {
    for (gemmi::Atom& atom : residue.atoms)
      if (is_among(names, atom.name) && residue.find_atom(standard, atom.altloc) == nullptr)
        atom.name = standard;
  };
  const gemmi::ResidueInfo& info = gemmi::find_tabulated_residue(residue.name);
  if (residue.name == "HOH") rename("OW OH2", "O");
  if (residue.name == "ILE") rename("CD", "CD1");
  if (info.is_amino_acid() && info.is_standard()) {
    rename("OT1 OC1 O1", "O");
    rename("OT2 OC2 O2", "OXT");
  }
}

}  // namespace

std::string_view standard_residue_name(std::string_view name) {
  for (const Variants& variants : residue_variants)
    if (is_among(variants.names, name)) return variants.standard;
  // AMBER marks the ends of a chain.
  if (name.size() != 4 || (name[0] != 'N' && name[0] != 'C')) return {};
  const std::string inner(name.substr(1));
  const gemmi::ResidueInfo& info = gemmi::find_tabulated_residue(inner);
  return info.is_amino_acid() && info.is_standard() ? info.name : standard_residue_name(inner);
}

void standardise_names(gemmi::Structure& structure, ModelFile& result) {
  std::map<std::string, std::string> renamed;
  for (gemmi::Model& model : structure.models)
    for (gemmi::Chain& chain : model.chains)
      for (gemmi::Residue& residue : chain.residues)
        if (const std::string given = residue.name; rename_residue(residue)) renamed[given] = residue.name;
  if (renamed.empty()) return;
  const auto follow = [&](std::string& name) {
    if (const auto found = renamed.find(name); found != renamed.end()) name = found->second;
  };
  gemmi::process_addresses(structure, [&](gemmi::AtomAddress& address) { follow(address.res_id.name); });
  for (gemmi::Entity& entity : structure.entities) std::ranges::for_each(entity.full_sequence, follow);
  for (gemmi::Model& model : structure.models)
    for (gemmi::Chain& chain : model.chains) std::ranges::for_each(chain.residues, rename_heavy_atoms);
  std::vector<std::string> changes;
  changes.reserve(renamed.size());
  for (const auto& [given, standard] : renamed) changes.push_back(fmt::format("{} as {}", given, standard));
  result.notes.push_back(fmt::format("{}: a force field's names are read as the standard ones: {}.",
                                     result.name, fmt::join(changes, ", ")));
}

}  // namespace sixfold::io

#include "dictionary.hpp"

#include <algorithm>
#include <cctype>
#include <vector>

#include <fmt/format.h>
#include <gemmi/read_cif.hpp>

#include "sixfold/core/errors.hpp"
#include "standard_residues.hpp"

namespace sixfold::refine {
namespace {

namespace fs = std::filesystem;

/// A library's links and modifications are in one of these, by its age.
fs::path library_links(const fs::path& folder) {
  for (const char* name : {"links_and_mods.cif", "list/mon_lib_list.cif"}) {
    if (fs::is_regular_file(folder / name)) return folder / name;
  }
  return {};
}

void read_dictionary_file(Dictionary& dictionary, const fs::path& file, Dictionary::Source source) {
  try {
    const gemmi::cif::Document document = gemmi::read_cif_gz(file.string());
    const bool useful = std::ranges::any_of(document.blocks, [](const gemmi::cif::Block& block) {
      return block.has_tag("_chem_comp_atom.atom_id") || block.has_tag("_chem_link.id");
    });
    if (!useful) gemmi::fail("it defines no monomer and no link");
    dictionary.entries.read_monomer_doc(document);
  } catch (const std::exception& error) {
    const std::string cause = error.what();
    throw InputError(
        fmt::format("{}: not a restraint dictionary ({})", file.string(), cause.substr(0, cause.find('\n'))));
  }
  for (const auto& entry : dictionary.entries.monomers) {
    dictionary.origins.try_emplace(entry.first, Dictionary::Origin{source, file.string()});
  }
}

std::vector<fs::path> dictionary_files(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    const std::string name = entry.path().filename().string();
    if (gemmi::giends_with(name, ".cif")) files.push_back(entry.path());
  }
  if (files.empty()) {
    throw InputError(
        fmt::format("{}: neither a monomer library nor a folder of .cif dictionaries", folder.string()));
  }
  std::ranges::sort(files);
  return files;
}

void read_from_library(Dictionary& dictionary, const fs::path& folder, const std::set<std::string>& wanted) {
  bool used = false;
  for (const std::string& name : wanted) {
    const bool plain = std::ranges::all_of(name, [](unsigned char c) { return std::isalnum(c) != 0; });
    if (!plain || dictionary.origins.contains(name)) continue;
    const fs::path file = folder / gemmi::MonLib::relative_monomer_path(name);
    if (!fs::is_regular_file(file)) continue;
    if (!used) read_dictionary_file(dictionary, library_links(folder), Dictionary::Source::Library);
    used = true;
    read_dictionary_file(dictionary, file, Dictionary::Source::Library);
  }
}

/// The Chemical Component Dictionary's files, for one, list bonds with no lengths.
void check_targets(const gemmi::ChemComp& monomer, const std::string& file) {
  const auto refuse = [&](const std::string& fault) {
    throw InputError(fmt::format("{}: {} {}; give a refinement dictionary, as from AceDRG or Grade", file,
                                 monomer.name, fault));
  };
  const auto heavy = [&](const gemmi::Restraints::AtomId& id) {
    const auto atom = monomer.find_atom(id.atom);
    if (atom == monomer.atoms.end()) refuse("restrains an atom " + id.atom + " that it does not list");
    return !atom->is_hydrogen();
  };
  for (const gemmi::Restraints::Bond& bond : monomer.rt.bonds) {
    if (!heavy(bond.id1) || !heavy(bond.id2)) continue;
    if (!(bond.value > 0.5 && bond.value < 4 && bond.esd > 0)) {
      refuse("has no usable length and esd for bond " + bond.str());
    }
  }
  for (const gemmi::Restraints::Angle& angle : monomer.rt.angles) {
    if (!heavy(angle.id1) || !heavy(angle.id2) || !heavy(angle.id3)) continue;
    if (!(angle.value > 0 && angle.value <= 180.5 && angle.esd > 0)) {
      refuse("has no usable value and esd for angle " + angle.str());
    }
  }
  const auto hydrogens = std::ranges::count_if(monomer.atoms, &gemmi::ChemComp::Atom::is_hydrogen);
  if (monomer.rt.bonds.empty() && std::ssize(monomer.atoms) - hydrogens > 1) refuse("has no bonds");
}

}  // namespace

Dictionary read_dictionary(std::span<const fs::path> paths, const std::set<std::string>& wanted) {
  Dictionary dictionary;
  std::vector<fs::path> libraries;
  for (const fs::path& path : paths) {
    std::error_code ignored;
    if (!fs::exists(path, ignored)) throw InputError(path.string() + ": no such restraint file or folder");
    if (!fs::is_directory(path)) {
      read_dictionary_file(dictionary, path, Dictionary::Source::File);
    } else if (!library_links(path).empty()) {
      libraries.push_back(path);
    } else {
      for (const fs::path& file : dictionary_files(path)) {
        read_dictionary_file(dictionary, file, Dictionary::Source::File);
      }
    }
  }
  for (const std::string& name : wanted) {
    const gemmi::ChemComp* standard = standard_residue(name);
    if (standard == nullptr || dictionary.origins.contains(name)) continue;
    dictionary.entries.monomers.emplace(name, *standard);
    dictionary.origins.emplace(name, Dictionary::Origin{Dictionary::Source::BuiltIn, "the built-in table"});
  }
  for (const fs::path& library : libraries) read_from_library(dictionary, library, wanted);
  for (const auto& [name, origin] : dictionary.origins) {
    if (origin.source == Dictionary::Source::BuiltIn || !wanted.contains(name)) continue;
    check_targets(dictionary.entries.monomers.at(name), origin.file);
  }
  return dictionary;
}

}  // namespace sixfold::refine

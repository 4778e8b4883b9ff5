// Reads atomic models (PDB, mmCIF) and sequences.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "sixfold/crystal/contents.hpp"
#include "sixfold/io/memory_files.hpp"

namespace gemmi {
struct Structure;
}

namespace sixfold {

/// Notes and warnings name files by base name alone, since they go into result files.
struct ModelFile {
  std::string name;  ///< The file's base name.
  std::string format;
  /// Every MODEL and atom of the file, with elements mended, MTRIX copies expanded and entities set up.
  std::shared_ptr<const gemmi::Structure> structure;
  gemmi::UnitCell cell;
  const gemmi::SpaceGroup* space_group = nullptr;  ///< Null unless the file describes a crystal.
  std::vector<std::string> notes;
  std::vector<std::string> warnings;
};

/// Throws InputError.
ModelFile read_model(const std::filesystem::path& path, const MemoryFiles& memory = {});

/// The mass of all sequences in a FASTA or PIR file, each counted once. Throws InputError.
Mass read_sequence_mass(const std::filesystem::path& path, const MemoryFiles& memory = {});

}  // namespace sixfold

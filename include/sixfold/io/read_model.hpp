// Reads atomic models (PDB, mmCIF) and sequences.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "sixfold/io/memory_files.hpp"
#include "sixfold/model/sequence.hpp"

namespace gemmi {
struct Structure;
}

namespace sixfold {

struct AlignedErrors;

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
  std::shared_ptr<const AlignedErrors> aligned_errors;  ///< Null unless a PAE was given.
  bool chains_chosen = false;                           ///< `structure` holds those that the user named.
};

/// Throws InputError.
ModelFile read_model(const std::filesystem::path& path, const MemoryFiles& memory = {});

/// The chains of a FASTA or PIR file; at least one. Throws InputError.
std::vector<Sequence> read_sequences(const std::filesystem::path& path, const MemoryFiles& memory = {});

}  // namespace sixfold

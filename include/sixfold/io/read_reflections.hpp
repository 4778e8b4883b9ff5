// Reads diffraction data in any supported format, recognised by content.
#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "sixfold/crystal/reflection_data.hpp"
#include "sixfold/io/memory_files.hpp"

namespace sixfold {

struct ReflectionOptions {
  std::optional<std::array<double, 6>> cell;  ///< Overrides the file's.
  std::string space_group;                    ///< Overrides the file's, unless empty.
  std::vector<std::string> labels;            ///< The columns to use, unless empty.
  /// The model's cell and group: a last resort, taken with a warning.
  std::optional<gemmi::UnitCell> model_cell;
  const gemmi::SpaceGroup* model_space_group = nullptr;
  std::string dataset;            ///< The data set to use, unless empty.
  std::optional<int> free_value;  ///< The flag that marks the test set.
  bool for_flags = false;         ///< Read an MTZ file even if it has flags and no observations.
  std::string reindex;            ///< Like "k,l,h". `space_group` is on the new axes, and `cell` on the old.
};

/// Notes and warnings name files by base name alone, since they go into result files.
struct ReflectionFile {
  ReflectionData data;
  std::string format;
  std::vector<std::string> columns;
  std::vector<std::string> notes;  ///< What was chosen, guessed or dropped.
  std::vector<std::string> warnings;
  std::size_t rows = 0;  ///< In the file, before merging.
  std::size_t unmeasured_rows = 0;
  std::optional<double> r_merge;        ///< If the file repeats its reflections.
  std::filesystem::path companion_mtz;  ///< The file beside it that was read for a cell or a group, if any.
};

/// Throws InputError.
ReflectionFile read_reflections(const std::filesystem::path& path, const ReflectionOptions& options = {},
                                const MemoryFiles& memory = {});

/// What a SHELX .ins or .res file gives to the reflection file of the same name.
struct InstructionFile {
  std::optional<std::array<double, 6>> cell;
  const gemmi::SpaceGroup* space_group = nullptr;
  int hklf = 0;  ///< 0 if there is no HKLF record.
};
InstructionFile read_instructions(const std::filesystem::path& path);

}  // namespace sixfold

// All that a job works on, in memory.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "sixfold/crystal/reflection_data.hpp"
#include "sixfold/io/read_model.hpp"
#include "sixfold/job/remarks.hpp"
#include "sixfold/job/settings.hpp"

namespace sixfold {

struct InputModel {
  ModelFile file;
  ModelSettings settings;
  std::vector<ModelFile> alternatives;  ///< To `file`, for the same component.
};

struct Inputs {
  JobSettings settings;
  ReflectionData data;
  std::string data_name = "the data";  ///< For errors.
  std::vector<InputModel> models;
  std::optional<ModelFile> fixed;
  std::optional<ModelFile> reference;
  std::vector<Sequence> sequences;
  std::optional<ReflectionData> flag_donor;  ///< Of the data's crystal form, in any indexing.
  Remarks remarks;                           ///< The readers'.
  /// Where to look residues up, first to last. They stay files, since a monomer library is too large to load.
  std::vector<std::filesystem::path> dictionaries;
};

/// Candidates for a screen. There may be thousands, so each is made only when its turn comes.
struct ModelLibrary {
  struct Entry {
    std::string name;
    std::function<ModelFile()> make;  ///< Throws InputError.
  };

  std::string name;  ///< For errors.
  std::vector<Entry> models;
};

}  // namespace sixfold

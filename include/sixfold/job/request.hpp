// A job as a user asks for it: files and options.
#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "sixfold/io/memory_files.hpp"
#include "sixfold/job/settings.hpp"
#include "sixfold/model/selection.hpp"

namespace sixfold {

struct ModelSource {
  std::filesystem::path file;
  Selection selection;
  std::filesystem::path pae;
};

struct ModelRequest {
  std::filesystem::path file;
  ModelSettings settings;
  Selection selection;
  std::filesystem::path pae;
  std::vector<ModelSource> alternatives;
};

/// Empty paths and strings mean "not given".
struct Request {
  JobSettings settings;
  std::filesystem::path data;
  std::vector<ModelRequest> models;
  std::filesystem::path library;  ///< For a screen: a folder of models to rank, in place of `models`.
  std::filesystem::path prefix;   ///< With none, no file is written.
  bool overwrite = false;         ///< Replace the user's files under the prefix, unless they are inputs.
  bool no_maps = false;           ///< Write no CCP4 maps.

  std::filesystem::path fixed;
  std::vector<std::filesystem::path> sequences;  ///< Their masses add up.
  std::filesystem::path reference;
  std::filesystem::path free_from;
  std::vector<std::filesystem::path> restraints;  ///< Dictionaries, folders of them, or monomer libraries.

  std::optional<std::array<double, 6>> cell;
  std::string space_group;
  std::string reindex;  ///< Like "k,l,h". `space_group` is on the new axes, and `cell` on the old.
  std::vector<std::string> labels;
  std::string dataset;                    ///< Of a data file that holds several.
  std::optional<int> free_value;          ///< The flag that marks the test set.
  std::vector<std::string> donor_labels;  ///< Of `free_from`, as is the next.
  std::optional<int> donor_free_value;

  MemoryFiles memory;  ///< Those of its inputs that are not on a disk. The caller keeps the contents.
};

/// Those that it names. Batch folders keep their checksums in this order.
inline std::vector<std::filesystem::path> input_paths(const Request& request) {
  std::vector<std::filesystem::path> paths{request.data, request.fixed};
  paths.insert(paths.end(), request.sequences.begin(), request.sequences.end());
  paths.insert(paths.end(), {request.reference, request.free_from, request.library});
  for (const ModelRequest& model : request.models) paths.push_back(model.file);
  paths.insert(paths.end(), request.restraints.begin(), request.restraints.end());
  for (const ModelRequest& model : request.models) {
    paths.push_back(model.pae);
    for (const ModelSource& other : model.alternatives) paths.insert(paths.end(), {other.file, other.pae});
  }
  std::erase(paths, std::filesystem::path());
  return paths;
}

}  // namespace sixfold

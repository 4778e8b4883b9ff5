// What to compute, and on which hardware.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "sixfold/crystal/symmetry.hpp"
#include "sixfold/model/body.hpp"
#include "sixfold/mr/search/depth.hpp"
#include "sixfold/mr/transform/transform.hpp"

namespace sixfold {

enum class Task { Run, MolecularReplacement, Validate };

struct ModelRequest {
  std::filesystem::path file;
  std::optional<int> copies;  ///< Empty for `auto`.
  double identity = 1;
  std::optional<double> rms;        ///< In Å; overrides the estimate from identity.
  std::optional<BColumn> b_column;  ///< Empty to judge by its values.
};

/// Empty paths and strings mean "not given".
struct Request {
  Task task = Task::Run;
  std::filesystem::path data;
  std::vector<ModelRequest> models;
  std::filesystem::path prefix;  ///< With none, no file is written.

  std::filesystem::path fixed;
  std::vector<std::filesystem::path> sequences;  ///< Their masses add up.
  std::filesystem::path reference;
  std::filesystem::path free_from;
  std::optional<std::array<double, 6>> cell;
  std::string space_group;
  std::vector<std::string> labels;

  SpaceGroupChoice try_space_groups = SpaceGroupChoice::All;
  Depth depth = Depth::Auto;
  std::optional<double> resolution;  ///< Of the search, in Å.
  std::optional<double> time_limit;  ///< In seconds.
  TransformMethod transform;
  int models_tried = 1;           ///< In a screen: raises the bar for `solved`.
  bool auto_goes_to_full = true;  ///< Not in a screen, whose best model is often first by chance.

  std::string dataset;            ///< Of a data file that holds several.
  std::optional<int> free_value;  ///< The flag that marks the test set.
  bool overwrite = false;         ///< Replace the user's files under the prefix, unless they are inputs.
};

}  // namespace sixfold

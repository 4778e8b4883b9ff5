// From DIMPLE's unordered files to a job's inputs.
#pragma once

#include "dimple_log.hpp"
#include "sixfold/job/inputs.hpp"
#include "sixfold/service/dimple/dimple.hpp"

namespace sixfold::dimple {

struct SortedFiles {
  std::filesystem::path data;
  std::vector<std::filesystem::path> models;
};

/// Among several models, one that cannot be read is left out with a warning. Throws InputError.
SortedFiles sort_files(const DimpleRequest& request, Log& log);

/// With the data cut and the model stripped, as asked. Throws InputError.
Inputs load_with(const DimpleRequest& request, const std::filesystem::path& data,
                 const std::filesystem::path& model);

}  // namespace sixfold::dimple

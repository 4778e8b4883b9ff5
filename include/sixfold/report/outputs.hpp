// A job's output files.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "sixfold/core/thread_pool.hpp"

namespace sixfold {

struct Result;

class Outputs {
 public:
  /// Creates the folder and tries writing to it. Throws InputError if that fails, or if any output
  /// would replace one of `inputs`. Then removes the outputs of an earlier run, PREFIX.json first.
  Outputs(std::filesystem::path prefix, const std::vector<std::filesystem::path>& inputs);

  /// Writes, under temporary names, every file that `result` has content for. Throws ResourceError.
  void stage(const Result& result, ThreadPool& threads);
  /// Adds PREFIX_run.json and renames all into place, PREFIX.json last.
  void commit(const std::string& run_json);
  /// The final names of the files staged.
  std::vector<std::filesystem::path> paths() const;

 private:
  std::filesystem::path prefix_;
};

}  // namespace sixfold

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
  /// Removes whatever was staged and not committed.
  ~Outputs();
  Outputs(const Outputs&) = delete;
  Outputs& operator=(const Outputs&) = delete;

  /// Writes, under temporary names, every file that `result` has content for, in place of any staged before.
  /// Throws ResourceError, and then leaves nothing.
  void stage(const Result& result, ThreadPool& threads);
  /// Adds PREFIX_run.json and renames all into place, PREFIX.json last.
  /// Throws ResourceError, and then leaves nothing.
  void commit(const std::string& run_json);
  /// The final names of the files staged.
  std::vector<std::filesystem::path> paths() const;

 private:
  void discard();

  std::filesystem::path prefix_;
  std::vector<std::filesystem::path> staged_;  ///< Final names, in the order of renaming.
  bool committed_ = false;
};

/// A screen writes this one itself, before its search.
std::filesystem::path ranking_path(const std::filesystem::path& prefix);

/// Every final name that a job with this prefix may write, PREFIX.json last.
std::vector<std::filesystem::path> output_paths(const std::filesystem::path& prefix);

/// Removes the temporary files of a job with this prefix, for a process that is about to end.
void remove_staged_outputs(const std::filesystem::path& prefix);

}  // namespace sixfold

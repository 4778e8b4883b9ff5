// A job's output files.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "sixfold/core/thread_pool.hpp"
#include "sixfold/report/ownership.hpp"

namespace sixfold {

struct Result;

class Outputs {
 public:
  /// Creates the folder. Throws InputError, and touches no file, unless every output may be replaced. Then
  /// tries writing there, and removes the outputs of an earlier run, PREFIX.json first. What `overwrite`
  /// gives up stays until there is a result to take its place.
  Outputs(std::filesystem::path prefix, Protection protection);
  /// Removes whatever was staged and not committed.
  ~Outputs();
  Outputs(const Outputs&) = delete;
  Outputs& operator=(const Outputs&) = delete;

  /// Writes, under temporary names, every file that `result` has content for, in place of any staged before.
  /// Throws ResourceError, and then leaves nothing.
  void stage(const Result& result, ThreadPool& threads, bool no_maps = false);
  /// Adds PREFIX_run.json and renames all into place, PREFIX.json last. Throws ResourceError, or InputError
  /// if a user's file has appeared under one of the names, and then leaves nothing.
  void commit(const std::string& run_json);
  /// The final names of the files staged.
  std::vector<std::filesystem::path> paths() const;

 private:
  void discard();

  std::filesystem::path prefix_;
  Protection protection_;
  std::vector<std::string> staged_;    ///< Suffixes, in the order of renaming.
  std::vector<std::string> seals_;     ///< One for each.
  std::vector<std::string> given_up_;  ///< The suffixes of the user's files that `overwrite` lets go.
  bool failed_ = false;
  bool committed_ = false;
};

/// Of the files that `stage` would write.
std::vector<std::string> suffixes_of(const Result& result);
/// The content of one of those; none if it is not among them.
std::optional<std::string> output_content(const Result& result, std::string_view suffix);

/// Creates it and tries writing there. Throws InputError, or ResourceError if the disk is full.
void prepare_folder_of(const std::filesystem::path& prefix);

/// A screen writes its table before its search. Throws InputError or ResourceError.
void write_screen_table(const std::filesystem::path& prefix, const Protection& protection,
                        std::string_view table);

/// Removes PREFIX.json if a job with this prefix may start, and throws InputError if not.
void withdraw_verdict(const std::filesystem::path& prefix, const Protection& protection);

/// The files of a job that failed without writing its own. Throws InputError or ResourceError.
void write_failure(const std::filesystem::path& prefix, const Protection& protection,
                   const std::string& message);

/// `message`, with base names for the outputs of `prefix` and for `inputs`, as result files have them.
std::string with_base_names(std::string message, const std::filesystem::path& prefix,
                            std::vector<std::filesystem::path> inputs);

/// Every final name that a job with this prefix may write, PREFIX.json last.
std::vector<std::filesystem::path> output_paths(const std::filesystem::path& prefix);

/// Removes the temporary files of a job with this prefix, for a process that is about to end.
void remove_staged_outputs(const std::filesystem::path& prefix);

}  // namespace sixfold

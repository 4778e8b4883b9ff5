// From a request's files to a job's inputs.
#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <vector>

#include "sixfold/io/read_reflections.hpp"
#include "sixfold/job/inputs.hpp"
#include "sixfold/job/request.hpp"

namespace sixfold {

/// Either may be empty.
struct LoadWatcher {
  /// After each file, with the remarks so far.
  std::function<void(const Remarks&)> on_read;
  /// Only reading shows whether the MTZ beside a reflection file is an input too. It may throw.
  std::function<void(const std::filesystem::path&)> on_companion;
};

/// Throws InputError.
Inputs load(const Request& request, const LoadWatcher& watcher = {});

/// How the request's data are to be read.
ReflectionOptions reflection_options_of(const Request& request);

/// The request's own, and then $CLIBD_MON if that is a folder.
std::vector<std::filesystem::path> dictionaries_of(const Request& request);

/// In order of name; none if it is not a folder.
std::vector<std::filesystem::path> list_library(const std::filesystem::path& folder);
/// Reads nothing yet. Throws InputError if there are no `files`.
ModelLibrary library_of(const std::filesystem::path& folder, std::span<const std::filesystem::path> files);

}  // namespace sixfold

// Where a server's jobs may read and write. Paths are compared with their symbolic links resolved.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "sixfold/service/batch/job_files.hpp"
#include "sixfold/service/server/server.hpp"

namespace sixfold {

class Roots {
 public:
  /// The state folder, socket and token are out of bounds even under a root. Throws InputError.
  explicit Roots(const ServerOptions& options);

  /// The job's files, with the folder of its prefix resolved. Throws Refusal if any is out of bounds, and
  /// InputError if the words are not a job.
  JobFiles admit(const JobWords& job) const;
  /// The resolved path. Throws Refusal.
  std::filesystem::path for_reading(const std::filesystem::path& path) const;

  std::string describe() const;

 private:
  using Paths = std::vector<std::filesystem::path>;

  std::filesystem::path for_writing(const std::filesystem::path& path) const;

  Paths writable_;
  Paths read_only_;
  Paths private_;
};

}  // namespace sixfold

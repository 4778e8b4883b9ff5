// Which jobs of a batch are finished. Each has a file of its own, so Slurm's tasks need no locks:
//
//   line 1, written before the job starts   its words, and the size and checksum of each input
//   line 2, added when it ends              its exit code, its failure, and the files that it left
//
// A job whose first line is current is finished as soon as its PREFIX.json is there. So there is no moment at
// which a kill loses a job, or has a finished one run again.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sixfold/batch/fields.hpp"
#include "sixfold/batch/job_files.hpp"

namespace sixfold {

struct BatchJob {
  /// `given` has no -o; the job writes under `output`, which is absolute.
  BatchJob(std::string name, JobWords given, const std::filesystem::path& output, std::string row_fault = "");

  JobWords with_prefix() const;

  std::string id;
  JobWords job;
  JobFiles files;
  std::string fault;                  ///< Unless empty, why it cannot be run.
  std::optional<JobOutcome> outcome;  ///< Empty until it has ended.
};

/// The folder, within a batch's output, for all that is not a result.
std::filesystem::path private_folder(const std::filesystem::path& output);

class Ledger {
 public:
  explicit Ledger(const std::filesystem::path& output);

  /// Empty unless the job has ended with the words and inputs that it has now.
  std::optional<JobOutcome> outcome(const BatchJob& job);
  /// The same, but a failure that might not recur is forgotten.
  std::optional<JobOutcome> lasting_outcome(const BatchJob& job);
  void forget(const BatchJob& job) const;

  /// Throws InputError if the job cannot be started.
  void begin(const BatchJob& job);
  JobOutcome end(const BatchJob& job, const JobExit& ending);

 private:
  Fields fingerprint(const BatchJob& job);
  std::vector<Fields> read(const BatchJob& job) const;
  void write(const BatchJob& job, const std::string& text) const;

  std::filesystem::path folder_;
  std::map<std::filesystem::path, std::string> checksums_;
};

}  // namespace sixfold

// Which jobs of a batch are finished. Each has a file of its own, so Slurm's tasks need no locks:
//
//   when it starts   line 1: its words, and the checksum of each input
//                    line 2: one field, with the inputs' change stamps
//   when it ends     line 2 is replaced by its exit code, its failure, and the files that it left
//                    line 3: the checksum of PREFIX.json
//                    line 4: the checksum of each of those files
//
// A job whose first two lines are current is finished as soon as its PREFIX.json is there. So there is no
// moment at which a kill loses a job, or has a finished one run again. Release 0.1 wrote no stamps and no
// line 4.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "checksums.hpp"
#include "sixfold/service/batch/fields.hpp"
#include "sixfold/service/batch/job_files.hpp"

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

  /// Empty unless the job has ended with the words and inputs that it has now, and its files are whole.
  std::optional<JobOutcome> outcome(const BatchJob& job);
  /// The same, but a failure that might not recur, or an answer cut short by the time limit, is forgotten.
  std::optional<JobOutcome> lasting_outcome(const BatchJob& job);
  void forget(const BatchJob& job) const;

  /// Throws InputError if the job cannot be started.
  void begin(const BatchJob& job);
  /// If an input changed while the job ran, what it read is unknown: it is forgotten, with a warning.
  JobOutcome end(const BatchJob& job, const JobExit& ending, const Monitor& monitor);

 private:
  struct Record;

  std::optional<JobOutcome> outcome_in(const Record& record, const BatchJob& job);
  bool is_current(const Record& record, const BatchJob& job);
  Fields fingerprint(const BatchJob& job, const std::vector<std::filesystem::path>& inputs);
  Record read(const BatchJob& job) const;
  void write(const BatchJob& job, const std::string& text) const;

  std::filesystem::path folder_;
  ChecksumCache input_checksums_;
};

}  // namespace sixfold

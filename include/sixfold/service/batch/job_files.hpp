// What a supervisor knows of a job from outside: the files that it names, and the result that it left.
#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "sixfold/report/ownership.hpp"
#include "sixfold/service/batch/worker.hpp"

namespace sixfold {

struct JobFiles {
  std::filesystem::path prefix;
  std::vector<std::filesystem::path> inputs;  ///< All that it may read.
  Protection protection;                      ///< Of the inputs that it names.
  std::filesystem::path model;                ///< The first.
};

/// Throws InputError if the words are not a job.
JobFiles files_of(const JobWords& job);

struct BlobSummary {
  double score = 0;
  double height = 0;
  double volume = 0;
  std::string nearest_residue;
  std::array<double, 3> position{};
};

/// The part of PREFIX.json that goes into tables.
struct Headline {
  std::string verdict;
  std::string reason;
  std::string route;
  std::string space_group;
  std::optional<double> llg;
  std::optional<double> tfz;
  std::optional<double> r_work;
  std::optional<double> r_free;
  std::size_t copies = 0;
  std::size_t warnings = 0;
  std::vector<BlobSummary> blobs;  ///< Strongest first.
  std::optional<double> refined_r_work;
  std::optional<double> refined_r_free;
  std::optional<std::array<double, 6>> cell;
  std::optional<double> d_min;
};

struct JobOutcome {
  ExitCode exit_code = ExitCode::Internal;
  Headline headline;

  bool failed() const { return headline.verdict == "error"; }
};

JobOutcome failed_outcome(const JobExit& failure);

/// Removes the PREFIX.json of an earlier job. Since a job writes that file last, finding one afterwards
/// proves that this job finished, whenever its supervisor was killed. Throws InputError, and touches
/// nothing, if the job would be refused for a file in its way.
void withdraw_result(const JobFiles& files);

/// Empty unless PREFIX.json is there, with a verdict other than `error`.
std::optional<JobOutcome> finished_outcome(const std::filesystem::path& prefix);

/// What came of a job that ended so. If it failed without leaving a result, writes one where that is
/// possible.
JobOutcome settle(const JobFiles& files, const JobExit& ending);

/// Like "solved, LLG 812, R-free 0.243", or the verdict and its reason.
std::string describe(const Headline& headline);

}  // namespace sixfold

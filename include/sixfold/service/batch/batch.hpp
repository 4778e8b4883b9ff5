// Many jobs from a manifest or from data files, on this machine or through Slurm.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "sixfold/core/monitor.hpp"
#include "sixfold/service/batch/supervisor.hpp"

namespace sixfold {

struct SlurmOptions {
  /// A program that calls run_slurm_task. It is given the plan and its task's number as two more words.
  std::vector<std::string> task_command;
  std::vector<std::string> sbatch_options;
  int jobs_per_task = 20;
  int most_tasks_at_once = 0;  ///< Zero for no limit.
};

struct BatchOptions {
  std::filesystem::path manifest;
  std::filesystem::path output;
  std::string command = "run";  ///< For rows that name none.
  bool force = false;           ///< Run the finished jobs too.
  bool overwrite = false;       ///< For the summary, and for every job.
  WorkerOptions worker;
  std::optional<SlurmOptions> slurm;
  std::vector<std::string> data_files;   ///< A job for each, in place of a manifest.
  std::vector<std::string> job_options;  ///< For every job, before its row's own.
  int threads = 0;                       ///< For the campaign page; zero for all.
};

struct BatchResult {
  ExitCode exit_code = ExitCode::Solved;  ///< The most serious of the jobs' own.
  std::string tally;                      ///< Like "200 jobs: 198 solved, 2 error".
  bool has_campaign_page = false;
};

/// Runs the jobs that are unfinished or whose inputs have changed, and writes the summary and the campaign
/// page. Throws InputError or ResourceError for a fault of the whole batch, and Cancelled.
BatchResult run_batch(const BatchOptions& options, const Monitor& monitor = {});

/// One task of the array that run_batch submitted. Throws as that does.
void run_slurm_task(const std::filesystem::path& plan, int task, const WorkerOptions& worker,
                    const Monitor& monitor = {});

}  // namespace sixfold

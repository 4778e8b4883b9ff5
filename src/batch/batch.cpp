#include "sixfold/batch/batch.hpp"

#include <system_error>

#include <fmt/format.h>

#include "campaign.hpp"
#include "sixfold/batch/manifest.hpp"
#include "sixfold/batch/system.hpp"
#include "sixfold/core/stopwatch.hpp"
#include "slurm.hpp"
#include "summary.hpp"

namespace sixfold {
namespace {

namespace fs = std::filesystem;

constexpr double kSecondsBetweenSummaries = 10;

std::string never_an_option(const std::string& file) { return file.starts_with('-') ? "./" + file : file; }

std::vector<BatchJob> jobs_of(const BatchOptions& options, const fs::path& output) {
  const fs::path folder = fs::absolute(options.manifest).parent_path();
  std::vector<BatchJob> jobs;
  for (const ManifestRow& row : read_manifest(options.manifest)) {
    Fields words{row.command.empty() ? options.command : row.command, never_an_option(row.data), "--model",
                 never_an_option(row.model)};
    words.insert(words.end(), row.options.begin(), row.options.end());
    jobs.emplace_back(row.id, JobWords{std::move(words), folder}, output, row.fault);
  }
  return jobs;
}

Descriptor claim_output(const BatchOptions& options, const fs::path& output) {
  for (const char* name : {"summary.tsv", "summary.html"}) {
    std::error_code absent;
    if (!fs::equivalent(options.manifest, output / name, absent)) continue;
    throw InputError(options.manifest.string() + ": the summary would replace this manifest; rename it");
  }
  create_folder(output);
  create_folder(private_folder(output));
  Descriptor lock = take_lock(private_folder(output) / "lock");
  if (!lock) {
    throw InputError(options.output.string() +
                     ": another batch is writing here; wait for it, or choose another folder");
  }
  return lock;
}

void take_stock(Campaign& campaign, bool force) {
  Ledger ledger(campaign.output);
  for (BatchJob& job : campaign.jobs) {
    campaign.monitor.check_cancelled();
    if (force) ledger.forget(job);
    job.outcome = ledger.lasting_outcome(job);
  }
  const std::size_t pending = campaign.pending().size();
  campaign.monitor.message(
      fmt::format("{} to run, {} finished already", pending, campaign.jobs.size() - pending));
}

}  // namespace

BatchResult run_batch(const BatchOptions& options, const Monitor& monitor) {
  check_path_size(options.output);
  const fs::path output = resolve_links(options.output);
  if (output.empty()) throw InputError(options.output.string() + ": its symbolic links cannot be followed");
  if (options.slurm) check_slurm_options(*options.slurm);
  Campaign campaign{output, jobs_of(options, output), monitor};
  const Descriptor lock = claim_output(options, output);
  if (!options.slurm || options.force) refuse_if_array_is_queued(output);
  take_stock(campaign, options.force);

  write_summary(campaign.jobs, output);
  campaign.on_conclusion = [&, since_summary = Stopwatch()]() mutable {
    if (since_summary.seconds() < kSecondsBetweenSummaries) return;
    write_summary(campaign.jobs, output);
    since_summary.lap();
  };
  try {
    reject_faulty(campaign);
    if (options.slurm) {
      run_on_slurm(campaign, *options.slurm);
    } else {
      run_here(campaign, options.worker);
    }
  } catch (const std::exception&) {
    write_summary(campaign.jobs, output);
    throw;
  }
  write_summary(campaign.jobs, output);
  return tally(campaign.jobs);
}

}  // namespace sixfold

#include "sixfold/service/batch/batch.hpp"

#include <map>

#include <fmt/format.h>

#include "campaign.hpp"
#include "campaign_page/campaign_page.hpp"
#include "sixfold/core/stopwatch.hpp"
#include "sixfold/report/outputs.hpp"
#include "sixfold/service/batch/manifest.hpp"
#include "sixfold/service/batch/system.hpp"
#include "slurm.hpp"
#include "summary.hpp"

namespace sixfold {
namespace {

namespace fs = std::filesystem;

constexpr double kSecondsBetweenSummaries = 10;

std::string never_an_option(const std::string& file) { return file.starts_with('-') ? "./" + file : file; }

std::vector<BatchJob> jobs_of(const BatchOptions& options, const fs::path& output) {
  const bool has_manifest = options.data_files.empty();
  const fs::path folder = has_manifest ? fs::absolute(options.manifest).parent_path() : fs::current_path();
  std::vector<BatchJob> jobs;
  for (const ManifestRow& row :
       has_manifest ? read_manifest(options.manifest) : rows_for_data_files(options.data_files)) {
    Fields words{row.command.empty() ? options.command : row.command, never_an_option(row.data)};
    if (has_manifest) words.insert(words.end(), {"--model", never_an_option(row.model)});
    words.insert(words.end(), options.job_options.begin(), options.job_options.end());
    if (options.overwrite) words.emplace_back("--overwrite");
    words.insert(words.end(), row.options.begin(), row.options.end());
    jobs.emplace_back(row.id, JobWords{std::move(words), folder}, output, row.fault);
  }
  return jobs;
}

/// The manifest, and every file that a row names.
std::vector<fs::path> inputs_of(const BatchOptions& options, const std::vector<BatchJob>& jobs) {
  std::vector<fs::path> inputs;
  if (!options.manifest.empty()) inputs.push_back(options.manifest);
  for (const BatchJob& job : jobs)
    inputs.insert(inputs.end(), job.files.protection.inputs.begin(), job.files.protection.inputs.end());
  return inputs;
}

/// A job looks after its own inputs, and knows nothing of the other rows'.
void reject_threats_to_inputs(Campaign& campaign, const std::vector<fs::path>& inputs) {
  std::map<fs::path, std::vector<fs::path>> by_target;
  for (const fs::path& input : inputs) by_target[resolve_links(input)].push_back(input);
  for (BatchJob* job : campaign.pending()) {
    try {
      for (const fs::path& output : output_paths(job->files.prefix)) {
        const auto named = by_target.find(resolve_links(output));
        if (named != by_target.end()) refuse_to_replace_input(output, named->second);
      }
    } catch (const InputError& error) {
      campaign.conclude(*job, failed_outcome({ExitCode::BadInput, error.what()}));
    }
  }
}

Descriptor claim_output(const BatchOptions& options, const fs::path& output) {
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
  const std::vector<fs::path> inputs = inputs_of(options, campaign.jobs);
  check_summary(output, {inputs, options.overwrite});
  const Descriptor lock = claim_output(options, output);
  if (!options.slurm || options.force) refuse_if_array_is_queued(output);
  take_stock(campaign, options.force);
  reject_threats_to_inputs(campaign, inputs);

  const auto summarise = [&](bool has_campaign_page = false) {
    write_summary(campaign.jobs, output, {.overwrite = options.overwrite}, has_campaign_page);
  };
  remove_campaign_page(output, inputs);
  summarise();
  campaign.on_conclusion = [&, since_summary = Stopwatch()]() mutable {
    if (since_summary.seconds() < kSecondsBetweenSummaries) return;
    summarise();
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
    summarise();
    throw;
  }
  summarise();
  BatchResult result = tally(campaign.jobs);
  result.has_campaign_page =
      campaign.pending().empty() &&
      write_campaign_page(campaign.jobs, output, {inputs, options.overwrite}, options.threads, monitor);
  if (result.has_campaign_page) summarise(true);
  return result;
}

}  // namespace sixfold

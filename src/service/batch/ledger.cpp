#include "ledger.hpp"

#include <system_error>
#include <utility>

#include "sixfold/job/options/values.hpp"
#include "sixfold/report/atomic_file.hpp"
#include "sixfold/report/outputs.hpp"
#include "sixfold/service/batch/system.hpp"
#include "sixfold/service/batch/whole_outputs.hpp"

namespace sixfold {
namespace {

namespace fs = std::filesystem;

std::string result_checksum(const BatchJob& job) { return checksum_of(job.files.prefix.native() + ".json"); }

/// Files that a reader takes a cell from may have come or gone since the batch began.
std::vector<fs::path> present_inputs(const BatchJob& job) {
  return job.fault.empty() ? files_of(job.with_prefix()).inputs : std::vector<fs::path>();
}

std::string stamps_of(const std::vector<fs::path>& inputs) {
  std::string stamps;
  for (const fs::path& input : inputs) stamps += change_stamp(input);
  return stamps;
}

/// Whatever might be a file in words that could not be parsed. Reporting the fault must not replace one.
std::vector<fs::path> possible_inputs(const JobWords& job) {
  std::vector<fs::path> paths;
  for (const std::string& word : job.words) {
    for (const std::string& path : possible_paths(word)) paths.push_back(job.folder / path);
  }
  return paths;
}

bool has_content(const fs::path& path) {
  std::error_code error;
  return fs::file_size(path, error) > 0 && !error;
}

bool folder_is_link(const BatchJob& job) {
  std::error_code error;
  return fs::is_symlink(job.files.prefix.parent_path(), error);
}

}  // namespace

BatchJob::BatchJob(std::string name, JobWords given, const fs::path& output, std::string row_fault)
    : id(std::move(name)), job(std::move(given)), files{output / id / id, {}}, fault(std::move(row_fault)) {
  try {
    const JobFiles named = files_of(with_prefix());
    if (named.prefix != files.prefix)
      throw InputError("the id names the output; leave -o out of the options");
    files = named;
  } catch (const InputError& error) {
    if (fault.empty()) fault = error.what();
  }
  if (!fault.empty()) files.protection.inputs = files.inputs = possible_inputs(job);
}

JobWords BatchJob::with_prefix() const {
  JobWords whole = job;
  whole.words.insert(whole.words.begin() + 1, {"-o", files.prefix.string()});
  return whole;
}

fs::path private_folder(const fs::path& output) { return output / ".sixfold"; }

Ledger::Ledger(const fs::path& output) : folder_(private_folder(output) / "jobs") { create_folder(folder_); }

struct Ledger::Record {
  bool files_are_whole(const BatchJob& job) const {
    // Someone may have run another job with this prefix since.
    if (result && *result != result_checksum(job)) return false;
    for (std::size_t i = 0; i < files.size(); ++i) {
      const fs::path path = job.files.prefix.parent_path() / files[i];
      if (i < checksums.size() ? checksum_of(path) != checksums[i] : !has_content(path)) return false;
    }
    return (ending && checksums.size() == files.size()) || outputs_look_whole(job.files.prefix);
  }

  Fields fingerprint;
  std::optional<std::string> stamps;
  std::optional<JobExit> ending;
  Fields files;
  std::optional<std::string> result;
  Fields checksums;
};

std::optional<JobOutcome> Ledger::outcome(const BatchJob& job) { return outcome_in(read(job), job); }

std::optional<JobOutcome> Ledger::lasting_outcome(const BatchJob& job) {
  const Record record = read(job);
  std::optional<JobOutcome> known = outcome_in(record, job);
  if (!known) return known;
  // If it left no file, the output was at fault, and the fingerprint says nothing of that.
  const bool input_was_bad = known->exit_code == ExitCode::BadInput && !record.files.empty();
  if (known->failed() ? input_was_bad : known->exit_code != ExitCode::OutOfResources) return known;
  forget(job);
  return std::nullopt;
}

std::optional<JobOutcome> Ledger::outcome_in(const Record& record, const BatchJob& job) {
  if (record.fingerprint.empty()) return std::nullopt;
  const bool failed = record.ending && !record.ending->failure.empty();
  std::optional<JobOutcome> known =
      failed ? failed_outcome(*record.ending) : finished_outcome(job.files.prefix);
  return known && is_current(record, job) && record.files_are_whole(job) ? known : std::nullopt;
}

bool Ledger::is_current(const Record& record, const BatchJob& job) {
  const std::vector<fs::path> inputs = present_inputs(job);
  return record.fingerprint == fingerprint(job, inputs) &&
         (!record.stamps || record.stamps == stamps_of(inputs));
}

void Ledger::forget(const BatchJob& job) const { fs::remove(folder_ / job.id); }

void Ledger::begin(const BatchJob& job) {
  forget(job);
  if (folder_is_link(job))
    throw InputError("the job's folder is a symbolic link; remove it, or choose another id");
  withdraw_result(job.files);
  const std::vector<fs::path> inputs = present_inputs(job);
  // The stamps are taken first, so that they vouch for the checksums too.
  const std::string stamps = stamps_of(inputs);
  write(job, encode_fields(fingerprint(job, inputs)) + encode_fields({stamps}));
}

JobOutcome Ledger::end(const BatchJob& job, const JobExit& ending, const Monitor& monitor) {
  const Record record = read(job);
  const bool began = !record.fingerprint.empty();
  JobOutcome result = began ? settle(job.files, ending) : failed_outcome(ending);
  if (began && !is_current(record, job)) {
    monitor.warning(job.id + ": an input changed while it ran, so it does not count as finished");
    forget(job);
    return result;
  }
  Fields line{field_of(result.exit_code), result.failed() ? result.headline.reason : ""};
  Fields checksums;
  for (const fs::path& path : output_paths(job.files.prefix)) {
    if (!began || !has_content(path)) continue;
    line.push_back(path.filename());
    checksums.push_back(checksum_of(path));
  }
  write(job, encode_fields(began ? record.fingerprint : fingerprint(job, present_inputs(job))) +
                 encode_fields(line) + encode_fields({result_checksum(job)}) + encode_fields(checksums));
  return result;
}

Fields Ledger::fingerprint(const BatchJob& job, const std::vector<fs::path>& inputs) {
  Fields fields = job.job.words;
  std::erase(fields, "--overwrite");  // It does not change the result.
  fields.push_back(job.fault);
  for (const fs::path& input : inputs) fields.push_back(input_checksums_.of(input));
  return fields;
}

Ledger::Record Ledger::read(const BatchJob& job) const {
  std::vector<Fields> lines = decode_lines(read_whole_file(folder_ / job.id).value_or(""));
  lines.resize(4);
  Record record{.fingerprint = std::move(lines[0]), .checksums = std::move(lines[3])};
  const Fields& second = lines[1];
  if (second.size() == 1) record.stamps = second[0];
  if (second.size() > 1) {
    record.ending = {parse_exit_code(second[0]), second[1]};
    record.files.assign(second.begin() + 2, second.end());
  }
  if (!lines[2].empty()) record.result = lines[2][0];
  return record;
}

/// Not synced: a record that a power cut loses only has its job run again.
void Ledger::write(const BatchJob& job, const std::string& text) const {
  StagedFile file(folder_ / job.id);
  file.write(text);
  file.close();
  move_into_place(folder_ / job.id);
}

}  // namespace sixfold

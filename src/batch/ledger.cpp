#include "ledger.hpp"

#include <algorithm>
#include <fstream>
#include <span>
#include <system_error>
#include <utility>

#include <fmt/format.h>
#include <zlib.h>

#include "sixfold/batch/system.hpp"
#include "sixfold/report/atomic_file.hpp"
#include "sixfold/report/outputs.hpp"

namespace sixfold {
namespace {

namespace fs = std::filesystem;

/// By content, since copying a campaign changes every date and `rsync -t` changes none.
std::string checksum(const fs::path& path) {
  std::error_code error;
  if (!fs::is_regular_file(path, error)) return "absent";
  std::ifstream file(path, std::ios::binary);
  if (!file) return "unreadable";
  std::vector<char> buffer(1U << 16U);
  uLong crc = 0;
  std::streamsize size = 0;
  while (file.read(buffer.data(), std::ssize(buffer)).gcount() > 0) {
    crc = crc32(crc, reinterpret_cast<const Bytef*>(buffer.data()), file.gcount());
    size += file.gcount();
  }
  return fmt::format("{}:{:08x}", size, crc);
}

std::string result_checksum(const BatchJob& job) { return checksum(job.files.prefix.native() + ".json"); }

/// Whatever might be a file in words that could not be parsed. Reporting the fault must not replace one.
std::vector<fs::path> possible_inputs(const JobWords& job) {
  std::vector<fs::path> paths;
  for (const std::string& word : job.words) {
    const std::string value = word.starts_with("--") ? word.substr(word.find('=') + 1) : word;
    paths.push_back(job.folder / value);
    paths.push_back(job.folder / value.substr(0, value.rfind(',', value.find('='))));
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
    files.inputs = named.inputs;
  } catch (const InputError& error) {
    if (fault.empty()) fault = error.what();
  }
  if (!fault.empty()) files.inputs = possible_inputs(job);
}

JobWords BatchJob::with_prefix() const {
  JobWords whole = job;
  whole.words.insert(whole.words.begin() + 1, {"-o", files.prefix.string()});
  return whole;
}

fs::path private_folder(const fs::path& output) { return output / ".sixfold"; }

Ledger::Ledger(const fs::path& output) : folder_(private_folder(output) / "jobs") { create_folder(folder_); }

std::optional<JobOutcome> Ledger::outcome(const BatchJob& job) {
  const std::vector<Fields> lines = read(job);
  if (lines.empty() || lines[0] != fingerprint(job)) return std::nullopt;
  if (lines.size() < 2 || lines[1].size() < 2) return finished_outcome(job.files.prefix);
  const Fields& ending = lines[1];
  const auto is_there = [&](const std::string& name) {
    return has_content(job.files.prefix.parent_path() / name);
  };
  if (!std::ranges::all_of(std::span(ending).subspan(2), is_there)) return std::nullopt;
  // Someone may have run another job with this prefix since.
  if (lines.size() > 2 && lines[2] != Fields{result_checksum(job)}) return std::nullopt;
  if (ending[1].empty()) return finished_outcome(job.files.prefix);
  return failed_outcome({parse_field<int>(ending[0]).value_or(kExitInternal), ending[1]});
}

std::optional<JobOutcome> Ledger::lasting_outcome(const BatchJob& job) {
  std::optional<JobOutcome> known = outcome(job);
  if (!known || !known->failed()) return known;
  // If it left no file, the output was at fault, and the fingerprint says nothing of that.
  const std::vector<Fields> lines = read(job);
  if (known->exit_code == kExitBadInput && lines[lines.size() > 1 ? 1 : 0].size() > 2) return known;
  forget(job);
  return std::nullopt;
}

void Ledger::forget(const BatchJob& job) const { fs::remove(folder_ / job.id); }

void Ledger::begin(const BatchJob& job) {
  forget(job);
  if (folder_is_link(job))
    throw InputError("the job's folder is a symbolic link; remove it, or choose another id");
  withdraw_result(job.files);
  write(job, encode_fields(fingerprint(job)));
}

JobOutcome Ledger::end(const BatchJob& job, const JobExit& ending) {
  const bool began = !read(job).empty();
  JobOutcome result = began ? settle(job.files, ending) : failed_outcome(ending);
  Fields line{std::to_string(result.exit_code), result.failed() ? result.headline.reason : ""};
  for (const fs::path& path : output_paths(job.files.prefix)) {
    if (began && has_content(path)) line.push_back(path.filename());
  }
  write(job, encode_fields(fingerprint(job)) + encode_fields(line) + encode_fields({result_checksum(job)}));
  return result;
}

Fields Ledger::fingerprint(const BatchJob& job) {
  Fields fields = job.job.words;
  fields.push_back(job.fault);
  if (!job.fault.empty()) return fields;
  for (const fs::path& input : job.files.inputs) {
    const auto [known, is_new] = checksums_.try_emplace(input);
    if (is_new) known->second = checksum(input);
    fields.push_back(known->second);
  }
  return fields;
}

std::vector<Fields> Ledger::read(const BatchJob& job) const {
  return decode_lines(read_whole_file(folder_ / job.id).value_or(""));
}

/// Not synced: a record that a power cut loses only has its job run again.
void Ledger::write(const BatchJob& job, const std::string& text) const {
  StagedFile file(folder_ / job.id);
  file.write(text);
  file.close();
  move_into_place(folder_ / job.id);
}

}  // namespace sixfold

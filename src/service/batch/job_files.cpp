#include "sixfold/service/batch/job_files.hpp"

#include <algorithm>
#include <system_error>

#include <fmt/format.h>
#include <gemmi/util.hpp>
#include <nlohmann/json.hpp>

#include "sixfold/job/options/options.hpp"
#include "sixfold/job/result.hpp"
#include "sixfold/report/outputs.hpp"
#include "sixfold/report/text.hpp"
#include "sixfold/service/batch/system.hpp"

namespace sixfold {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

fs::path result_path(const fs::path& prefix) { return prefix.native() + ".json"; }

std::string text_in(Json& json, const char* key) {
  return json[key].is_string() ? json[key].get<std::string>() : "";
}

std::optional<double> number_in(Json& json, const char* key) {
  return json[key].is_number() ? std::optional(json[key].get<double>()) : std::nullopt;
}

Headline headline_of(Json& json) {
  Headline headline{.verdict = json.at("verdict"),
                    .reason = text_in(json, "reason"),
                    .route = text_in(json, "route"),
                    .space_group = text_in(json, "space_group"),
                    .llg = number_in(json, "llg"),
                    .tfz = number_in(json, "tfz"),
                    .r_work = number_in(json, "r_work"),
                    .r_free = number_in(json, "r_free"),
                    .copies = json["copies"].size(),
                    .warnings = json["warnings"].size()};
  if (Json& refined = json["refined"]; refined.is_object()) {
    headline.refined_r_work = number_in(refined, "r_work");
    headline.refined_r_free = number_in(refined, "r_free");
  }
  if (json["cell"].is_array()) headline.cell = json["cell"].get<std::array<double, 6>>();
  if (json["data"].is_object()) headline.d_min = number_in(json["data"], "d_min");
  for (Json& blob : json["blobs"]) {
    headline.blobs.push_back({.score = number_in(blob, "score").value_or(0),
                              .height = number_in(blob, "height").value_or(0),
                              .volume = number_in(blob, "volume").value_or(0),
                              .nearest_residue = text_in(blob, "nearest_residue"),
                              .position = blob.at("position")});
  }
  return headline;
}

Verdict verdict_named(const std::string& name) {
  for (const Verdict verdict : {Verdict::Solved, Verdict::Partial, Verdict::NoSolution})
    if (name == name_of(verdict)) return verdict;
  return Verdict::Uncertain;
}

/// The files beside reflections from which the reader may take a cell or a space group.
void add_companions(const fs::path& reflections, std::vector<fs::path>& inputs) {
  fs::path stem = reflections;
  if (gemmi::iends_with(stem.string(), ".gz")) stem.replace_extension();
  stem.replace_extension();
  for (const std::string extension : {".ins", ".res", ".mtz", ".cell"}) {
    for (const std::string& suffix : {extension, gemmi::to_upper(extension), extension + ".gz"}) {
      const fs::path path = stem.native() + suffix;
      std::error_code error;
      if (path != reflections && fs::is_regular_file(path, error)) inputs.push_back(path);
    }
  }
}

/// The files in a folder of dictionaries. A monomer library's thousands lie deeper, and are not listed.
void add_dictionaries(const fs::path& folder, std::vector<fs::path>& inputs) {
  const auto first = std::ssize(inputs);
  std::error_code not_a_folder;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, not_a_folder)) {
    if (gemmi::giends_with(entry.path().string(), ".cif")) inputs.push_back(entry.path());
  }
  std::sort(inputs.begin() + first, inputs.end());
}

}  // namespace

JobFiles files_of(const JobWords& job) {
  const Request request = parse_job_words(job.words, job.folder);
  JobFiles files{request.prefix, input_paths(request)};
  files.protection = {
      .inputs = files.inputs, .overwrite = request.overwrite, .refining = wants_refinement(request.settings)};
  files.model = request.models.front().file;
  add_companions(request.data, files.inputs);
  if (!request.free_from.empty()) add_companions(request.free_from, files.inputs);
  for (const fs::path& path : request.restraints) add_dictionaries(path, files.inputs);
  return files;
}

JobOutcome failed_outcome(const JobExit& failure) {
  return {failure.code, {.verdict = "error", .reason = failure.failure}};
}

void withdraw_result(const JobFiles& files) { withdraw_verdict(files.prefix, files.protection); }

std::optional<JobOutcome> finished_outcome(const fs::path& prefix) {
  const std::optional<std::string> text = read_whole_file(result_path(prefix));
  if (!text) return std::nullopt;
  try {
    Json json = Json::parse(*text);
    Headline headline = headline_of(json);
    if (headline.verdict == "error") return std::nullopt;
    const ExitCode code = exit_code_of(verdict_named(headline.verdict), json["time_limit_reached"] == true);
    return JobOutcome{code, std::move(headline)};
  } catch (const Json::exception&) {
    return std::nullopt;  // Cut short by a power failure, or not a result at all.
  }
}

JobOutcome settle(const JobFiles& files, const JobExit& ending) {
  if (std::optional<JobOutcome> outcome = finished_outcome(files.prefix)) return std::move(*outcome);
  if (ending.failure.empty()) return failed_outcome({ExitCode::Internal, "the job's result has disappeared"});
  JobOutcome outcome =
      failed_outcome({ending.code, with_base_names(ending.failure, files.prefix, files.inputs)});
  try {
    if (!fs::exists(result_path(files.prefix))) write_failure(files.prefix, files.protection, ending.failure);
  } catch (const std::runtime_error&) {
    return outcome;  // The outputs cannot be written, which is most likely the failure itself.
  }
  return outcome;
}

std::string describe(const Headline& headline) {
  if (headline.verdict != "solved") return fmt::format("{}: {}", headline.verdict, headline.reason);
  std::string text = headline.verdict;
  if (headline.llg) text += fmt::format(", LLG {:.0f}", *headline.llg);
  if (headline.r_free) text += fmt::format(", R-free {:.3f}", *headline.r_free);
  if (headline.refined_r_free) text += fmt::format(", refined to {:.3f}", *headline.refined_r_free);
  return text;
}

}  // namespace sixfold

#include "sixfold/report/outputs.hpp"

#include <algorithm>
#include <array>
#include <system_error>
#include <utility>

#include <gemmi/util.hpp>
#include <nlohmann/json.hpp>

#include "own_files.hpp"
#include "sixfold/core/errors.hpp"
#include "sixfold/report/model_files.hpp"
#include "sixfold/report/text.hpp"
#include "writers.hpp"

namespace sixfold {
namespace {

namespace fs = std::filesystem;

constexpr const char* kRunSuffix = "_run.json";
constexpr const char* kScreenSuffix = "_screen.tsv";
constexpr const char* kResultSuffix = ".json";

struct OutputKind {
  const char* suffix;
  bool (*has_content)(const Result&);
  Writer* write;
};

bool always(const Result& /*result*/) { return true; }
bool has_model(const Result& result) { return result.model && result.dataset.data.space_group != nullptr; }
bool has_pdb_model(const Result& result) {
  return has_model(result) && beyond_pdb_format(*result.model).empty();
}
bool has_maps(const Result& result) { return has_model(result) && result.fit && !result.fit->shells.empty(); }
bool has_hklf(const Result& result) { return has_maps(result) && fits_hklf_format(*result.fit); }
bool has_refined(const Result& result) { return result.refined != nullptr; }
bool has_refined_pdb(const Result& result) {
  return has_refined(result) && beyond_pdb_format(*result.refined->model).empty();
}
bool has_sure(const Result& result) { return result.sure_model != nullptr; }
bool has_sure_pdb(const Result& result) {
  return has_sure(result) && beyond_pdb_format(*result.sure_model).empty();
}
bool has_search(const Result& result) { return !result.copies.empty() || !result.steps.empty(); }

template <std::string (*Render)(const Result&)>
void write_text(const Result& result, StagedFile& file, ThreadPool& /*threads*/) {
  file.write(Render(result));
}

// The slowest come first, since threads take them in order. PREFIX.json must be last.
constexpr std::array kKinds{
    OutputKind{"_model.cif", has_model, write_model_cif},
    OutputKind{"_refined.cif", has_refined, write_refined_cif},
    OutputKind{"_report.html", always, write_page},
    OutputKind{"_2fofc.ccp4", has_maps, write_weighted_map},
    OutputKind{"_fofc.ccp4", has_maps, write_difference_map},
    OutputKind{".mtz", has_maps, write_mtz},
    OutputKind{"_refined.mtz", has_refined, write_refined_mtz},
    OutputKind{".h5", has_search, write_search_file},
    OutputKind{".hkl", has_hklf, write_hklf},
    OutputKind{"_model.pdb", has_pdb_model, write_model_pdb},
    OutputKind{"_refined.pdb", has_refined_pdb, write_refined_pdb},
    OutputKind{"_sure.cif", has_sure, write_sure_cif},
    OutputKind{"_sure.pdb", has_sure_pdb, write_sure_pdb},
    OutputKind{"_coot.py", has_maps, write_coot_script},
    OutputKind{"_report.txt", always, write_text<text_report>},
    OutputKind{kResultSuffix, always, write_text<result_json>},
};

fs::path with_suffix(const fs::path& prefix, const std::string& suffix) { return prefix.native() + suffix; }

/// PREFIX_run.json vouches for the others, so it is the first to come and the last to go.
std::vector<std::string> output_suffixes() {
  std::vector<std::string> suffixes{kRunSuffix, kScreenSuffix};
  for (const OutputKind& kind : kKinds) suffixes.emplace_back(kind.suffix);
  return suffixes;
}

/// Those that a job replaces or removes. Users give that very name to a model that they refined elsewhere.
std::vector<std::string> suffixes_claimed(const fs::path& prefix, const Protection& protection) {
  std::vector<std::string> suffixes = output_suffixes();
  std::erase_if(suffixes, [&](const std::string& suffix) {
    const bool may_be_the_users =
        suffix.starts_with("_sure.") || (!protection.refining && suffix.starts_with("_refined."));
    return may_be_the_users && !is_own_result(prefix, suffix);
  });
  return suffixes;
}

void remove_quietly(const fs::path& path) {
  std::error_code ignored;
  fs::remove(path, ignored);
}

bool is_out_of_space(const std::error_code& error) {
  return error == std::errc::no_space_on_device || error.value() == EDQUOT;
}

void check_name(const fs::path& prefix) {
  const fs::path name = prefix.filename();
  if (name.empty() || name == "." || name == "..") {
    throw InputError("the output prefix '" + prefix.string() +
                     "' names a folder; add a name for the files, as in -o " + (prefix / "job").string());
  }
}

/// Returns the suffixes of the user's files that `overwrite` lets go.
std::vector<std::string> check_outputs(const fs::path& prefix, const Protection& protection) {
  check_name(prefix);
  std::vector<std::string> given_up;
  for (const std::string& suffix : suffixes_claimed(prefix, protection))
    if (check_replaceable(prefix, suffix, protection) == Owner::User) given_up.push_back(suffix);
  return given_up;
}

void create_folder_of(const fs::path& prefix) {
  std::error_code error;
  if (prefix.has_parent_path()) fs::create_directories(prefix.parent_path(), error);
  if (!error) return;
  const std::string message = "cannot create the folder " + prefix.parent_path().string() + ": " +
                              error.message() + "; choose another with -o";
  if (is_out_of_space(error)) throw ResourceError(message);
  throw InputError(message);
}

void try_writing(const fs::path& prefix) {
  // The longest name, so that a prefix too long for the file system is found now.
  const fs::path longest = with_suffix(prefix, "_report.html");
  try {
    const StagedFile probe(longest);
  } catch (const ResourceError& error) {
    std::error_code unknown;
    if (fs::space(fs::absolute(longest).parent_path(), unknown).available == 0) throw;
    throw InputError(std::string(error.what()) + "; choose another prefix with -o");
  }
}

void remove_earlier_output(const fs::path& path) {
  std::error_code error;
  fs::remove(path, error);
  if (error) {
    throw InputError("cannot remove the earlier output " + path.string() + ": " + error.message() +
                     "; choose another prefix with -o");
  }
}

}  // namespace

std::string verdict_mark(const Result& result) {
  return std::string("sixfold verdict: ") + name_of(result.verdict);
}

std::vector<std::string> suffixes_of(const Result& result) {
  std::vector<std::string> suffixes;
  for (const OutputKind& kind : kKinds)
    if (kind.has_content(result)) suffixes.emplace_back(kind.suffix);
  return suffixes;
}

std::optional<std::string> output_content(const Result& result, std::string_view suffix) {
  const auto* kind = std::ranges::find(kKinds, suffix, &OutputKind::suffix);
  if (kind == kKinds.end() || !kind->has_content(result)) return std::nullopt;
  std::string content;
  StagedFile file = StagedFile::in_memory(content);
  ThreadPool threads(1);
  kind->write(result, file, threads);
  return content;
}

void prepare_folder_of(const fs::path& prefix) {
  create_folder_of(prefix);
  try_writing(prefix);
}

void write_screen_table(const fs::path& prefix, const Protection& protection, std::string_view table) {
  check_replaceable(prefix, kScreenSuffix, protection);
  write_file_atomically(with_suffix(prefix, kScreenSuffix), table);
}

void withdraw_verdict(const fs::path& prefix, const Protection& protection) {
  check_outputs(prefix, protection);
  const fs::path path = with_suffix(prefix, kResultSuffix);
  if (std::error_code absent; fs::exists(fs::symlink_status(path, absent))) remove_earlier_output(path);
}

void write_failure(const fs::path& prefix, const Protection& protection, const std::string& message) {
  Outputs outputs(prefix, protection);
  ThreadPool threads(1);
  Result failed;
  failed.error_reason = with_base_names(message, prefix, protection.inputs);
  outputs.stage(failed, threads);
  outputs.commit("{}");
}

std::string with_base_names(std::string message, const fs::path& prefix, std::vector<fs::path> inputs) {
  inputs.push_back(prefix);
  // Longest first, since a folder's path begins those of its files.
  std::ranges::sort(inputs, std::greater(), [](const fs::path& path) { return path.native().size(); });
  for (const fs::path& path : inputs) {
    const fs::path name = path.has_filename() ? path.filename() : path.parent_path().filename();
    if (path.has_parent_path() && !name.empty()) gemmi::replace_all(message, path.string(), name.string());
  }
  return message;
}

std::vector<fs::path> output_paths(const fs::path& prefix) {
  std::vector<fs::path> paths;
  for (const std::string& suffix : output_suffixes()) paths.push_back(with_suffix(prefix, suffix));
  return paths;
}

void remove_staged_outputs(const fs::path& prefix) {
  for (const fs::path& path : output_paths(prefix)) remove_quietly(staging_path(path));
}

Outputs::Outputs(fs::path prefix, Protection protection)
    : prefix_(std::move(prefix)), protection_(std::move(protection)) {
  check_name(prefix_);
  // A prefix such as new/../x leads to its files only once the folder is there.
  create_folder_of(prefix_);
  given_up_ = check_outputs(prefix_, protection_);
  try_writing(prefix_);
  const std::vector<std::string> suffixes = suffixes_claimed(prefix_, protection_);
  for (auto suffix = suffixes.rbegin(); suffix != suffixes.rend(); ++suffix) {
    if (*suffix == kResultSuffix || std::ranges::count(given_up_, *suffix) == 0)
      remove_earlier_output(with_suffix(prefix_, *suffix));
  }
  remove_staged_outputs(prefix_);
}

Outputs::~Outputs() { discard(); }

void Outputs::discard() {
  if (!committed_)
    for (const fs::path& path : paths()) remove_quietly(staging_path(path));
  staged_.clear();
  committed_ = false;
}

void Outputs::stage(const Result& result, ThreadPool& threads, bool no_maps) {
  discard();
  std::vector<const OutputKind*> kinds;
  for (const OutputKind& kind : kKinds) {
    if (!kind.has_content(result) || (no_maps && std::string_view(kind.suffix).ends_with(".ccp4"))) continue;
    kinds.push_back(&kind);
    staged_.emplace_back(kind.suffix);
  }
  seals_.assign(kinds.size(), "");
  failed_ = result.verdict == Verdict::Error;
  try {
    threads.for_each(kinds.size(), [&](std::size_t i) {
      const fs::path path = with_suffix(prefix_, staged_[i]);
      StagedFile file(path);
      kinds[i]->write(result, file, threads);
      file.close();
      seals_[i] = seal_of(staging_path(path));
    });
  } catch (...) {
    discard();
    throw;
  }
}

void Outputs::commit(const std::string& run_json) {
  auto record = nlohmann::ordered_json::parse(run_json);
  // PREFIX.json is last, and needs no seal: its layout is proof enough.
  for (std::size_t i = 0; i + 1 < staged_.size(); ++i) record[kSealsKey][staged_[i]] = seals_[i];
  const bool has_table = is_own_result(prefix_, kScreenSuffix);
  if (has_table) record[kSealsKey][kScreenSuffix] = seal_of(with_suffix(prefix_, kScreenSuffix));
  staged_.insert(staged_.begin(), kRunSuffix);
  const std::vector<fs::path> finals = paths();
  std::size_t moved = 0;
  try {
    StagedFile file(finals.front());
    file.write(record.dump(2) + "\n");
    file.close();
    for (const std::string& suffix : staged_) check_replaceable(prefix_, suffix, protection_);
    for (const std::string& suffix : given_up_)
      if (!failed_ && !(has_table && suffix == kScreenSuffix)) remove_quietly(with_suffix(prefix_, suffix));
    for (; moved < finals.size(); ++moved) move_into_place(finals[moved]);
  } catch (...) {
    for (std::size_t i = 0; i < moved; ++i) remove_quietly(finals[i]);
    discard();
    throw;
  }
  committed_ = true;
}

std::vector<fs::path> Outputs::paths() const {
  std::vector<fs::path> finals;
  finals.reserve(staged_.size());
  for (const std::string& suffix : staged_) finals.push_back(with_suffix(prefix_, suffix));
  return finals;
}

}  // namespace sixfold

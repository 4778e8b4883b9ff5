#include "sixfold/report/outputs.hpp"

#include <array>
#include <system_error>
#include <utility>

#include "sixfold/core/errors.hpp"
#include "sixfold/report/model_files.hpp"
#include "sixfold/report/text.hpp"
#include "writers.hpp"

namespace sixfold {
namespace {

namespace fs = std::filesystem;

constexpr const char* kRunSuffix = "_run.json";
constexpr const char* kResultSuffix = ".json";

struct OutputKind {
  const char* suffix;
  bool (*has_content)(const Result&);
  Writer* write;
};

bool always(const Result& /*result*/) { return true; }
bool has_model(const Result& result) { return result.model && result.data.space_group != nullptr; }
bool has_pdb_model(const Result& result) {
  return has_model(result) && beyond_pdb_format(*result.model).empty();
}
bool has_maps(const Result& result) {
  return has_model(result) && result.finish && !result.finish->shells.empty();
}
bool has_hklf(const Result& result) { return has_maps(result) && fits_hklf_format(*result.finish); }
bool has_search(const Result& result) { return !result.copies.empty() || !result.steps.empty(); }

template <std::string (*Render)(const Result&)>
void write_text(const Result& result, StagedFile& file, ThreadPool& /*threads*/) {
  file.write(Render(result));
}

// The slowest come first, since threads take them in order. PREFIX.json must be last.
constexpr std::array kKinds{
    OutputKind{"_model.cif", has_model, write_model_cif},
    OutputKind{"_report.html", always, write_page},
    OutputKind{"_2fofc.ccp4", has_maps, write_weighted_map},
    OutputKind{"_fofc.ccp4", has_maps, write_difference_map},
    OutputKind{".mtz", has_maps, write_mtz},
    OutputKind{".h5", has_search, write_search_file},
    OutputKind{".hkl", has_hklf, write_hklf},
    OutputKind{"_model.pdb", has_pdb_model, write_model_pdb},
    OutputKind{"_report.txt", always, write_text<text_report>},
    OutputKind{kResultSuffix, always, write_text<result_json>},
};

fs::path with_suffix(const fs::path& prefix, const char* suffix) { return prefix.native() + suffix; }

void remove_quietly(const fs::path& path) {
  std::error_code ignored;
  fs::remove(path, ignored);
}

bool is_out_of_space(const std::error_code& error) {
  return error == std::errc::no_space_on_device || error.value() == EDQUOT;
}

void create_folder_of(const fs::path& prefix) {
  const fs::path name = prefix.filename();
  if (name.empty() || name == "." || name == "..") {
    throw InputError("the output prefix '" + prefix.string() +
                     "' names a folder; add a name for the files, as in -o " + (prefix / "job").string());
  }
  std::error_code error;
  if (prefix.has_parent_path()) fs::create_directories(prefix.parent_path(), error);
  if (!error) return;
  const std::string message = "cannot create the folder " + prefix.parent_path().string() + ": " +
                              error.message() + "; choose another with -o";
  if (is_out_of_space(error)) throw ResourceError(message);
  throw InputError(message);
}

/// Compares files, not names, so that links of either kind and in either direction are seen.
void refuse_to_replace(const fs::path& output, const std::vector<fs::path>& inputs) {
  std::error_code ignored;
  if (!fs::exists(output, ignored)) return;
  if (fs::is_directory(fs::symlink_status(output, ignored)))
    throw InputError("the output " + output.string() + " is a folder; choose another prefix with -o");
  for (const fs::path& input : inputs) {
    if (fs::equivalent(output, input, ignored)) {
      throw InputError("the output " + output.string() + " would replace the input " + input.string() +
                       "; choose another prefix with -o");
    }
  }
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

const char* name_of(Verdict verdict) {
  constexpr std::array kNames{"solved", "partial", "uncertain", "no_solution", "error"};
  return kNames.at(static_cast<std::size_t>(verdict));
}

const char* name_of(Route route) { return route == Route::RigidBody ? "rigid_body" : "mr"; }

std::string verdict_mark(const Result& result) {
  return std::string("sixfold verdict: ") + name_of(result.verdict);
}

fs::path ranking_path(const fs::path& prefix) { return with_suffix(prefix, "_screen.tsv"); }

std::vector<fs::path> output_paths(const fs::path& prefix) {
  std::vector<fs::path> paths{with_suffix(prefix, kRunSuffix), ranking_path(prefix)};
  for (const OutputKind& kind : kKinds) paths.push_back(with_suffix(prefix, kind.suffix));
  return paths;
}

void remove_staged_outputs(const fs::path& prefix) {
  for (const fs::path& path : output_paths(prefix)) remove_quietly(staging_path(path));
}

Outputs::Outputs(fs::path prefix, const std::vector<fs::path>& inputs) : prefix_(std::move(prefix)) {
  create_folder_of(prefix_);
  const std::vector<fs::path> outputs = output_paths(prefix_);
  for (const fs::path& output : outputs) {
    refuse_to_replace(output, inputs);
    refuse_to_replace(staging_path(output), inputs);
  }
  try_writing(prefix_);
  for (auto output = outputs.rbegin(); output != outputs.rend(); ++output) remove_earlier_output(*output);
  remove_staged_outputs(prefix_);
}

Outputs::~Outputs() { discard(); }

void Outputs::discard() {
  if (!committed_)
    for (const fs::path& path : staged_) remove_quietly(staging_path(path));
  staged_.clear();
  committed_ = false;
}

void Outputs::stage(const Result& result, ThreadPool& threads) {
  discard();
  std::vector<const OutputKind*> kinds;
  for (const OutputKind& kind : kKinds) {
    if (!kind.has_content(result)) continue;
    kinds.push_back(&kind);
    staged_.push_back(with_suffix(prefix_, kind.suffix));
  }
  try {
    threads.for_each(kinds.size(), [&](std::size_t i) {
      StagedFile file(staged_[i]);
      kinds[i]->write(result, file, threads);
      file.close();
    });
  } catch (...) {
    discard();
    throw;
  }
}

void Outputs::commit(const std::string& run_json) {
  staged_.insert(staged_.begin(), with_suffix(prefix_, kRunSuffix));
  std::size_t moved = 0;
  try {
    StagedFile file(staged_.front());
    file.write(run_json);
    file.close();
    for (; moved < staged_.size(); ++moved) move_into_place(staged_[moved]);
  } catch (...) {
    for (std::size_t i = 0; i < moved; ++i) remove_quietly(staged_[i]);
    discard();
    throw;
  }
  committed_ = true;
}

std::vector<fs::path> Outputs::paths() const { return staged_; }

}  // namespace sixfold

#include "sixfold/job/load.hpp"

#include <algorithm>
#include <cstdlib>

#include <fmt/format.h>
#include <gemmi/model.hpp>

#include "sixfold/core/errors.hpp"
#include "sixfold/crystal/indexing.hpp"
#include "sixfold/io/read_pae.hpp"

namespace sixfold {
namespace {

namespace fs = std::filesystem;

class Loader {
 public:
  Loader(const LoadWatcher& watcher, const MemoryFiles& memory) : watcher_(watcher), memory_(memory) {}

  ModelFile model(const fs::path& path, const char* role) {
    ModelFile file = read_model(path, memory_);
    list({role, path.filename().string(), file.format, file.notes}, file.warnings);
    return file;
  }

  InputModel component(const ModelRequest& request) {
    InputModel input{search_model({request.file, request.selection, request.pae}, 0), request.settings};
    std::vector<fs::path> names{request.file.filename()};
    for (const ModelSource& source : request.alternatives) {
      input.alternatives.push_back(search_model(source, std::ranges::count(names, source.file.filename())));
      names.push_back(source.file.filename());
    }
    return input;
  }

  std::vector<Sequence> sequences(const fs::path& path) {
    std::vector<Sequence> chains = read_sequences(path, memory_);
    list({"sequence", path.filename().string(), "sequence", {}});
    return chains;
  }

  /// A `placed` model lends its cell and group to data that have none.
  ReflectionData data(const Request& request, const ModelFile* placed) {
    ReflectionOptions options = reflection_options_of(request);
    if (placed != nullptr && placed->space_group != nullptr) {
      options.model_cell = placed->cell;
      options.model_space_group = placed->space_group;
    }
    ReflectionFile file = reflections(request.data, options);
    list({"data", request.data.filename().string(), file.format, file.notes}, file.warnings);
    return std::move(file.data);
  }

  ReflectionData flag_donor(const Request& request, const ReflectionData& data) {
    const fs::path& path = request.free_from;
    ReflectionFile donor = reflections(path, {.labels = request.donor_labels,
                                              .model_cell = data.cell,
                                              .model_space_group = data.space_group,
                                              .free_value = request.donor_free_value,
                                              .for_flags = true});
    const std::string name = path.filename().string();
    if (std::ranges::count(donor.data.reflections, FreeFlag::Free, &Reflection::flag) == 0)
      throw InputError(name + ": it has no free flags for --free-from to take");
    if (find_indexings(donor.data.cell, *donor.data.space_group, data.cell, *data.space_group).empty()) {
      throw InputError(name +
                       ": its cell or point group is not the data's, so --free-from cannot take its flags");
    }
    list({"free flags", name, donor.format, {}});
    return std::move(donor.data);
  }

  const Remarks& remarks() const { return remarks_; }

 private:
  /// Alternatives from several folders, or parts of one file, may have one name.
  ModelFile search_model(const ModelSource& source, std::ptrdiff_t namesakes) {
    ModelFile file = read_model(source.file, memory_);
    if (namesakes > 0) file.name += fmt::format(" ({})", namesakes + 1);
    if (!source.selection.is_everything())
      file.notes.push_back(fmt::format("{}: only {} is used", file.name, setting_of(source.selection)));
    list({"model", file.name, file.format, file.notes}, file.warnings);
    if (!source.pae.empty()) file.aligned_errors = aligned_errors(source.pae, file);
    if (source.selection.is_everything()) return file;
    try {
      file.structure = std::make_shared<gemmi::Structure>(select_part(*file.structure, source.selection));
    } catch (const InputError& error) {
      throw InputError(file.name + ": " + error.what());
    }
    file.chains_chosen = !source.selection.chains.empty();
    return file;
  }

  std::shared_ptr<const AlignedErrors> aligned_errors(const fs::path& path, const ModelFile& model) {
    ErrorMatrix matrix = read_pae(path, memory_);
    const std::string name = path.filename().string();
    list({"pae", name, "JSON", {}});
    try {
      return std::make_shared<AlignedErrors>(match_to_residues(std::move(matrix), *model.structure));
    } catch (const InputError& error) {
      throw InputError(
          fmt::format("{} does not fit {}: {}; give the whole prediction, and cut it with residues=", name,
                      model.name, error.what()));
    }
  }

  ReflectionFile reflections(const fs::path& path, const ReflectionOptions& options) const {
    ReflectionFile file = read_reflections(path, options, memory_);
    if (!file.companion_mtz.empty() && watcher_.on_companion) watcher_.on_companion(file.companion_mtz);
    return file;
  }

  void list(const InputSummary& input, const std::vector<std::string>& warnings = {}) {
    remarks_.inputs.insert(input.role == "data" ? remarks_.inputs.begin() : remarks_.inputs.end(), input);
    remarks_.add_warnings(warnings);
    if (watcher_.on_read) watcher_.on_read(remarks_);
  }

  const LoadWatcher& watcher_;
  const MemoryFiles& memory_;
  Remarks remarks_;
};

/// Empty if it is not set.
fs::path monomer_library() {
  const char* folder = std::getenv("CLIBD_MON");
  return folder != nullptr ? folder : "";
}

/// Its errors go into the ranking, and result files name inputs by their base names.
ModelFile read_library_model(const fs::path& path) {
  try {
    return read_model(path);
  } catch (const InputError& error) {
    std::string message = error.what();
    if (message.starts_with(path.string()))
      message.replace(0, path.string().size(), path.filename().string());
    throw InputError(message);
  }
}

}  // namespace

Inputs load(const Request& request, const LoadWatcher& watcher) {
  Loader loader(watcher, request.memory);
  Inputs inputs{.settings = request.settings, .data_name = request.data.filename().string()};
  for (const ModelRequest& model : request.models) inputs.models.push_back(loader.component(model));
  if (!request.fixed.empty()) inputs.fixed = loader.model(request.fixed, "fixed");
  if (!request.reference.empty()) inputs.reference = loader.model(request.reference, "reference");
  for (const fs::path& path : request.sequences)
    std::ranges::move(loader.sequences(path), std::back_inserter(inputs.sequences));

  const ModelFile* first_model = inputs.models.empty() ? nullptr : &inputs.models.front().file;
  inputs.data = loader.data(request, inputs.fixed ? &*inputs.fixed : first_model);
  if (!request.free_from.empty()) inputs.flag_donor = loader.flag_donor(request, inputs.data);
  inputs.remarks = loader.remarks();
  inputs.dictionaries = dictionaries_of(request);
  if (wants_refinement(request.settings) && !monomer_library().empty() &&
      inputs.dictionaries == request.restraints)
    inputs.remarks.add_warnings({"CLIBD_MON is not a folder, so no monomer library is taken from it."});
  return inputs;
}

ReflectionOptions reflection_options_of(const Request& request) {
  return {.cell = request.cell,
          .space_group = request.space_group,
          .labels = request.labels,
          .dataset = request.dataset,
          .free_value = request.free_value,
          .reindex = request.reindex};
}

std::vector<fs::path> dictionaries_of(const Request& request) {
  std::vector<fs::path> paths = request.restraints;
  if (std::error_code absent; fs::is_directory(monomer_library(), absent)) paths.push_back(monomer_library());
  return paths;
}

std::vector<fs::path> list_library(const fs::path& folder) {
  std::error_code error;
  std::vector<fs::path> files;
  for (fs::directory_iterator item(folder, error); !error && item != fs::directory_iterator();
       item.increment(error)) {
    std::error_code ignored;
    if (!item->is_directory(ignored) && !item->path().filename().string().starts_with('.'))
      files.push_back(item->path());
  }
  std::ranges::sort(files);
  return files;
}

ModelLibrary library_of(const fs::path& folder, std::span<const fs::path> files) {
  if (files.empty()) throw InputError(folder.string() + ": --library is not a folder with files in it");
  ModelLibrary library{.name = folder.string()};
  for (const fs::path& file : files)
    library.models.push_back({file.filename().string(), [file] { return read_library_model(file); }});
  return library;
}

}  // namespace sixfold

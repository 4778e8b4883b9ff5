// The rows of a batch that has no manifest.
#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>
#include <gemmi/util.hpp>

#include "sixfold/core/errors.hpp"
#include "sixfold/report/text.hpp"
#include "sixfold/service/batch/manifest.hpp"

namespace sixfold {
namespace {

namespace fs = std::filesystem;

/// The file's name with no extension, after the names of its `folders` nearest folders.
std::string id_with(fs::path path, int folders) {
  if (gemmi::iends_with(path, ".gz")) path.replace_extension();
  std::string id = path.stem();
  for (; folders > 0 && path.parent_path().has_filename(); --folders) {
    path = path.parent_path();
    id.insert(0, path.filename().string() + "_");
  }
  id = printable(id);
  std::ranges::replace(id, '\\', '_');
  if (id.starts_with('.')) id.front() = '_';
  return id;
}

struct NamedFile {
  std::string given;
  fs::path path;
  int folders = 0;

  std::string id() const { return id_with(path, folders); }
};

/// Returns whether any id changed.
bool lengthen_shared_ids(std::vector<NamedFile>& files) {
  std::map<std::string, std::vector<NamedFile*>> by_id;
  for (NamedFile& file : files) by_id[file.id()].push_back(&file);
  for (const auto& [id, sharers] : by_id) {
    if (sharers.size() == 1) continue;
    for (NamedFile* file : sharers) ++file->folders;
    if (std::ranges::all_of(sharers, [&](const NamedFile* file) { return file->id() == id; })) {
      throw InputError(fmt::format("{} and {} would have one id; leave one out, or name them in a manifest",
                                   sharers[0]->given, sharers[1]->given));
    }
  }
  return by_id.size() < files.size();
}

}  // namespace

std::vector<ManifestRow> rows_for_data_files(const std::vector<std::string>& paths) {
  std::vector<NamedFile> files;
  std::set<fs::path> seen;
  for (const std::string& given : paths) {
    const fs::path path = fs::absolute(given).lexically_normal();
    if (seen.insert(path).second) files.push_back({given, path});
  }
  for (bool changed = true; changed;) changed = lengthen_shared_ids(files);

  std::vector<ManifestRow> rows;
  for (const NamedFile& file : files) {
    if (const char* objection = objection_to_id(file.id())) {
      throw InputError(
          fmt::format("{}: its id {}; rename the file, or name it in a manifest", file.given, objection));
    }
    rows.push_back({.id = file.id(), .data = file.given});
  }
  return rows;
}

}  // namespace sixfold

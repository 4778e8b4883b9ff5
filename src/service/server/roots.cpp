#include "roots.hpp"

#include <algorithm>
#include <system_error>

#include <fmt/format.h>

#include "prefixes.hpp"
#include "refusal.hpp"
#include "sixfold/report/outputs.hpp"
#include "sixfold/service/batch/system.hpp"

namespace sixfold {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> resolve_roots(const std::vector<fs::path>& roots) {
  std::vector<fs::path> resolved;
  for (const fs::path& root : roots) {
    std::error_code error;
    if (!fs::is_directory(root, error))
      throw InputError(root.string() + ": a root must be a folder that exists");
    resolved.push_back(resolve_links(root));
  }
  return resolved;
}

/// How long the deepest of the folders that hold `path` is; zero if none does.
std::size_t depth_under(const fs::path& path, const std::vector<fs::path>& folders) {
  std::size_t depth = 0;
  for (const fs::path& folder : folders) {
    if (is_within(path, folder)) depth = std::max(depth, folder.native().size());
  }
  return depth;
}

/// A monomer library's files lie one folder down, and any of them may lead elsewhere.
std::vector<fs::path> links_in_library(const fs::path& folder, int levels = 2) {
  std::vector<fs::path> links;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    if (entry.is_symlink(ignored)) links.push_back(entry.path());
    if (levels == 1 || !entry.is_directory(ignored)) continue;
    const std::vector<fs::path> below = links_in_library(entry.path(), levels - 1);
    links.insert(links.end(), below.begin(), below.end());
  }
  return links;
}

}  // namespace

Roots::Roots(const ServerOptions& options)
    : writable_(resolve_roots(options.roots)),
      read_only_(resolve_roots(options.read_only_roots)),
      private_{resolve_links(options.state), resolve_links(options.socket),
               resolve_links(options.token_file)} {
  if (writable_.empty()) throw InputError("jobs need somewhere to write; give --root");
  for (const fs::path& root : writable_) {
    if (is_within(root, private_[0]))
      throw InputError(root.string() + ": a root cannot lie in the state folder");
  }
}

JobFiles Roots::admit(const JobWords& job) const {
  JobFiles files = files_of(job);
  for (const fs::path& input : files.inputs) {
    for_reading(input);
    for (const fs::path& link : links_in_library(input)) for_reading(link);
  }
  if (files.prefix.empty()) throw InputError("the job has nowhere to write; give -o PREFIX");
  check_path_size(files.prefix);
  check_prefix_length(files.prefix);
  // Folders are created as the prefix spells them, so `new/../x` would make one that no check has seen.
  fs::path walked;
  for (const fs::path& part : files.prefix.parent_path()) {
    std::error_code error;
    walked /= part;
    if (!fs::exists(walked, error)) for_writing(walked);
  }
  files.prefix = for_writing(files.prefix.parent_path()) / files.prefix.filename();
  for (const fs::path& output : output_paths(files.prefix)) for_writing(output);
  return files;
}

fs::path Roots::for_reading(const fs::path& path) const {
  check_path_size(path);
  fs::path resolved = resolve_links(path);
  if (depth_under(resolved, private_) > 0 ||
      depth_under(resolved, writable_) + depth_under(resolved, read_only_) == 0) {
    throw Refusal(status::kForbidden,
                  path.string() + ": outside the server's roots; move it, or serve with another --root");
  }
  return resolved;
}

/// Where roots are nested, the inner one decides.
fs::path Roots::for_writing(const fs::path& path) const {
  fs::path resolved = for_reading(path);
  if (depth_under(resolved, read_only_) >= depth_under(resolved, writable_)) {
    throw Refusal(status::kForbidden,
                  path.string() + ": under a read-only root; choose another prefix with -o");
  }
  return resolved;
}

std::string Roots::describe() const {
  std::string text;
  for (const fs::path& root : writable_) text += (text.empty() ? "" : ", ") + root.string();
  for (const fs::path& root : read_only_) text += fmt::format(", {} (read only)", root.string());
  return text;
}

}  // namespace sixfold

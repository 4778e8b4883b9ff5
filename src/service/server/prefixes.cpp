#include "prefixes.hpp"

#include <climits>

#include "sixfold/core/errors.hpp"
#include "sixfold/report/atomic_file.hpp"
#include "sixfold/report/outputs.hpp"

namespace sixfold {

std::vector<PrefixClash> clashes_of(const std::filesystem::path& prefix) {
  std::vector<std::filesystem::path> needed = output_paths(prefix);
  for (auto folder = prefix.parent_path(); folder.has_relative_path(); folder = folder.parent_path())
    needed.push_back(folder);
  std::vector<PrefixClash> clashes;
  for (const std::string suffix : output_paths("")) {
    for (const std::filesystem::path& file : needed) {
      const std::string& name = file.native();
      if (name.ends_with(suffix) && name != prefix.native() + suffix)
        clashes.push_back({name.substr(0, name.size() - suffix.size()), file});
    }
  }
  return clashes;
}

void check_prefix_length(const std::filesystem::path& prefix) {
  for (const std::filesystem::path& output : output_paths(prefix)) {
    const std::filesystem::path staged = staging_path(output);
    bool fits = staged.native().size() < PATH_MAX;
    for (const std::filesystem::path& part : staged) fits = fits && part.native().size() <= NAME_MAX;
    if (!fits) throw InputError("the output prefix is too long for the file system; choose another with -o");
  }
}

}  // namespace sixfold

#include "sixfold/report/ownership.hpp"

#include <system_error>

#include <fmt/format.h>

#include "own_files.hpp"
#include "seals.hpp"
#include "sixfold/core/errors.hpp"
#include "sixfold/report/atomic_file.hpp"

namespace sixfold {
namespace {

namespace fs = std::filesystem;

Owner owner_of(const fs::path& prefix, std::string_view suffix, bool simulating,
               std::string_view replacement) {
  const fs::path path = fs::path(prefix) += suffix;
  std::error_code error;
  const fs::file_status status = fs::symlink_status(path, error);
  if (!fs::exists(status)) return Owner::Nobody;
  if (!fs::is_regular_file(status)) return Owner::User;
  const std::uintmax_t size = fs::file_size(path, error);
  if (size == 0) return Owner::Nobody;
  const bool is_own = (size == replacement.size() && read_start(path, size) == replacement) ||
                      is_own_result(prefix, suffix) || (simulating && is_simulated(prefix, suffix));
  return is_own ? Owner::Sixfold : Owner::User;
}

/// A link that leads nowhere has no identity but its place.
bool is_same_file(const fs::path& one, const fs::path& other) {
  std::error_code ignored;
  return fs::equivalent(one, other, ignored) ||
         (one.filename() == other.filename() &&
          fs::equivalent(fs::absolute(one).parent_path(), fs::absolute(other).parent_path(), ignored));
}

}  // namespace

void refuse_to_replace_input(const fs::path& output, const std::vector<fs::path>& inputs) {
  for (const fs::path& written : {output, staging_path(output)}) {
    std::error_code ignored;
    if (!fs::exists(fs::symlink_status(written, ignored))) continue;
    for (const fs::path& input : inputs) {
      if (!is_same_file(written, input)) continue;
      throw InputError(fmt::format("the output {} would replace the input {}; choose another with -o",
                                   written.string(), input.string()));
    }
  }
}

Owner check_replaceable(const fs::path& prefix, std::string_view suffix, const Protection& protection,
                        std::string_view replacement) {
  const fs::path path = fs::path(prefix) += suffix;
  std::error_code ignored;
  if (fs::is_directory(path, ignored))
    throw InputError(fmt::format("the output {} is a folder; choose another with -o", path.string()));
  refuse_to_replace_input(path, protection.inputs);
  const Owner owner = owner_of(prefix, suffix, protection.simulating, replacement);
  if (owner == Owner::User && !protection.overwrite) {
    throw InputError(fmt::format(
        "{} exists, and is not {} as sixfold wrote it; choose another output with -o, or give --overwrite to "
        "replace it",
        path.string(), protection.simulating ? "a file" : "a result"));
  }
  return owner;
}

}  // namespace sixfold

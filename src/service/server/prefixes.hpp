// Which output prefixes get in each other's way. It all follows from `output_paths`.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace sixfold {

struct PrefixClash {
  std::string rival;           ///< The other prefix.
  std::filesystem::path file;  ///< An output of the rival's, and an output or a folder of ours.
};

/// For an absolute prefix, such as a/x_run for a/x: each writes a/x_run.json.
std::vector<PrefixClash> clashes_of(const std::filesystem::path& prefix);

/// Throws InputError if the name or path of any output would be too long for the system.
void check_prefix_length(const std::filesystem::path& prefix);

}  // namespace sixfold

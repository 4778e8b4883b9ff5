// Inputs that a caller holds in memory.
#pragma once

#include <filesystem>
#include <map>
#include <string_view>

namespace sixfold {

/// Contents, not gzipped, that readers take in place of the files at these paths.
using MemoryFiles = std::map<std::filesystem::path, std::string_view>;

}  // namespace sixfold

// Reads predicted aligned errors, as AlphaFold 2 and 3, the AlphaFold database and ColabFold write them.
#pragma once

#include <filesystem>

#include "sixfold/io/memory_files.hpp"
#include "sixfold/model/aligned_errors.hpp"

namespace sixfold {

/// Throws InputError.
ErrorMatrix read_pae(const std::filesystem::path& path, const MemoryFiles& memory = {});

}  // namespace sixfold

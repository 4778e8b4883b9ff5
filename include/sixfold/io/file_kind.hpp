// Tells data from models by content.
#pragma once

#include <filesystem>

namespace sixfold {

enum class FileKind { Reflections, Model, Sequence, Instructions, AlignedErrors };

/// Judged from the file's beginning. What is of no other kind counts as reflections, whose
/// reader says what is wrong with it. Throws InputError.
FileKind file_kind(const std::filesystem::path& path);

}  // namespace sixfold

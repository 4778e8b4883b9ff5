// Says what is read from a file of data, a model, a sequence or SHELX instructions, and what is guessed.
#pragma once

#include <filesystem>
#include <string>

#include "sixfold/core/thread_pool.hpp"
#include "sixfold/io/read_reflections.hpp"

namespace sixfold {

/// The same facts for people and for scripts. Both end with a newline.
struct Inspection {
  std::string text;
  std::string json;
};

/// Data too few to analyse are still described. Throws InputError for a file that cannot be read.
Inspection inspect_file(const std::filesystem::path& path, const ReflectionOptions& options,
                        ThreadPool& threads);

}  // namespace sixfold

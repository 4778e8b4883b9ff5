// The `sixfold` program.
#pragma once

#include <string>
#include <vector>

namespace sixfold {

/// Runs the command in `words`, which are those after the program's name, and ends the process.
[[noreturn]] void run_command_line(const std::vector<std::string>& words);

}  // namespace sixfold

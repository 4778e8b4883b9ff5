// Whether outputs are whole, for when no checksums were recorded: their supervisor was killed first, or was
// of release 0.1.
#pragma once

#include <filesystem>

namespace sixfold {

/// False if a file that PREFIX_run.json lists is missing, or if any output stops before its format's end.
bool outputs_look_whole(const std::filesystem::path& prefix);

}  // namespace sixfold

// Sizes in bytes, for people.
#pragma once

#include <cstdint>
#include <string>

namespace sixfold {

/// Like "1.9 GB", where a GB is 10⁹ bytes.
std::string readable_bytes(std::uint64_t bytes);

}  // namespace sixfold

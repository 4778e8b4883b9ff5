#include "sixfold/core/bytes.hpp"

#include <fmt/format.h>

namespace sixfold {

std::string readable_bytes(std::uint64_t bytes) {
  const auto value = static_cast<double>(bytes);
  if (value >= 1e9) return fmt::format("{:.1f} GB", value / 1e9);
  return value >= 1e6 ? fmt::format("{:.1f} MB", value / 1e6) : fmt::format("{} bytes", bytes);
}

}  // namespace sixfold

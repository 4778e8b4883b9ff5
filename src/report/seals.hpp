// A seal is a record of checksums by which sixfold knows a file that it wrote. ownership.hpp declares the
// functions that make them.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace sixfold {

/// Of each checksum, in hexadecimal.
inline constexpr std::size_t kSealDigits = 8;

/// Begins the lines of a simulated MTZ's history that vouch for its files.
inline constexpr std::string_view kSimulationSealMark = "sixfold checksum ";

/// Whether the file is the one that `seal_of` saw, or that one cut short.
bool fits_seal(const std::filesystem::path& path, const std::string& seal);

/// At most `count` bytes. These three give none for what is not a regular file.
std::string read_start(const std::filesystem::path& path, std::size_t count);
std::string read_end(const std::filesystem::path& path, std::size_t count);
std::string read_whole(const std::filesystem::path& path);

}  // namespace sixfold

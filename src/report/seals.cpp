#include "seals.hpp"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <system_error>
#include <vector>

#include <fmt/format.h>
#include <gemmi/util.hpp>
#include <zlib.h>

#include "sixfold/report/ownership.hpp"

namespace sixfold {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kTailBytes = 16;

std::uintmax_t size_or_zero(const fs::path& path) {
  std::error_code error;
  const std::uintmax_t size = fs::file_size(path, error);
  return error ? 0 : size;
}

uLong add_to_crc(uLong crc, std::string_view bytes) {
  return crc32_z(crc, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

std::string tail_checksum(const fs::path& path) {
  return fmt::format("{:08x}", add_to_crc(0, read_end(path, kTailBytes)));
}

/// The CRC-32 of ever longer beginnings of a file that had `whole` bytes, as far as it still goes. Their
/// lengths double until they grow by a 32nd of the whole.
std::string running_checksums(const fs::path& path, std::uintmax_t whole) {
  std::ifstream file(path, std::ios::binary);
  std::string checksums;
  std::string piece;
  uLong crc = 0;
  for (std::uintmax_t done = 0; done < whole; done += piece.size()) {
    piece.resize(std::min({done + 1, whole / 32 + 1, whole - done}));
    if (!file.read(piece.data(), std::ssize(piece))) break;
    crc = add_to_crc(crc, piece);
    checksums += fmt::format("{:08x}", crc);
  }
  return checksums;
}

}  // namespace

std::string read_start(const fs::path& path, std::size_t count) {
  // Its size is zero if it is a named pipe, which is then never opened.
  std::string bytes(std::min<std::uintmax_t>(count, size_or_zero(path)), '\0');
  if (!bytes.empty())
    bytes.resize(std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes)).gcount());
  return bytes;
}

std::string read_end(const fs::path& path, std::size_t count) {
  std::string bytes(std::min<std::uintmax_t>(count, size_or_zero(path)), '\0');
  std::ifstream file(path, std::ios::binary);
  file.seekg(-std::ssize(bytes), std::ios::end).read(bytes.data(), std::ssize(bytes));
  return bytes;
}

std::string read_whole(const fs::path& path) { return read_start(path, size_or_zero(path)); }

std::string seal_of(const fs::path& file) {
  const std::uintmax_t size = size_or_zero(file);
  return fmt::format("{}:{}:{}", size, tail_checksum(file), running_checksums(file, size));
}

std::string simulation_seal(std::string_view suffix, std::string_view content) {
  return fmt::format("{}{} {:08x}", kSimulationSealMark, suffix, add_to_crc(0, content));
}

/// A shorter file that ends as the sealed one did was edited, and not cut, unless that ending is only
/// padding.
bool fits_seal(const fs::path& path, const std::string& seal) {
  const std::vector<std::string> parts = gemmi::split_str(seal, ':');
  if (parts.size() != 3) return false;
  const std::uintmax_t whole = std::strtoull(parts[0].c_str(), nullptr, 10);
  const std::uintmax_t size = size_or_zero(path);
  if (size > whole) return false;
  const std::string checksums = running_checksums(path, whole);
  if (size == whole) return checksums == parts[2];
  return checksums.size() >= kSealDigits && parts[2].starts_with(checksums) &&
         (tail_checksum(path) != parts[1] || read_end(path, kTailBytes) == std::string(kTailBytes, '\0'));
}

}  // namespace sixfold

#include "checksums.hpp"

#include <ctime>
#include <fstream>
#include <system_error>
#include <vector>

#include <fmt/format.h>
#include <sys/stat.h>
#include <zlib.h>

#include "sixfold/service/batch/system.hpp"

namespace sixfold {
namespace {

namespace fs = std::filesystem;

/// Some file systems keep times in whole seconds, and there a second change so soon leaves the same stamp.
bool has_just_changed(const fs::path& path) {
  struct stat status{};
  return stat(path.c_str(), &status) != 0 || std::time(nullptr) - status.st_ctim.tv_sec < 2;
}

}  // namespace

std::string checksum_of(const fs::path& path) {
  std::error_code error;
  if (!fs::is_regular_file(path, error)) return "absent";
  std::ifstream file(path, std::ios::binary);
  if (!file) return "unreadable";
  std::vector<char> buffer(1U << 16U);
  uLong crc = 0;
  std::streamsize size = 0;
  while (file.read(buffer.data(), std::ssize(buffer)).gcount() > 0) {
    crc = crc32(crc, reinterpret_cast<const Bytef*>(buffer.data()), file.gcount());
    size += file.gcount();
  }
  return fmt::format("{}:{:08x}", size, crc);
}

std::string change_stamp(const fs::path& path) {
  std::vector<fs::path> steps;
  const fs::path file = resolve_links(path, &steps);
  steps.push_back(file);
  std::string stamp;
  for (const fs::path& step : steps) {
    struct stat status{};
    lstat(step.c_str(), &status);
    // Unlike the time of modification, the time of change cannot be set back.
    stamp += fmt::format("{}@{}.{};", status.st_ino, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
  }
  return stamp;
}

const std::string& ChecksumCache::of(const fs::path& path) {
  const std::string stamp = change_stamp(path);
  Entry& entry = entries_[path];
  if (entry.stamp != stamp) entry = {has_just_changed(path) ? "" : stamp, checksum_of(path)};
  return entry.checksum;
}

}  // namespace sixfold

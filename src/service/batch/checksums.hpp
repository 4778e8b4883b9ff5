// Telling whether a file is the one that was recorded.
#pragma once

#include <filesystem>
#include <map>
#include <string>

namespace sixfold {

/// Its size and CRC, or "absent". By content, since copying a campaign changes every date and `rsync -t`
/// changes none.
std::string checksum_of(const std::filesystem::path& path);

/// Text that changes whenever the file, or a symbolic link on the way to it, is written or replaced, even if
/// it is then put back as it was. It is the same on every machine that mounts the file.
std::string change_stamp(const std::filesystem::path& path);

/// Reads a file that many jobs share only when it has changed.
class ChecksumCache {
 public:
  const std::string& of(const std::filesystem::path& path);

 private:
  struct Entry {
    std::string stamp;
    std::string checksum;
  };
  std::map<std::filesystem::path, Entry> entries_;
};

}  // namespace sixfold

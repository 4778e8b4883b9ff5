// Files that appear whole or not at all.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace sixfold {

/// The hidden name beside `path` under which it is written. It is the same on every run, so a rerun clears
/// what a kill left; two writers of one path must take turns.
std::filesystem::path staging_path(const std::filesystem::path& path);

/// A new file at `staging_path(path)`. Every method throws ResourceError, naming `path` and the cause.
class StagedFile {
 public:
  explicit StagedFile(std::filesystem::path path);
  /// Touches no disk: what is written is added to `content`. There is nothing to sync or close.
  static StagedFile in_memory(std::string& content) { return StagedFile(&content); }
  /// Removes the file, unless `close` succeeded.
  ~StagedFile();
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;

  void write(std::string_view bytes);
  /// Waits until the bytes are on the disk.
  void sync();
  void close();

 private:
  explicit StagedFile(std::string* content) : content_(content), complete_(true) {}

  std::filesystem::path path_;
  std::string* content_ = nullptr;
  int descriptor_ = -1;
  bool complete_ = false;
};

/// Renames `staging_path(path)` to `path`. Throws ResourceError.
void move_into_place(const std::filesystem::path& path);

/// Replaces `path`, or throws ResourceError and leaves it as it was. The content survives a power cut.
void write_file_atomically(const std::filesystem::path& path, std::string_view content);

}  // namespace sixfold

#include "sixfold/report/atomic_file.hpp"

#include <cerrno>
#include <cstdio>
#include <string>
#include <system_error>
#include <utility>

#include <fcntl.h>
#include <unistd.h>

#include "sixfold/core/errors.hpp"

namespace sixfold {
namespace {

[[noreturn]] void fail_with_errno(const std::filesystem::path& path) {
  const std::string cause = std::generic_category().message(errno);
  throw ResourceError("cannot write " + path.string() + ": " + cause);
}

}  // namespace

std::filesystem::path staging_path(const std::filesystem::path& path) {
  return path.parent_path() / ("." + path.filename().string() + ".partial");
}

StagedFile::StagedFile(std::filesystem::path path) : path_(std::move(path)) {
  // Always a new file: opening an old one would write through a link.
  const std::filesystem::path staged = staging_path(path_);
  ::unlink(staged.c_str());
  descriptor_ = ::open(staged.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor_ < 0) fail_with_errno(path_);
}

StagedFile::~StagedFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
  if (!complete_) ::unlink(staging_path(path_).c_str());
}

void StagedFile::write(std::string_view bytes) {
  if (content_ != nullptr) {
    *content_ += bytes;
    return;
  }
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail_with_errno(path_);
    if (written > 0) bytes.remove_prefix(written);
  }
}

void StagedFile::sync() {
  if (::fsync(descriptor_) != 0 && errno != EINVAL) fail_with_errno(path_);
}

void StagedFile::close() {
  // Network file systems report a full disk only now.
  if (::close(std::exchange(descriptor_, -1)) != 0) fail_with_errno(path_);
  complete_ = true;
}

void move_into_place(const std::filesystem::path& path) {
  const std::filesystem::path staged = staging_path(path);
  if (std::rename(staged.c_str(), path.c_str()) == 0) return;
  const int cause = errno;
  ::unlink(staged.c_str());
  errno = cause;
  fail_with_errno(path);
}

void write_file_atomically(const std::filesystem::path& path, std::string_view content) {
  StagedFile file(path);
  file.write(content);
  file.sync();
  file.close();
  move_into_place(path);
}

}  // namespace sixfold

#include "input_file.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <memory>
#include <system_error>

#include <fmt/format.h>
#include <zlib.h>

#include "sixfold/core/utf8.hpp"
#include "sixfold/io/limits.hpp"
#include "text.hpp"

namespace sixfold::io {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;

constexpr std::size_t chunk_bytes = 1U << 18U;

/// A base name may hold any byte, but a message is one line.
std::string one_line(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' '; }, '?');
  return text;
}

[[noreturn]] void refuse(const std::string& name, std::string_view cause) {
  throw InputError(fmt::format("{}: {}", one_line(name), cause));
}

bool is_mtz(std::string_view bytes) { return bytes.starts_with("MTZ "); }

/// Reads a file, gzipped or not, in chunks.
class Unpacker {
 public:
  explicit Unpacker(const fs::path& path) : name_(path.filename().string()), file_(nullptr, gzclose) {
    std::error_code error;
    const fs::file_status status = fs::status(path, error);
    if (error) refuse(path.string(), "cannot be read: " + error.message() + "; check the path");
    if (fs::is_directory(status)) refuse(path.string(), "is a folder; name a file in it");
    if (!fs::is_regular_file(status)) refuse(path.string(), "is a pipe or a device; save it as a file first");
    stored_bytes_ = fs::file_size(path, error);
    file_.reset(gzopen(path.c_str(), "rbe"));
    if (!file_) refuse(path.string(), "cannot be read: " + std::generic_category().message(errno));
    gzbuffer(file_.get(), chunk_bytes / 4);
  }

  std::uint64_t stored_bytes() const { return stored_bytes_; }
  std::uint64_t bytes_consumed() { return static_cast<std::uint64_t>(gzoffset(file_.get())); }
  bool compressed() { return gzdirect(file_.get()) == 0; }

  /// False at the end of the file.
  bool append_chunk(std::string& bytes) {
    const std::size_t start = bytes.size();
    bytes.resize(start + chunk_bytes);
    const int count = gzread(file_.get(), &bytes[start], chunk_bytes);
    int error = Z_OK;
    gzerror(file_.get(), &error);
    if (error == Z_ERRNO) refuse(name_, "cannot be read: " + std::generic_category().message(errno));
    if (count < 0 || error != Z_OK)
      refuse(name_, fmt::format("the gzip stream is {} after {} bytes; copy the file again",
                                error == Z_BUF_ERROR ? "truncated" : "damaged", bytes_consumed()));
    bytes.resize(start + static_cast<std::size_t>(count));
    return count > 0;
  }

 private:
  std::string name_;
  std::unique_ptr<gzFile_s, int (*)(gzFile)> file_;
  std::uint64_t stored_bytes_ = 0;
};

void check_beginning(const std::string& name, std::string_view bytes) {
  if (bytes.empty()) refuse(name, "the file is empty");
  if (is_mtz(bytes) || is_utf16(bytes)) return;
  for (const auto& [magic, packer] : {std::pair{"BZh"sv, "bzip2"},
                                      {"\xfd\x37zXZ"sv, "xz"},
                                      {"PK\3\4"sv, "zip"},
                                      {"\x28\xb5\x2f\xfd"sv, "zstd"},
                                      {"\x1f\x9d"sv, "compress"},
                                      {"\x1f\x8b"sv, "gzip twice"}})
    if (bytes.starts_with(magic)) refuse(name, fmt::format("is packed with {}; unpack it first", packer));
  if (const std::size_t place = bytes.find('\0'); place != std::string_view::npos)
    refuse(name, fmt::format("byte {}: binary content that is not MTZ; give reflections as MTZ, mmCIF or HKL "
                             "text, and models as PDB or mmCIF",
                             place + 1));
}

/// Follows the size and the lines of a file as it streams past.
class SizeCheck {
 public:
  SizeCheck(std::string name, FileKind kind, std::uint64_t stored_bytes)
      : name_(std::move(name)),
        // JSON is written as one line.
        has_lines_(kind != FileKind::AlignedErrors),
        max_bytes_(kind == FileKind::Reflections     ? limits::max_data_bytes
                   : kind == FileKind::Model         ? limits::max_model_bytes
                   : kind == FileKind::AlignedErrors ? limits::max_pae_bytes
                                                     : limits::max_sequence_bytes),
        // An atom may have an ANISOU line too. A tenth more is left for headers.
        max_lines_((kind == FileKind::Reflections ? limits::max_reflections : 2 * limits::max_atoms) / 10 *
                   11) {
    check_bytes(stored_bytes);
  }

  std::uint64_t bytes() const { return bytes_; }

  void add(std::string_view chunk, std::uint64_t bytes_consumed) {
    if (bytes_ == 0) {
      check_beginning(name_, chunk);
      binary_ = is_mtz(chunk);
    }
    bytes_ += chunk.size();
    check_bytes(bytes_);
    if (bytes_ > limits::large_file_bytes && bytes_ / limits::max_compression_ratio > bytes_consumed)
      refuse(name_,
             fmt::format("unpacks to over {} times its size, which is the limit for large files; if it is "
                         "sound, unpack it first",
                         limits::max_compression_ratio));
    if (binary_ || !has_lines_) return;
    const std::size_t first_end = std::min(chunk.find('\n'), chunk.find('\r'));
    if (line_bytes_ + std::min(first_end, chunk.size()) > limits::max_line_bytes)
      refuse(name_,
             fmt::format("line {}: longer than the limit of {} bytes", lines_ + 1, limits::max_line_bytes));
    line_bytes_ = first_end == std::string_view::npos ? line_bytes_ + chunk.size()
                                                      : chunk.size() - 1 - chunk.find_last_of("\r\n");
    for (std::size_t end = chunk.find('\n'); end != std::string_view::npos; end = chunk.find('\n', end + 1))
      ++lines_;
    if (lines_ > max_lines_) refuse(name_, fmt::format("has more than the limit of {} lines", max_lines_));
  }

 private:
  void check_bytes(std::uint64_t bytes) const {
    if (bytes > max_bytes_) refuse(name_, fmt::format("is larger than the limit of {} bytes", max_bytes_));
  }

  std::string name_;
  bool has_lines_;
  std::uint64_t max_bytes_;
  std::uint64_t max_lines_;
  std::uint64_t bytes_ = 0;
  std::uint64_t lines_ = 0;
  std::uint64_t line_bytes_ = 0;
  bool binary_ = false;
};

std::string read_whole(const fs::path& path, FileKind kind) {
  const std::string name = path.filename().string();
  Unpacker file(path);
  SizeCheck check(name, kind, file.stored_bytes());
  std::string bytes;
  const std::uint64_t likely_bytes = file.stored_bytes() * (file.compressed() ? 5 : 1);
  bytes.reserve(std::min(likely_bytes, limits::large_file_bytes) + 2 * chunk_bytes);
  for (std::size_t start = 0; file.append_chunk(bytes); start = bytes.size()) {
    check.add(std::string_view(bytes).substr(start), file.bytes_consumed());
    if (check.bytes() > limits::large_file_bytes) bytes.clear();
  }
  if (bytes.size() == check.bytes()) return bytes;

  std::string().swap(bytes);
  bytes.reserve(check.bytes() + 2 * chunk_bytes);
  Unpacker again(path);
  while (bytes.size() < check.bytes() && again.append_chunk(bytes)) {
  }
  return bytes;
}

}  // namespace

InputFile::InputFile(const fs::path& path, FileKind kind, const MemoryFiles& memory)
    : name_(path.filename().string()) {
  if (const auto held = memory.find(path); held != memory.end()) {
    content_ = held->second;
  } else {
    path_ = path;
    content_ = read_whole(path, kind);
  }
  normalise_text();
}

InputFile::InputFile(std::string name, std::string content)
    : name_(std::move(name)), content_(std::move(content)) {
  normalise_text();
}

void InputFile::normalise_text() {
  if (is_mtz(content_)) return;
  content_ = to_utf8(std::move(content_));
  if (content_.ends_with('\x1a')) content_.pop_back();  // The end-of-file mark of DOS.
  check_beginning(name_, trim(content_).empty() ? ""sv : content_);
  const std::size_t first_newline = content_.find('\n');
  if (first_newline >= content_.size() - 1) std::ranges::replace(content_, '\r', '\n');
}

void InputFile::fail(std::string_view cause) const { refuse(name_, cause); }

void InputFile::fail_at(std::size_t line, std::string_view cause) const {
  fail(fmt::format("line {}: {}", line, cause));
}

InputFile read_beginning(const fs::path& path) {
  constexpr std::size_t enough = 16 * chunk_bytes;  // The header of a large mmCIF file.
  Unpacker file(path);
  std::string bytes;
  while (bytes.size() < enough && file.append_chunk(bytes) && !is_mtz(bytes)) {
  }
  return {path.filename().string(), std::move(bytes)};
}

}  // namespace sixfold::io

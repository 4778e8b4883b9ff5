// An input file in memory: unpacked, within the limits, and with its text in one encoding.
#pragma once

#include <exception>
#include <filesystem>
#include <string>
#include <string_view>

#include "sixfold/core/errors.hpp"
#include "sixfold/io/file_kind.hpp"
#include "sixfold/io/memory_files.hpp"

namespace sixfold::io {

class InputFile {
 public:
  /// `kind` sets the limits. Throws InputError.
  InputFile(const std::filesystem::path& path, FileKind kind, const MemoryFiles& memory = {});
  /// A file that exists only in memory, and has no companions.
  InputFile(std::string name, std::string content);

  const std::filesystem::path& path() const { return path_; }
  const std::string& name() const { return name_; }
  std::string_view content() const { return content_; }

  [[noreturn]] void fail(std::string_view cause) const;
  [[noreturn]] void fail_at(std::size_t line, std::string_view cause) const;

 private:
  void normalise_text();

  std::filesystem::path path_;
  std::string name_;
  std::string content_;
};

/// The first bytes of a file, unpacked and normalised.
InputFile read_beginning(const std::filesystem::path& path);

/// gemmi reports bad input with standard exceptions. This passes their text to `refuse`.
template <typename Call, typename Refuse>
auto call_gemmi(Call call, Refuse refuse) {
  try {
    return call();
  } catch (const InputError&) {
    throw;
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    refuse(std::string_view(error.what()));
    throw;
  }
}

}  // namespace sixfold::io

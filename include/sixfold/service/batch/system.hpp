// Descriptors, locks and child processes.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace sixfold {

/// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  ~Descriptor();
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }

  int number() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_;
};

/// What `errno` says.
std::string last_error();

/// Empty if the path is not a regular file that can be read.
std::optional<std::string> read_whole_file(const std::filesystem::path& path);

/// Absolute, with symbolic links resolved as far as the path exists. Empty if the links cannot be followed.
/// Those that were followed are added to `links`.
std::filesystem::path resolve_links(const std::filesystem::path& path,
                                    std::vector<std::filesystem::path>* links = nullptr);

/// Throws InputError for a path so deep or long that it must be a mistake, and following it would be slow.
void check_path_size(const std::filesystem::path& path);

/// Whether `path` is `folder` or lies under it. Both have their links resolved already.
bool is_within(const std::filesystem::path& path, const std::filesystem::path& folder);

/// Takes the lock on `file`, or returns no descriptor if another process keeps it for more than a few
/// seconds. Child processes inherit it, so it is free only when the workers of a killed run are gone too.
Descriptor take_lock(const std::filesystem::path& file);

/// With its parents. Throws InputError or ResourceError.
void create_folder(const std::filesystem::path& folder);

/// 32 hexadecimal digits that cannot be guessed.
std::string random_token();

/// The running program.
std::filesystem::path this_program();

struct ChildSetup {
  int input = -1;   ///< Its standard input; by default /dev/null.
  int output = -1;  ///< Its standard output; by default ours.
  int errors = -1;  ///< Its standard error; by default ours.
  /// SIGINT and SIGTERM often go to a whole process group. With this, the child leaves them to its parent.
  bool shielded = false;
  std::vector<std::string_view> drop_variables;  ///< Each NAME=VALUE that starts with one is left out.
};

/// Starts `command`, found on PATH, with no shell. Returns its process id. Throws InputError if there is no
/// such program, and ResourceError otherwise.
int spawn(const std::vector<std::string>& command, const ChildSetup& setup);

/// Waits for the child, and returns its status as waitpid gives it.
int reap(int pid);

struct CommandOutput {
  bool succeeded = false;
  std::string output;
  std::string errors;
};

CommandOutput run_command(const std::vector<std::string>& command,
                          std::vector<std::string_view> drop_variables = {});

}  // namespace sixfold

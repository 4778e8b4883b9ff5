#include "sixfold/service/batch/system.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <climits>
#include <csignal>
#include <system_error>
#include <thread>

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sixfold/core/errors.hpp"

namespace sixfold {
namespace {

namespace fs = std::filesystem;

std::optional<std::string> read_from_start(const Descriptor& file) {
  std::string text;
  std::array<char, 16384> buffer{};
  while (true) {
    const ssize_t count = pread(file.number(), buffer.data(), buffer.size(), static_cast<off_t>(text.size()));
    if (count == 0) return text;
    if (count > 0) text.append(buffer.data(), count);
    if (count < 0 && errno != EINTR) return std::nullopt;
  }
}

std::vector<char*> environment_without(const std::vector<std::string_view>& prefixes) {
  std::vector<char*> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const auto matches = [&](std::string_view prefix) {
      return std::string_view(*variable).starts_with(prefix);
    };
    if (std::ranges::none_of(prefixes, matches)) variables.push_back(*variable);
  }
  variables.push_back(nullptr);
  return variables;
}

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

std::string last_error() { return std::generic_category().message(errno); }

std::optional<std::string> read_whole_file(const fs::path& path) {
  // Opening a named pipe would otherwise wait for a writer.
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (!file || fstat(file.number(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return read_from_start(file);
}

fs::path resolve_links(const fs::path& path, std::vector<fs::path>* links) {
  // weakly_canonical would not do: it stops at a dangling link, and follows none after `missing/..`.
  constexpr int kMostLinks = 40;
  const auto parts_last_first = [](const fs::path& whole) {
    std::vector<fs::path> parts(whole.begin(), whole.end());
    std::ranges::reverse(parts);
    return parts;
  };
  std::vector<fs::path> pending = parts_last_first(fs::absolute(path));
  fs::path resolved;
  for (int followed = 0; !pending.empty();) {
    const fs::path part = std::move(pending.back());
    pending.pop_back();
    if (part.empty() || part == ".") continue;
    if (part == "..") {
      resolved = resolved.parent_path();
      continue;
    }
    std::error_code not_a_link;
    const fs::path target = fs::read_symlink(resolved / part, not_a_link);
    if (not_a_link == std::errc::filename_too_long || (!not_a_link && ++followed > kMostLinks)) return {};
    if (!not_a_link && links != nullptr) links->push_back(resolved / part);
    if (not_a_link) resolved /= part;
    for (fs::path& next : parts_last_first(target)) pending.push_back(std::move(next));
  }
  return resolved;
}

void check_path_size(const fs::path& path) {
  constexpr int kMostFolders = 100;
  constexpr std::size_t kBytesShown = 60;
  if (path.native().size() < PATH_MAX && std::distance(path.begin(), path.end()) <= kMostFolders) return;
  throw InputError(fmt::format("{}...: a path may be at most {} folders deep, and {} bytes long",
                               path.native().substr(0, kBytesShown), kMostFolders, PATH_MAX - 1));
}

bool is_within(const fs::path& path, const fs::path& folder) {
  return !folder.empty() && std::ranges::mismatch(folder, path).in1 == folder.end();
}

Descriptor take_lock(const fs::path& file) {
  Descriptor lock(open(file.c_str(), O_RDWR | O_CREAT, 0666));
  if (!lock) throw InputError(fmt::format("{}: cannot be written: {}", file.string(), last_error()));
  // A killed worker can take a second or two to give up its CUDA contexts.
  for (int attempt = 0; attempt < 60; ++attempt) {
    // Some cluster file systems have no locks at all. Refusing to work on them would help nobody.
    if (flock(lock.number(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) return lock;
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  return Descriptor();
}

void create_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (!error) return;
  const std::string message =
      fmt::format("cannot create the folder {}: {}", folder.string(), error.message());
  if (error.value() == ENOSPC || error.value() == EDQUOT) throw ResourceError(message);
  throw InputError(message);
}

std::string random_token() {
  std::array<unsigned char, 16> bytes{};
  if (getentropy(bytes.data(), bytes.size()) != 0) throw ResourceError("no random numbers: " + last_error());
  return fmt::format("{:02x}", fmt::join(bytes, ""));
}

fs::path this_program() { return fs::read_symlink("/proc/self/exe"); }

int spawn(const std::vector<std::string>& command, const ChildSetup& setup) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  const std::vector<char*> variables = environment_without(setup.drop_variables);

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  if (setup.input >= 0) {
    posix_spawn_file_actions_adddup2(&files, setup.input, STDIN_FILENO);
  } else {
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  }
  if (setup.output >= 0) posix_spawn_file_actions_adddup2(&files, setup.output, STDOUT_FILENO);
  if (setup.errors >= 0) posix_spawn_file_actions_adddup2(&files, setup.errors, STDERR_FILENO);

  sigset_t blocked;
  sigemptyset(&blocked);
  if (setup.shielded) {
    sigaddset(&blocked, SIGINT);
    sigaddset(&blocked, SIGTERM);
  }
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &blocked);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

  pid_t pid = 0;
  const int error = posix_spawnp(&pid, arguments[0], &files, &attributes, arguments.data(), variables.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error == ENOENT) throw InputError(fmt::format("{}: no such program on PATH", command[0]));
  if (error != 0) {
    throw ResourceError(
        fmt::format("cannot start {}: {}", command[0], std::generic_category().message(error)));
  }
  return pid;
}

int reap(int pid) {
  int status = 0;
  while (waitpid(pid, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

CommandOutput run_command(const std::vector<std::string>& command,
                          std::vector<std::string_view> drop_variables) {
  // Files in memory never fill up as pipes do, so nothing has to be read while the command runs.
  const Descriptor output(memfd_create("output", MFD_CLOEXEC));
  const Descriptor errors(memfd_create("errors", MFD_CLOEXEC));
  if (!output || !errors) throw ResourceError(fmt::format("cannot start {}: {}", command[0], last_error()));
  const int status = reap(spawn(
      command,
      {.output = output.number(), .errors = errors.number(), .drop_variables = std::move(drop_variables)}));
  return {.succeeded = status == 0,
          .output = read_from_start(output).value_or(""),
          .errors = read_from_start(errors).value_or("")};
}

}  // namespace sixfold

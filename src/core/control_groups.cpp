// The files are described in cgroups(7) and proc_pid_mountinfo(5).
#include "sixfold/core/control_groups.hpp"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <sstream>
#include <string>
#include <vector>

namespace sixfold {
namespace {

namespace fs = std::filesystem;

/// Version 1 gives "no limit" as the largest number of whole pages.
constexpr std::uint64_t kUnlimitedBytes = std::uint64_t{1} << 62U;

struct GroupMount {
  fs::path group;  ///< The one that appears at `folder`. In a container it need not be the topmost.
  fs::path folder;
  std::string controllers;  ///< Among other options. Empty for version 2, which has one tree for all.
};

bool lists_controller(const std::string& list, const std::string& name) {
  return ("," + list + ",").find("," + name + ",") != std::string::npos;
}

/// mountinfo writes spaces and backslashes in octal, and systemd's names are full of the latter.
std::string without_octal_escapes(std::string text) {
  for (auto at = text.find('\\'); at != std::string::npos; at = text.find('\\', at + 1))
    text.replace(at, 4, 1, static_cast<char>(std::strtol(text.substr(at + 1, 3).c_str(), nullptr, 8)));
  return text;
}

std::vector<GroupMount> group_mounts(const fs::path& root) {
  std::vector<GroupMount> mounts;
  std::ifstream file(root / "proc/self/mountinfo");
  for (std::string line; std::getline(file, line);) {
    std::istringstream stream(line);
    const std::vector<std::string> words{std::istream_iterator<std::string>(stream), {}};
    const auto dash = std::ranges::find(words, "-");
    if (dash - words.begin() < 6 || words.end() - dash < 3 || !dash[1].starts_with("cgroup")) continue;
    mounts.push_back({without_octal_escapes(words[3]),
                      root / fs::path(without_octal_escapes(words[4])).relative_path(),
                      dash[1] == "cgroup2" ? "" : words.back()});
  }
  return mounts;
}

/// The folders of the process's group under that controller, and of each visible group above it.
std::vector<fs::path> group_folders(const fs::path& root, const std::vector<GroupMount>& mounts,
                                    const std::string& controller) {
  std::vector<fs::path> folders;
  std::ifstream file(root / "proc/self/cgroup");
  for (std::string number, controllers, group; std::getline(file, number, ':') &&
                                               std::getline(file, controllers, ':') &&
                                               std::getline(file, group);) {
    const std::string wanted = controllers.empty() ? "" : controller;
    if (!lists_controller(controllers, wanted)) continue;
    for (const GroupMount& mount : mounts) {
      const fs::path below = fs::path(group).lexically_relative(mount.group);
      if (!lists_controller(mount.controllers, wanted) || below.empty() || *below.begin() == "..") continue;
      folders.push_back(mount.folder);
      for (const fs::path& part : below) folders.push_back(folders.back() / part);
    }
  }
  return folders;
}

template <typename Number>
void tighten(std::optional<Number>& limit, Number value) {
  limit = std::min(limit.value_or(value), value);
}

}  // namespace

ControlGroupLimits control_group_limits(const fs::path& root) {
  const std::vector<GroupMount> mounts = group_mounts(root);
  ControlGroupLimits limits;
  for (const fs::path& folder : group_folders(root, mounts, "memory")) {
    // Above memory.high a process is not killed, but is slowed to a crawl.
    for (const char* name : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
      std::uint64_t bytes = 0;
      if (std::ifstream(folder / name) >> bytes && bytes < kUnlimitedBytes)
        tighten(limits.memory_bytes, bytes);
    }
  }
  for (const fs::path& folder : group_folders(root, mounts, "cpu")) {
    double quota = 0;
    double period = 0;
    const bool is_set = std::ifstream(folder / "cpu.max") >> quota >> period ||
                        (std::ifstream(folder / "cpu.cfs_quota_us") >> quota &&
                         std::ifstream(folder / "cpu.cfs_period_us") >> period);
    if (is_set && quota > 0 && period > 0) tighten(limits.cpus, quota / period);
  }
  return limits;
}

}  // namespace sixfold

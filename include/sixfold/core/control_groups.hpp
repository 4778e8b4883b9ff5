// The limits that Slurm, systemd or a container puts on this process.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace sixfold {

/// Each is empty if no group sets it.
struct ControlGroupLimits {
  std::optional<std::uint64_t> memory_bytes;
  std::optional<double> cpus;
};

/// The tightest limits of the process's own control groups and of those above them, in versions 1 and 2.
/// `root` is the folder that holds proc/ and sys/.
ControlGroupLimits control_group_limits(const std::filesystem::path& root = "/");

}  // namespace sixfold

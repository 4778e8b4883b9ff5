#include "sixfold/core/control_groups.hpp"

#include <map>
#include <string>

#include <catch2/catch_test_macros.hpp>

#include "support/scratch_folder.hpp"

namespace sixfold {
namespace {

ControlGroupLimits limits_in(const std::map<std::string, std::string>& files) {
  const testing::ScratchFolder root;
  for (const auto& [name, content] : files) {
    std::filesystem::create_directories((root / name).parent_path());
    root.write(name, content + "\n");
  }
  return control_group_limits(root.path());
}

constexpr const char* kUnifiedMount =
    "30 1 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw,nsdelegate";

TEST_CASE("control groups: version 2 gives the tightest limits above the process, and no neighbour's") {
  const ControlGroupLimits limits = limits_in({{"proc/self/mountinfo", kUnifiedMount},
                                               {"proc/self/cgroup", "0::/slurm/job_7/step:0"},
                                               {"sys/fs/cgroup/slurm/memory.max", "9000"},
                                               {"sys/fs/cgroup/slurm/cpu.max", "max 100000"},
                                               {"sys/fs/cgroup/slurm/job_7/memory.max", "5000"},
                                               {"sys/fs/cgroup/slurm/job_7/memory.high", "4000"},
                                               {"sys/fs/cgroup/slurm/job_7/cpu.max", "800000 100000"},
                                               {"sys/fs/cgroup/slurm/job_7/step:0/memory.max", "max"},
                                               {"sys/fs/cgroup/slurm/job_7/step:0/cpu.max", "125000 50000"},
                                               {"sys/fs/cgroup/slurm/job_8/memory.max", "10"}});
  CHECK(limits.memory_bytes == 4000);
  CHECK(limits.cpus == 2.5);
}

TEST_CASE("control groups: version 1 has a tree for each controller") {
  const ControlGroupLimits limits = limits_in(
      {{"proc/self/mountinfo",
        "31 30 0:27 / /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n"
        "32 30 0:28 / /sys/fs/cgroup/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n"
        "33 30 0:29 / /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset\n"
        "34 30 0:30 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw"},
       {"proc/self/cgroup", "5:cpuset:/other\n4:memory:/job/step\n3:cpu,cpuacct:/user/task\n0::/other"},
       {"sys/fs/cgroup/memory/job/memory.limit_in_bytes", "6000"},
       {"sys/fs/cgroup/memory/job/step/memory.limit_in_bytes", "9223372036854771712"},
       {"sys/fs/cgroup/memory/other/memory.limit_in_bytes", "10"},
       {"sys/fs/cgroup/cpu,cpuacct/user/cpu.cfs_quota_us", "300000"},
       {"sys/fs/cgroup/cpu,cpuacct/user/cpu.cfs_period_us", "100000"},
       {"sys/fs/cgroup/cpu,cpuacct/user/task/cpu.cfs_quota_us", "-1"},
       {"sys/fs/cgroup/cpu,cpuacct/user/task/cpu.cfs_period_us", "100000"},
       {"sys/fs/cgroup/cpu,cpuacct/other/cpu.cfs_quota_us", "1000"},
       {"sys/fs/cgroup/cpu,cpuacct/other/cpu.cfs_period_us", "100000"}});
  CHECK(limits.memory_bytes == 6000);
  CHECK(limits.cpus == 3);
}

TEST_CASE("control groups: a container sees its own group at the top") {
  CHECK(limits_in({{"proc/self/mountinfo", kUnifiedMount},
                   {"proc/self/cgroup", "0::/"},
                   {"sys/fs/cgroup/memory.max", "700"}})
            .memory_bytes == 700);
  CHECK(limits_in(
            {{"proc/self/mountinfo", R"(31 30 0:27 /box\134x2d1 /my\040groups ro - cgroup none rw,memory)"},
             {"proc/self/cgroup", R"(4:memory:/box\x2d1/inner)"},
             {"my groups/memory.limit_in_bytes", "900"},
             {"my groups/inner/memory.limit_in_bytes", "800"}})
            .memory_bytes == 800);
}

TEST_CASE("control groups: there may be no limit, or no groups") {
  for (const ControlGroupLimits& limits :
       {limits_in({}),
        limits_in({{"proc/self/mountinfo", "31 30 0:27 / /groups rw - cgroup cgroup rw,memory"},
                   {"proc/self/cgroup", "4:memory:/"},
                   {"groups/memory.limit_in_bytes", "9223372036854771712"}})}) {
    CHECK_FALSE(limits.memory_bytes);
    CHECK_FALSE(limits.cpus);
  }
}

}  // namespace
}  // namespace sixfold

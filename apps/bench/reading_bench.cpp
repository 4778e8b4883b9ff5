// Reads and merges unmerged SHELX data, against awk summing one column of the same file.
#include <algorithm>
#include <cmath>
#include <fstream>

#include <fmt/format.h>
#include <sys/resource.h>

#include "bench.hpp"
#include "sixfold/core/random.hpp"
#include "sixfold/io/read_reflections.hpp"

namespace sixfold::bench {
namespace {

/// Observations to 2 Å in random order, over the whole sphere.
void write_shelx(const std::filesystem::path& path, int lines) {
  std::ofstream file(path);
  Random random(1);
  for (int written = 0; written < lines;) {
    const auto index = [&](int reach) { return static_cast<int>(random.below(2 * reach + 1)) - reach; };
    const int h = index(50);
    const int k = index(50);
    const int l = index(100);
    const int radius_squared = 4 * (h * h + k * k) + l * l;
    if (radius_squared == 0 || radius_squared > 100 * 100) continue;
    const double intensity = -1000 * std::log(1 - random.uniform()) + 30 * random.normal();
    file << fmt::format("{:4}{:4}{:4}{:8.2f}{:8.2f}{:4}\n", h, k, l, intensity, random.uniform(20, 40),
                        1 + written++ % 900);
  }
  if (!file.flush()) throw std::runtime_error("cannot write " + path.string());
}

/// The least CPU time of three runs, in this process (RUSAGE_SELF) or in its children.
double cpu_time(int who, const std::function<void()>& work) {
  const auto now = [who] {
    rusage usage{};
    getrusage(who, &usage);
    return static_cast<double>(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
           1e-6 * static_cast<double>(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec);
  };
  double best = INFINITY;
  for (int i = 0; i < 3; ++i) {
    const double start = now();
    work();
    best = std::min(best, now() - start);
  }
  return best;
}

double status_bytes(const std::string& key) {
  std::ifstream status("/proc/self/status");
  double kilobytes = NAN;
  for (std::string word; status >> word;)
    if (word == key) status >> kilobytes;
  return 1024 * kilobytes;
}

void run(Context& context) {
  const int lines = context.small ? 100'000 : 5'000'000;
  const auto whole = context.scratch / "whole.hkl";
  const auto tenth = context.scratch / "tenth.hkl";
  write_shelx(whole, lines);
  write_shelx(tenth, lines / 10);
  const ReflectionOptions options{.cell = {{100, 100, 200, 90, 90, 90}}, .space_group = "P 43 21 2"};

  std::ofstream("/proc/self/clear_refs") << "5";  // Resets the peak of resident memory.
  const double bytes_before = status_bytes("VmRSS:");
  const double seconds = cpu_time(RUSAGE_SELF, [&] { read_reflections(whole, options); });
  const double bytes = status_bytes("VmHWM:") - bytes_before;
  const double tenth_seconds = cpu_time(RUSAGE_SELF, [&] { read_reflections(tenth, options); });
  Context shell = context;
  shell.program = "/usr/bin/env";
  const double awk_seconds =
      cpu_time(RUSAGE_CHILDREN, [&] { shell.run_program({"awk", "{s+=$4} END{print s}", whole.string()}); });

  context.report(fmt::format("reading and merging {} lines, CPU time", lines), seconds, "s");
  context.report("awk summing one column of them, CPU time", awk_seconds, "s");
  context.report("ratio to awk (target: at most 3)", seconds / awk_seconds, "");
  context.report("peak memory for each line (target: under 100)", bytes / lines, "bytes");
  context.report("share of the time that a tenth of the lines takes", tenth_seconds / seconds, "");
}

const Registration registration("reading", "Reading and merging unmerged SHELX data", run);

}  // namespace
}  // namespace sixfold::bench

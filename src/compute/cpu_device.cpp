#include "sixfold/compute/cpu_device.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <optional>
#include <utility>

#include <fmt/ranges.h>
#include <hwy/targets.h>
#include <sys/mman.h>
#include <unistd.h>

#include "sixfold/core/bytes.hpp"
#include "sixfold/core/control_groups.hpp"

namespace sixfold {
namespace {

/// None if this CPU lacks it.
std::optional<InstructionSet> instruction_set_named(const std::string& name) {
  const std::int64_t supported = hwy::SupportedTargets();
  if (name == "avx512" && (supported & HWY_AVX3) != 0) return InstructionSet::Avx512;
  if (name == "avx2" && (supported & HWY_AVX2) != 0) return InstructionSet::Avx2;
  return name == "scalar" ? std::optional(InstructionSet::Scalar) : std::nullopt;
}

/// What the kernel could give without swapping; zero if it does not say.
Bytes available_memory() {
  std::ifstream info("/proc/meminfo");
  for (std::string word; info >> word;) {
    Bytes kilobytes = 0;
    if (word == "MemAvailable:" && info >> kilobytes) return kilobytes * 1024;
  }
  return 0;
}

class CpuDevice final : public Device {
 public:
  CpuDevice(std::shared_ptr<ThreadPool> threads, std::string instruction_set)
      : threads_(std::move(threads)), instruction_set_(std::move(instruction_set)) {
    const std::optional<InstructionSet> set = instruction_set_named(instruction_set_);
    if (!set) {
      throw InputError(fmt::format("SIXFOLD_SIMD: this CPU runs {}, and not '{}'",
                                   fmt::join(instruction_sets(), ", "), instruction_set_));
    }
    set_ = *set;
  }

  std::string name() const override {
    return fmt::format("CPU ({} thread{}, {})", threads_->size(), threads_->size() == 1 ? "" : "s",
                       instruction_set_);
  }
  ThreadPool* threads() const override { return threads_.get(); }
  void make_current() override {}

  CardDescription memory() override {
    Bytes total = static_cast<Bytes>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
    if (const auto limit = control_group_limits().memory_bytes) total = std::min<Bytes>(total, *limit);
    // The budget takes a fifth off the total, so on a busy machine only what is free counts as the total.
    const Bytes available = available_memory();
    return {available > 0 ? std::min(total, available) : total, 0};
  }

  void* allocate(std::size_t bytes) override {
    constexpr std::size_t kHugePage = 2 << 20;
    const std::size_t alignment = bytes >= kHugePage ? kHugePage : 256;
    void* memory = std::aligned_alloc(alignment, (bytes / alignment + 1) * alignment);
    if (memory == nullptr)
      throw CardFault(fmt::format("out of host memory, asking for {}", readable_bytes(bytes)));
    // Look-ups are scattered, and would otherwise miss the TLB.
    if (alignment == kHugePage) madvise(memory, bytes, MADV_HUGEPAGE);
    return memory;
  }
  void release(void* memory) noexcept override { std::free(memory); }
  std::unique_ptr<Stream> new_stream() override { return std::make_unique<CpuStream>(threads_, set_); }

  double look_ups_per_second() const override {
    return threads_->size() * (set_ == InstructionSet::Scalar ? 3e7 : 3e8);
  }

 private:
  std::shared_ptr<ThreadPool> threads_;
  std::string instruction_set_;
  InstructionSet set_;
};

}  // namespace

void CpuStream::copy(void* to, const void* from, std::size_t bytes) {
  require_current();
  if (bytes > 0) std::memcpy(to, from, bytes);
}

void CpuStream::clear(void* at, std::size_t bytes) {
  require_current();
  if (bytes > 0) std::memset(at, 0, bytes);
}

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names{"avx512", "avx2", "scalar"};
  std::erase_if(names, [](const std::string& name) { return !instruction_set_named(name); });
  return names;
}

std::shared_ptr<Device> make_cpu_device(std::shared_ptr<ThreadPool> threads, std::string instruction_set) {
  if (instruction_set.empty()) {
    const char* chosen = std::getenv("SIXFOLD_SIMD");
    instruction_set = chosen != nullptr && *chosen != '\0' ? chosen : instruction_sets().front();
  }
  return std::make_shared<CpuDevice>(std::move(threads), std::move(instruction_set));
}

}  // namespace sixfold

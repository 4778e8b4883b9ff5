#include "sixfold/cpu/cpu_device.hpp"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <utility>

#include <fmt/ranges.h>
#include <hwy/targets.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cpu_stream.hpp"
#include "sixfold/card/card.hpp"
#include "sixfold/core/control_groups.hpp"
#include "sixfold/exact/products.hpp"

namespace sixfold {
namespace {

const cpu::Loops* loops_for(const std::string& instruction_set) {
  const std::int64_t supported = hwy::SupportedTargets();
  if (instruction_set == "avx512") return (supported & HWY_AVX3) != 0 ? cpu::avx512_loops() : nullptr;
  if (instruction_set == "avx2") return (supported & HWY_AVX2) != 0 ? cpu::avx2_loops() : nullptr;
  return instruction_set == "scalar" ? cpu::scalar_loops() : nullptr;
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
      : threads_(std::move(threads)),
        instruction_set_(std::move(instruction_set)),
        loops_(loops_for(instruction_set_)) {
    if (loops_ == nullptr) {
      throw InputError(fmt::format("SIXFOLD_SIMD: this CPU runs {}, and not '{}'",
                                   fmt::join(instruction_sets(), ", "), instruction_set_));
    }
  }

  std::string name() const override {
    return fmt::format("CPU ({} thread{}, {})", threads_->size(), threads_->size() == 1 ? "" : "s",
                       instruction_set_);
  }
  bool is_gpu() const override { return false; }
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
  std::unique_ptr<Stream> new_stream() override { return cpu::make_stream(threads_, *loops_); }
  std::unique_ptr<ExactProducts> exact_products(void* /*memory*/, std::size_t /*bytes*/) const override {
    return nullptr;
  }

  int slots(const kernels::MapGrid& grid, std::size_t amplitude_floats) const override {
    constexpr std::size_t kMostBytes = 1'500'000'000;
    const std::size_t slot_bytes =
        sizeof(float) * (2 * static_cast<std::size_t>(grid.points()) + amplitude_floats);
    return static_cast<int>(std::clamp<std::size_t>(kMostBytes / slot_bytes, 1, threads_->size()));
  }
  std::size_t fft_work_bytes(const kernels::MapGrid& /*grid*/, int /*slots*/) const override { return 0; }
  double look_ups_per_second() const override {
    return threads_->size() * (instruction_set_ == "scalar" ? 3e7 : 3e8);
  }

 private:
  std::shared_ptr<ThreadPool> threads_;
  std::string instruction_set_;
  const cpu::Loops* loops_;
};

}  // namespace

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names{"avx512", "avx2", "scalar"};
  std::erase_if(names, [](const std::string& name) { return loops_for(name) == nullptr; });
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

// Running a kernel on any stream.
//
// A kernel is a plain struct of pointers and counts, with `SIXFOLD_HD void operator()(int index) const` in
// the arithmetic of portable.hpp. Indices run in any order, or at once. Its folder's twin under gpu/ names it
// in SIXFOLD_GPU_KERNEL. It may also have any of these members:
//
//   static constexpr int kGrain         The fewest indices that are worth a CPU thread; 256 otherwise.
//   static constexpr int kSums          Its operator then also takes `Sum (&sums)[kSums]` to add to, and all
//   Sum* totals                         that it adds is added to `totals`.
//   template <typename R>               The CPU's loop over a range, in lanes of R. `begin` is a multiple of
//   void simd(int begin, int end)       the grain. A *.simd.cpp names it in SIXFOLD_SIMD_KERNEL.
//   void on_cpu(CpuStream&, int count)  The whole launch on the CPU.
//   void on_gpu(GpuStream&, int count)  The whole launch on a GPU. The twin defines it.
#pragma once

#include <algorithm>

#include "sixfold/compute/cpu_device.hpp"
#include "sixfold/compute/math.hpp"

namespace sixfold {

template <typename Kernel>
concept SummingKernel = Kernel::kSums > 0;

/// Defined in gpu/runtime/launch.cuh.
template <typename Kernel>
void launch_threads(GpuStream& stream, const Kernel& kernel, int count);
/// Whether its card has a context of its own, for tests.
bool is_separated(const GpuStream& stream);
/// Throws std::logic_error if a word of `arguments` points into memory of another context than the stream's.
void require_own_memory(const GpuStream& stream, const void* arguments, std::size_t bytes);
/// Defined in lanes.hpp.
template <InstructionSet Set, typename Kernel>
void run_lanes(const Kernel& kernel, int begin, int end);

namespace cpu {

/// By value, so that the compiler knows that no store changes the kernel's members.
template <typename Kernel>
inline __attribute__((always_inline)) void run_indices(const Kernel kernel, int begin, int end) {
  if constexpr (SummingKernel<Kernel>) {
    kernels::Sum sums[Kernel::kSums] = {};
    for (int index = begin; index < end; ++index) kernel(index, sums);
    for (int k = 0; k < Kernel::kSums; ++k) kernels::add_atomically(kernel.totals + k, sums[k]);
  } else {
    for (int index = begin; index < end; ++index) kernel(index);
  }
}

/// Without these instructions, each mul_add is a call to the C library.
template <typename Kernel>
#ifdef __x86_64__
__attribute__((target("avx2,fma"), flatten))
#endif
void run_indices_fused(const Kernel& kernel, int begin, int end) {
  run_indices(kernel, begin, end);
}

}  // namespace cpu

/// Part of a launch, on the calling thread.
template <typename Kernel>
void run_range(InstructionSet set, const Kernel& kernel, int begin, int end) {
  if constexpr (requires { kernel.template simd<float>(begin, end); }) {
    with_constant(set, [&](auto constant) { run_lanes<decltype(constant)::value>(kernel, begin, end); });
  } else if (set == InstructionSet::Scalar) {
    cpu::run_indices(kernel, begin, end);
  } else {
    cpu::run_indices_fused(kernel, begin, end);
  }
}

template <typename Kernel>
void launch_threads(CpuStream& stream, const Kernel& kernel, int count) {
  constexpr int kRangesPerThread = 8;
  int grain = 256;
  if constexpr (requires { Kernel::kGrain; }) grain = Kernel::kGrain;
  if (count <= grain || stream.threads().size() == 1)
    return run_range(stream.instruction_set(), kernel, 0, count);
  grain *= std::max(count / grain / (kRangesPerThread * stream.threads().size()), 1);
  stream.over(count, grain,
              [&](int begin, int end) { run_range(stream.instruction_set(), kernel, begin, end); });
}

/// Queues `kernel` for each index below `count`.
template <typename Kernel>
void launch(Stream& stream, const Kernel& kernel, int count) {
  if (count <= 0) return;
  if (CpuStream* host = stream.on_cpu()) {
    if constexpr (requires { &Kernel::on_cpu; }) {
      kernel.on_cpu(*host, count);
    } else {
      launch_threads(*host, kernel, count);
    }
    return;
  }
#ifdef SIXFOLD_CUDA
  if (is_separated(*stream.on_gpu())) {
    Kernel arguments = kernel;
#if __has_builtin(__builtin_clear_padding) && !defined(__CUDACC__)
    __builtin_clear_padding(&arguments);  // It may hold half of an old pointer.
#endif
    require_own_memory(*stream.on_gpu(), &arguments, sizeof arguments);
  }
  if constexpr (requires { &Kernel::on_gpu; }) {
    kernel.on_gpu(*stream.on_gpu(), count);
  } else {
    launch_threads(*stream.on_gpu(), kernel, count);
  }
#endif
}

}  // namespace sixfold

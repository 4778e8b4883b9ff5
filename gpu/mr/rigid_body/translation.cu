// The kernels around the translation function's FFT. In each grid, the last index is the slot.
#include "runtime/launch.cuh"
#include "sixfold/compute/real_fft.hpp"
#include "sixfold/mr/rigid_body/kernels/steps.hpp"
#include "translation_maps.cuh"

namespace sixfold::kernels {

using namespace gpu;

namespace {

__global__ void targets(Scene scene, Translations work) {
  const int i = blockIdx.x * kBlock + threadIdx.x;
  if (i < scene.reflections.count) write_targets(scene, work, i);
}

__global__ void item_mates(Scene scene, Translations work, int first) {
  for (int i = threadIdx.x; i < work.poses_per_item * scene.operators; i += kWarp) {
    write_item_mate(scene, work, blockIdx.x, first + blockIdx.x, i);
  }
}

__global__ void __launch_bounds__(kBlock) amplitudes(Scene scene, Translations work, int first) {
  const int i = blockIdx.x * kBlock + threadIdx.x;
  if (i < scene.reflections.count) write_amplitudes<float>(scene, work, blockIdx.y, first + blockIdx.y, i);
}

/// A thread's column of shared memory.
struct SharedColumn {
  __device__ Complex<float>& operator[](int row) const { return first[row * kBlock]; }

  Complex<float>* first;
};

struct Scatter {
  __device__ void operator()(int term, std::int32_t re, std::int32_t im) const {
    const std::int32_t target = __ldg(targets + term * stride);
    if (target >= 0) add_atomically(sums + (target >> 1), pack_coefficient(re, im, target));
  }

  const std::int32_t* targets;
  std::ptrdiff_t stride;
  Sum* sums;
};

__global__ void __launch_bounds__(kBlock) scatter(Scene scene, Translations work, int group) {
  extern __shared__ __align__(8) Complex<float> mates[];
  const int i = blockIdx.x * kBlock + threadIdx.x;
  if (i >= scene.reflections.count) return;
  SharedColumn column{mates + threadIdx.x};
  Scatter add{work.targets + i, scene.reflections.count,
              work.coefficients + static_cast<std::ptrdiff_t>(blockIdx.y) * work.grid.coefficients()};
  coefficient_terms<float>(scene, work, blockIdx.y, group, i, column, add);
}

constexpr int kWideBlock = 256;

__device__ MapPoint highest_in_warp(MapPoint point) {
  for (int apart = kWarp / 2; apart > 0; apart /= 2) {
    const MapPoint other{__shfl_xor_sync(kWholeWarp, point.height, apart),
                         __shfl_xor_sync(kWholeWarp, point.index, apart)};
    if (is_higher(other, point)) point = other;
  }
  return point;
}

/// `Warps` warps for each segment.
template <int Warps>
__global__ void segment_maxima(Translations work) {
  constexpr int kTeam = Warps * kWarp;
  __shared__ MapPoint of_warps[kWideBlock / kWarp];
  const int segment = (blockIdx.x * kWideBlock + threadIdx.x) / kTeam;
  const int points = work.grid.points();
  const int length = work.grid.segment_length();
  const float* map = work.maps + static_cast<std::ptrdiff_t>(blockIdx.y) * points;
  const int end = min(points, (segment + 1) * length);
  MapPoint best{-INFINITY, -1};
#pragma unroll 8
  for (int i = segment * length + threadIdx.x % kTeam; i < end; i += kTeam) {
    const float height = map[i];
    if (height > best.height) best = {height, i};
  }
  best = highest_in_warp(best);
  if constexpr (Warps > 1) {
    if (threadIdx.x % kWarp == 0) of_warps[threadIdx.x / kWarp] = best;
    __syncthreads();
    best = highest_in_warp(of_warps[threadIdx.x % Warps]);
  }
  if (threadIdx.x % kTeam == 0) work.segments[blockIdx.y * kMapSegments + segment] = best;
}

/// A thread for each segment.
__global__ void pick_peaks(Translations work, int first, int group) {
  __shared__ MapPoint of_warps[kMostPeaks][kMapSegments / kWarp];
  MapPoint own = work.segments[blockIdx.x * kMapSegments + threadIdx.x];
  Shift* shifts =
      work.shifts + (static_cast<std::ptrdiff_t>(first + blockIdx.x) * work.groups + group) * work.peaks;
  for (int peak = 0; peak < work.peaks; ++peak) {
    MapPoint best = highest_in_warp(own);
    if (threadIdx.x % kWarp == 0) of_warps[peak][threadIdx.x / kWarp] = best;
    __syncthreads();
    best = highest_in_warp(of_warps[peak][threadIdx.x % (kMapSegments / kWarp)]);
    if (threadIdx.x == 0) shifts[peak] = shift_of(work.grid, best.index);
    if (own.index >= 0 && !is_new_peak(work.grid, own.index, &best.index, 1)) own.index = -1;
  }
}

/// The grid's first index is the group and peak, so that blocks which run together share their amplitudes.
__global__ void __launch_bounds__(kBlock) shifted_llgs(Scene scene, Translations work, int first) {
  __shared__ Shift positions[kMostOperators];
  const std::ptrdiff_t result = static_cast<std::ptrdiff_t>(first + blockIdx.z) * gridDim.x + blockIdx.x;
  const Shift shift = work.shifts[result];
  if (shift.by[0] == kNoPeak) return;
  const int op = threadIdx.x;
  if (op < scene.operators)
    move_by_operator(*scene.symmetry, blockIdx.x / work.peaks, op, shift.by, positions[op].by);
  __syncthreads();
  for (int i = blockIdx.y * kBlock + threadIdx.x; i < scene.reflections.count; i += gridDim.y * kBlock) {
    add_over_warp(work.sums + result, shifted_llg_term<float>(scene, work, blockIdx.z, positions, i));
  }
}

/// The items from `first` on, one in each of the first `count` slots.
struct Batch {
  int first;
  int count;
};

void launch_amplitudes(cudaStream_t stream, const Scene& scene, const Translations& work, Batch batch) {
  item_mates<<<batch.count, kWarp, 0, stream>>>(scene, work, batch.first);
  amplitudes<<<dim3(blocks_for(scene.reflections.count, kBlock), batch.count), kBlock, 0, stream>>>(
      scene, work, batch.first);
  check_launch("translation amplitudes");
}

void launch_coefficients(cudaStream_t stream, const Scene& scene, const Translations& work, Batch batch,
                         int group) {
  check(cudaMemsetAsync(work.coefficients, 0, sizeof(Sum) * batch.count * work.grid.coefficients(), stream),
        "clearing");
  const std::size_t scratch = sizeof(Complex<float>) * kBlock * (scene.operators + 1);
  scatter<<<dim3(blocks_for(scene.reflections.count, kBlock), batch.count), kBlock, scratch, stream>>>(
      scene, work, group);
  check_launch("translation coefficients");
}

void launch_peaks(cudaStream_t stream, const Translations& work, Batch batch, int group) {
  constexpr int kWarps = kWideBlock / kWarp;
  if (work.grid.segment_length() > 4 * kWideBlock) {
    segment_maxima<kWarps><<<dim3(kMapSegments, batch.count), kWideBlock, 0, stream>>>(work);
  } else {
    segment_maxima<1><<<dim3(kMapSegments / kWarps, batch.count), kWideBlock, 0, stream>>>(work);
  }
  pick_peaks<<<batch.count, kMapSegments, 0, stream>>>(work, batch.first, group);
  check_launch("translation peaks");
}

void launch_shifted_llgs(cudaStream_t stream, const Scene& scene, const Translations& work, Batch batch) {
  const dim3 grid(work.groups * work.peaks, blocks_for(scene.reflections.count, 4 * kBlock), batch.count);
  shifted_llgs<<<grid, kBlock, 0, stream>>>(scene, work, batch.first);
  check_launch("rescoring");
}

}  // namespace

void PrepareTranslations::on_gpu(GpuStream& stream, int count) const {
  for (const FourierPlan& axis : work.axes) upload_tables(stream, axis);
  targets<<<blocks_for(count, kBlock), kBlock, 0, stream.handle()>>>(scene, work);
  check_launch("translation targets");
}

void Translate::on_gpu(GpuStream& queue, int count) const {
  cudaStream_t stream = queue.handle();
  for (int first = 0; first < count; first += work.slots) {
    const Batch batch{first, std::min(work.slots, count - first)};
    launch_amplitudes(stream, scene, work, batch);
    for (int group = 0; work.with_map && group < work.groups; ++group) {
      launch_coefficients(stream, scene, work, batch, group);
      launch_maps(stream, work, batch.count);
      launch_peaks(stream, work, batch, group);
    }
    launch_shifted_llgs(stream, scene, work, batch);
  }
}

}  // namespace sixfold::kernels

// The rotation function, with boxes of the table staged in shared memory. It gives the bits of rotation.cu.
#include <algorithm>
#include <climits>

#include "runtime/launch.cuh"
#include "staged_rotation.hpp"

namespace sixfold::gpu {
namespace {

constexpr int kThreads = 512;
constexpr int kTile = 16;
constexpr int kBrickCells = 8;
constexpr int kBrickBytes = kBrickCells * sizeof(float4);

/// In bricks.
struct Box {
  int low[3];
  int size[3];

  __device__ int rows() const { return size[1] * size[2]; }
  __device__ const float4* source_of(const PackedTable& packed, int row) const {
    return reinterpret_cast<const float4*>(packed.centre) +
           packed.index(2 * low[0], 2 * (low[1] + row % size[1]), 2 * (low[2] + row / size[1]));
  }
};

[[maybe_unused]] __device__ unsigned shared_address(const void* pointer) {
  return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
}

/// A warp for each row of bricks, which is contiguous in the table.
template <bool Async>
__device__ void copy_by_threads(const PackedTable& packed, const Box& box, float4* staged) {
  const int row_cells = box.size[0] * kBrickCells;
  for (int row = threadIdx.x / kWarp; row < box.rows(); row += kThreads / kWarp) {
    const float4* from = box.source_of(packed, row);
    for (int i = threadIdx.x % kWarp; i < row_cells; i += kWarp) {
#if __CUDA_ARCH__ >= 800
      if constexpr (Async) {
        asm volatile(
            "cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared_address(staged + row * row_cells + i)),
            "l"(from + i)
            : "memory");
        continue;
      }
#endif
      staged[row * row_cells + i] = from[i];
    }
  }
#if __CUDA_ARCH__ >= 800
  if constexpr (Async) asm volatile("cp.async.wait_all;" ::: "memory");
#endif
  __syncthreads();
}

/// One bulk copy for each row, all counted on one barrier.
template <TableAccess Access>
__device__ void stage(const PackedTable& packed, const Box& box, float4* staged,
                      [[maybe_unused]] Sum* barrier, [[maybe_unused]] unsigned& phase) {
#if __CUDA_ARCH__ >= 900
  if constexpr (Access == TableAccess::StagedBulk) {
    const unsigned at = shared_address(barrier);
    const unsigned row_bytes = box.size[0] * kBrickBytes;
    if (threadIdx.x == 0) {
      asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(at),
                   "r"(row_bytes * box.rows())
                   : "memory");
    }
    for (int row = threadIdx.x; row < box.rows(); row += kThreads) {
      asm volatile(
          "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(
              shared_address(staged) + row * row_bytes),
          "l"(box.source_of(packed, row)), "r"(row_bytes), "r"(at)
          : "memory");
    }
    for (unsigned arrived = 0; arrived == 0;) {
      asm volatile(
          "{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
          : "=r"(arrived)
          : "r"(at), "r"(phase)
          : "memory");
    }
    phase ^= 1U;
    return;
  }
#endif
  copy_by_threads<Access != TableAccess::Staged>(packed, box, staged);
}

/// The least box that holds every thread's cells.
__device__ Box bounding_box(const CellPoint<float> (&points)[kTile], int (&limits)[2][3]) {
  __syncthreads();
  if (threadIdx.x < 6) limits[threadIdx.x / 3][threadIdx.x % 3] = INT_MAX;
  __syncthreads();
  for (int side = 0; side < 2; ++side) {
    for (int axis = 0; axis < 3; ++axis) {
      int least = INT_MAX;
      for (const CellPoint<float>& point : points)
        least = min(least, (side == 0 ? 1 : -1) * (point.cell[axis] >> 1));
      for (int apart = kWarp / 2; apart > 0; apart /= 2)
        least = min(least, __shfl_xor_sync(kWholeWarp, least, apart));
      if (threadIdx.x % kWarp == 0) atomicMin(&limits[side][axis], least);
    }
  }
  __syncthreads();
  Box box{};
  for (int axis = 0; axis < 3; ++axis) {
    box.low[axis] = limits[0][axis];
    box.size[axis] = 1 - limits[1][axis] - limits[0][axis];
  }
  return box;
}

/// A box too large for shared memory is read from the table itself.
template <TableAccess Access>
__global__ void __launch_bounds__(kThreads)
    rotate(Rotations work, int reflections_per_block, int most_bricks) {
  extern __shared__ __align__(128) float4 staged[];
  __shared__ int limits[2][3];
  __shared__ Sum barrier;
#if __CUDA_ARCH__ >= 900
  if (threadIdx.x == 0) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], 1; fence.proxy.async.shared::cta;" ::"r"(
                     shared_address(&barrier))
                 : "memory");
  }
#endif
  unsigned phase = 0;
  const int orientation = blockIdx.x * kThreads + threadIdx.x;
  const Matrix mapping =
      to_table(matrix_of(work.orientations[min(orientation, work.count - 1)]), work.packed.box);
  const std::ptrdiff_t stride = work.reflections;
  const int end = min(work.reflections, static_cast<int>(blockIdx.y + 1) * reflections_per_block);

  Sum sum = 0;
  for (int first = blockIdx.y * reflections_per_block; first < end; first += kTile) {
    float powers[kTile] = {};
    for (int op = 0; op < work.operators; ++op) {
      CellPoint<float> points[kTile];
#pragma unroll
      for (int j = 0; j < kTile; ++j) {
        const float* from = work.vectors + 3 * op * stride + first + j;
        const float s[3] = {from[0], from[stride], from[2 * stride]};
        points[j] = locate(mapping, s);
      }
      const Box box = bounding_box(points, limits);
      const bool fits = box.size[0] * box.rows() <= most_bricks;
      if (fits) stage<Access>(work.packed, box, staged, &barrier, phase);
#pragma unroll
      for (int j = 0; j < kTile; ++j) {
        const int* c = points[j].cell;
        const int brick =
            (((c[2] >> 1) - box.low[2]) * box.size[1] + (c[1] >> 1) - box.low[1]) * box.size[0] +
            (c[0] >> 1) - box.low[0];
        const float4 cell =
            fits ? staged[brick * kBrickCells + (c[0] & 1) + 2 * (c[1] & 1) + 4 * (c[2] & 1)]
                 : reinterpret_cast<const float4*>(work.packed.centre)[work.packed.index(c[0], c[1], c[2])];
        float words[4] = {cell.x, cell.y, cell.z, cell.w};
        powers[j] += interpolate_cell(words, points[j].rest);
      }
    }
#pragma unroll
    for (int j = 0; j < kTile; ++j) {
      float column[kRotationColumns];
      for (int c = 0; c < kRotationColumns; ++c) column[c] = work.columns[c * stride + first + j];
      sum +=
          work.with_fixed ? rotation_term<true>(powers[j], column) : rotation_term<false>(powers[j], column);
    }
  }
  if (orientation < work.count) add_atomically(work.sums + orientation, sum);
}

template <TableAccess Access>
void launch_staged(cudaStream_t stream, const Rotations& work) {
  int device = 0;
  int most_bytes = 0;
  check(cudaGetDevice(&device), "cudaGetDevice");
  check(cudaDeviceGetAttribute(&most_bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, device),
        "shared memory size");
  const int bricks = (most_bytes - 1024) / kBrickBytes;
  check(
      cudaFuncSetAttribute(rotate<Access>, cudaFuncAttributeMaxDynamicSharedMemorySize, bricks * kBrickBytes),
      "shared memory request");
  const int reflections_per_block = (work.reflections / 60000 / kTile + 16) * kTile;
  const dim3 grid(blocks_for(work.count, kThreads), blocks_for(work.reflections, reflections_per_block));
  rotate<Access><<<grid, kThreads, bricks * kBrickBytes, stream>>>(work, reflections_per_block, bricks);
  check_launch("staged rotation");
}

}  // namespace

}  // namespace sixfold::gpu

void sixfold::StagedRotation::on_gpu(GpuStream& stream, int /*count*/) const {
  if (access == TableAccess::Staged) gpu::launch_staged<TableAccess::Staged>(stream.handle(), work);
  if (access == TableAccess::StagedAsync) gpu::launch_staged<TableAccess::StagedAsync>(stream.handle(), work);
  if (access == TableAccess::StagedBulk) gpu::launch_staged<TableAccess::StagedBulk>(stream.handle(), work);
}

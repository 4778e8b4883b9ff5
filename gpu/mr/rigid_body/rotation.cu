// The rotation function, with the table read through the L1 cache.
#include <algorithm>

#include "runtime/launch.cuh"
#include "sixfold/mr/rigid_body/kernels/steps.hpp"

namespace sixfold::kernels {

using namespace gpu;

namespace {

/// One large block has a multiprocessor's whole L1 cache for its patches.
constexpr int kThreads = 1024;
constexpr int kTile = 16;

__global__ void pack(TransformView table, PackedTable packed) {
  const int i = blockIdx.x * kBlock + threadIdx.x;
  const int x = i % (2 * packed.reach[0]) - packed.reach[0];
  const int y = i / (2 * packed.reach[0]) - packed.reach[1];
  const int z = blockIdx.y;
  if (y < packed.reach[1] && packed.is_used(x, y, z)) pack_cell(table, packed, x, y, z);
}

__global__ void columns(Scene scene, Rotations work) {
  const int i = blockIdx.x * kBlock + threadIdx.x;
  if (i < work.reflections) write_rotation_columns<float>(scene, work, i);
}

/// A thread for each orientation, and a block for neighbouring ones. For each operator they look up a tile of
/// neighbouring reflections together, which all fall in one patch of the table. The grid's slow index goes
/// through the shells, so the part of the table in use stays in the L2 cache.
template <bool WithFixed>
__global__ void __launch_bounds__(kThreads) rotate(Rotations work, int reflections_per_block) {
  __shared__ float4 vectors[kMostOperators][kReflectionBlock];
  __shared__ float constants[kReflectionBlock][kRotationColumns];
  const int orientation = blockIdx.x * kThreads + threadIdx.x;
  const Matrix mapping =
      to_table(matrix_of(work.orientations[min(orientation, work.count - 1)]), work.packed.box);
  const std::ptrdiff_t stride = work.reflections;
  const int end = min(work.reflections, static_cast<int>(blockIdx.y + 1) * reflections_per_block);

  Sum sum = 0;
  for (int first = blockIdx.y * reflections_per_block; first < end; first += kReflectionBlock) {
    __syncthreads();
    for (int i = threadIdx.x; i < work.operators * kReflectionBlock; i += kThreads) {
      const float* from = work.vectors + 3 * (i / kReflectionBlock) * stride + first + i % kReflectionBlock;
      vectors[i / kReflectionBlock][i % kReflectionBlock] = {from[0], from[stride], from[2 * stride], 0};
    }
    for (int i = threadIdx.x; i < kRotationColumns * kReflectionBlock; i += kThreads) {
      constants[i % kReflectionBlock][i / kReflectionBlock] =
          work.columns[i / kReflectionBlock * stride + first + i % kReflectionBlock];
    }
    __syncthreads();

    std::int32_t block_sum = 0;
#pragma unroll 1
    for (int tile = 0; tile < kReflectionBlock; tile += kTile) {
      float powers[kTile] = {};
#pragma unroll 1
      for (int op = 0; op < work.operators; ++op) {
#pragma unroll
        for (int j = 0; j < kTile; ++j) {
          const float4 v = vectors[op][tile + j];
          const float s[3] = {v.x, v.y, v.z};
          powers[j] += look_up(work.packed, mapping, s);
        }
      }
#pragma unroll
      for (int j = 0; j < kTile; ++j) block_sum += rotation_term<WithFixed>(powers[j], constants[tile + j]);
    }
    sum += block_sum;
  }
  if (orientation < work.count) add_atomically(work.sums + orientation, sum);
}

}  // namespace

void PrepareRotations::on_gpu(GpuStream& queue, int count) const {
  cudaStream_t stream = queue.handle();
  const int* reach = work.packed.reach;
  pack<<<dim3(blocks_for(4 * reach[0] * reach[1], kBlock), reach[2]), kBlock, 0, stream>>>(table,
                                                                                           work.packed);
  columns<<<blocks_for(count, kBlock), kBlock, 0, stream>>>(scene, work);
  check_launch("rotation set-up");
}

void Rotate::on_gpu(GpuStream& queue, int count) const {
  cudaStream_t stream = queue.handle();
  const unsigned orientation_blocks = blocks_for(count, kThreads);
  // Enough blocks to fill the card when there are few orientations, and no more than a grid may have.
  const int wanted = static_cast<int>(static_cast<long long>(work.reflections) * orientation_blocks / 2048);
  const int reflections_per_block =
      (std::max(std::min(wanted, 255), work.reflections / 60000) / kReflectionBlock + 1) * kReflectionBlock;
  const dim3 grid(orientation_blocks, blocks_for(work.reflections, reflections_per_block));
  if (work.with_fixed) {
    rotate<true><<<grid, kThreads, 0, stream>>>(work, reflections_per_block);
  } else {
    rotate<false><<<grid, kThreads, 0, stream>>>(work, reflections_per_block);
  }
  check_launch("rotation");
}

}  // namespace sixfold::kernels

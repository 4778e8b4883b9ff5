// The rotation function, with the table read through the L1 cache.
#include <algorithm>
#include <cstdlib>

#include "launch.cuh"

namespace sixfold::gpu {
namespace {

__global__ void pack(Table table, PackedTable packed) {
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
template <bool WithFixed, int Threads, int Tile>
__global__ void __launch_bounds__(Threads) rotate(Rotations work, int reflections_per_block) {
  __shared__ float4 vectors[kMostOperators][kReflectionBlock];
  __shared__ float constants[kReflectionBlock][kRotationColumns];
  const int orientation = blockIdx.x * Threads + threadIdx.x;
  const Matrix mapping =
      to_table(matrix_of(work.orientations[min(orientation, work.count - 1)]), work.packed.box);
  const std::ptrdiff_t stride = work.reflections;
  const int end = min(work.reflections, static_cast<int>(blockIdx.y + 1) * reflections_per_block);

  Sum sum = 0;
  for (int first = blockIdx.y * reflections_per_block; first < end; first += kReflectionBlock) {
    __syncthreads();
    for (int i = threadIdx.x; i < work.operators * kReflectionBlock; i += Threads) {
      const float* from = work.vectors + 3 * (i / kReflectionBlock) * stride + first + i % kReflectionBlock;
      vectors[i / kReflectionBlock][i % kReflectionBlock] = {from[0], from[stride], from[2 * stride], 0};
    }
    for (int i = threadIdx.x; i < kRotationColumns * kReflectionBlock; i += Threads) {
      constants[i % kReflectionBlock][i / kReflectionBlock] =
          work.columns[i / kReflectionBlock * stride + first + i % kReflectionBlock];
    }
    __syncthreads();

    std::int32_t block_sum = 0;
#pragma unroll 1
    for (int tile = 0; tile < kReflectionBlock; tile += Tile) {
      float powers[Tile] = {};
#pragma unroll 1
      for (int op = 0; op < work.operators; ++op) {
#pragma unroll
        for (int j = 0; j < Tile; ++j) {
          const float4 v = vectors[op][tile + j];
          const float s[3] = {v.x, v.y, v.z};
          powers[j] += look_up(work.packed, mapping, s);
        }
      }
#pragma unroll
      for (int j = 0; j < Tile; ++j) block_sum += rotation_term<WithFixed>(powers[j], constants[tile + j]);
    }
    sum += block_sum;
  }
  if (orientation < work.count) add_atomically(work.sums + orientation, sum);
}

template <int Threads, int Tile>
void launch(cudaStream_t stream, const Rotations& work, int most) {
  const unsigned orientation_blocks = blocks_for(work.count, Threads);
  // Enough blocks to fill the card when there are few orientations.
  const int wanted = static_cast<int>(static_cast<long long>(work.reflections) * orientation_blocks / 2048);
  const int reflections_per_block =
      std::max(std::clamp(wanted, 1, most), work.reflections / 60000) / kReflectionBlock * kReflectionBlock +
      kReflectionBlock;
  const dim3 grid(orientation_blocks, blocks_for(work.reflections, reflections_per_block));
  if (work.with_fixed) {
    rotate<true, Threads, Tile><<<grid, Threads, 0, stream>>>(work, reflections_per_block);
  } else {
    rotate<false, Threads, Tile><<<grid, Threads, 0, stream>>>(work, reflections_per_block);
  }
}

}  // namespace

void launch_rotation_setup(cudaStream_t stream, const Scene& scene, const Table& table,
                           const Rotations& work) {
  const int* reach = work.packed.reach;
  pack<<<dim3(blocks_for(4 * reach[0] * reach[1], kBlock), reach[2]), kBlock, 0, stream>>>(table,
                                                                                           work.packed);
  columns<<<blocks_for(work.reflections, kBlock), kBlock, 0, stream>>>(scene, work);
  check_launch("rotation set-up");
}

void launch_rotations(cudaStream_t stream, const Rotations& work) {
  const char* tuning = std::getenv("SIXFOLD_TUNE");
  const int variant = tuning == nullptr ? 0 : tuning[0] - '0';
  const int most = tuning == nullptr ? 255 : (32 << (tuning[1] - '0')) - 1;
  if (variant == 0) launch<512, 8>(stream, work, most);
  if (variant == 1) launch<1024, 8>(stream, work, most);
  if (variant == 2) launch<256, 8>(stream, work, most);
  if (variant == 3) launch<512, 16>(stream, work, most);
  if (variant == 4) launch<1024, 4>(stream, work, most);
  if (variant == 5) launch<1024, 16>(stream, work, most);
  check_launch("rotation");
}

}  // namespace sixfold::gpu

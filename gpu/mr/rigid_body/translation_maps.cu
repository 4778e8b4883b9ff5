// A complex-to-real FFT, with one pass for each axis. cuFFT is not used: it compiles kernels for each new
// size of map, which takes longer than most searches.
#include "runtime/fourier_lines.cuh"
#include "translation_maps.cuh"

namespace sixfold::gpu {
namespace {

/// Neighbouring lines of a block fill a 128-byte access.
constexpr int kMostLinesOfABlock = 16;

/// Odd, so that threads which go along a line meet different banks.
__host__ __device__ int pitch_for(int lines) { return lines | 1; }

/// In place, along an axis whose elements are `apart`. With `Packed`, they start as sums.
template <bool Packed>
__global__ void transform_columns(const __grid_constant__ FourierPlan plan, Sum* values, int apart,
                                  int lines) {
  extern __shared__ __align__(8) Complex<float> block_lines[];
  const int pitch = pitch_for(blockDim.x);
  Complex<float>* line = block_lines + threadIdx.x;
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  const int length = index < lines ? plan.length : 0;
  Sum* column = values + index / apart * apart * plan.length + index % apart;
#pragma unroll 4
  for (int j = threadIdx.y; j < length; j += blockDim.y) {
    const Sum value = column[j * apart];
    line[__ldg(plan.places + j) * pitch] = Packed ? unpack_coefficient(value) : from_complex_float(value);
  }
  transform_shared(plan, line, pitch);
  for (int j = threadIdx.y; j < length; j += blockDim.y)
    column[j * apart] = as_complex_float(line[j * pitch].re, line[j * pitch].im);
}

/// To read and write rows, so many neighbouring threads go along each.
constexpr int kAlongARow = 16;

/// Two rows of a map are the real and the imaginary part of one line.
__device__ void fetch_rows(const FourierPlan& plan, const Sum* __restrict__ rows, int first,
                           Complex<float>* line, int pitch) {
  const int n = plan.length;
  const int half_row = n / 2 + 1;
#pragma unroll 4
  for (int j = first; j < half_row; j += kAlongARow) {
    const Complex<float> a = from_complex_float(rows[j]);
    const Complex<float> b = from_complex_float(rows[half_row + j]);
    Complex<float>& term = line[__ldg(plan.places + j) * pitch];
    // At zero and at Nyquist's frequency, a term's conjugate falls on the term itself.
    if (j == 0 || 2 * j == n) {
      term = {2 * a.re, 2 * b.re};
    } else {
      term = {a.re - b.im, b.re + a.im};
      line[__ldg(plan.places + n - j) * pitch] = {a.re + b.im, b.re - a.im};
    }
  }
}

__global__ void transform_rows(const __grid_constant__ FourierPlan plan, const Sum* values, float* maps,
                               int pairs) {
  extern __shared__ __align__(8) Complex<float> block_lines[];
  const int pitch = pitch_for(blockDim.x);
  const int n = plan.length;
  const int thread = threadIdx.y * blockDim.x + threadIdx.x;
  const int teams = blockDim.x * blockDim.y / kAlongARow;
  const int first_pair = blockIdx.x * blockDim.x;
  const int lines = min(static_cast<int>(blockDim.x), pairs - first_pair);
  for (int line = thread / kAlongARow; line < lines; line += teams)
    fetch_rows(plan, values + (first_pair + line) * (n + 2), thread % kAlongARow, block_lines + line, pitch);
  transform_shared(plan, block_lines + threadIdx.x, pitch);
  for (int line = thread / kAlongARow; line < lines; line += teams) {
    float* rows = maps + (first_pair + line) * 2 * n;
    for (int j = thread % kAlongARow; j < n; j += kAlongARow) {
      const Complex<float> heights = block_lines[j * pitch + line];
      rows[j] = heights.re;
      rows[n + j] = heights.im;
    }
  }
}

template <typename Kernel, typename... Arguments>
void launch_pass(cudaStream_t stream, Kernel kernel, const FourierPlan& plan, int lines,
                 Arguments... arguments) {
  // Shared memory limits the blocks of long lines, so each needs more threads.
  constexpr int kLongLine = 160;
  const int threads = plan.length > kLongLine ? 256 : 128;
  int together = kMostLinesOfABlock;
  while (pitch_for(together) * plan.length > kSharedValues) together /= 2;
  kernel<<<blocks_for(lines, together), dim3(together, threads / together),
           pitch_for(together) * plan.length * sizeof(Complex<float>), stream>>>(plan, arguments..., lines);
}

}  // namespace

void launch_maps(cudaStream_t stream, const Translations& work, int count) {
  const int* size = work.grid.size;
  const int half_row = work.grid.half_row();
  const int coefficients = count * work.grid.coefficients();
  launch_pass(stream, transform_columns<true>, work.axes[1], coefficients / size[1], work.coefficients,
              half_row);
  if (size[0] > 1) {
    launch_pass(stream, transform_columns<false>, work.axes[0], coefficients / size[0], work.coefficients,
                size[1] * half_row);
  }
  launch_pass(stream, transform_rows, work.axes[2], coefficients / half_row / 2, work.coefficients,
              work.maps);
  check_launch("translation maps");
}

}  // namespace sixfold::gpu

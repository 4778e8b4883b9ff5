// Finding and starting CUDA devices.
#include <algorithm>

#include "launch.cuh"
#include "sixfold/mr/transform/exact/cuda_products.hpp"

namespace sixfold {
namespace gpu {
namespace {

__global__ void trial() {}

class GpuDevice final : public Device {
 public:
  GpuDevice(int ordinal, TableAccess access) : ordinal_(ordinal), access_(access) {
    check(cudaSetDevice(ordinal_), "cudaSetDevice");
    cudaDeviceProp properties{};
    check(cudaGetDeviceProperties(&properties, ordinal), "cudaGetDeviceProperties");
    name_ = properties.name;
    multiprocessors_ = properties.multiProcessorCount;
    // This fails if the build has no code for the device.
    trial<<<1, 1>>>();
    check_launch(name_.c_str());
  }

  std::string name() const override { return name_; }
  bool is_gpu() const override { return true; }
  void make_current() override { check(cudaSetDevice(ordinal_), "cudaSetDevice"); }

  CardDescription memory() override {
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "cudaMemGetInfo");
    return {total, total - free};
  }
  void* allocate(std::size_t bytes) override {
    void* memory = nullptr;
    check(cudaMalloc(&memory, bytes), ("asking for " + std::to_string(bytes) + " bytes").c_str());
    return memory;
  }
  void release(void* memory) noexcept override {
    if (cudaFree(memory) != cudaSuccess) cudaGetLastError();
  }
  std::unique_ptr<Stream> new_stream() override { return make_stream(ordinal_, access_); }
  std::unique_ptr<ExactProducts> exact_products(void* memory, std::size_t bytes) const override {
    return make_cuda_products(ordinal_, memory, bytes);
  }

  /// cuFFT's bits may depend on the batch, so it follows from the problem alone. With a smaller batch, the
  /// kernels that have a thread for each reflection leave most of a large card idle.
  int slots(const MapGrid& grid, std::size_t amplitude_floats) const override {
    constexpr std::size_t kBatchPoints = 16 << 20;
    constexpr std::size_t kBatchAmplitudes = 32 << 20;
    return static_cast<int>(std::clamp<std::size_t>(
        std::min(kBatchPoints / grid.points(), kBatchAmplitudes / amplitude_floats), 1, 128));
  }
  /// cuFFT asks for one copy of the coefficients at sizes with small factors. This allows for two, and each
  /// plan's real need is checked against it.
  std::size_t fft_work_bytes(const MapGrid& grid, int slots) const override {
    return 2 * sizeof(Sum) * slots * grid.coefficients() + (1 << 20);
  }
  double look_ups_per_second() const override { return 1.5e9 * multiprocessors_; }

 private:
  int ordinal_;
  TableAccess access_;
  std::string name_;
  int multiprocessors_ = 0;
};

}  // namespace
}  // namespace gpu

GpuCensus count_gpus() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaSuccess && count > 0) return {count, {}};
  cudaGetLastError();
  if (status == cudaErrorInsufficientDriver)
    return {0, "no NVIDIA driver for CUDA 13 (580 or later) was found"};
  if (status == cudaSuccess || status == cudaErrorNoDevice) return {0, "CUDA sees no device"};
  return {0, std::string("CUDA did not start: ") + cudaGetErrorString(status)};
}

std::shared_ptr<Device> make_gpu_device(int ordinal, TableAccess access) {
  return std::make_shared<gpu::GpuDevice>(ordinal, access);
}

}  // namespace sixfold

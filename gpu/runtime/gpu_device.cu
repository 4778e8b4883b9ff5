// Finding and starting CUDA devices.
#include "gpu_stream.cuh"
#include "sixfold/compute/gpu_device.hpp"

namespace sixfold {
namespace gpu {
namespace {

__global__ void trial() {}
__global__ void write_to(int* address) { *address = 0; }

class GpuDevice final : public Device {
 public:
  GpuDevice(int ordinal, bool own_context) {
    streams_.ordinal = ordinal;
    if (own_context) streams_.context.emplace(ordinal);
    GpuDevice::make_current();
    cudaDeviceProp properties{};
    check(cudaGetDeviceProperties(&properties, ordinal), "cudaGetDeviceProperties");
    name_ = properties.name;
    multiprocessors_ = properties.multiProcessorCount;
    // This fails if the build has no code for the device.
    trial<<<1, 1>>>();
    check_launch(name_.c_str());
  }

  std::string name() const override { return name_; }
  ThreadPool* threads() const override { return nullptr; }
  void make_current() override {
    if (streams_.context) return streams_.context->make_current();
    check(cudaSetDevice(streams_.ordinal), "cudaSetDevice");
  }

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
  std::unique_ptr<Stream> new_stream() override { return make_stream(streams_); }

  /// Errors that leave a context usable are cleared once they are reported. The others come back from every
  /// call.
  bool has_lost_context() override { return cudaStreamSynchronize(nullptr) != cudaSuccess; }
  void lose_context() override {
    write_to<<<1, 1>>>(nullptr);
    check(cudaStreamSynchronize(nullptr), "a kernel");
  }

  double look_ups_per_second() const override { return 1.5e9 * multiprocessors_; }

 private:
  CardStreams streams_;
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

std::shared_ptr<Device> make_gpu_device(int ordinal, bool own_context) {
  return std::make_shared<gpu::GpuDevice>(ordinal, own_context);
}

}  // namespace sixfold

// A CUDA stream and its FFT plans.
#include <algorithm>
#include <list>
#include <mutex>
#include <shared_mutex>
#include <stdexcept>

#include <cufft.h>

#include "gpu_stream.cuh"
#include "sixfold/compute/gpu_device.hpp"

namespace sixfold::gpu {
namespace {

void check_fft(cufftResult status, const char* step) {
  if (status != CUFFT_SUCCESS) throw CardFault(std::string(step) + ": cuFFT error " + std::to_string(status));
}

/// Plans share cuFFT's loaded kernels and tables, so none is made or destroyed while another is launched.
std::shared_mutex& library_mutex() {
  static std::shared_mutex mutex;
  return mutex;
}

/// A batch of inverse transforms. Its work area is the caller's.
class FftPlan {
 public:
  FftPlan(FftShape shape, cudaStream_t stream) : shape_(shape) {
    const std::unique_lock lock(library_mutex());
    check_fft(cufftCreate(&handle_), "cufftCreate");
    try {
      const int skipped = shape.size[0] == 1 ? 1 : 0;
      check_fft(cufftSetAutoAllocation(handle_, 0), "cufftSetAutoAllocation");
      check_fft(cufftMakePlanMany(handle_, 3 - skipped, shape.size + skipped, nullptr, 1, 0, nullptr, 1, 0,
                                  CUFFT_C2R, shape.batch, &work_bytes_),
                "cufftMakePlanMany");
      check_fft(cufftSetStream(handle_, stream), "cufftSetStream");
      // Ours does not wait for what planning has put on the default stream.
      check(cudaStreamSynchronize(nullptr), "making an FFT plan");
    } catch (...) {
      cufftDestroy(handle_);
      throw;
    }
  }
  ~FftPlan() {
    const std::unique_lock lock(library_mutex());
    cudaDeviceSynchronize();
    cufftDestroy(handle_);
  }
  FftPlan(const FftPlan&) = delete;
  FftPlan& operator=(const FftPlan&) = delete;

  const FftShape& shape() const { return shape_; }

  void run(const InverseFft& fft) const {
    if (work_bytes_ > fft.work_bytes) {
      throw CardFault("cuFFT asks for a work area of " + std::to_string(work_bytes_) + " bytes, and " +
                      std::to_string(fft.work_bytes) + " were planned");
    }
    const std::shared_lock lock(library_mutex());
    check_fft(cufftSetWorkArea(handle_, fft.work), "cufftSetWorkArea");
    check_fft(cufftExecC2R(handle_, static_cast<cufftComplex*>(fft.coefficients), fft.maps), "cufftExecC2R");
  }

 private:
  FftShape shape_;
  cufftHandle handle_ = 0;
  std::size_t work_bytes_ = 0;
};

class CudaStream final : public GpuStream {
 public:
  explicit CudaStream(int ordinal) : ordinal_(ordinal) {
    check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "cudaStreamCreate");
  }
  ~CudaStream() override {
    plans_.clear();
    cudaStreamDestroy(stream_);
  }
  CudaStream(const CudaStream&) = delete;
  CudaStream& operator=(const CudaStream&) = delete;

  /// From pageable memory, the call returns once the source has been read.
  void upload(void* to, const void* from, std::size_t bytes) override {
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, handle()), "upload");
  }
  void download(void* to, const void* from, std::size_t bytes) override {
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, handle()), "download");
    wait();
  }
  void copy(void* to, const void* from, std::size_t bytes) override {
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, handle()), "copying");
  }
  void clear(void* at, std::size_t bytes) override {
    check(cudaMemsetAsync(at, 0, bytes, handle()), "clearing");
  }
  void wait() override { check(cudaStreamSynchronize(handle()), "a kernel"); }

  void inverse_fft(const InverseFft& fft) override { plan_for(fft.shape).run(fft); }

  cudaStream_t handle() const override {
    require_current();
    int current = -1;
    check(cudaGetDevice(&current), "cudaGetDevice");
    if (current != ordinal_)
      throw std::logic_error("a stream was used while another CUDA device was current");
    return stream_;
  }

 private:
  /// The least recently used plans go, so that a server's memory stays flat.
  const FftPlan& plan_for(const FftShape& shape) {
    constexpr std::size_t kMostPlans = 32;
    const auto known = std::ranges::find(plans_, shape, &FftPlan::shape);
    if (known != plans_.end()) {
      plans_.splice(plans_.begin(), plans_, known);
    } else {
      plans_.emplace_front(shape, handle());
      if (plans_.size() > kMostPlans) plans_.pop_back();
    }
    return plans_.front();
  }

  int ordinal_;
  cudaStream_t stream_ = nullptr;
  std::list<FftPlan> plans_;
};

}  // namespace

std::unique_ptr<Stream> make_stream(int ordinal) { return std::make_unique<CudaStream>(ordinal); }

}  // namespace sixfold::gpu

void sixfold::warm_fft_library() noexcept {
  try {
    const gpu::FftPlan plan({{32, 32, 32}, 2}, nullptr);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // A real plan will meet the fault, and report it.
  }
}

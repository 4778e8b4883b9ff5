// A CUDA stream and its FFT plans.
#include <algorithm>
#include <cstring>
#include <list>
#include <mutex>
#include <shared_mutex>
#include <stdexcept>
#include <utility>
#include <vector>

#include <cufft.h>

#include "gpu_stream.cuh"
#include "sixfold/compute/gpu_device.hpp"

namespace sixfold::gpu {
namespace {

void check_fft(cufftResult status, const char* step) {
  if (status != CUFFT_SUCCESS) throw CardFault(std::string(step) + ": cuFFT error " + std::to_string(status));
}

/// A batch of inverse transforms. Its work area is the caller's.
class FftPlan {
 public:
  FftPlan(FftShape shape, cudaStream_t stream, std::shared_mutex& mutex)
      : shape_(shape), stream_(stream), mutex_(mutex) {
    const std::unique_lock lock(mutex_);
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
    cudaStreamSynchronize(stream_);
    const std::unique_lock lock(mutex_);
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
    const std::shared_lock lock(mutex_);
    check_fft(cufftSetWorkArea(handle_, fft.work), "cufftSetWorkArea");
    check_fft(cufftExecC2R(handle_, static_cast<cufftComplex*>(fft.coefficients), fft.maps), "cufftExecC2R");
  }

 private:
  FftShape shape_;
  cudaStream_t stream_;
  std::shared_mutex& mutex_;
  cufftHandle handle_ = 0;
  std::size_t work_bytes_ = 0;
};

class CudaStream final : public GpuStream {
 public:
  explicit CudaStream(CardStreams& card) : card_(card) {
    check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "cudaStreamCreate");
  }
  ~CudaStream() override {
    plans_.clear();
    cudaStreamSynchronize(stream_);
    cudaStreamDestroy(stream_);
  }
  CudaStream(const CudaStream&) = delete;
  CudaStream& operator=(const CudaStream&) = delete;

  /// CUDA may read an asynchronous copy's source at any time until the stream gets there. So a small source
  /// is put in the stream's own memory, and a large one is waited for.
  void upload(void* to, const void* from, std::size_t bytes) override {
    require_own({to});
    const bool is_small = bytes <= kStagingBytes;
    check(cudaMemcpyAsync(to, is_small ? staged(from, bytes) : from, bytes, cudaMemcpyHostToDevice, handle()),
          "upload");
    if (!is_small) wait();
  }
  void download(void* to, const void* from, std::size_t bytes) override {
    require_own({from});
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, handle()), "download");
    wait();
  }
  void copy(void* to, const void* from, std::size_t bytes) override {
    require_own({to, from});
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, handle()), "copying");
  }
  void clear(void* at, std::size_t bytes) override {
    require_own({at});
    check(cudaMemsetAsync(at, 0, bytes, handle()), "clearing");
  }
  void wait() override {
    check(cudaStreamSynchronize(handle()), "a kernel");
    staged_bytes_ = 0;
  }

  void inverse_fft(const InverseFft& fft) override {
    require_own({fft.coefficients, fft.maps, fft.work});
    plan_for(fft.shape).run(fft);
  }

  const CardStreams& card() const { return card_; }

  cudaStream_t handle() const override {
    require_current();
    int current = -1;
    check(cudaGetDevice(&current), "cudaGetDevice");
    if (current != card_.ordinal)
      throw std::logic_error("a stream was used while another CUDA device was current");
    return stream_;
  }

  /// The least recently used plans go, so that a server's memory stays flat.
  const FftPlan& plan_for(const FftShape& shape) {
    constexpr std::size_t kMostPlans = 32;
    const auto known = std::ranges::find(plans_, shape, &FftPlan::shape);
    if (known != plans_.end()) {
      plans_.splice(plans_.begin(), plans_, known);
    } else {
      plans_.emplace_front(shape, handle(), card_.plans);
      if (plans_.size() > kMostPlans) plans_.pop_back();
    }
    return plans_.front();
  }

 private:
  static constexpr std::size_t kStagingBytes = 256 << 10;

  void require_own(std::initializer_list<const void*> addresses) const {
    if (card_.context)
      require_own_memory(*this, static_cast<const void*>(addresses.begin()),
                         addresses.size() * sizeof(void*));
  }

  const void* staged(const void* from, std::size_t bytes) {
    if (staged_bytes_ + bytes > kStagingBytes) wait();
    return std::memcpy(staging_.data() + std::exchange(staged_bytes_, staged_bytes_ + bytes), from, bytes);
  }

  CardStreams& card_;
  cudaStream_t stream_ = nullptr;
  std::vector<std::byte> staging_ = std::vector<std::byte>(kStagingBytes);
  std::size_t staged_bytes_ = 0;  ///< That queued copies may not have read yet.
  std::list<FftPlan> plans_;
};

}  // namespace

std::unique_ptr<Stream> make_stream(CardStreams& card) { return std::make_unique<CudaStream>(card); }

}  // namespace sixfold::gpu

bool sixfold::is_separated(const GpuStream& stream) {
  return dynamic_cast<const gpu::CudaStream&>(stream).card().context.has_value();
}

void sixfold::require_own_memory(const GpuStream& stream, const void* arguments, std::size_t bytes) {
  const auto& context = dynamic_cast<const gpu::CudaStream&>(stream).card().context;
  std::uintptr_t word = 0;
  for (std::size_t at = 0; context && at + sizeof word <= bytes; at += sizeof word) {
    std::memcpy(&word, static_cast<const std::byte*>(arguments) + at, sizeof word);
    context->require_not_foreign(word);
  }
}

void sixfold::warm_fft_library(const std::shared_ptr<Device>& device) noexcept {
  try {
    device->make_current();
    const std::unique_ptr<Stream> stream = device->new_stream();
    dynamic_cast<gpu::CudaStream&>(*stream).plan_for({{32, 32, 32}, 2});
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // A real plan will meet the fault, and report it.
  }
}

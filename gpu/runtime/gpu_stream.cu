// A CUDA stream and its FFT plans.
#include <algorithm>
#include <array>
#include <list>
#include <mutex>
#include <shared_mutex>
#include <stdexcept>

#include <cufft.h>

#include "launch.cuh"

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
  using Shape = std::array<int, 4>;  ///< The grid, then the batch.

  FftPlan(Shape shape, cudaStream_t stream) : shape_(shape) {
    const std::unique_lock lock(library_mutex());
    check_fft(cufftCreate(&handle_), "cufftCreate");
    try {
      const int skipped = shape[0] == 1 ? 1 : 0;
      check_fft(cufftSetAutoAllocation(handle_, 0), "cufftSetAutoAllocation");
      check_fft(cufftMakePlanMany(handle_, 3 - skipped, shape.data() + skipped, nullptr, 1, 0, nullptr, 1, 0,
                                  CUFFT_C2R, shape[3], &work_bytes_),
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

  const Shape& shape() const { return shape_; }

  void run(const Translations& work) const {
    if (work_bytes_ > work.fft_work_bytes) {
      throw CardFault("cuFFT asks for a work area of " + std::to_string(work_bytes_) + " bytes, and " +
                      std::to_string(work.fft_work_bytes) + " were planned");
    }
    const std::shared_lock lock(library_mutex());
    check_fft(cufftSetWorkArea(handle_, work.fft_work), "cufftSetWorkArea");
    check_fft(cufftExecC2R(handle_, reinterpret_cast<cufftComplex*>(work.coefficients), work.maps),
              "cufftExecC2R");
  }

 private:
  Shape shape_;
  cufftHandle handle_ = 0;
  std::size_t work_bytes_ = 0;
};

class GpuStream final : public Stream {
 public:
  GpuStream(int ordinal, TableAccess access) : ordinal_(ordinal), access_(access) {
    check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "cudaStreamCreate");
  }
  ~GpuStream() override {
    plans_.clear();
    cudaStreamDestroy(stream_);
  }
  GpuStream(const GpuStream&) = delete;
  GpuStream& operator=(const GpuStream&) = delete;

  /// From pageable memory, the call returns once the source has been read.
  void upload(void* to, const void* from, std::size_t bytes) override {
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, stream()), "upload");
  }
  void download(void* to, const void* from, std::size_t bytes) override {
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, stream()), "download");
    wait();
  }
  void clear(void* at, std::size_t bytes) override {
    check(cudaMemsetAsync(at, 0, bytes, stream()), "clearing");
  }
  void wait() override { check(cudaStreamSynchronize(stream()), "a kernel"); }

  void write_fixed_sums(const Scene& scene, const Pose* poses, SymmetryMate* mates, int count,
                        bool with_b) override {
    launch_fixed_sums(stream(), scene, poses, mates, count, with_b);
  }
  void prepare_rotations(const Scene& scene, const TransformView& table, const Rotations& work) override {
    launch_rotation_setup(stream(), scene, table, work);
  }
  void rotate(const Rotations& work) override {
    if (access_ == TableAccess::Direct) return launch_rotations(stream(), work);
    launch_staged_rotations(stream(), work, access_);
  }
  void prepare_translations(const Scene& scene, const Translations& work) override {
    launch_targets(stream(), scene, work);
  }
  void fit(const Scene& scene, const Fits& fits) override { launch_fits(stream(), scene, fits); }

  void translate(const Scene& scene, const Translations& work) override {
    const FftPlan* plan = work.with_map ? &plan_for(work) : nullptr;
    cudaStream_t queue = stream();
    for (int first = 0; first < work.count; first += work.slots) {
      const Batch batch{first, std::min(work.slots, work.count - first)};
      launch_amplitudes(queue, scene, work, batch);
      for (int group = 0; plan != nullptr && group < work.groups; ++group) {
        launch_coefficients(queue, scene, work, batch, group);
        plan->run(work);
        launch_peaks(queue, work, batch, group);
      }
      launch_shifted_llgs(queue, scene, work, batch);
    }
  }

 private:
  cudaStream_t stream() const {
    int current = -1;
    check(cudaGetDevice(&current), "cudaGetDevice");
    if (current != ordinal_)
      throw std::logic_error("a stream was used while another CUDA device was current");
    return stream_;
  }

  /// The least recently used plans go, so that a server's memory stays flat.
  const FftPlan& plan_for(const Translations& work) {
    constexpr std::size_t kMostPlans = 32;
    const FftPlan::Shape shape{work.grid.size[0], work.grid.size[1], work.grid.size[2], work.slots};
    const auto known = std::ranges::find(plans_, shape, &FftPlan::shape);
    if (known != plans_.end()) {
      plans_.splice(plans_.begin(), plans_, known);
    } else {
      plans_.emplace_front(shape, stream());
      if (plans_.size() > kMostPlans) plans_.pop_back();
    }
    return plans_.front();
  }

  int ordinal_;
  TableAccess access_;
  cudaStream_t stream_ = nullptr;
  std::list<FftPlan> plans_;
};

}  // namespace

std::unique_ptr<Stream> make_stream(int ordinal, TableAccess access) {
  return std::make_unique<GpuStream>(ordinal, access);
}

}  // namespace sixfold::gpu

void sixfold::warm_fft_library() noexcept {
  try {
    const gpu::FftPlan plan({32, 32, 32, 2}, nullptr);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // A real plan will meet the fault, and report it.
  }
}

// A CUDA stream.
#include <cstring>
#include <stdexcept>
#include <utility>
#include <vector>

#include "gpu_stream.cuh"

namespace sixfold::gpu {
namespace {

class CudaStream final : public GpuStream {
 public:
  explicit CudaStream(CardStreams& card) : card_(card) {
    check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "cudaStreamCreate");
  }
  ~CudaStream() override {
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

  const CardStreams& card() const { return card_; }

  cudaStream_t handle() const override {
    require_current();
    int current = -1;
    check(cudaGetDevice(&current), "cudaGetDevice");
    if (current != card_.ordinal)
      throw std::logic_error("a stream was used while another CUDA device was current");
    return stream_;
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

// The exact transform's matrix product on a card: operands are formed and split there, and cuBLAS multiplies.
#include <algorithm>
#include <string>
#include <type_traits>
#include <vector>

#include <cublas_v2.h>
#include <dlfcn.h>

#include "runtime/launch.cuh"
#include "sixfold/compute/engine.hpp"
#include "sixfold/mr/transform/exact/cuda_products.hpp"

namespace sixfold::exact {
namespace {

constexpr int kThreads = 256;
/// A thread forms this many consecutive elements of a row, whose residues fill one word.
constexpr int kRun = 4;
static_assert(kStrip % kRun == 0);

/// Some rows of an operand, over part of the inner dimension.
struct Tile {
  const LinePair* rows = nullptr;
  int count = 0;
  int position = 0;
  int depth = 0;

  SIXFOLD_HD int runs() const { return count * (depth / kRun); }
  SIXFOLD_HD RowRun run(const LinesView& lines, int n) const {
    return {lines, rows[n / (depth / kRun)], position + n % (depth / kRun) * kRun};
  }
};

__device__ int thread_index() { return static_cast<int>(blockIdx.x * kThreads + threadIdx.x); }

__global__ void form_doubles(LinesView lines, Tile tile, double2* elements) {
  const int n = thread_index();
  if (n >= tile.runs()) return;
  const RowRun run = tile.run(lines, n);
  const double2 first = {run[0], run[1]};
  const double2 second = {run[2], run[3]};
  elements[2 * n] = first;
  elements[2 * n + 1] = second;
}

__global__ void form_residues(LinesView lines, Tile tile, const __grid_constant__ Moduli moduli,
                              std::uint32_t* words) {
  const int n = thread_index();
  const int runs = tile.runs();
  if (n >= runs) return;
  const RowRun run = tile.run(lines, n);
  std::int32_t limbs[kRun][kLimbs];
#pragma unroll
  for (int m = 0; m < kRun; ++m) split_into_limbs(run[m], limbs[m][0], limbs[m][1], limbs[m][2], limbs[m][3]);
  for (int plane = 0; plane < moduli.count; ++plane) {
    std::uint32_t word = 0;
#pragma unroll
    for (int m = 0; m < kRun; ++m) {
      const std::int32_t residue =
          moduli.of[plane].residue(limbs[m][0], limbs[m][1], limbs[m][2], limbs[m][3]);
      word |= (static_cast<std::uint32_t>(residue) & 0xFFU) << (8 * m);
    }
    words[static_cast<std::size_t>(plane) * runs + n] = word;
  }
}

__global__ void reduce_sums(const __grid_constant__ Moduli moduli, int count, std::int32_t* sums) {
  const int n = thread_index();
  if (n >= count) return;
  for (int plane = 0; plane < moduli.count; ++plane) {
    std::int32_t& sum = sums[static_cast<std::size_t>(plane) * count + n];
    sum = moduli.of[plane].reduce(sum);
  }
}

__global__ void reconstruct_sums(const __grid_constant__ Moduli moduli, int count, const std::int32_t* sums,
                                 double* values) {
  const int n = thread_index();
  if (n < count) values[n] = moduli.reconstruct(sums + n, count);
}

/// Linking cuBLAS would make every run map half a gigabyte as it starts, so it is loaded when first wanted.
struct Cublas {
  /// The header overloads this function's name, so its type cannot be deduced.
  using BatchedGemm = cublasStatus_t (*)(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int,
                                         const void*, const void*, cudaDataType, int, long long, const void*,
                                         cudaDataType, int, long long, const void*, void*, cudaDataType, int,
                                         long long, int, cublasComputeType_t, cublasGemmAlgo_t);
  static_assert(std::is_pointer_v<decltype(static_cast<BatchedGemm>(&cublasGemmStridedBatchedEx))>);

  Cublas() {
    const std::string name = "libcublas.so." + std::to_string(CUBLAS_VER_MAJOR);
    void* library = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
    const auto require = [&](const void* found) {
      if (found != nullptr) return;
      throw ResourceError(std::string("cuBLAS cannot be loaded (") + dlerror() +
                          "); install it, or use --transform fft or --device cpu");
    };
    require(library);
    const auto load = [&](auto& function, const char* symbol) {
      void* address = dlsym(library, symbol);
      require(address);
      function = reinterpret_cast<std::remove_reference_t<decltype(function)>>(address);
    };
    load(create, "cublasCreate_v2");
    load(destroy, "cublasDestroy_v2");
    load(set_stream, "cublasSetStream_v2");
    load(set_workspace, "cublasSetWorkspace_v2");
    load(status_name, "cublasGetStatusName");
    load(fp64_gemm, "cublasDgemm_v2");
    load(batched_gemm, "cublasGemmStridedBatchedEx");
  }

  decltype(&cublasCreate_v2) create = nullptr;
  decltype(&cublasDestroy_v2) destroy = nullptr;
  decltype(&cublasSetStream_v2) set_stream = nullptr;
  decltype(&cublasSetWorkspace_v2) set_workspace = nullptr;
  decltype(&cublasGetStatusName) status_name = nullptr;
  decltype(&cublasDgemm_v2) fp64_gemm = nullptr;
  BatchedGemm batched_gemm = nullptr;
};

const Cublas& cublas() {
  static const Cublas library;
  return library;
}

/// A failure to release a handle is dropped, since nothing could be done about it.
struct Release {
  void operator()(cudaEvent_t event) const { cudaEventDestroy(event); }
  void operator()(cublasHandle_t handle) const { cublas().destroy(handle); }
};

template <typename Handle>
using Owner = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;

class CudaProducts final : public ExactProducts {
 public:
  explicit CudaProducts(Engine& engine) : engine_(engine), stream_(*engine.stream().on_gpu()) {
    cublasHandle_t handle = nullptr;
    check(cublas().create(&handle), "starting cuBLAS");
    handle_.reset(handle);
    // Setting the stream forgets the workspace, so it comes first.
    check(cublas().set_stream(handle, stream_.handle()), "starting cuBLAS");
  }

  double multiply(const Operands& operands, const Receiver& receive) override {
    const CardLayout layout =
        engine_.lay_out([&](MemoryLayout& memory) { return CardLayout(memory, operands); });
    check(cublas().set_workspace(handle_.get(), layout.library, CardLayout::kLibraryBytes),
          "giving cuBLAS its workspace");
    upload(stream_, layout.rows, operands.rows);
    upload(stream_, layout.columns, operands.columns);
    upload(stream_, layout.waves, operands.waves);
    upload(stream_, layout.gaussians, operands.gaussians);
    upload(stream_, layout.element_of_strip, operands.element_of_strip);

    double seconds = 0;
    std::vector<double> sums;
    for (std::size_t first = 0; first < operands.rows.size(); first += layout.tile_rows) {
      const std::size_t count = std::min<std::size_t>(layout.tile_rows, operands.rows.size() - first);
      sum_rows(operands, layout, {layout.rows + first, static_cast<int>(count)});
      sums.resize(count * operands.columns.size());
      stream_.download(sums.data(), layout.sums, sums.size() * sizeof(double));
      seconds += take_product_seconds();
      receive(first, sums);
    }
    return seconds;
  }

 private:
  [[noreturn]] void fail(const char* action, const char* cause) const {
    cudaGetLastError();  // Clears it, unless the context is lost.
    throw CardFault("card " + std::to_string(engine_.card().index()) + " failed in the exact transform, " +
                    action + ": " + cause + "; try --transform fft or --device cpu");
  }
  void check(cudaError_t status, const char* action) const {
    if (status != cudaSuccess) fail(action, cudaGetErrorName(status));
  }
  void check(cublasStatus_t status, const char* action) const {
    if (status != CUBLAS_STATUS_SUCCESS) fail(action, cublas().status_name(status));
  }

  template <typename... Parameters, typename... Arguments>
  void launch(void (*kernel)(Parameters...), int threads, const Arguments&... arguments) {
    cudaLaunchConfig_t config{};
    config.gridDim = dim3((threads + kThreads - 1) / kThreads);
    config.blockDim = dim3(kThreads);
    config.stream = stream_.handle();
    check(cudaLaunchKernelEx(&config, kernel, arguments...), "launching a kernel");
  }

  /// Leaves the products of `rows` with every column at layout.sums.
  void sum_rows(const Operands& operands, const CardLayout& layout, Tile rows) {
    const Moduli& moduli = operands.moduli;
    const LinesView lines = {layout.waves, layout.gaussians, layout.element_of_strip, operands.atoms(),
                             operands.elements};
    Tile columns = {layout.columns, static_cast<int>(operands.columns.size())};
    const int count = rows.count * columns.count;
    auto* residue_sums = layout.residue_sums;
    for (int position = 0; position < operands.depth(); position += layout.tile_depth) {
      rows.position = columns.position = position;
      rows.depth = columns.depth = std::min(layout.tile_depth, operands.depth() - position);
      if (moduli.count == 0) {
        launch(form_doubles, rows.runs(), lines, rows, static_cast<double2*>(layout.row_tile));
        launch(form_doubles, columns.runs(), lines, columns, static_cast<double2*>(layout.column_tile));
      } else {
        if (position > 0 && position % kLongestSum == 0)
          launch(reduce_sums, count, moduli, count, residue_sums);
        launch(form_residues, rows.runs(), lines, rows, moduli, static_cast<std::uint32_t*>(layout.row_tile));
        launch(form_residues, columns.runs(), lines, columns, moduli,
               static_cast<std::uint32_t*>(layout.column_tile));
      }
      mark_time();
      check(add_product(layout, rows, columns.count, moduli.count), "multiplying");
      mark_time();
    }
    if (moduli.count > 0) launch(reconstruct_sums, count, moduli, count, residue_sums, layout.sums);
  }

  /// To cuBLAS, which stores by columns, the sums are (column tile)ᵀ·(row tile). That is the one form that
  /// INT8 tensor cores take, given also that every dimension and address is a multiple of 16, as here.
  cublasStatus_t add_product(const CardLayout& layout, const Tile& rows, int columns, int moduli) {
    const int depth = rows.depth;
    if (moduli == 0) {
      const double one = 1;
      const double keep = rows.position > 0 ? 1 : 0;
      return cublas().fp64_gemm(handle_.get(), CUBLAS_OP_T, CUBLAS_OP_N, columns, rows.count, depth, &one,
                                static_cast<double*>(layout.column_tile), depth,
                                static_cast<double*>(layout.row_tile), depth, &keep, layout.sums, columns);
    }
    const std::int32_t one = 1;
    const std::int32_t keep = rows.position > 0 ? 1 : 0;
    const long long height = rows.count;
    const long long width = columns;
    return cublas().batched_gemm(handle_.get(), CUBLAS_OP_T, CUBLAS_OP_N, columns, rows.count, depth, &one,
                                 layout.column_tile, CUDA_R_8I, depth, width * depth, layout.row_tile,
                                 CUDA_R_8I, depth, height * depth, &keep, layout.residue_sums, CUDA_R_32I,
                                 columns, height * width, moduli, CUBLAS_COMPUTE_32I, CUBLAS_GEMM_DEFAULT);
  }

  void mark_time() {
    if (marks_ == events_.size()) {
      cudaEvent_t event = nullptr;
      check(cudaEventCreate(&event), "creating an event");
      events_.emplace_back(event);
    }
    check(cudaEventRecord(events_[marks_++].get(), stream_.handle()), "recording an event");
  }

  /// The time between each pair of marks, once the stream is idle.
  double take_product_seconds() {
    double seconds = 0;
    for (; marks_ >= 2; marks_ -= 2) {
      float milliseconds = 0;
      check(cudaEventElapsedTime(&milliseconds, events_[marks_ - 2].get(), events_[marks_ - 1].get()),
            "timing a product");
      seconds += milliseconds / 1e3;
    }
    return seconds;
  }

  Engine& engine_;
  GpuStream& stream_;
  Owner<cublasHandle_t> handle_;
  std::vector<Owner<cudaEvent_t>> events_;
  std::size_t marks_ = 0;
};

}  // namespace

std::unique_ptr<ExactProducts> make_cuda_products(Engine& engine) {
  return std::make_unique<CudaProducts>(engine);
}

}  // namespace sixfold::exact

// A GPU takes many fits in each launch. The CPU gives each thread a fit of its own, whose grid stays in its
// cache.
#include "fold_calls.hpp"

#include <algorithm>
#include <atomic>

#include "sixfold/compute/cpu_device.hpp"
#include "sixfold/compute/scheduler.hpp"

namespace sixfold::refine {
namespace {

constexpr int kMostFitsOnAGpu = 128;
constexpr std::size_t kMostFoldBytes = 384'000'000;

struct FoldBuffers {
  FoldInputs inputs;
  std::vector<FoldFits> batches;
};

FoldBuffers lay_out_folds(const FoldSizes& sizes, int batches, int fits_in_each, MemoryLayout& layout) {
  FoldBuffers buffers{FoldInputs(sizes, layout), {}};
  for (int batch = 0; batch < batches; ++batch) buffers.batches.emplace_back(sizes, fits_in_each, layout);
  return buffers;
}

int fits_at_once(const FoldSizes& sizes, const Device& device, std::size_t bytes) {
  const std::size_t shared = fold_bytes(sizes, 0);
  const std::size_t room = (std::max(bytes, shared) - shared) / (fold_bytes(sizes, 1) - shared);
  return static_cast<int>(
      std::clamp<std::size_t>(room, 1, device.is_gpu() ? kMostFitsOnAGpu : device.threads()->size()));
}

/// Returns whether all were done. They change only if so, since a slice that fails is given again.
bool run_fold_slice(const FoldStage& stage, std::span<FoldFit> given, Engine& engine, const RoundDone& done) {
  const FoldSizes sizes = stage.sizes();
  std::vector<FoldFit> fits(given.begin(), given.end());
  const std::size_t most = fits_at_once(sizes, engine.device(), engine.capacity());
  const std::size_t rounds = (fits.size() + most - 1) / most;
  const std::size_t round_size = engine.device().is_gpu() ? (fits.size() + rounds - 1) / rounds : most;
  Stream& stream = engine.stream();
  CpuStream* host = stream.on_cpu();
  std::optional<FoldBuffers> buffers;
  for (std::size_t first = 0; first < fits.size(); first += round_size) {
    const std::span<FoldFit> round =
        std::span(fits).subspan(first, std::min(round_size, fits.size() - first));
    const int count = static_cast<int>(round.size());
    if (!buffers || (host == nullptr && round.size() != round_size)) {
      buffers = engine.lay_out([&](MemoryLayout& layout) {
        return host != nullptr ? lay_out_folds(sizes, count, 1, layout)
                               : lay_out_folds(sizes, 1, count, layout);
      });
      buffers->inputs.upload_stage(stream, stage);
    }
    if (host == nullptr) {
      buffers->batches.front().run(stream, buffers->inputs, round);
    } else {
      host->threads().for_each(count, [&](std::size_t i) {
        CpuStream alone(std::make_shared<ThreadPool>(1), host->instruction_set());
        buffers->batches[i].run(alone, buffers->inputs, round.subspan(i, 1));
      });
    }
    if (!done(round.size())) return false;
  }
  std::ranges::move(fits, given.begin());
  return true;
}

}  // namespace

std::size_t fold_bytes(const FoldSizes& sizes, int count) {
  return bytes_of_layout([&](MemoryLayout& layout) { lay_out_folds(sizes, count, 1, layout); });
}

std::size_t fold_bytes_wanted(const FoldSizes& sizes, const Device& device) {
  return fold_bytes(sizes, fits_at_once(sizes, device, kMostFoldBytes));
}

double fold_fit_cost(const FoldStage& stage) {
  const FoldSizes sizes = stage.sizes();
  const double points = 1.0 * sizes.grid.size[0] * sizes.grid.size[1] * sizes.grid.size[2];
  return (stage.steps + 0.5) *
         (1.5 * points + 3.0 * sizes.rows * stage.table.operator_count + 180.0 * sizes.atoms);
}

void run_fold_fits(const FoldStage& stage, std::span<FoldFit> fits, Scheduler& scheduler) {
  const std::size_t least = fold_bytes(stage.sizes(), 1);
  std::atomic<bool> is_whole = true;
  scheduler.run_sliced("proof",
                       {fits.size(), fold_fit_cost(stage), [&](const Device& /*any*/) { return least; },
                        [](const Device& /*any*/) { return 1; },
                        [&](Engine& engine, std::size_t begin, std::size_t end, const RoundDone& done) {
                          if (!run_fold_slice(stage, fits.subspan(begin, end - begin), engine, done))
                            is_whole = false;
                        }});
  if (!is_whole) throw TimeIsUp();
}

}  // namespace sixfold::refine

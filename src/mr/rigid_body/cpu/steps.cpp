#include "cpu_stream.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <utility>
#include <vector>

namespace sixfold::cpu {
namespace {

/// Every sum is an integer, so the cutting of work below never shows in a result.
class CpuStream final : public Stream {
 public:
  CpuStream(std::shared_ptr<ThreadPool> threads, const Loops& loops)
      : threads_(std::move(threads)), loops_(loops) {}

  void upload(void* to, const void* from, std::size_t bytes) override { std::memcpy(to, from, bytes); }
  void download(void* to, const void* from, std::size_t bytes) override { std::memcpy(to, from, bytes); }
  void clear(void* at, std::size_t bytes) override { std::memset(at, 0, bytes); }
  void wait() override {}

  void write_fixed_sums(const Scene& scene, const Pose* poses, SymmetryMate* mates, int count,
                        bool with_b) override {
    for (int i = 0; i < count * scene.operators; ++i) {
      mates[i] = mate_of(scene, poses[i / scene.operators], 0, i % scene.operators);
    }
    const PoseSet fixed{poses, mates, count, with_b};
    if (count == 0) return loops_.fixed_sums(scene, fixed, 0, scene.reflections.count);
    over_reflections(scene, [&](int begin, int end) { loops_.fixed_sums(scene, fixed, begin, end); });
  }

  void prepare_rotations(const Scene& scene, const TransformView& table, const Rotations& work) override {
    over(work.packed.reach[2], 2, [&](int begin, int end) {
      for (int z = begin; z < end; ++z) loops_.pack_layer(table, work.packed, z);
    });
    over_reflections(scene, [&](int begin, int end) { loops_.rotation_columns(scene, work, begin, end); });
  }

  void rotate(const Rotations& work) override {
    over(work.count, std::clamp(work.count / (8 * threads_->size()), 1, 64),
         [&](int begin, int end) { loops_.rotate(work, begin, end); });
  }

  void prepare_translations(const Scene& scene, const Translations& work) override {
    over_reflections(scene, [&](int begin, int end) { loops_.targets(scene, work, begin, end); });
  }

  void translate(const Scene& scene, const Translations& work) override {
    // With few items, a thread takes one map at a time, and may repeat another's amplitudes.
    const int maps = work.count * work.groups;
    const int maps_per_turn = work.count >= 16 * work.slots ? work.groups : 1;
    std::atomic<int> next = 0;
    threads_->for_each(std::min(work.slots, maps), [&](std::size_t slot) {
      int item_in_slot = -1;
      for (int first = next.fetch_add(maps_per_turn); first < maps; first = next.fetch_add(maps_per_turn)) {
        if (std::exchange(item_in_slot, first / work.groups) != first / work.groups) {
          loops_.amplitudes(scene, work, static_cast<int>(slot), item_in_slot);
        }
        for (int map = first; map < first + maps_per_turn; ++map)
          search_map(scene, work, static_cast<int>(slot), map);
      }
    });
  }

  void fit(const Scene& scene, const Fits& fits) override {
    // A few fits each take all the threads; many take one each.
    const int pieces = threads_->size() == 1 ? 1 : (2 * threads_->size() - 1) / fits.count + 1;
    threads_->for_each(fits.count, [&](std::size_t index) {
      const int fit = static_cast<int>(index);
      while (fits.states[fit].done == 0) {
        loops_.update_mates(scene, fits, fit);
        evaluate(scene, fits, fit, pieces);
        loops_.advance(scene, fits, fit);
      }
    });
  }

 private:
  template <typename Task>
  void over(int count, int grain, Task task) {
    threads_->for_ranges(count, grain, [&](std::size_t begin, std::size_t end) {
      task(static_cast<int>(begin), static_cast<int>(end));
    });
  }

  template <typename Task>
  void over_reflections(const Scene& scene, Task task) {
    over(scene.reflections.count, 8 * kReflectionBlock, task);
  }

  void search_map(const Scene& scene, const Translations& work, int slot, int map) {
    const int group = map % work.groups;
    Shift* shifts = work.shifts + static_cast<std::ptrdiff_t>(map) * work.peaks;
    Sum* sums = work.sums + static_cast<std::ptrdiff_t>(map) * work.peaks;
    if (work.with_map) {
      loops_.coefficients(scene, work, slot, group);
      inverse_fourier(work, slot);
      loops_.pick_peaks(work, slot, shifts);
    }
    over(work.peaks, kMostPeaks, [&](int begin, int end) {
      for (int peak = begin; peak < end; ++peak) {
        if (shifts[peak].by[0] != kNoPeak)
          sums[peak] = loops_.shifted_llg(scene, work, slot, group, shifts[peak]);
      }
    });
  }

  void evaluate(const Scene& scene, const Fits& fits, int fit, int pieces) {
    constexpr int kLeastLookUps = 2048;
    const PoseSet set = fits.trial_of(fit, scene.operators);
    const bool with_slopes = fits.options.evaluations > 1;
    const int count = scene.reflections.count;
    const int sum_count = 1 + fits.parameters();
    Sum* sums = fits.sums_of(fit);
    std::fill_n(sums, sum_count, 0);
    if (pieces == 1) return loops_.evaluate(scene, set, with_slopes, 0, count, sums);
    const int share = std::max(count / pieces, kLeastLookUps / (scene.operators * set.count));
    over(count, (share / kReflectionBlock + 1) * kReflectionBlock, [&](int begin, int end) {
      std::vector<Sum> part(sum_count);
      loops_.evaluate(scene, set, with_slopes, begin, end, part.data());
      for (int k = 0; k < sum_count; ++k)
        std::atomic_ref(sums[k]).fetch_add(part[k], std::memory_order_relaxed);
    });
  }

  std::shared_ptr<ThreadPool> threads_;
  const Loops& loops_;
};

}  // namespace

std::unique_ptr<Stream> make_stream(std::shared_ptr<ThreadPool> threads, const Loops& loops) {
  return std::make_unique<CpuStream>(std::move(threads), loops);
}

}  // namespace sixfold::cpu

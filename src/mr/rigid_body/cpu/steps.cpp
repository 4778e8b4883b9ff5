// Spreads the CPU's loops over threads. Every sum is an integer, so the cutting never shows in a result.
#include <algorithm>
#include <atomic>
#include <utility>
#include <vector>

#include "loops.hpp"
#include "sixfold/core/fft.hpp"

namespace sixfold::kernels {
namespace {

constexpr int kReflectionGrain = 8 * kReflectionBlock;

const cpu::Loops& loops_of(const CpuStream& stream) {
  return with_constant(stream.instruction_set(),
                       [](auto set) -> const cpu::Loops& { return cpu::loops_for<decltype(set)::value>(); });
}

void search_map(const CpuStream& stream, const Scene& scene, const Translations& work, int slot, int map) {
  const cpu::Loops& loops = loops_of(stream);
  const int group = map % work.groups;
  Shift* shifts = work.shifts + static_cast<std::ptrdiff_t>(map) * work.peaks;
  Sum* sums = work.sums + static_cast<std::ptrdiff_t>(map) * work.peaks;
  if (work.with_map) {
    const auto place = static_cast<std::ptrdiff_t>(slot);
    loops.coefficients(scene, work, slot, group);
    fft::grid_to_real(work.grid.size, fft::Sign::Plus,
                      reinterpret_cast<fft::Complex*>(work.coefficients + place * work.grid.coefficients()),
                      work.maps + place * work.grid.points());
    loops.pick_peaks(work, slot, shifts);
  }
  stream.over(work.peaks, kMostPeaks, [&](int begin, int end) {
    for (int peak = begin; peak < end; ++peak) {
      if (shifts[peak].by[0] != kNoPeak)
        sums[peak] = loops.shifted_llg(scene, work, slot, group, shifts[peak]);
    }
  });
}

void evaluate_fit(const CpuStream& stream, const Scene& scene, const Fits& fits, int fit, int pieces) {
  constexpr int kLeastLookUps = 2048;
  const cpu::Loops& loops = loops_of(stream);
  const PoseSet set = fits.trial_of(fit, scene.operators);
  const bool with_slopes = fits.states[fit].evaluations + 1 < fits.options.evaluations;
  const int count = scene.reflections.count;
  const int sum_count = 1 + fits.parameters();
  Sum* sums = fits.sums_of(fit);
  std::fill_n(sums, sum_count, 0);
  if (pieces == 1) return loops.evaluate(scene, set, with_slopes, 0, count, sums);
  const int length = std::max(count / pieces, kLeastLookUps / (scene.operators * set.count));
  stream.over(count, (length / kReflectionBlock + 1) * kReflectionBlock, [&](int begin, int end) {
    std::vector<Sum> part(sum_count);
    loops.evaluate(scene, set, with_slopes, begin, end, part.data());
    for (int k = 0; k < sum_count; ++k) add_atomically(sums + k, part[k]);
  });
}

}  // namespace

void SumFixedPart::on_cpu(CpuStream& stream, int count) const {
  for (int i = 0; i < pose_count * scene.operators; ++i) {
    mates[i] = mate_of(scene, poses[i / scene.operators], 0, i % scene.operators);
  }
  const PoseSet fixed{poses, mates, pose_count, with_b};
  stream.over(count, pose_count == 0 ? count : kReflectionGrain,
              [&](int begin, int end) { loops_of(stream).fixed_sums(scene, fixed, begin, end); });
}

void PrepareRotations::on_cpu(CpuStream& stream, int count) const {
  const cpu::Loops& loops = loops_of(stream);
  stream.over(work.packed.reach[2], 2, [&](int begin, int end) {
    for (int z = begin; z < end; ++z) loops.pack_layer(table, work.packed, z);
  });
  stream.over(count, kReflectionGrain,
              [&](int begin, int end) { loops.rotation_columns(scene, work, begin, end); });
}

void Rotate::on_cpu(CpuStream& stream, int count) const {
  stream.over(count, std::clamp(count / (8 * stream.threads().size()), 1, 64),
              [&](int begin, int end) { loops_of(stream).rotate(work, begin, end); });
}

void PrepareTranslations::on_cpu(CpuStream& stream, int count) const {
  stream.over(count, kReflectionGrain,
              [&](int begin, int end) { loops_of(stream).targets(scene, work, begin, end); });
}

void Translate::on_cpu(CpuStream& stream, int count) const {
  // With few items, a thread takes one map at a time, and may repeat another's amplitudes.
  const int maps = count * work.groups;
  const int maps_per_turn = count >= 16 * work.slots ? work.groups : 1;
  std::atomic<int> next = 0;
  stream.threads().for_each(std::min(work.slots, maps), [&](std::size_t index) {
    const int slot = static_cast<int>(index);
    int item_in_slot = -1;
    for (int first = next.fetch_add(maps_per_turn); first < maps; first = next.fetch_add(maps_per_turn)) {
      if (std::exchange(item_in_slot, first / work.groups) != first / work.groups) {
        loops_of(stream).amplitudes(scene, work, slot, item_in_slot);
      }
      for (int map = first; map < first + maps_per_turn; ++map) search_map(stream, scene, work, slot, map);
    }
  });
}

void RunFits::on_cpu(CpuStream& stream, int count) const {
  const cpu::Loops& loops = loops_of(stream);
  // A few fits each take all the threads; many take one each.
  const int threads = stream.threads().size();
  const int pieces = threads == 1 ? 1 : (2 * threads - 1) / count + 1;
  stream.threads().for_each(count, [&](std::size_t index) {
    const int fit = static_cast<int>(index);
    while (fits.states[fit].done == 0) {
      loops.update_mates(scene, fits, fit);
      evaluate_fit(stream, scene, fits, fit, pieces);
      loops.advance(scene, fits, fit);
    }
  });
}

}  // namespace sixfold::kernels

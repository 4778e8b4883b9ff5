// The loops of loops.hpp, with a reflection in each lane of R.
#include "loops.hpp"

#include <cstring>

#include "sixfold/compute/lanes.hpp"

namespace sixfold::cpu {
namespace {

template <typename R>
struct LoopBodies {
  using I = IntOf<R>;
  static constexpr int kLanes = kLanesOf<R>;
  /// The reflections whose terms fit the lanes' 32-bit sums.
  static constexpr int kRun = kLanes * kTermsPerIntSum;

  static SIXFOLD_HD int end_of_run(int begin, int end) { return begin + kRun < end ? begin + kRun : end; }

  static SIXFOLD_HD Sum total(I sums) {
    std::int32_t lanes[kLanes];
    store_lanes(lanes, sums);
    Sum sum = 0;
    for (const std::int32_t lane : lanes) sum += lane;
    return sum;
  }

  static void fixed_sums(const Scene& scene, const PoseSet& fixed, int begin, int end) {
    for (int i = begin; i < end; i += kLanes) write_fixed_sums<R>(scene, fixed, i);
  }

  static void pack_layer(const TransformView& table, const PackedTable& packed, int z) {
    for (int y = -packed.reach[1]; y < packed.reach[1]; ++y) {
      for (int x = -packed.reach[0]; x < packed.reach[0]; ++x) {
        if (packed.is_used(x, y, z)) pack_cell(table, packed, x, y, z);
      }
    }
  }

  static void rotation_columns(const Scene& scene, const Rotations& work, int begin, int end) {
    for (int i = begin; i < end; i += kLanes) write_rotation_columns<R>(scene, work, i);
  }

  template <bool WithFixed>
  static Sum rotate_run(const Rotations& work, const Matrix& mapping, int begin, int end) {
    const std::ptrdiff_t stride = work.reflections;
    const PackedTable packed = work.packed;
    R powers[kTermsPerIntSum];
    for (R& power : powers) power = R(0.0F);
    for (int op = 0; op < work.operators; ++op) {
      const float* vectors = work.vectors + 3 * op * stride;
      for (int i = begin, step = 0; i < end; i += kLanes, ++step) {
        const R s[3] = {read<R>(vectors, i), read<R>(vectors, stride + i), read<R>(vectors, 2 * stride + i)};
        powers[step] = powers[step] + look_up(packed, mapping, s);
      }
    }
    I sum(0);
    for (int i = begin, step = 0; i < end; i += kLanes, ++step) {
      R column[kRotationColumns];
      for (int c = 0; c < kRotationColumns; ++c) column[c] = read<R>(work.columns, c * stride + i);
      sum = sum + rotation_term<WithFixed>(powers[step], column);
    }
    return total(sum);
  }

  /// Neighbouring orientations read nearly the same cells for a run of reflections, which so stay in cache.
  static void rotate(const Rotations& work, int first, int last) {
    for (int begin = 0; begin < work.reflections; begin += kRun) {
      const int end = end_of_run(begin, work.reflections);
      for (int o = first; o < last; ++o) {
        const Matrix mapping = to_table(matrix_of(work.orientations[o]), work.packed.box);
        work.sums[o] += work.with_fixed ? rotate_run<true>(work, mapping, begin, end)
                                        : rotate_run<false>(work, mapping, begin, end);
      }
    }
  }

  static void targets(const Scene& scene, const Translations& work, int begin, int end) {
    for (int i = begin; i < end; ++i) write_targets(scene, work, i);
  }

  static void amplitudes(const Scene& scene, const Translations& work, int slot, int item) {
    for (int i = 0; i < work.poses_per_item * scene.operators; ++i)
      write_item_mate(scene, work, slot, item, i);
    for (int i = 0; i < scene.reflections.count; i += kLanes) write_amplitudes<R>(scene, work, slot, item, i);
  }

  struct Scatter {
    SIXFOLD_HD void operator()(int term, I re, I im) const {
      std::int32_t parts[2][kLanes];
      store_lanes(parts[0], re);
      store_lanes(parts[1], im);
      const std::int32_t* target = targets + term * stride;
      for (int lane = 0; lane < kLanes; ++lane) {
        if (target[lane] < 0) continue;
        sums[target[lane] >> 1] += pack_coefficient(parts[0][lane], parts[1][lane], target[lane]);
      }
    }

    const std::int32_t* targets;
    std::ptrdiff_t stride;
    Sum* sums;
  };

  static void coefficients(const Scene& scene, const Translations& work, int slot, int group) {
    const MapGrid grid = work.grid;
    Sum* sums = work.coefficients + static_cast<std::ptrdiff_t>(slot) * grid.coefficients();
    std::memset(sums, 0, grid.coefficients() * sizeof(Sum));
    Complex<R> mates[kMostOperators + 1];
    for (int i = 0; i < scene.reflections.count; i += kLanes) {
      Scatter add{work.targets + i, scene.reflections.count, sums};
      coefficient_terms<R>(scene, work, slot, group, i, mates, add);
    }
    const int nyquist = grid.size[2] / 2;
    for (int row = 0; row < grid.size[0] * grid.size[1]; ++row) {
      Sum* line = sums + static_cast<std::ptrdiff_t>(row) * grid.half_row();
      for (int column = 1; column < nyquist; ++column) {
        const Complex<float> c = unpack_coefficient(line[column]);
        line[column] = as_complex_float(c.re, c.im);
      }
      add_conjugate(grid, sums, row, 0);
      add_conjugate(grid, sums, row, nyquist);
    }
  }

  static SIXFOLD_HD MapPoint highest_point(const float* map, int begin, int end) {
    if (begin >= end) return {0, -1};
    R lanes(map[begin]);
    int i = begin;
    for (; i + kLanes <= end; i += kLanes) lanes = at_least(read<R>(map, i), lanes);
    float height = highest_lane(lanes);
    for (; i < end; ++i) height = at_least(map[i], height);
    int index = begin;
    while (index + 1 < end && map[index] != height) ++index;
    return {height, index};
  }

  static void pick_peaks(const Translations& work, int slot, Shift* shifts) {
    const int points = work.grid.points();
    const int length = work.grid.segment_length();
    const float* map = work.maps + static_cast<std::ptrdiff_t>(slot) * points;
    MapPoint* segments = work.segments + slot * kMapSegments;
    for (int s = 0; s < kMapSegments; ++s) {
      segments[s] = highest_point(map, s * length, (s + 1) * length < points ? (s + 1) * length : points);
    }
    int chosen[kMostPeaks];
    for (int peak = 0; peak < work.peaks; ++peak) {
      MapPoint best{0, -1};
      for (int s = 0; s < kMapSegments; ++s) {
        if (is_higher(segments[s], best) && is_new_peak(work.grid, segments[s].index, chosen, peak))
          best = segments[s];
      }
      chosen[peak] = best.index;
      shifts[peak] = shift_of(work.grid, best.index);
    }
  }

  static Sum shifted_llg(const Scene& scene, const Translations& work, int slot, int group,
                         const Shift& shift) {
    Shift positions[kMostOperators];
    for (int op = 0; op < scene.operators; ++op)
      move_by_operator(*scene.symmetry, group, op, shift.by, positions[op].by);
    Sum sum = 0;
    for (int begin = 0; begin < scene.reflections.count; begin += kRun) {
      I run(0);
      for (int i = begin; i < end_of_run(begin, scene.reflections.count); i += kLanes) {
        run = run + shifted_llg_term<R>(scene, work, slot, positions, i);
      }
      sum += total(run);
    }
    return sum;
  }

  struct Accumulate {
    SIXFOLD_HD void operator()(int index, I term) { sums[index] = sums[index] + term; }

    I sums[1 + kMostPosesPerFit * kPoseParameters];
  };

  static void evaluate(const Scene& scene, const PoseSet& set, bool with_slopes, int first, int last,
                       Sum* sums) {
    const int count = with_slopes ? 1 + set.count * kPoseParameters : 1;
    Accumulate add;
    for (int begin = first; begin < last; begin += kRun) {
      for (int k = 0; k < count; ++k) add.sums[k] = I(0);
      for (int i = begin; i < end_of_run(begin, last); i += kLanes) {
        if (with_slopes) {
          llg_and_slope_terms<R>(scene, set, i, add);
        } else {
          add(0, llg_term<R>(scene, set, i));
        }
      }
      for (int k = 0; k < count; ++k) sums[k] += total(add.sums[k]);
    }
  }

  static void update_mates(const Scene& scene, const Fits& fits, int fit) {
    for (int i = 0; i < fits.poses_per_fit * scene.operators; ++i) update_mate(scene, fits, fit, i);
  }

  static void advance(const Scene& scene, const Fits& fits, int fit) {
    Optimiser(scene, fits, fit).advance();
  }

  static constexpr Loops kLoops{fixed_sums,  pack_layer, rotation_columns, rotate,
                                targets,     amplitudes, coefficients,     pick_peaks,
                                shifted_llg, evaluate,   update_mates,     advance};
};

}  // namespace

template <InstructionSet Set>
const Loops& loops_for() {
  return LoopBodies<Lanes>::kLoops;
}
template const Loops& loops_for<kCompiledSet>();

}  // namespace sixfold::cpu

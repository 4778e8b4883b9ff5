// The translation function: Fourier coefficients of Σ b·|Ec(t)|², the peaks of its map, and their exact
// LLGs.
#pragma once

#include "sixfold/compute/fourier_lines.hpp"
#include "sixfold/mr/rigid_body/kernels/fit.hpp"
#include "sixfold/mr/rigid_body/kernels/geometry.hpp"

namespace sixfold::kernels {

constexpr int kMostPeaks = 8;
constexpr int kMapSegments = 512;

/// A map of the part of the cell that need be searched. Point i lies at the shift basis·(i/size).
struct MapGrid {
  int size[3];     ///< The last is the fastest. The first is 1 for a plane, and all are for a point.
  float basis[9];  ///< By rows; its columns are the map's edges, in fractional coordinates.

  SIXFOLD_HD int points() const { return size[0] * size[1] * size[2]; }
  SIXFOLD_HD int half_row() const { return size[2] / 2 + 1; }
  SIXFOLD_HD int coefficients() const { return size[0] * size[1] * half_row(); }
  SIXFOLD_HD int segment_length() const { return ((points() - 1) / kMapSegments / 32 + 1) * 32; }
};

struct MapPoint {
  float height;
  std::int32_t index;  ///< Negative for none.
};

struct Shift {
  float by[3];  ///< Fractional.
};
/// Marks a shift for which the map had no peak left.
constexpr float kNoPeak = 1e6F;

/// An item is a rigid set of poses, to be moved as one. A slot holds what one item needs while it is worked
/// on.
struct Translations {
  MapGrid grid;
  bool with_fixed;
  bool with_map;  ///< If not, the shifts are given, and are only scored.
  int poses_per_item;
  int groups;  ///< The first so many of the scene's.
  int peaks;   ///< For each item and group.
  int slots;
  std::int32_t* targets;  ///< Where each Fourier term goes, at [term][reflection]; see write_targets.

  SymmetryMate* mates;  ///< [slot][pose][operator]
  float* amplitudes;   ///< [slot][row][reflection]; the rows are re and im of each e_k, then b, then Σ(DσA)².
  Sum* coefficients;   ///< [slot][coefficient]: two 32-bit sums, which become a complex float in place.
  float* maps;         ///< [slot][point]
  MapPoint* segments;  ///< [slot][segment]: the highest point of each.
  FourierPlan axes[3];

  int count;
  const Pose* items;
  Shift* shifts;  ///< [item][group][peak]
  Sum* sums;      ///< [item][group][peak]

  SIXFOLD_HD float* amplitudes_of(const Scene& scene, int slot) const {
    return amplitudes +
           static_cast<std::ptrdiff_t>(slot) * (2 * scene.operators + 2) * scene.reflections.count;
  }
};

/// A fixed part acts as one more image, numbered `operators`, that does not move.
SIXFOLD_HD int term_count(int operators, bool with_fixed) {
  return operators * (operators - 1) / 2 + (with_fixed ? operators : 0);
}

/// The term of images k < l has the index h·S_k − h·S_l. Its target is twice its place among the
/// coefficients, plus one if its conjugate is stored; or −1 if it is constant.
SIXFOLD_HD void write_targets(const Scene& scene, const Translations& work, int i) {
  const Reflections& all = scene.reflections;
  const float hkl[3] = {all.hkl[0][i], all.hkl[1][i], all.hkl[2][i]};
  const int* size = work.grid.size;
  float index[kMostOperators + 1][3] = {};
  for (int op = 0; op < scene.operators; ++op) {
    const Matrix m = product(scene.symmetry->rotation[op], work.grid.basis);
    for (int a = 0; a < 3; ++a) index[op][a] = hkl[0] * m.at[a] + hkl[1] * m.at[3 + a] + hkl[2] * m.at[6 + a];
  }
  std::int32_t* target = work.targets + i;
  for (int l = 1; l < scene.operators + (work.with_fixed ? 1 : 0); ++l) {
    for (int k = 0; k < l; ++k, target += all.count) {
      int j[3];
      for (int a = 0; a < 3; ++a)
        j[a] = (nearest_int(index[k][a] - index[l][a]) % size[a] + size[a]) % size[a];
      const int mirrored = 2 * j[2] > size[2] ? 1 : 0;
      for (int a = 0; a < 3 && mirrored != 0; ++a) j[a] = (size[a] - j[a]) % size[a];
      const int place = (j[0] * size[1] + j[1]) * work.grid.half_row() + j[2];
      *target = place == 0 ? -1 : 2 * place + mirrored;
    }
  }
}

SIXFOLD_HD void write_item_mate(const Scene& scene, const Translations& work, int slot, int item, int index) {
  work.mates[slot * work.poses_per_item * scene.operators + index] = mate_of(
      scene, work.items[item * work.poses_per_item + index / scene.operators], -1, index % scene.operators);
}

/// The operators' translations are left out of e_k, so that every space group can use it.
template <typename R>
SIXFOLD_HD void write_amplitudes(const Scene& scene, const Translations& work, int slot, int item, int i) {
  const std::ptrdiff_t stride = scene.reflections.count;
  const Reflection<R> reflection = read_reflection<R>(scene.reflections, i);
  float* rows = work.amplitudes_of(scene, slot) + i;
  R explained(0.0F);
  R power(0.0F);
  for (int p = 0; p < work.poses_per_item; ++p) {
    const Pose& pose = work.items[item * work.poses_per_item + p];
    const SymmetryMate* mates = work.mates + (slot * work.poses_per_item + p) * scene.operators;
    const R weight = sigma_a(reflection, pose);
    const R scale = amplitude_scale(reflection, pose, weight);
    explained = mul_add(weight, weight, explained);
    power = R(0.0F);
    for (int op = 0; op < scene.operators; ++op) {
      const Complex<R> term = mate_term(scene.tables[pose.body], mates[op], reflection.hkl);
      Complex<R> e{term.re * scale, term.im * scale};
      if (p > 0) e = {e.re + read<R>(rows, 2 * op * stride), e.im + read<R>(rows, (2 * op + 1) * stride)};
      store(rows + 2 * op * stride, e.re);
      store(rows + (2 * op + 1) * stride, e.im);
      power = power + dot(e, e);
    }
  }
  const Complex<R> fixed{read<R>(scene.fixed_sums.re, i), read<R>(scene.fixed_sums.im, i)};
  const R epsilon = 1.0F / (reflection.norm * reflection.norm * to_real(scene.operators));
  const R expected = variance_left(explained + read<R>(scene.fixed_sums.explained, i)) +
                     mul_add(epsilon, power, dot(fixed, fixed));
  const R e = read<R>(scene.reflections.e, i);
  const R b = read<R>(scene.reflections.inv_w, i) * (e * e - expected) / (expected * expected);
  store(rows + 2 * scene.operators * stride, at_most(b, R(16.0F)));
  store(rows + (2 * scene.operators + 1) * stride, explained);
}

constexpr float kCoefficientScale = 262144.0F;

/// Calls `add(term, re, im)` for each Fourier term. `images` is scratch for the operators and the fixed part.
template <typename R, typename Scratch, typename Add>
SIXFOLD_HD void coefficient_terms(const Scene& scene, const Translations& work, int slot, int group, int i,
                                  Scratch& mates, Add& add) {
  const std::ptrdiff_t stride = scene.reflections.count;
  const Reflections& all = scene.reflections;
  const R hkl[3] = {read<R>(all.hkl[0], i), read<R>(all.hkl[1], i), read<R>(all.hkl[2], i)};
  const float* rows = work.amplitudes_of(scene, slot) + i;
  const R b = read<R>(rows, 2 * scene.operators * stride) * kCoefficientScale;
  int term = 0;
  for (int l = 0; l < scene.operators + (work.with_fixed ? 1 : 0); ++l) {
    const Complex<R> e = l == scene.operators
                             ? Complex<R>{read<R>(scene.fixed_sums.re, i), read<R>(scene.fixed_sums.im, i)}
                             : times<R>({read<R>(rows, 2 * l * stride), read<R>(rows, (2 * l + 1) * stride)},
                                        phase_factor(dot(hkl, scene.symmetry->translation[group][l])));
    mates[l] = e;
    const Complex<R> weighted{b * e.re, -(b * e.im)};
    for (int k = 0; k < l; ++k) {
      const Complex<R> c = times<R>(mates[k], weighted);
      add(term++, nearest_int(c.re), nearest_int(c.im));
    }
  }
}

/// Both parts in one integer, so that one addition serves for both.
SIXFOLD_HD Sum pack_coefficient(std::int32_t re, std::int32_t im, std::int32_t target) {
  const Sum mirrored = target & 1;
  return ((im ^ -mirrored) + mirrored) * (Sum{1} << 32) + re;
}

SIXFOLD_HD Complex<float> unpack_coefficient(Sum packed) {
  const auto re = static_cast<std::int32_t>(packed);
  return {to_real(re), to_real(static_cast<std::int32_t>((packed - re) >> 32))};
}

SIXFOLD_HD Sum as_complex_float(float re, float im) {
  return static_cast<Sum>(bits_of(im)) * (Sum{1} << 32) + static_cast<std::uint32_t>(bits_of(re));
}

SIXFOLD_HD Complex<float> from_complex_float(Sum both) {
  return {from_bits(static_cast<std::int32_t>(both)), from_bits(static_cast<std::int32_t>(both >> 32))};
}

/// The zero and Nyquist planes must hold both a term and its conjugate for the host's FFT. The first of each
/// pair turns both into floats.
SIXFOLD_HD void add_conjugate(const MapGrid& grid, Sum* coefficients, int row, int column) {
  const int place = row * grid.half_row() + column;
  const int mate_row = (grid.size[0] - row / grid.size[1]) % grid.size[0] * grid.size[1] +
                       (grid.size[1] - row % grid.size[1]) % grid.size[1];
  if (mate_row < row) return;
  const int mate = mate_row * grid.half_row() + column;
  const Complex<float> a = unpack_coefficient(coefficients[place]);
  const Complex<float> b = unpack_coefficient(coefficients[mate]);
  coefficients[mate] = as_complex_float(a.re + b.re, b.im - a.im);
  coefficients[place] = as_complex_float(a.re + b.re, a.im - b.im);
}

SIXFOLD_HD bool is_higher(const MapPoint& a, const MapPoint& b) {
  return a.index >= 0 && (b.index < 0 || a.height > b.height || (a.height == b.height && a.index < b.index));
}

/// Whether two points are near enough to lie on one peak.
SIXFOLD_HD bool on_one_peak(const MapGrid& grid, int first, int second) {
  constexpr int kPeakRadius = 2;
  for (int axis = 2; axis >= 0; --axis) {
    const int size = grid.size[axis];
    const int apart = (first % size - second % size + size) % size;
    if (apart > kPeakRadius && size - apart > kPeakRadius) return false;
    first /= size;
    second /= size;
  }
  return true;
}

SIXFOLD_HD bool is_new_peak(const MapGrid& grid, int point, const int* chosen, int count) {
  for (int i = 0; i < count; ++i) {
    if (chosen[i] < 0 || on_one_peak(grid, point, chosen[i])) return false;
  }
  return true;
}

SIXFOLD_HD Shift shift_of(const MapGrid& grid, int point) {
  if (point < 0) return {{kNoPeak, 0, 0}};
  float y[3];
  for (int axis = 2; axis >= 0; --axis) {
    y[axis] = to_real(point % grid.size[axis]) / to_real(grid.size[axis]);
    point /= grid.size[axis];
  }
  return {{dot(y, grid.basis), dot(y, grid.basis + 3), dot(y, grid.basis + 6)}};
}

/// The exact LLG of the item in `slot`, moved to where each operator puts the shift: `positions`.
template <typename R>
SIXFOLD_HD IntOf<R> shifted_llg_term(const Scene& scene, const Translations& work, int slot,
                                     const Shift* positions, int i) {
  const std::ptrdiff_t stride = scene.reflections.count;
  const Reflections& all = scene.reflections;
  const R hkl[3] = {read<R>(all.hkl[0], i), read<R>(all.hkl[1], i), read<R>(all.hkl[2], i)};
  const float* rows = work.amplitudes_of(scene, slot) + i;
  Model<R> moving{{R(0.0F), R(0.0F)}, read<R>(rows, (2 * scene.operators + 1) * stride)};
  for (int op = 0; op < scene.operators; ++op) {
    const Complex<R> term = times<R>({read<R>(rows, 2 * op * stride), read<R>(rows, (2 * op + 1) * stride)},
                                     phase_factor(dot(hkl, positions[op].by)));
    moving.ec = {moving.ec.re + term.re, moving.ec.im + term.im};
  }
  Complex<R> ec;
  return to_fixed_point(llg_with_fixed(scene, moving, i, ec).value);
}

}  // namespace sixfold::kernels

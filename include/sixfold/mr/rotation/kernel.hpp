// The likelihood rotation function, on a table of |T|² packed so that a look-up is one 16-byte load.
#pragma once

#include "sixfold/maps/kernels/likelihood.hpp"
#include "sixfold/mr/rigid_body/kernels/geometry.hpp"
#include "sixfold/mr/rigid_body/kernels/structure_factor.hpp"

namespace sixfold::kernels {

/// A cell holds the eight coefficients of the trilinear polynomial, in 16 bits each. Cells lie in bricks of
/// 2×2×2, one cache line, since the look-ups of neighbouring orientations spread in every direction.
struct PackedTable {
  float* centre;  ///< The cell whose low corner is q = 0.
  int reach[3];   ///< Even. Cells run from −reach (0 on z) to reach − 1.
  int table_reach[3];
  float box[3];
  float scale;  ///< Brings the mean of the interpolated |T|² to 1.

  SIXFOLD_HD std::ptrdiff_t cells() const { return std::ptrdiff_t{4} * reach[0] * reach[1] * reach[2]; }

  /// Whether a reflection can fall in the cell: its nearest corner lies in the ellipsoid of the reaches.
  SIXFOLD_HD bool is_used(int x, int y, int z) const {
    const float u[3] = {to_real(x < 0 ? x + 1 : x) / to_real(reach[0]),
                        to_real(y < 0 ? y + 1 : y) / to_real(reach[1]), to_real(z) / to_real(reach[2])};
    return dot(u, u) <= 1;
  }

  template <typename I>
  SIXFOLD_HD I index(I x, I y, I z) const {
    return x + (x & ~1) * 3 + y * 2 + (y & ~1) * (4 * reach[0] - 2) + z * 4 +
           (z & ~1) * (4 * reach[0] * reach[1] - 4);
  }
};

/// `low` is cut to the low half of the word. The whole word is read as `high`, so its high half is the one
/// that comes nearest, given the low half.
SIXFOLD_HD float pack_pair(float high, float low) {
  const auto low_half = (static_cast<std::uint32_t>(bits_of(low)) + 0x8000U) >> 16U;
  const auto target = static_cast<std::uint32_t>(bits_of(fabsf(high) < 1e-12F ? 1e-12F : high));
  return from_bits(static_cast<std::int32_t>(((target - low_half + 0x8000U) & 0xFFFF0000U) | low_half));
}

SIXFOLD_HD void pack_cell(const TransformView& table, const PackedTable& packed, int x, int y, int z) {
  float* cell = packed.centre + 4 * static_cast<std::ptrdiff_t>(packed.index(x, y, z));
  const int* limit = packed.table_reach;
  const bool inside = x >= -limit[0] && x < limit[0] && y >= -limit[1] && y < limit[1] && z < limit[2];
  float c[8] = {};
  for (int row = 0; row < 4 && inside; ++row) {
    float pair[4];
    load_complex_pair(table.centre, x + (y + row % 2) * table.stride_y + (z + row / 2) * table.stride_z,
                      pair);
    c[2 * row] = packed.scale * mul_add(pair[0], pair[0], pair[1] * pair[1]);
    c[2 * row + 1] = packed.scale * mul_add(pair[2], pair[2], pair[3] * pair[3]);
  }
  for (int bit = 1; bit < 8; bit *= 2) {
    for (int i = 0; i < 8; ++i) {
      if ((i & bit) != 0) c[i] -= c[i - bit];
    }
  }
  for (int word = 0; word < 4; ++word) cell[word] = pack_pair(c[2 * word], c[2 * word + 1]);
}

template <typename R>
struct CellPoint {
  IntOf<R> cell[3];
  R rest[3];
};

/// The table coordinates `mapping`·`s`, or their Friedel mate's.
template <typename R>
SIXFOLD_HD CellPoint<R> locate(const Matrix& mapping, const R (&s)[3]) {
  const R u[3] = {dot(s, mapping.at), dot(s, mapping.at + 3), dot(s, mapping.at + 6)};
  const R sign = sign_of(u[2]);
  CellPoint<R> point;
  for (int i = 0; i < 3; ++i) split(u[i], sign, point.cell[i], point.rest[i]);
  return point;
}

template <typename R>
SIXFOLD_HD R interpolate_cell(R (&words)[4], const R (&rest)[3]) {
  for (R& word : words) word = mul_add(from_bits(bits_of(word) << 16), rest[0], word);
  return mul_add(mul_add(words[3], rest[1], words[2]), rest[2], mul_add(words[1], rest[1], words[0]));
}

/// |T|² at a reciprocal vector.
template <typename R>
SIXFOLD_HD R look_up(const PackedTable& packed, const Matrix& mapping, const R (&s)[3]) {
  const CellPoint<R> point = locate(mapping, s);
  R words[4];
  load_cell(packed.centre, packed.index(point.cell[0], point.cell[1], point.cell[2]), words);
  return interpolate_cell(words, point.rest);
}

/// What does not depend on the orientation, for each reflection.
enum RotationColumn { kObserved2, kVariance, kPerPower, kInvW, kFixed2, kRotationColumns };

struct Rotations {
  PackedTable packed;
  Pose model;  ///< Its body, rms and scattering fraction.
  bool with_fixed;
  int reflections;
  int operators;
  float* vectors;  ///< s(h·S_k), at [operator][axis][reflection].
  float* columns;  ///< At [column][reflection].
  int count;
  const Quaternion* orientations;
  Sum* sums;
};

template <typename R>
SIXFOLD_HD void write_rotation_columns(const Scene& scene, const Rotations& work, int i) {
  const std::ptrdiff_t stride = work.reflections;
  const Reflection<R> reflection = read_reflection<R>(scene.reflections, i);
  const float unit[3] = {1, 1, 1};
  for (int op = 0; op < work.operators; ++op) {
    const Matrix to_vector =
        to_table(product(scene.symmetry->rotation[op], scene.symmetry->fractionalise), unit);
    for (int axis = 0; axis < 3; ++axis) {
      store(work.vectors + (3 * op + axis) * stride + i, dot(reflection.hkl, to_vector.at + 3 * axis));
    }
  }
  const R weight = sigma_a(reflection, work.model);
  const R e = read<R>(scene.reflections.e, i);
  const Complex<R> fixed{read<R>(scene.fixed_sums.re, i), read<R>(scene.fixed_sums.im, i)};
  store(work.columns + kObserved2 * stride + i, e * e);
  store(work.columns + kVariance * stride + i,
        variance_left(mul_add(weight, weight, read<R>(scene.fixed_sums.explained, i))));
  store(work.columns + kPerPower * stride + i, weight * weight * (1.0F / to_real(work.operators)));
  store(work.columns + kInvW * stride + i, read<R>(scene.reflections.inv_w, i));
  store(work.columns + kFixed2 * stride + i, dot(fixed, fixed));
}

/// `power` is the sum of |T|² over the operators, in their order.
template <bool WithFixed, typename R>
SIXFOLD_HD IntOf<R> rotation_term(R power, const R (&column)[kRotationColumns]) {
  const R variance = mul_add(at_least(power, R(1e-6F)), column[kPerPower], column[kVariance]);
  if constexpr (WithFixed) {
    return to_fixed_point(rice_llg(column[kObserved2], column[kFixed2], variance, column[kInvW]).value);
  } else {
    return to_fixed_point(wilson_llg(column[kObserved2], variance, column[kInvW]));
  }
}

}  // namespace sixfold::kernels

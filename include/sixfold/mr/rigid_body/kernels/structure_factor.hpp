// A pose's normalised structure factor, and its derivatives, from its molecular transform.
#pragma once

#include "sixfold/compute/math.hpp"
#include "sixfold/mr/rigid_body/kernels/views.hpp"

namespace sixfold::kernels {

/// σA² falls as exp(−kErrorFalloff·rms²·s²).
constexpr float kErrorFalloff = 4 * kPi * kPi / 3;

template <typename R>
struct Reflection {
  R hkl[3];
  R s2;
  R d;
  R norm;
  R pair;
};

template <typename R>
SIXFOLD_HD Reflection<R> read_reflection(const Reflections& all, int i) {
  return {{read<R>(all.hkl[0], i), read<R>(all.hkl[1], i), read<R>(all.hkl[2], i)},
          read<R>(all.s2, i),
          read<R>(all.d, i),
          read<R>(all.norm, i),
          read<R>(all.pair, i)};
}

/// DσA, for a B of zero.
template <typename R>
SIXFOLD_HD R sigma_a(const Reflection<R>& reflection, const Pose& pose) {
  return reflection.d * square_root(pose.scattering_fraction) *
         power_of_two(reflection.s2 * (-0.5F * kErrorFalloff * kLog2E * pose.rms * pose.rms));
}

/// From T·exp(2πi h·x) summed over the operators, to Ec.
template <typename R>
SIXFOLD_HD R amplitude_scale(const Reflection<R>& reflection, const Pose& pose, R d_sigma_a) {
  return d_sigma_a * (pose.tncs_order > 1 ? reflection.norm * reflection.pair : reflection.norm);
}

/// A trilinear value. Below the stored half-space it is that of the Friedel mate, and `sign` is −1.
template <typename R>
struct Sample {
  R sign;
  R u[3];  ///< Table coordinates, times `sign`.
  R value[2];
  R slope[2][3];  ///< Of the real and imaginary parts, by table coordinate.
};

template <typename R>
SIXFOLD_HD Sample<R> sample_table(const TransformView& table, const SymmetryMate& mate, const R (&hkl)[3]) {
  Sample<R> sample;
  for (int i = 0; i < 3; ++i) sample.u[i] = dot(hkl, mate.to_table + 3 * i);
  sample.sign = sign_of(sample.u[2]);
  IntOf<R> cell[3];
  R rest[3];
  for (int i = 0; i < 3; ++i) {
    split(sample.u[i], sample.sign, cell[i], rest[i]);
    sample.u[i] = sample.u[i] * sample.sign;
  }
  const IntOf<R> index = cell[0] + cell[1] * table.stride_y + cell[2] * table.stride_z;
  R rows[4][4];
  load_complex_pair(table.centre, index, rows[0]);
  load_complex_pair(table.centre + 2 * table.stride_y, index, rows[1]);
  load_complex_pair(table.centre + 2 * table.stride_z, index, rows[2]);
  load_complex_pair(table.centre + 2 * (table.stride_y + table.stride_z), index, rows[3]);
  for (int part = 0; part < 2; ++part) {
    R by_x[4];
    R line[4];
    for (int row = 0; row < 4; ++row) {
      by_x[row] = rows[row][2 + part] - rows[row][part];
      line[row] = mul_add(by_x[row], rest[0], rows[row][part]);
    }
    const R by_y[2] = {line[1] - line[0], line[3] - line[2]};
    const R low = mul_add(by_y[0], rest[1], line[0]);
    const R by_z = mul_add(by_y[1], rest[1], line[2]) - low;
    const R low_by_x = mul_add(by_x[1] - by_x[0], rest[1], by_x[0]);
    const R high_by_x = mul_add(by_x[3] - by_x[2], rest[1], by_x[2]);
    sample.value[part] = mul_add(by_z, rest[2], low);
    sample.slope[part][0] = mul_add(high_by_x - low_by_x, rest[2], low_by_x);
    sample.slope[part][1] = mul_add(by_y[1] - by_y[0], rest[2], by_y[0]);
    sample.slope[part][2] = by_z;
  }
  return sample;
}

/// T·exp(2πi h·x) of one image.
template <typename R>
SIXFOLD_HD Complex<R> mate_term(const TransformView& table, const SymmetryMate& mate, const R (&hkl)[3]) {
  const Sample<R> sample = sample_table(table, mate, hkl);
  return times<R>({sample.value[0], sample.value[1] * sample.sign}, phase_factor(dot(hkl, mate.position)));
}

template <typename R>
SIXFOLD_HD Complex<R> sum_mates(const TransformView& table, const SymmetryMate* mates, int count,
                                const R (&hkl)[3]) {
  Complex<R> sum{R(0.0F), R(0.0F)};
  for (int op = 0; op < count; ++op) {
    const Complex<R> term = mate_term(table, mates[op], hkl);
    sum = {sum.re + term.re, sum.im + term.im};
  }
  return sum;
}

/// Derivatives are for small moves in the body frame.
template <typename R>
struct SumWithSlopes {
  Complex<R> value;
  Complex<R> by_turn[3];   ///< Per radian.
  Complex<R> by_shift[3];  ///< Per Å, less the factor 2πi.
};

/// `value` has the bits of sum_images.
template <typename R>
SIXFOLD_HD SumWithSlopes<R> sum_mates_with_slopes(const TransformView& table, const SymmetryMate* mates,
                                                  int count, const R (&hkl)[3]) {
  const Complex<R> zero{R(0.0F), R(0.0F)};
  SumWithSlopes<R> sum{zero, {zero, zero, zero}, {zero, zero, zero}};
  for (int op = 0; op < count; ++op) {
    const SymmetryMate mate = mates[op];
    const Sample<R> sample = sample_table(table, mate, hkl);
    const Complex<R> phase = phase_factor(dot(hkl, mate.position));
    const Complex<R> term = times<R>({sample.value[0], sample.value[1] * sample.sign}, phase);
    sum.value = {sum.value.re + term.re, sum.value.im + term.im};
    R q[3];
    R gradient[2][3];
    for (int i = 0; i < 3; ++i) {
      q[i] = sample.u[i] * table.step[i];
      for (int part = 0; part < 2; ++part) gradient[part][i] = sample.slope[part][i] * table.box[i];
    }
    for (int i = 0; i < 3; ++i) {
      const int j = (i + 1) % 3;
      const int k = (i + 2) % 3;
      // A turn ω of the body changes T by ω·(∇T × q).
      const Complex<R> turn =
          times<R>({mul_add(gradient[0][j], q[k], -(gradient[0][k] * q[j])),
                    mul_add(gradient[1][j], q[k], -(gradient[1][k] * q[j])) * sample.sign},
                   phase);
      sum.by_turn[i] = {sum.by_turn[i].re + turn.re, sum.by_turn[i].im + turn.im};
      const R true_q = q[i] * sample.sign;
      sum.by_shift[i] = {mul_add(true_q, term.re, sum.by_shift[i].re),
                         mul_add(true_q, term.im, sum.by_shift[i].im)};
    }
  }
  return sum;
}

}  // namespace sixfold::kernels

// Mixed-radix Fourier transforms of many lines, in the portable arithmetic, so that every card gets the same
// bits. Decimation in time and in place, with the sign of exp(+2πi·jk/n).
#pragma once

#include "sixfold/compute/in_lanes.hpp"
#include "sixfold/compute/math.hpp"

namespace sixfold {
class GpuStream;
}

namespace sixfold::kernels {

/// A line must fit a GPU's shared memory.
constexpr int kLongestLine = 6000;
constexpr int kMostRadices = 10;

enum class LineForm : int {
  Integers,   ///< Every element, as the bits of an int32. Only for reading.
  Floats,     ///< Every element.
  Band,       ///< The frequencies from −reach to reach. The others are zero, or not wanted.
  HalfBands,  ///< The frequencies from 0 to reach, of the line's real part and then of its imaginary part.
};

/// Where lines lie in memory. Strides are in floats.
struct LineView {
  float* values;
  LineForm form;
  int reach;
  long long element;
  long long inner;  ///< To the next line of a row.
  long long outer;  ///< To the next row.
  long long imaginary;
  long long second;  ///< To the other of two half bands.
  long long copy;    ///< To the next of several grids.
};

/// A factor of the length. Its butterflies join transforms of `span` values.
struct FourierStage {
  int radix;
  int span;
  int blocks;      ///< The transforms that it leaves.
  float per_span;  ///< 1/span
};

struct FourierPlan {
  int length;
  int stages;
  FourierStage stage[kMostRadices];
  const int* places;            ///< Of each input element, before the first stage.
  const Complex<float>* roots;  ///< exp(2πi·j/length)
};

/// For each line.
struct FourierLines {
  static constexpr int kGrain = 8 * kMostLanes;

  FourierPlan plan;
  int lines_per_row;  ///< A multiple of kMostLanes.
  int rows;           ///< Of each grid.
  LineView from;
  LineView to;

  template <typename R>
  void simd(int begin, int end) const;
  void on_gpu(GpuStream& stream, int count) const;
};

template <typename R>
SIXFOLD_HD Complex<R> plus(const Complex<R>& a, const Complex<R>& b) {
  return {a.re + b.re, a.im + b.im};
}

template <typename R>
SIXFOLD_HD Complex<R> minus(const Complex<R>& a, const Complex<R>& b) {
  return {a.re - b.re, a.im - b.im};
}

/// a + k·b
template <typename R>
SIXFOLD_HD Complex<R> plus_scaled(const Complex<R>& a, float k, const Complex<R>& b) {
  return {mul_add(R(k), b.re, a.re), mul_add(R(k), b.im, a.im)};
}

/// a ± i·b
template <typename R>
SIXFOLD_HD void add_quarter_turns(Complex<R> a, Complex<R> b, Complex<R>& ahead, Complex<R>& behind) {
  ahead = {a.re - b.im, a.im + b.re};
  behind = {a.re + b.im, a.im - b.re};
}

template <typename R>
SIXFOLD_HD void small_transform(Complex<R> (&x)[2]) {
  const Complex<R> sum = plus(x[0], x[1]);
  x[1] = minus(x[0], x[1]);
  x[0] = sum;
}

template <typename R>
SIXFOLD_HD void small_transform(Complex<R> (&x)[3]) {
  constexpr float kSine = 0.866025404F;
  const Complex<R> sum = plus(x[1], x[2]);
  const Complex<R> odd = minus(x[1], x[2]);
  add_quarter_turns(plus_scaled(x[0], -0.5F, sum), Complex<R>{odd.re * kSine, odd.im * kSine}, x[1], x[2]);
  x[0] = plus(x[0], sum);
}

template <typename R>
SIXFOLD_HD void small_transform(Complex<R> (&x)[4]) {
  const Complex<R> even = plus(x[0], x[2]);
  const Complex<R> odd = plus(x[1], x[3]);
  add_quarter_turns(minus(x[0], x[2]), minus(x[1], x[3]), x[1], x[3]);
  x[0] = plus(even, odd);
  x[2] = minus(even, odd);
}

template <typename R>
SIXFOLD_HD void small_transform(Complex<R> (&x)[5]) {
  constexpr float kCos1 = 0.309016994F, kCos2 = -0.809016994F, kSin1 = 0.951056516F, kSin2 = 0.587785252F;
  const Complex<R> sum1 = plus(x[1], x[4]);
  const Complex<R> sum2 = plus(x[2], x[3]);
  const Complex<R> odd1 = minus(x[1], x[4]);
  const Complex<R> odd2 = minus(x[2], x[3]);
  add_quarter_turns(plus_scaled(plus_scaled(x[0], kCos1, sum1), kCos2, sum2),
                    plus_scaled(Complex<R>{odd1.re * kSin1, odd1.im * kSin1}, kSin2, odd2), x[1], x[4]);
  add_quarter_turns(plus_scaled(plus_scaled(x[0], kCos2, sum1), kCos1, sum2),
                    plus_scaled(Complex<R>{odd1.re * kSin2, odd1.im * kSin2}, -kSin1, odd2), x[2], x[3]);
  x[0] = plus(x[0], plus(sum1, sum2));
}

/// On the values `stride` apart, of which the q-th is first multiplied by root q·`turn`.
template <int Radix, typename R>
SIXFOLD_HD void butterfly(Complex<R>* values, int stride, const Complex<float>* roots, int turn) {
  Complex<R> x[Radix];
  for (int q = 0; q < Radix; ++q) x[q] = values[q * stride];
  if (turn != 0) {
    for (int q = 1; q < Radix; ++q)
      x[q] = times(x[q], Complex<R>{R(roots[q * turn].re), R(roots[q * turn].im)});
  }
  small_transform(x);
  for (int q = 0; q < Radix; ++q) values[q * stride] = x[q];
}

/// One line of a view, or as many neighbours as R has lanes.
template <typename R>
class Line {
 public:
  SIXFOLD_HD Line(const LineView& view, int copy, int row, int line)
      : view_(view), start_(view.values + copy * view.copy + row * view.outer + line * view.inner) {}

  /// Puts elements `first`, `first + step` and so on at their places in `work`, which are `stride` apart.
  SIXFOLD_HD void fetch(const FourierPlan& plan, int first, int step, Complex<R>* work, int stride) const {
    const int n = plan.length;
    for (int j = first; j < n; j += step) work[plan.places[j] * stride] = element(j, n);
  }

  SIXFOLD_HD void deliver(int n, int first, int step, const Complex<R>* work, int stride) const {
    if (view_.form == LineForm::Floats) {
      for (int j = first; j < n; j += step) put(j * view_.element, work[j * stride]);
    } else if (view_.form == LineForm::Band) {
      for (int j = first; j <= 2 * view_.reach; j += step)
        put(j * view_.element, work[(j < view_.reach ? j - view_.reach + n : j - view_.reach) * stride]);
    } else {
      for (int j = first; j <= view_.reach; j += step) {
        const Complex<R> z = work[j * stride];
        const Complex<R> mate = work[(j == 0 ? 0 : n - j) * stride];
        put(j * view_.element, {(z.re + mate.re) * 0.5F, (z.im - mate.im) * 0.5F});
        put(j * view_.element + view_.second, {(z.im + mate.im) * 0.5F, (mate.re - z.re) * 0.5F});
      }
    }
  }

 private:
  static constexpr int kLanes = kLanesOf<R>;

  SIXFOLD_HD Complex<R> element(int j, int n) const {
    if (view_.form == LineForm::Floats) return get(j * view_.element);
    if (view_.form == LineForm::Integers) {
      const Complex<R> bits = get(j * view_.element);
      return {to_real(bits_of(bits.re)), to_real(bits_of(bits.im))};
    }
    const bool negative = j > view_.reach;
    if (negative && n - j > view_.reach) return {R(0.0F), R(0.0F)};
    if (view_.form == LineForm::Band) return get(((negative ? j - n : j) + view_.reach) * view_.element);
    const long long at = (negative ? n - j : j) * view_.element;
    const Complex<R> a = get(at);
    const Complex<R> b = get(at + view_.second);
    if (j == 0) return {a.re, b.re};
    return negative ? Complex<R>{a.re + b.im, b.re - a.im} : Complex<R>{a.re - b.im, b.re + a.im};
  }

  SIXFOLD_HD R get_part(const float* from) const {
    if (is_contiguous()) return read<R>(from, 0);
    float lanes[kLanes];
    for (int lane = 0; lane < kLanes; ++lane) lanes[lane] = from[lane * view_.inner];
    return read<R>(lanes, 0);
  }
  SIXFOLD_HD void put_part(float* to, R value) const {
    if (is_contiguous()) return store(to, value);
    float lanes[kLanes];
    store(lanes, value);
    for (int lane = 0; lane < kLanes; ++lane) to[lane * view_.inner] = lanes[lane];
  }
  SIXFOLD_HD bool is_contiguous() const { return kLanes == 1 || view_.inner == 1; }
  SIXFOLD_HD Complex<R> get(long long at) const {
    return {get_part(start_ + at), get_part(start_ + at + view_.imaginary)};
  }
  SIXFOLD_HD void put(long long at, const Complex<R>& value) const {
    put_part(start_ + at, value.re);
    put_part(start_ + at + view_.imaginary, value.im);
  }

  LineView view_;
  float* start_;
};

}  // namespace sixfold::kernels

// The arithmetic of the exact transform that host and card share: the operands' elements, their residues, and
// the way back from residues to a number (Ozaki scheme II, arXiv:2504.08009).
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "sixfold/compute/portable.hpp"

namespace sixfold::exact {

constexpr int kLeastModuli = 2;
constexpr int kMostModuli = 20;
/// Four Gaussians and a constant make up an atom's form factor.
constexpr int kTerms = 5;
/// The inner dimension runs through strips of this many atoms of one element, once for each term.
constexpr int kStrip = 16;
/// A 32-bit sum of this many products of residues cannot overflow.
constexpr int kLongestSum = 1 << 16;

/// A row of an operand is the elementwise product of two lines.
struct LinePair {
  int first = 0;
  int second = 0;
};

/// A line holds a cosine or sine of one index along one axis. Its element for an atom and a term is the
/// atom's wave times the term's Gaussian.
struct LinesView {
  const double* waves = nullptr;      ///< [line][atom]
  const double* gaussians = nullptr;  ///< [line][element][term]
  const int* element_of_strip = nullptr;
  int atoms = 0;
  int elements = 0;
};

/// Never fused with a later addition, whatever the compiler is told.
SIXFOLD_HD double rounded_product(double a, double b) {
#ifdef __CUDA_ARCH__
  return __dmul_rn(a, b);
#else
  return a * b;
#endif
}

/// Elements `position`… of an operand's row, as far as the end of their strip.
class RowRun {
 public:
  SIXFOLD_HD RowRun(const LinesView& lines, LinePair row, int position) {
    const int strip = position / (kTerms * kStrip);
    const int atom = strip * kStrip + position % kStrip;
    const int gaussian = lines.element_of_strip[strip] * kTerms + position / kStrip % kTerms;
    first_ = lines.waves + static_cast<std::size_t>(row.first) * lines.atoms + atom;
    second_ = lines.waves + static_cast<std::size_t>(row.second) * lines.atoms + atom;
    height_ = lines.gaussians[row.first * lines.elements * kTerms + gaussian] *
              lines.gaussians[row.second * lines.elements * kTerms + gaussian];
  }
  SIXFOLD_HD double operator[](int n) const { return rounded_product(first_[n] * second_[n], height_); }

 private:
  const double* first_;
  const double* second_;
  double height_;
};

/// An integer below 2⁷⁹ in magnitude, as four signed digits in base 2²⁰ from the lowest up.
constexpr int kLimbs = 4;

/// Takes the nearest multiple of `unit`, a power of two, out of `value`, and returns how many units that was.
SIXFOLD_HD std::int32_t take_limb(double& value, double unit) {
  // Adding 1.5·2⁵² rounds a number to an integer, and leaves that in the sum's low bits.
  constexpr double kRounder = 0x1.8p52;
  const double shifted = value * (1 / unit) + kRounder;
  value -= (shifted - kRounder) * unit;
  std::int64_t bits = 0;
  std::memcpy(&bits, &shifted, sizeof bits);
  return static_cast<std::int32_t>(bits);
}

/// The limbs of the integer nearest to `value`.
SIXFOLD_HD void split_into_limbs(double value, std::int32_t& limb0, std::int32_t& limb1, std::int32_t& limb2,
                                 std::int32_t& limb3) {
  limb3 = take_limb(value, 0x1p60);
  limb2 = take_limb(value, 0x1p40);
  limb1 = take_limb(value, 0x1p20);
  limb0 = take_limb(value, 1);
}

struct Modulus {
  std::int32_t value = 0;
  std::int32_t reciprocal = 0;           ///< 2³²/value, rounded down.
  std::int32_t limb_unit[kLimbs] = {};   ///< The residue of 2^(20n).
  std::int32_t radix[kMostModuli] = {};  ///< The residue of the product of the first n moduli.
  std::int32_t inverse = 0;              ///< Of the product of all earlier moduli.

  /// A residue from −128 to 127, for |x| up to a little over 2³⁰.
  SIXFOLD_HD std::int32_t reduce(std::int32_t x) const {
    // The quotient is short or over by less than 0.26, so one correction is enough.
    const auto quotient = static_cast<std::int32_t>((static_cast<std::int64_t>(x) * reciprocal) >> 32);
    const std::int32_t rest = x - quotient * value;
    return rest > 127 ? rest - value : rest;
  }
  SIXFOLD_HD std::int32_t residue(std::int32_t limb0, std::int32_t limb1, std::int32_t limb2,
                                  std::int32_t limb3) const {
    return reduce(limb0 + limb1 * limb_unit[1] + limb2 * limb_unit[2] + limb3 * limb_unit[3]);
  }
  /// The one residue that is at least −value/2 and less than value/2.
  SIXFOLD_HD std::int32_t balanced(std::int32_t x) const {
    const std::int32_t rest = reduce(x);
    if (2 * rest >= value) return rest - value;
    return 2 * rest < -value ? rest + value : rest;
  }
};

struct Moduli {
  int count = 0;
  Modulus of[kMostModuli];

  /// The integer of least magnitude that is congruent to sums[n·stride] by modulus n. Garner's algorithm
  /// finds its mixed-radix digits exactly, so that only their final sum is rounded.
  SIXFOLD_HD double reconstruct(const std::int32_t* sums, std::size_t stride) const {
    std::int32_t digits[kMostModuli];
    for (int n = 0; n < count; ++n) {
      std::int32_t rest = of[n].reduce(sums[n * stride]);
      for (int m = 0; m < n; ++m) rest -= digits[m] * of[n].radix[m];
      digits[n] = of[n].balanced(rest * of[n].inverse);
    }
    double value = 0;
    for (int n = count - 1; n >= 0; --n) value = rounded_product(value, of[n].value) + digits[n];
    return value;
  }
};

/// The `count` largest pairwise coprime moduli whose residues fit a byte: 256, 255, 253, 251, 247…
Moduli make_moduli(int count);

}  // namespace sixfold::exact

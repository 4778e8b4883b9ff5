// Elementary functions from additions and multiplications alone, since those of the system and of CUDA differ
// in their last bits. The polynomials are minimax fits, good to about one float rounding.
#pragma once

#include "sixfold/compute/portable.hpp"

namespace sixfold::kernels {

constexpr float kPi = 3.14159265F;
constexpr float kLn2 = 0.693147181F;
constexpr float kLog2E = 1.44269504F;

template <typename R>
struct Complex {
  R re;
  R im;
};

template <typename R>
SIXFOLD_HD Complex<R> times(const Complex<R>& a, const Complex<R>& b) {
  return {mul_add(a.re, b.re, -(a.im * b.im)), mul_add(a.re, b.im, a.im * b.re)};
}

template <typename R>
SIXFOLD_HD Complex<R> conjugate(const Complex<R>& a) {
  return {a.re, -a.im};
}

/// Re(a*·b).
template <typename R>
SIXFOLD_HD R dot(const Complex<R>& a, const Complex<R>& b) {
  return mul_add(a.re, b.re, a.im * b.im);
}

template <typename R>
SIXFOLD_HD R dot(const R (&v)[3], const float* row) {
  return mul_add(v[0], R(row[0]), mul_add(v[1], R(row[1]), v[2] * R(row[2])));
}

/// Coefficients in ascending order.
template <typename R, typename... Higher>
SIXFOLD_HD R polynomial([[maybe_unused]] R x, float constant, Higher... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return R(constant);
  } else {
    return mul_add(polynomial(x, higher...), x, R(constant));
  }
}

/// For positive, normal x.
template <typename R>
SIXFOLD_HD R logarithm(R x) {
  constexpr std::int32_t kBitsOfRootHalf = 0x3F3504F3;
  const IntOf<R> exponent = (bits_of(x) - kBitsOfRootHalf) >> 23;
  const R f = from_bits(bits_of(x) - (exponent << 23)) - 1.0F;
  const R tail = polynomial(f, -0.499999821F, 0.333342254F, -0.250024915F, 0.199536011F, -0.165522993F,
                            0.149793848F, -0.144421965F, 0.087337628F);
  return mul_add(to_real(exponent), R(kLn2), mul_add(f * f, tail, f));
}

/// 2^x, with x held within ±40 so that products of the result stay normal numbers.
template <typename R>
SIXFOLD_HD R power_of_two(R x) {
  x = at_most(at_least(x, R(-40.0F)), R(40.0F));
  const R shifted = x + kRounder;
  const R mantissa = polynomial(x - (shifted - kRounder), 1.0F, 0.693147182F, 0.240226507F, 0.055503279F,
                                0.00961800572F, 0.00134002871F, 0.00015475892F);
  return from_bits(bits_of(mantissa) + ((bits_of(shifted) - kRounderBits) << 23));
}

/// exp(2πi·turns).
template <typename R>
SIXFOLD_HD Complex<R> phase_factor(R turns) {
  const R f = turns - ((turns + kRounder) - kRounder);
  const R f2 = f * f;
  return {
      polynomial(f2, 1.0F, -19.7392063F, 64.9391632F, -85.4507675F, 60.1718941F, -25.981411F, 6.54581785F),
      f * polynomial(f2, 6.28318262F, -41.341423F, 81.5961838F, -76.5800781F, 41.2052879F, -12.2710876F)};
}

/// Each reflection's term is rounded to a multiple of 2⁻¹⁶ and added as an integer, in any order.
/// Terms are held within ±512, so that 32 of them fit a 32-bit sum.
using Sum = long long;
constexpr float kSumScale = 65536.0F;
constexpr int kTermsPerIntSum = 32;

template <typename R>
SIXFOLD_HD IntOf<R> to_fixed_point(R term) {
  return nearest_int(at_most(at_least(term, R(-512.0F)), R(512.0F)) * kSumScale);
}

SIXFOLD_HD double from_fixed_point(Sum sum) { return static_cast<double>(sum) / kSumScale; }

}  // namespace sixfold::kernels

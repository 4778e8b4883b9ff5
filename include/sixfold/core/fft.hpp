// The host's Fourier transforms, in single precision and with no scaling unless it is asked for.
#pragma once

#include <complex>
#include <cstddef>
#include <memory>

namespace sixfold::fft {

using Complex = std::complex<float>;

/// Of the exponent. A crystallographer's synthesis has the minus sign.
enum class Sign { Minus, Plus };

/// Where the values of many lines lie, counted in values.
struct Spacing {
  std::size_t along;    ///< From one value of a line to the next.
  std::size_t between;  ///< From one line to the next.
};

struct Lines {
  std::size_t count;
  std::size_t length;
  Spacing spacing;
};

/// The least length from `least` on that has only the factors 2, 3 and 5.
std::size_t good_size(std::size_t least);

/// `to` may be `from`.
void transform(const Lines& lines, Sign sign, const Complex* from, Complex* to, float scale = 1);
/// The real values lie as `lines` says. Each line has length/2 + 1 complex ones, which lie as `half` says.
void from_real(const Lines& lines, Spacing half, Sign sign, const float* from, Complex* to);
void to_real(const Lines& lines, Spacing half, Sign sign, const Complex* from, float* to);

/// A whole grid, with the last index fastest and halved in `from`, which is destroyed.
void grid_to_real(const int (&size)[3], Sign sign, Complex* from, float* to);

constexpr int kLanes = 8;
using Lanes = float __attribute__((vector_size(kLanes * sizeof(float))));

/// One value of each of eight lines.
struct alignas(sizeof(Lanes)) ComplexLanes {
  Lanes r;
  Lanes i;
};

/// Transforms eight lines at once. Lanes never mix, so the instruction set cannot change the result.
class LanePlan {
 public:
  explicit LanePlan(std::size_t length);

  /// In place. Threads may call it at once.
  void transform(ComplexLanes* line, Sign sign) const;

 private:
  struct Factors;
  std::shared_ptr<const Factors> factors_;
};

}  // namespace sixfold::fft

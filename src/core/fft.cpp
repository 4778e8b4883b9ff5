// The only file that calls pocketfft, which comes with gemmi.
#include "sixfold/core/fft.hpp"

// As gemmi/fourier.hpp has it: every file of a program must agree.
#define POCKETFFT_NO_MULTITHREADING
#include <gemmi/third_party/pocketfft_hdronly.h>

namespace sixfold::fft {
namespace {

using PocketLanes = pocketfft::detail::cmplx<Lanes>;
using PocketPlan = pocketfft::detail::cfftp<float>;
static_assert(sizeof(PocketLanes) == sizeof(ComplexLanes));

template <typename Value>
pocketfft::stride_t strides_of(Spacing spacing) {
  return {static_cast<std::ptrdiff_t>(spacing.between * sizeof(Value)),
          static_cast<std::ptrdiff_t>(spacing.along * sizeof(Value))};
}

bool is_forward(Sign sign) { return sign == Sign::Minus; }

#ifdef __x86_64__
[[gnu::target("avx2"), gnu::flatten]] void run_with_avx2(const PocketPlan& plan, PocketLanes* line,
                                                         Sign sign) {
  plan.exec(line, 1.0F, is_forward(sign));
}
#endif

}  // namespace

std::size_t good_size(std::size_t least) { return pocketfft::detail::util::good_size_real(least); }

void transform(const Lines& lines, Sign sign, const Complex* from, Complex* to, float scale) {
  const pocketfft::stride_t strides = strides_of<Complex>(lines.spacing);
  pocketfft::c2c({lines.count, lines.length}, strides, strides, {1}, is_forward(sign), from, to, scale);
}

void from_real(const Lines& lines, Spacing half, Sign sign, const float* from, Complex* to) {
  pocketfft::r2c({lines.count, lines.length}, strides_of<float>(lines.spacing), strides_of<Complex>(half), 1,
                 is_forward(sign), from, to, 1.0F);
}

void to_real(const Lines& lines, Spacing half, Sign sign, const Complex* from, float* to) {
  pocketfft::c2r({lines.count, lines.length}, strides_of<Complex>(half), strides_of<float>(lines.spacing), 1,
                 is_forward(sign), from, to, 1.0F);
}

void grid_to_real(const int (&size)[3], Sign sign, Complex* from, float* to) {
  const auto strides = [&](std::ptrdiff_t row, std::ptrdiff_t element) {
    return pocketfft::stride_t{size[1] * row * element, row * element, element};
  };
  const pocketfft::shape_t shape(size, size + 3);
  const pocketfft::shape_t half{shape[0], shape[1], shape[2] / 2 + 1};
  const pocketfft::stride_t half_strides = strides(size[2] / 2 + 1, sizeof(Complex));
  const pocketfft::shape_t axes = size[0] > 1 ? pocketfft::shape_t{0, 1} : pocketfft::shape_t{1};
  pocketfft::c2c(half, half_strides, half_strides, axes, is_forward(sign), from, from, 1.0F);
  pocketfft::c2r(shape, half_strides, strides(size[2], sizeof(float)), 2, is_forward(sign), from, to, 1.0F);
}

struct LanePlan::Factors {
  PocketPlan plan;
};

LanePlan::LanePlan(std::size_t length) : factors_(new Factors{PocketPlan(length)}) {}

void LanePlan::transform(ComplexLanes* line, Sign sign) const {
  auto* const values = reinterpret_cast<PocketLanes*>(line);
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return run_with_avx2(factors_->plan, values, sign);
#endif
  factors_->plan.exec(values, 1.0F, is_forward(sign));
}

}  // namespace sixfold::fft

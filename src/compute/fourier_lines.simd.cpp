// On the CPU each lane transforms a line.
#include "sixfold/compute/fourier_lines.hpp"

#include "sixfold/compute/lanes.hpp"

namespace sixfold::kernels {
namespace {

template <int Radix, typename R>
SIXFOLD_HD void run_stage(const FourierPlan& plan, const FourierStage& stage, Complex<R>* work) {
  const int span = stage.span;
  const int blocks = stage.blocks;
  for (int j = 0; j < span; ++j) {
    for (int block = 0; block < blocks; ++block)
      butterfly<Radix>(work + block * Radix * span + j, span, plan.roots, j * blocks);
  }
}

}  // namespace

template <typename R>
void FourierLines::simd(int begin, int end) const {
  const FourierPlan own = plan;
  auto* work = static_cast<Complex<R>*>(
      __builtin_alloca_with_align(own.length * sizeof(Complex<R>), 8 * alignof(Complex<R>)));
  for (int line = begin; line < end; line += kLanesOf<R>) {
    const int copy = line / lines_per_row / rows;
    const int row = line / lines_per_row % rows;
    Line<R>(from, copy, row, line % lines_per_row).fetch(own, 0, 1, work, 1);
    for (int s = 0; s < own.stages; ++s) {
      const FourierStage stage = own.stage[s];
      if (stage.radix == 2) run_stage<2>(own, stage, work);
      if (stage.radix == 3) run_stage<3>(own, stage, work);
      if (stage.radix == 4) run_stage<4>(own, stage, work);
      if (stage.radix == 5) run_stage<5>(own, stage, work);
    }
    Line<R>(to, copy, row, line % lines_per_row).deliver(own.length, 0, 1, work, 1);
  }
}

}  // namespace sixfold::kernels

namespace sixfold {

SIXFOLD_SIMD_KERNEL(kernels::FourierLines);

}  // namespace sixfold

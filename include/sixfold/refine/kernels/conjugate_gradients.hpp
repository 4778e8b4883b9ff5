// Solving the normal equations by conjugate gradients, preconditioned with each atom's own block.
#pragma once

#include "sixfold/compute/device.hpp"
#include "sixfold/refine/kernels/geometry_buffers.hpp"
#include "sixfold/refine/step_settings.hpp"

namespace sixfold::refine {

/// a + k·b.
SIXFOLD_HD Site plus_times(const Site& a, float k, const Site& b) {
  return {a.x + k * b.x, a.y + k * b.y, a.z + k * b.z, a.b + k * b.b};
}

/// A Site in one SIMD register. Left to itself, the host's compiler works on single floats.
#ifdef __CUDACC__
struct SiteLanes {
  float lanes[4];
  SIXFOLD_HD float operator[](int lane) const { return lanes[lane]; }
};
SIXFOLD_HD void add_products(SiteLanes& sum, const Site& a, const Site& b) {
  sum = {{sum[0] + a.x * b.x, sum[1] + a.y * b.y, sum[2] + a.z * b.z, sum[3] + a.b * b.b}};
}
#else
using SiteLanes = float __attribute__((vector_size(sizeof(Site))));
SIXFOLD_HD void add_products(SiteLanes& sum, const Site& a, const Site& b) {
  sum += __builtin_bit_cast(SiteLanes, a) * __builtin_bit_cast(SiteLanes, b);
}
#endif

/// Blocks times vectors. It adds across the lanes only at the end.
struct BlockProduct {
  SiteLanes x{};
  SiteLanes y{};
  SiteLanes z{};

  SIXFOLD_HD void add(const Block& block, const Site& v) {
    add_products(x, block.rows[0], v);
    add_products(y, block.rows[1], v);
    add_products(z, block.rows[2], v);
  }
  SIXFOLD_HD Site total() const { return {x[0] + x[1] + x[2], y[0] + y[1] + y[2], z[0] + z[1] + z[2], x[3]}; }
};

/// One pass over the atoms, which ends in an inner product. Each atom's part of that is rounded to fixed
/// point.
struct SolverPass {
  static constexpr int kGrain = 512;
  static constexpr int kSums = 1;
  enum Kind { Start, Multiply, Advance };

  NormalEquations equations;
  SolverVectors vectors;
  Site* step;
  Kind kind;
  float factor;  ///< β when multiplying, and α when advancing.
  float scale;
  kernels::Sum* totals;

  SIXFOLD_HD void operator()(int atom, kernels::Sum (&sums)[kSums]) const {
    const float part = kind == Multiply ? multiply(atom) : kind == Advance ? advance(atom) : start(atom);
    sums[0] += kernels::nearest_long(kernels::at_least(kernels::at_most(part * scale, 1e17F), -1e17F));
  }

  static SIXFOLD_HD float inner(const Site& a, const Site& b) {
    return dot(position(a), position(b)) + a.b * b.b;
  }

  SIXFOLD_HD float start(int atom) const {
    step[atom] = vectors.direction[atom] = vectors.product[atom] = Site();
    return set_residual(atom, plus_times({}, -1, equations.gradient[atom]));
  }

  /// The product follows the direction's own recurrence, which saves a pass between the two.
  SIXFOLD_HD float multiply(int atom) const {
    const int first = equations.row_start(atom);
    const int end = first + equations.row_lengths[atom];
    BlockProduct sum;
    for (int k = first; k < end; ++k)
      sum.add(equations.blocks[k], vectors.preconditioned[equations.columns[k]]);
    const Site direction = plus_times(vectors.preconditioned[atom], factor, vectors.direction[atom]);
    const Site product = plus_times(sum.total(), factor, vectors.product[atom]);
    vectors.direction[atom] = direction;
    vectors.product[atom] = product;
    return inner(direction, product);
  }

  SIXFOLD_HD float advance(int atom) const {
    step[atom] = plus_times(step[atom], factor, vectors.direction[atom]);
    return set_residual(atom, plus_times(vectors.residual[atom], -factor, vectors.product[atom]));
  }

  SIXFOLD_HD float set_residual(int atom, const Site& residual) const {
    BlockProduct product;
    product.add(equations.preconditioner[atom], residual);
    const Site preconditioned = product.total();
    vectors.residual[atom] = residual;
    vectors.preconditioned[atom] = preconditioned;
    return inner(residual, preconditioned);
  }
};

/// A whole solve in one launch, with a count of atoms. The sums are cleared beforehand.
struct SolveEquations {
  NormalEquations equations;
  SolverVectors vectors;
  Site* step;
  float tolerance;
  int most_iterations;

  static constexpr int sums_needed(int iterations) { return 2 + 2 * iterations; }

  /// `run(pass)` runs it for every atom, and returns when all have added to its total. Returns the
  /// iterations.
  template <typename Run>
  SIXFOLD_HD int iterate(int atoms, const Run& run) const {
    kernels::Sum* next_sum = vectors.sums;
    float scale = 4096;
    const auto inner_product = [&](SolverPass::Kind kind, double factor) {
      run(SolverPass{equations, vectors, step, kind, static_cast<float>(factor), scale, next_sum});
      return static_cast<double>(*next_sum++);
    };
    // A rough first product sets the scale, which leaves later ones room to grow 10⁴-fold.
    scale *= static_cast<float>(1e14 / (inner_product(SolverPass::Start, 0) + atoms));
    double residual_sq = inner_product(SolverPass::Start, 0);
    const double small_enough = residual_sq * tolerance * tolerance;
    double beta = 0;
    int iteration = 0;
    for (; iteration < most_iterations && residual_sq > small_enough && residual_sq > 0; ++iteration) {
      const double curvature = inner_product(SolverPass::Multiply, beta);
      if (curvature <= 0) break;
      const double next = inner_product(SolverPass::Advance, residual_sq / curvature);
      beta = next / residual_sq;
      residual_sq = next;
    }
    return iteration;
  }

  void on_cpu(CpuStream& stream, int atoms) const;
  void on_gpu(GpuStream& stream, int atoms) const;
};

/// An index for each atom.
struct ClipStep {
  static constexpr int kGrain = 16384;

  const Site* sites;
  Site* step;
  StepSettings settings;

  SIXFOLD_HD void operator()(int atom) const {
    Vector3 shift = position(step[atom]);
    if (length(shift) > settings.longest_shift) shift = shift * (settings.longest_shift / length(shift));
    // Scattering and the restraints both go with ratios of B, so a linear step may at most halve it.
    const float b = sites[atom].b;
    const float fall = kernels::at_most(settings.largest_b_shift, 0.5F * b);
    float change = kernels::at_most(kernels::at_least(step[atom].b, -fall), settings.largest_b_shift);
    change = kernels::at_most(kernels::at_least(change, settings.lowest_b - b), settings.highest_b - b);
    step[atom] = {shift.x, shift.y, shift.z, change};
  }
};

}  // namespace sixfold::refine

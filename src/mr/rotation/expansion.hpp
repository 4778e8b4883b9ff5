// The model's and the data's coefficients, on the same spherical shells. Friedel's law leaves only even l,
// and both functions are real, so only m ≥ 0 is kept.
#pragma once

#include <complex>
#include <vector>

#include "frame.hpp"
#include "legendre.hpp"
#include "sixfold/mr/rotation/fast_rotation.hpp"
#include "wigner.hpp"

namespace sixfold {

/// A_jlm = ∫|T(r_j ŝ)|²·Y*_lm(ŝ) dŝ, with r_j = j·spacing.
struct ModelExpansion::Terms {
  double spacing = 0;
  std::vector<int> shell_orders;  ///< The highest l of each shell. It never falls.
  /// For each l/2, and each shell from `first_shell(l)` on: the real parts for m = 0…l, then the imaginary.
  std::vector<std::vector<harmonics::Quad>> rows;
  harmonics::LegendreRecurrence legendre;
  harmonics::RightAngleWigner wigner;

  int order() const { return shell_orders.back(); }
  int shells() const { return static_cast<int>(shell_orders.size()); }
  int first_shell(int l) const;
};

namespace harmonics {

/// P_jlm = Σ weight·λ_j(|s|)·Y_lm(ŝ) over all symmetry mates, in the symmetry frame, where m is a multiple of
/// the fold. λ_j shares each vector between two shells.
class DataExpansion {
 public:
  DataExpansion(const ModelExpansion::Terms& model, std::span<const WeightedVector> vectors,
                const SymmetryFrame& frame, ThreadPool& threads);

  /// Over `scale()`, which keeps them near 1 whatever the weights' unit.
  std::complex<float> at(int shell, int l, int m) const;
  double scale() const { return scale_; }

 private:
  /// What the vectors between two shells give to the inner and the outer, by m/fold and then l/2.
  struct Gap {
    std::vector<LegendreProjector::Pair> real;
    std::vector<LegendreProjector::Pair> imaginary;
  };
  struct Block;

  void add(const Block& block, const LegendreRecurrence& legendre, int order, Gap& gap) const;

  int fold_;
  bool real_;  ///< A twofold along y makes every coefficient real.
  std::size_t row_;
  double scale_ = 0;
  std::vector<Gap> gaps_;
};

}  // namespace harmonics
}  // namespace sixfold

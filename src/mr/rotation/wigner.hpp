// Wigner's d at a right angle, from which d at any angle follows by a Fourier series:
//     d^l_mn(β) = i^(m−n)·Σ_k d^l_km(π/2)·d^l_kn(π/2)·exp(−ikβ).
#pragma once

#include <vector>

#include "quad.hpp"
#include "sixfold/core/thread_pool.hpp"

namespace sixfold::harmonics {

/// For even l, where negating k multiplies d^l_km(π/2) by (−1)^m, and negating m by (−1)^k.
class RightAngleWigner {
 public:
  RightAngleWigner(int order, ThreadPool& threads);

  /// d^l_km(π/2) for k = 0…l, padded with zeros.
  const Quad* column(int l, int m) const { return &tables_[l / 2][m * quads_for(l + 1)]; }

 private:
  std::vector<std::vector<Quad>> tables_;
};

}  // namespace sixfold::harmonics

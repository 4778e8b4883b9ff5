// One reflection's log-likelihood gain: Rice if acentric and Woolfson if centric, over Wilson.
#pragma once

#include "sixfold/compute/math.hpp"

namespace sixfold::kernels {

/// Keeps the LLG finite if the model is said to explain everything.
constexpr float kLeastVariance = 0.02F;

template <typename R>
SIXFOLD_HD R variance_left(R explained) {
  return at_least(1.0F - explained, R(kLeastVariance));
}

template <typename R>
struct LlgTerm {
  R value;
  R by_model;     ///< d value = by_model·Re(Ec*·dEc)
  R by_variance;  ///< ∂ value/∂V; zero where V is held at its least.
};

/// With no calculated amplitude.
template <typename R>
SIXFOLD_HD R wilson_llg(R e2, R variance, R inv_w) {
  return inv_w * (e2 - e2 / variance - logarithm(variance));
}

/// `model2` is |Ec|². With r = √(X² + 9), ln I₀(X) = r − 3 − ½ ln(r/3) + P(1 − 3/r) to 7·10⁻⁷. Both that and
/// ln cosh X are written in X², so that there is no division by |Ec|, and they share one logarithm with ln V.
template <typename R>
SIXFOLD_HD LlgTerm<R> rice_llg(R e2, R model2, R variance, R inv_w) {
  const auto centric = inv_w < R(0.75F);
  const R inv_v = 1.0F / variance;
  const R scale = 2.0F * inv_w * inv_v;
  const R r = square_root(mul_add(scale * scale * e2, model2, select(centric, R(1e-6F), R(9.0F))));
  const R decay = select(centric, power_of_two(r * (-2 * kLog2E)), R(0.0F));
  const R inverse = 1.0F / mul_add(r, decay, r);
  const R z = mul_add(inverse, R(-3.0F), R(1.0F));
  const R fit = polynomial(z, -3.0F, 2.00002503F, -1.06252539F, 1.09652078F, -1.10925424F, 1.05177581F,
                           -0.587777019F, 0.14522016F, -0.00222905213F);
  const R fit_slope = polynomial(z, 2.00002503F, 2 * -1.06252539F, 3 * 1.09652078F, 4 * -1.10925424F,
                                 5 * 1.05177581F, 6 * -0.587777019F, 7 * 0.14522016F, 8 * -0.00222905213F);
  const R two_sided = 2.0F * r * inverse;
  const R argument = variance * select(centric, two_sided * two_sided, variance * r * (1.0F / 3));
  const R total2 = e2 + model2;

  LlgTerm<R> llg;
  llg.value = mul_add(inv_w, mul_add(-total2, inv_v, e2), r) +
              mul_add(R(-0.5F), logarithm(argument), select(centric, R(0.0F), fit));
  const R fom_over_x =
      inverse *
      select(centric, 1.0F - decay, mul_add(inverse, mul_add(3.0F * inverse, fit_slope, R(-0.5F)), R(1.0F)));
  const R agreement = fom_over_x * scale * e2;  // m·E/|Ec|
  llg.by_model = scale * (agreement - 1.0F);
  llg.by_variance =
      select(R(kLeastVariance) < variance,
             inv_w * inv_v * mul_add(mul_add(-2.0F * agreement, model2, total2), inv_v, R(-1.0F)), R(0.0F));
  return llg;
}

}  // namespace sixfold::kernels

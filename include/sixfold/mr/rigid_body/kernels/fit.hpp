// The LLG of a set of poses, and its gradient.
#pragma once

#include "sixfold/maps/kernels/likelihood.hpp"
#include "sixfold/mr/rigid_body/kernels/structure_factor.hpp"

namespace sixfold::kernels {

/// Each pose has three turns and three shifts in its own frame, its rms, and its B. All are scaled so that a
/// unit is about 1 Å of movement.
constexpr int kPoseParameters = 8;
constexpr int kRmsParameter = 6;
constexpr int kBParameter = 7;
constexpr float kBPerUnit = 40;

/// Poses that are scored together. Each has `operators` images.
struct PoseSet {
  const Pose* poses;
  const SymmetryMate* mates;
  int count;
  bool with_b;  ///< If not, every B counts as zero.
};

/// A pose's B moves scattering between it and the rest: its share f becomes f·exp(−Bs²/2)/total.
template <typename R>
SIXFOLD_HD R b_amplitude(const Pose& pose, R s2) {
  return power_of_two(s2 * (-0.25F * kLog2E * pose.b));
}

/// 1/√total.
template <typename R>
SIXFOLD_HD R b_normaliser(const PoseSet& set, R s2) {
  if (!set.with_b) return R(1.0F);
  R total(1.0F);
  for (int i = 0; i < set.count; ++i) {
    const R amplitude = b_amplitude(set.poses[i], s2);
    total = mul_add(mul_add(amplitude, amplitude, R(-1.0F)), R(set.poses[i].scattering_fraction), total);
  }
  return 1.0F / square_root(at_least(total, R(0.01F)));
}

template <typename R>
struct Model {
  Complex<R> ec;
  R explained;
};

template <typename R>
SIXFOLD_HD R weight_in_set(const PoseSet& set, int index, const Reflection<R>& reflection, R normaliser) {
  const R plain = sigma_a(reflection, set.poses[index]);
  return set.with_b ? plain * b_amplitude(set.poses[index], reflection.s2) * normaliser : plain;
}

template <typename R>
SIXFOLD_HD void add_pose(Model<R>& model, const Reflection<R>& reflection, const Pose& pose, R weight,
                         const Complex<R>& sum) {
  const R scale = amplitude_scale(reflection, pose, weight);
  model = {{mul_add(scale, sum.re, model.ec.re), mul_add(scale, sum.im, model.ec.im)},
           mul_add(weight, weight, model.explained)};
}

/// Of the first `count` poses.
template <typename R>
SIXFOLD_HD Model<R> sum_poses(const Scene& scene, const PoseSet& set, int count,
                              const Reflection<R>& reflection, R normaliser) {
  Model<R> model{{R(0.0F), R(0.0F)}, R(0.0F)};
  for (int i = 0; i < count; ++i) {
    const Pose& pose = set.poses[i];
    add_pose(
        model, reflection, pose, weight_in_set(set, i, reflection, normaliser),
        sum_mates(scene.tables[pose.body], set.mates + i * scene.operators, scene.operators, reflection.hkl));
  }
  return model;
}

template <typename R>
SIXFOLD_HD void write_fixed_sums(const Scene& scene, const PoseSet& fixed, int i) {
  const Reflection<R> reflection = read_reflection<R>(scene.reflections, i);
  const Model<R> model = sum_poses(scene, fixed, fixed.count, reflection, b_normaliser(fixed, reflection.s2));
  store(scene.fixed_sums.re + i, model.ec.re);
  store(scene.fixed_sums.im + i, model.ec.im);
  store(scene.fixed_sums.explained + i, model.explained);
}

/// Adds the background to `moving`, and returns the LLG of the whole.
template <typename R>
SIXFOLD_HD LlgTerm<R> llg_with_fixed(const Scene& scene, const Model<R>& moving, int i, Complex<R>& ec) {
  ec = {moving.ec.re + read<R>(scene.fixed_sums.re, i), moving.ec.im + read<R>(scene.fixed_sums.im, i)};
  const R e = read<R>(scene.reflections.e, i);
  return rice_llg(e * e, dot(ec, ec),
                  variance_left(moving.explained + read<R>(scene.fixed_sums.explained, i)),
                  read<R>(scene.reflections.inv_w, i));
}

template <typename R>
SIXFOLD_HD IntOf<R> llg_term(const Scene& scene, const PoseSet& set, int i) {
  const Reflection<R> reflection = read_reflection<R>(scene.reflections, i);
  const Model<R> moving = sum_poses(scene, set, set.count, reflection, b_normaliser(set, reflection.s2));
  Complex<R> ec;
  return to_fixed_point(llg_with_fixed(scene, moving, i, ec).value);
}

/// Calls `add(0, llg)`, and `add(1 + parameter, slope)` for each parameter of each pose.
template <typename R, typename Add>
SIXFOLD_HD void llg_and_slope_terms(const Scene& scene, const PoseSet& set, int i, Add& add) {
  const Reflection<R> reflection = read_reflection<R>(scene.reflections, i);
  const R normaliser = b_normaliser(set, reflection.s2);
  // The last pose is read once, for its value and its slopes; the others are read again for theirs.
  Model<R> moving = sum_poses(scene, set, set.count - 1, reflection, normaliser);
  Complex<R> pull{R(0.0F), R(0.0F)};  // d LLG = Re(pull*·dEc)
  R by_variance(0.0F);
  R by_all_fractions(0.0F);
  for (int p = set.count - 1; p >= 0; --p) {
    const Pose& pose = set.poses[p];
    const TransformView& table = scene.tables[pose.body];
    const SumWithSlopes<R> sum =
        sum_mates_with_slopes(table, set.mates + p * scene.operators, scene.operators, reflection.hkl);
    const R weight = weight_in_set(set, p, reflection, normaliser);
    if (p == set.count - 1) {
      add_pose(moving, reflection, pose, weight, sum.value);
      Complex<R> ec;
      const LlgTerm<R> llg = llg_with_fixed(scene, moving, i, ec);
      add(0, to_fixed_point(llg.value));
      pull = {llg.by_model * ec.re, llg.by_model * ec.im};
      by_variance = llg.by_variance;
      by_all_fractions = mul_add(R(0.5F), dot(pull, moving.ec), -(moving.explained * by_variance));
    }
    const R scale = amplitude_scale(reflection, pose, weight);
    const int first = 1 + p * kPoseParameters;
    for (int axis = 0; axis < 3; ++axis) {
      add(first + axis, to_fixed_point(dot(pull, sum.by_turn[axis]) * scale * table.per_lever[axis]));
      const Complex<R> turned{-sum.by_shift[axis].im, sum.by_shift[axis].re};
      add(first + 3 + axis, to_fixed_point(dot(pull, turned) * scale * (2 * kPi)));
    }
    // With respect to the logarithm of the pose's (DσA)².
    const R by_fraction = mul_add(0.5F * scale, dot(pull, sum.value), -(weight * weight * by_variance));
    add(first + kRmsParameter, to_fixed_point(by_fraction * reflection.s2 * (-2 * kErrorFalloff * pose.rms)));
    if (set.with_b) {
      const R amplitude = b_amplitude(pose, reflection.s2) * normaliser;
      add(first + kBParameter, to_fixed_point(mul_add(amplitude * amplitude * -pose.scattering_fraction,
                                                      by_all_fractions, by_fraction) *
                                              reflection.s2 * (-0.5F * kBPerUnit)));
    }
  }
}

}  // namespace sixfold::kernels

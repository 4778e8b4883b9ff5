// L-BFGS (Nocedal 1980) with one evaluation a step, so that thousands of fits can advance in lock step.
#pragma once

#include "sixfold/mr/rigid_body/kernels/fit.hpp"
#include "sixfold/mr/rigid_body/kernels/geometry.hpp"

namespace sixfold::kernels {

struct FitOptions {
  int evaluations = 1;  ///< At most. With one, the poses are only scored.
  bool refine_position = true;
  bool refine_rms = true;
  bool refine_b = false;
  bool with_b = false;        ///< Whether B counts though it is not refined.
  float longest_step = 0.5F;  ///< For any parameter, in Å.
  float tolerance = 0.02F;    ///< A fit ends after two steps that each add less than this.
  float least_rms = 0.15F;
  float most_rms = 3.0F;
};

/// The standard deviation of the restraint on B, which nearly duplicates rms.
constexpr float kBRestraint = 8;
constexpr int kRememberedSteps = 6;
/// A fit's vectors: the slope at its best poses, the step being tried, and the remembered steps and changes
/// of slope.
constexpr int kFitVectors = 2 + 2 * kRememberedSteps;

/// Starts as zero bytes.
struct FitState {
  double llg;
  double objective;  ///< The LLG, with the restraint.
  int evaluations;
  int remembered;
  int small_steps;
  int done;
};

/// Many fits, each of `poses_per_fit` poses.
struct Fits {
  int count;
  int poses_per_fit;
  bool with_b;
  FitOptions options;
  const std::int32_t* groups;
  Pose* best;
  Pose* trial;
  SymmetryMate* mates;  ///< Of the trial poses.
  Sum* sums;            ///< The trial's LLG and slopes.
  FitState* states;
  float* vectors;

  SIXFOLD_HD int parameters() const { return poses_per_fit * kPoseParameters; }
  SIXFOLD_HD Sum* sums_of(int fit) const {
    return sums + static_cast<std::ptrdiff_t>(fit) * (1 + parameters());
  }
  SIXFOLD_HD PoseSet trial_of(int fit, int operators) const {
    return {trial + fit * poses_per_fit, mates + fit * poses_per_fit * operators, poses_per_fit, with_b};
  }
};

/// Image `index` of a fit's trial poses.
SIXFOLD_HD void update_mate(const Scene& scene, const Fits& fits, int fit, int index) {
  fits.mates[fit * fits.poses_per_fit * scene.operators + index] =
      mate_of(scene, fits.trial[fit * fits.poses_per_fit + index / scene.operators], fits.groups[fit],
              index % scene.operators);
}

class Optimiser {
 public:
  SIXFOLD_HD Optimiser(const Scene& scene, const Fits& fits, int fit)
      : scene_(scene),
        options_(fits.options),
        poses_(fits.poses_per_fit),
        size_(fits.parameters()),
        state_(fits.states[fit]),
        best_(fits.best + fit * poses_),
        trial_(fits.trial + fit * poses_),
        sums_(fits.sums_of(fit)),
        slope_(fits.vectors + static_cast<std::ptrdiff_t>(fit) * size_ * kFitVectors),
        step_(slope_ + size_) {}

  /// Judges the trial whose sums have just been made, and sets up the next unless the fit is done.
  SIXFOLD_HD void advance() {
    const double llg = from_fixed_point(sums_[0]);
    const double objective = llg - restraint();
    const auto change = static_cast<float>(objective - state_.objective);
    const bool first = state_.evaluations++ == 0;
    const bool last = state_.evaluations >= options_.evaluations;
    if (first || change > 0) {
      state_.llg = llg;
      state_.objective = objective;
      for (int p = 0; p < poses_; ++p) best_[p] = trial_[p];
      state_.small_steps = !first && change < options_.tolerance ? state_.small_steps + 1 : 0;
      if (!last) {
        take_slope(first);
        choose_step();
      }
    } else {
      shorten_step(change);
    }
    state_.done = last || state_.small_steps >= 2 || inner(slope_, step_) < 0.05F * options_.tolerance;
    if (state_.done == 0) {
      for (int p = 0; p < poses_; ++p) trial_[p] = moved(best_[p], step_ + p * kPoseParameters);
    }
  }

 private:
  SIXFOLD_HD float* past_step(int age) const {
    return step_ + size_ * (1 + 2 * ((state_.remembered - 1 - age + kRememberedSteps) % kRememberedSteps));
  }
  SIXFOLD_HD float* past_change(int age) const { return past_step(age) + size_; }

  SIXFOLD_HD float inner(const float* a, const float* b) const {
    float sum = 0;
    for (int i = 0; i < size_; ++i) sum = mul_add(a[i], b[i], sum);
    return sum;
  }

  SIXFOLD_HD void add_to_step(float factor, const float* vector) {
    for (int i = 0; i < size_; ++i) step_[i] = mul_add(factor, vector[i], step_[i]);
  }

  SIXFOLD_HD float restraint() const {
    float sum = 0;
    for (int p = 0; p < poses_ && options_.refine_b; ++p) sum += trial_[p].b * trial_[p].b;
    return sum / (2 * kBRestraint * kBRestraint);
  }

  /// Zero for a parameter that is held, or that presses against its bound.
  SIXFOLD_HD float trial_slope(int i) const {
    const auto slope = static_cast<float>(from_fixed_point(sums_[1 + i]));
    const Pose& pose = trial_[i / kPoseParameters];
    switch (i % kPoseParameters) {
      case kRmsParameter:
        return options_.refine_rms &&
                       (slope > 0 ? pose.rms < options_.most_rms : pose.rms > options_.least_rms)
                   ? slope
                   : 0;
      case kBParameter:
        return options_.refine_b ? slope - pose.b * (kBPerUnit / (kBRestraint * kBRestraint)) : 0;
      default:
        return options_.refine_position ? slope : 0;
    }
  }

  SIXFOLD_HD void take_slope(bool first) {
    float curvature = 0;
    for (int i = 0; i < size_ && !first; ++i)
      curvature = mul_add(step_[i], slope_[i] - trial_slope(i), curvature);
    if (curvature > 1e-6F) {
      ++state_.remembered;
      float* step = past_step(0);
      float* change = past_change(0);
      for (int i = 0; i < size_; ++i) step[i] = step_[i], change[i] = slope_[i] - trial_slope(i);
    }
    for (int i = 0; i < size_; ++i) slope_[i] = trial_slope(i);
  }

  SIXFOLD_HD void choose_step() {
    const int depth = state_.remembered < kRememberedSteps ? state_.remembered : kRememberedSteps;
    float weights[kRememberedSteps] = {};
    float curvatures[kRememberedSteps] = {};
    for (int i = 0; i < size_; ++i) step_[i] = slope_[i];
    for (int age = 0; age < depth; ++age) {
      curvatures[age] = inner(past_step(age), past_change(age));
      weights[age] = inner(past_step(age), step_) / curvatures[age];
      add_to_step(-weights[age], past_change(age));
    }
    if (depth > 0) scale_step(curvatures[0] / inner(past_change(0), past_change(0)));
    for (int age = depth - 1; age >= 0; --age) {
      add_to_step(weights[age] - inner(past_change(age), step_) / curvatures[age], past_step(age));
    }
    float longest = 1e-12F;
    for (int i = 0; i < size_; ++i) {
      if (slope_[i] == 0) step_[i] = 0;
      longest = at_least(longest, fabsf(step_[i]));
    }
    scale_step(depth == 0 ? 0.5F * options_.longest_step / longest
                          : at_most(options_.longest_step / longest, 1));
  }

  SIXFOLD_HD void scale_step(float factor) {
    for (int i = 0; i < size_; ++i) step_[i] *= factor;
  }

  /// To the top of the parabola through the best point and the failed trial.
  SIXFOLD_HD void shorten_step(float change) {
    const float rise = inner(slope_, step_);
    scale_step(at_most(at_least(rise / (2 * (rise - change)), 0.1F), 0.5F));
  }

  SIXFOLD_HD Pose moved(Pose pose, float* step) const {
    const float* per_lever = scene_.tables[pose.body].per_lever;
    if (options_.refine_position) {
      const Matrix to_fractional = product(scene_.symmetry->fractionalise, matrix_of(pose.rotation).at);
      const float shift[3] = {step[3], step[4], step[5]};
      for (int i = 0; i < 3; ++i) pose.centre[i] += dot(shift, to_fractional.at + 3 * i);
      const Quaternion turn{1, 0.5F * step[0] * per_lever[0], 0.5F * step[1] * per_lever[1],
                            0.5F * step[2] * per_lever[2]};
      pose.rotation = normalised(product(pose.rotation, turn));
    }
    if (options_.refine_rms) {
      const float rms =
          at_most(at_least(pose.rms + step[kRmsParameter], options_.least_rms), options_.most_rms);
      step[kRmsParameter] = rms - pose.rms;
      pose.rms = rms;
    }
    pose.b += step[kBParameter] * kBPerUnit;
    return pose;
  }

  const Scene& scene_;
  const FitOptions& options_;
  const int poses_;
  const int size_;
  FitState& state_;
  Pose* best_;
  Pose* trial_;
  const Sum* sums_;
  float* slope_;
  float* step_;
};

}  // namespace sixfold::kernels

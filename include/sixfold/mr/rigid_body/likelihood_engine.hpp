// The likelihood's four calls on one engine, in whole batches.
#pragma once

#include <functional>
#include <span>
#include <utility>

#include "sixfold/compute/engine.hpp"
#include "sixfold/mr/rigid_body/layout.hpp"

namespace sixfold {

using RotationLaunch = std::function<void(Stream&, const kernels::Rotations&)>;
void launch_rotations(Stream& stream, const kernels::Rotations& work);

/// The engine's card must be current for every call.
class LikelihoodEngine {
 public:
  /// The benchmarks time other rotation kernels.
  explicit LikelihoodEngine(Engine& engine, RotationLaunch rotate = launch_rotations)
      : engine_(engine), rotate_(std::move(rotate)) {}

  /// The rotation function of `model`'s body, rms and scattering fraction.
  void score_orientations(const LikelihoodTarget& target, const Pose& model,
                          std::span<const Quaternion> orientations, std::span<double> scores,
                          const RoundDone& done = {});
  /// `peaks` is indexed by [item][group][peak].
  void translate(const LikelihoodTarget& target, const TranslationSearch& search, std::span<const Pose> items,
                 std::span<TranslationPeakFound> peaks, const RoundDone& done = {});
  /// The LLG of `item`, in the first group, moved by each shift.
  std::vector<double> score_shifts(const LikelihoodTarget& target, std::span<const Pose> item,
                                   std::span<const Shift> shifts);
  /// All have the same number of poses.
  void fit(const LikelihoodTarget& target, const kernels::FitOptions& options, std::span<Fit> fits,
           const RoundDone& done = {});

 private:
  Stream& stream() { return engine_.stream(); }
  const float* copy_of(const std::shared_ptr<const void>& owner, const void* values, Bytes bytes);
  kernels::TransformView table_of(const BodyTable& body);
  template <typename Work>
  kernels::Scene begin_call(const LikelihoodTarget& target, std::span<const Pose> moving, Work& work);

  Engine& engine_;
  RotationLaunch rotate_;
};

}  // namespace sixfold

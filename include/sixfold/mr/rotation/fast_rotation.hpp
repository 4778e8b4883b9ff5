// The fast rotation function (Crowther 1972; Storoni, McCoy & Read 2004): for every orientation R at once,
//     RF(R) = Σ_h Σ_k weight_h·|T(Rᵀ S_k s_h)|²,
// by spherical harmonics and an FFT. It nominates orientations; it is not a likelihood.
// Its bytes depend on neither the thread count nor the instruction set.
#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include <gemmi/math.hpp>

#include "sixfold/core/thread_pool.hpp"
#include "sixfold/mr/rigid_body/kernels/views.hpp"

namespace sixfold {

struct MolecularTransform;

struct WeightedVector {
  std::array<float, 3> s{};  ///< A unique reflection's orthogonal reciprocal vector, in the crystal frame.
  float weight = 0;
};

struct FastRotationPeak {
  kernels::Quaternion rotation{};  ///< From the body frame to the crystal frame.
  float score = 0;
};

/// A body's |T|² in spherical harmonics, shell by shell. Make it once, and use it with any weights.
class ModelExpansion {
 public:
  /// Lengths are in Å. The expansion reaches `d_min`, or the transform's own limit if that is coarser.
  ModelExpansion(const MolecularTransform& transform, double diameter, double rms_radius, double d_min,
                 ThreadPool& threads);
  /// The data in the model's place, for a self-rotation function: their Patterson map, out to the vectors
  /// within a molecule of that rms radius.
  ModelExpansion(std::span<const WeightedVector> vectors, std::span<const gemmi::Mat33> point_group,
                 double rms_radius, double d_min, ThreadPool& threads);

  /// The highest order l: 4π·rms_radius/d_min, but no more than 160.
  int order() const;

  struct Terms;
  const Terms& terms() const { return *terms_; }

 private:
  std::shared_ptr<const Terms> terms_;
};

class FastRotationFunction {
 public:
  /// `point_group` holds all the crystal's proper rotations S_k, made Cartesian. Vectors beyond the
  /// expansion's resolution are left out.
  FastRotationFunction(const ModelExpansion& model, std::span<const WeightedVector> vectors,
                       std::span<const gemmi::Mat33> point_group, ThreadPool& threads);

  /// Over all orientations.
  double mean() const;
  /// About the mean.
  double rms() const;

  /// The highest local maxima, best first, no two of them related by the point group. There may be fewer
  /// than `count`; a flat function has none.
  std::vector<FastRotationPeak> peaks(std::size_t count, ThreadPool& threads) const;
  /// Interpolated, at unit quaternions.
  std::vector<float> evaluate(std::span<const kernels::Quaternion> rotations, ThreadPool& threads) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace sixfold

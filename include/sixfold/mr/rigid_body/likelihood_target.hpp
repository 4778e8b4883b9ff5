// The host's description of what a call works on.
#pragma once

#include <memory>
#include <vector>

#include "sixfold/mr/rigid_body/kernels/translation.hpp"
#include "sixfold/mr/transform/transform.hpp"

namespace sixfold {

using kernels::MapGrid;
using kernels::Pose;
using kernels::Quaternion;
using kernels::Shift;

/// The rows of a ReflectionTable that reach a resolution.
struct ResolutionCut {
  double d_min = 0;
  int rows = 0;         ///< A multiple of kReflectionBlock.
  int reflections = 0;  ///< The rows that are not padding.
};

/// Reflections in the kernels' form, from low resolution to high, so that a resolution limit is a count.
struct ReflectionTable {
  enum Column { kH, kK, kL, kS2, kE, kD, kNorm, kPair, kInvW, kColumns };

  int rows = 0;
  std::vector<float> values;          ///< At [column][row].
  std::vector<ResolutionCut> limits;  ///< The places at which it may be cut, lowest resolution first.

  const float* column(Column which) const { return values.data() + static_cast<std::size_t>(which) * rows; }
};

struct BodyTable {
  std::shared_ptr<const MolecularTransform> transform;
  std::array<double, 3> spread{};  ///< The rms of the atoms' x, y and z.
};

/// What an LLG is computed against: the reflections, the symmetry, the transforms and any fixed poses.
struct LikelihoodTarget {
  std::shared_ptr<const ReflectionTable> reflections;
  ResolutionCut limit;
  /// By `Pose::body`. Only those that a call's poses name need a transform, which must reach `limit.d_min`.
  std::vector<BodyTable> bodies;
  kernels::Symmetry symmetry{};
  int groups = 1;
  std::vector<Pose> fixed;  ///< Only with one group.

  /// With that space group alone, as group 0.
  LikelihoodTarget in_group(int group) const;
};

struct TranslationPeakFound {
  Shift shift;
  double llg = 0;

  bool found() const { return shift.by[0] != kernels::kNoPeak; }
};

struct Fit {
  std::vector<Pose> poses;
  int group = 0;
  double llg = 0;  ///< Of the poses with the fixed part.
};

}  // namespace sixfold

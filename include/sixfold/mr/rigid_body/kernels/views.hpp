// The plain structs that kernels are given. Pointers lead into one card's memory.
#pragma once

#include <cstdint>

namespace sixfold::kernels {

constexpr int kMostOperators = 24;
constexpr int kMostGroups = 8;
constexpr int kMostPosesPerFit = 512;
/// Reflection counts are multiples of this, padded with reflections of no weight.
constexpr int kReflectionBlock = 32;

struct Reflections {
  const float* hkl[3];
  const float* s2;
  const float* e;
  const float* d;      ///< The weight D, times the bulk solvent's factor of σA.
  const float* norm;   ///< 1/√(nε)
  const float* pair;   ///< 1/√τ
  const float* inv_w;  ///< 1 if acentric, ½ if centric, 0 for padding.
  int count;
};

/// What the fixed bodies contribute to each reflection.
struct FixedSums {
  float* re;
  float* im;
  float* explained;  ///< Σ(DσA)²
};

/// A molecular transform, on the half-space q_z ≥ 0.
struct TransformView {
  const float* centre;  ///< The complex sample at q = 0.
  int stride_y;
  int stride_z;
  float box[3];        ///< Samples per Å⁻¹.
  float step[3];       ///< 1/box
  float per_lever[3];  ///< Radians about each axis that move the atoms by 1 Å rms.
};

/// Space groups that share their rotations. Operators leave out centring.
struct Symmetry {
  float fractionalise[9];
  int operators;
  float rotation[kMostOperators][9];
  float translation[kMostGroups][kMostOperators][3];
};

struct Quaternion {
  float w = 1;
  float x = 0;
  float y = 0;
  float z = 0;
};

/// A body in the crystal.
struct Pose {
  Quaternion rotation;            ///< From the body frame to the crystal's orthogonal frame.
  float centre[3] = {};           ///< Fractional.
  float rms = 1;                  ///< Coordinate error, in Å.
  float b = 0;                    ///< Relative to the rest of the crystal, in Å².
  float scattering_fraction = 0;  ///< Of the scattering of the asymmetric unit.
  std::int32_t body = 0;          ///< Which transform.
  std::int32_t tncs_order = 1;    ///< The copies that translational NCS relates it to, itself included.
};

/// A pose under one symmetry operator.
struct alignas(16) SymmetryMate {
  float to_table[9];  ///< From hkl to table coordinates, by rows.
  float position[3];  ///< Fractional.
};

/// What every kernel of a call shares.
struct Scene {
  Reflections reflections;
  const TransformView* tables;
  const Symmetry* symmetry;
  int operators;
  FixedSums fixed_sums;
};

}  // namespace sixfold::kernels

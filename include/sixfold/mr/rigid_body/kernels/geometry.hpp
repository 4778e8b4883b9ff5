// Rotations and symmetry images of poses.
#pragma once

#include "sixfold/compute/math.hpp"
#include "sixfold/mr/rigid_body/kernels/views.hpp"

namespace sixfold::kernels {

struct Matrix {
  float at[9];  ///< By rows.
};

SIXFOLD_HD Matrix product(const float* a, const float* b) {
  Matrix c{};
  for (int i = 0; i < 3; ++i) {
    for (int j = 0; j < 3; ++j) {
      c.at[3 * i + j] = mul_add(a[3 * i], b[j], mul_add(a[3 * i + 1], b[3 + j], a[3 * i + 2] * b[6 + j]));
    }
  }
  return c;
}

SIXFOLD_HD Matrix matrix_of(const Quaternion& q) {
  return {{1 - 2 * (q.y * q.y + q.z * q.z), 2 * (q.x * q.y - q.w * q.z), 2 * (q.x * q.z + q.w * q.y),
           2 * (q.x * q.y + q.w * q.z), 1 - 2 * (q.x * q.x + q.z * q.z), 2 * (q.y * q.z - q.w * q.x),
           2 * (q.x * q.z - q.w * q.y), 2 * (q.y * q.z + q.w * q.x), 1 - 2 * (q.x * q.x + q.y * q.y)}};
}

/// The rotation `b`, and then `a`.
SIXFOLD_HD Quaternion product(const Quaternion& a, const Quaternion& b) {
  return {a.w * b.w - a.x * b.x - a.y * b.y - a.z * b.z, a.w * b.x + a.x * b.w + a.y * b.z - a.z * b.y,
          a.w * b.y - a.x * b.z + a.y * b.w + a.z * b.x, a.w * b.z + a.x * b.y - a.y * b.x + a.z * b.w};
}

SIXFOLD_HD Quaternion normalised(const Quaternion& q) {
  const float scale = 1 / square_root(q.w * q.w + q.x * q.x + q.y * q.y + q.z * q.z);
  return {q.w * scale, q.x * scale, q.y * scale, q.z * scale};
}

/// diag(box)·mᵀ: from a reciprocal vector to table coordinates, where `m` acts on the body's atoms.
SIXFOLD_HD Matrix to_table(const Matrix& m, const float* box) {
  Matrix result{};
  for (int i = 0; i < 3; ++i) {
    for (int j = 0; j < 3; ++j) result.at[3 * i + j] = box[i] * m.at[3 * j + i];
  }
  return result;
}

/// With `group` negative, the operator's translation is left out.
SIXFOLD_HD void move_by_operator(const Symmetry& symmetry, int group, int op, const float (&point)[3],
                                 float* moved) {
  for (int i = 0; i < 3; ++i) {
    moved[i] =
        dot(point, symmetry.rotation[op] + 3 * i) + (group < 0 ? 0 : symmetry.translation[group][op][i]);
  }
}

SIXFOLD_HD SymmetryMate mate_of(const Scene& scene, const Pose& pose, int group, int op) {
  const Symmetry& symmetry = *scene.symmetry;
  const Matrix to_fractional = product(symmetry.fractionalise, matrix_of(pose.rotation).at);
  const Matrix mapping =
      to_table(product(symmetry.rotation[op], to_fractional.at), scene.tables[pose.body].box);
  SymmetryMate mate{};
  for (int i = 0; i < 9; ++i) mate.to_table[i] = mapping.at[i];
  move_by_operator(symmetry, group, op, pose.centre, mate.position);
  return mate;
}

}  // namespace sixfold::kernels

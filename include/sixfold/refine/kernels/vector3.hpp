// Three-dimensional algebra for the restraints' kernels. Nothing is fused, so every back end rounds alike.
#pragma once

#include "sixfold/compute/portable.hpp"
#include "sixfold/refine/site.hpp"

namespace sixfold::refine {

struct Vector3 {
  float x = 0;
  float y = 0;
  float z = 0;
};

SIXFOLD_HD Vector3 position(const Site& site) { return {site.x, site.y, site.z}; }
SIXFOLD_HD Vector3 operator+(Vector3 a, Vector3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
SIXFOLD_HD Vector3 operator-(Vector3 a, Vector3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
SIXFOLD_HD Vector3 operator-(Vector3 a) { return {-a.x, -a.y, -a.z}; }
SIXFOLD_HD Vector3 operator*(Vector3 a, float k) { return {a.x * k, a.y * k, a.z * k}; }
SIXFOLD_HD float dot(Vector3 a, Vector3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
SIXFOLD_HD Vector3 cross(Vector3 a, Vector3 b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}
/// Never zero, so that it may divide.
SIXFOLD_HD float length(Vector3 a) { return kernels::square_root(kernels::at_least(dot(a, a), 1e-12F)); }

/// By rows.
struct Matrix3 {
  Vector3 x;
  Vector3 y;
  Vector3 z;
};

SIXFOLD_HD Matrix3 diagonal_matrix(float k) { return {{k, 0, 0}, {0, k, 0}, {0, 0, k}}; }
SIXFOLD_HD Matrix3 outer(Vector3 a, Vector3 b) { return {b * a.x, b * a.y, b * a.z}; }
SIXFOLD_HD Matrix3 operator+(const Matrix3& a, const Matrix3& b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
SIXFOLD_HD Matrix3 operator*(const Matrix3& m, float k) { return {m.x * k, m.y * k, m.z * k}; }
SIXFOLD_HD Vector3 operator*(const Matrix3& m, Vector3 v) { return {dot(m.x, v), dot(m.y, v), dot(m.z, v)}; }
/// A row vector times a matrix: for a rotation, its inverse applied to the vector.
SIXFOLD_HD Vector3 operator*(Vector3 v, const Matrix3& m) { return m.x * v.x + m.y * v.y + m.z * v.z; }
SIXFOLD_HD Matrix3 operator*(const Matrix3& a, const Matrix3& b) { return {a.x * b, a.y * b, a.z * b}; }
SIXFOLD_HD float trace(const Matrix3& m) { return m.x.x + m.y.y + m.z.z; }
/// Of a symmetric matrix: its inverse times its determinant.
SIXFOLD_HD Matrix3 adjugate(const Matrix3& m) { return {cross(m.y, m.z), cross(m.z, m.x), cross(m.x, m.y)}; }
/// Of a symmetric, positive definite matrix.
SIXFOLD_HD Matrix3 inverse(const Matrix3& m) {
  const float scale = 1 / trace(m);
  const Matrix3 cofactors = adjugate(m * scale);
  return cofactors * (scale / kernels::at_least(dot(m.x, cofactors.x) * scale, 1e-12F));
}

struct Affine3 {
  Matrix3 matrix;
  Vector3 shift;
};

SIXFOLD_HD Vector3 operator*(const Affine3& t, Vector3 v) { return t.matrix * v + t.shift; }

}  // namespace sixfold::refine

#include "frame.hpp"

#include <algorithm>
#include <cmath>

namespace sixfold::harmonics {
namespace {

/// Generous, since a cell may only nearly obey its group. True axes are at least 30° apart.
constexpr double kTolerance = 0.1;

bool turns_about(const Rotation& rotation, const Eigen::Vector3d& axis) {
  return (rotation * axis - axis).norm() < kTolerance;
}

bool reverses(const Rotation& rotation, const Eigen::Vector3d& axis) {
  return (rotation * axis + axis).norm() < kTolerance;
}

}  // namespace

SymmetryFrame::SymmetryFrame(std::span<const gemmi::Mat33> point_group) {
  for (const gemmi::Mat33& matrix : point_group) {
    const Eigen::Matrix3d rotation = Eigen::Matrix3d::NullaryExpr(
        [&](Eigen::Index i, Eigen::Index j) { return matrix[static_cast<int>(i)][j]; });
    elements.push_back(Rotation(rotation).normalized());
  }
  if (elements.empty()) elements.push_back(Rotation::Identity());

  // The main axis is the one that the most elements keep or reverse: in 23 that is a twofold, not a
  // threefold.
  Eigen::Vector3d z = Eigen::Vector3d::UnitZ();
  Eigen::Vector3d y = Eigen::Vector3d::UnitY();
  std::ptrdiff_t most = 1;
  for (const Rotation& element : elements) {
    if (element.vec().norm() < kTolerance) continue;
    const Eigen::Vector3d axis = element.vec().normalized();
    const auto about =
        std::ranges::count_if(elements, [&](const Rotation& one) { return turns_about(one, axis); });
    const auto across =
        std::ranges::find_if(elements, [&](const Rotation& one) { return reverses(one, axis); });
    const std::ptrdiff_t order = across == elements.end() ? about : 2 * about;
    if (order <= most) continue;
    most = order;
    fold = static_cast<int>(about);
    dihedral = across != elements.end();
    z = axis;
    y = dihedral ? (across->vec() - across->vec().dot(z) * z).normalized() : z.unitOrthogonal();
  }
  Eigen::Matrix3d rows;
  rows << y.cross(z).transpose(), y.transpose(), z.transpose();
  from_crystal = Rotation(rows).normalized();

  for (Rotation& element : elements) {
    element = from_crystal * element * from_crystal.conjugate();
    const auto shares_coset = [&](const Rotation& known) {
      return std::abs((element * known.conjugate() * Eigen::Vector3d::UnitZ()).z()) > 1 - kTolerance;
    };
    if (std::ranges::none_of(cosets, shares_coset)) cosets.push_back(element);
  }
}

}  // namespace sixfold::harmonics

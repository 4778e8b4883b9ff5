#include "grid.hpp"

#include <algorithm>

#include <gemmi/grid.hpp>

namespace sixfold {

CellGrid::CellGrid(const gemmi::UnitCell& unit_cell, const gemmi::SpaceGroup& group, double spacing)
    : cell(unit_cell), operations(group.operations()) {
  constexpr double kFewestPoints = 4;
  const auto points_along = [&](double edge) { return std::max(edge / spacing, kFewestPoints); };
  size = gemmi::good_grid_size({points_along(cell.a), points_along(cell.b), points_along(cell.c)},
                               gemmi::GridSizeRounding::Up, &group);
}

gemmi::Mat33 CellGrid::steps() const {
  return cell.orth.mat.multiply_by_diagonal({1.0 / size[0], 1.0 / size[1], 1.0 / size[2]});
}

QuadraticForm::QuadraticForm(const gemmi::SMat33<double>& cartesian, const gemmi::Mat33& steps) {
  const gemmi::SMat33<double> q = cartesian.transformed_by(steps.transpose());
  const double vv = q.u22 - q.u12 * q.u12 / q.u11;
  const double cross = q.u23 - q.u12 * q.u13 / q.u11;
  u = q.u11;
  uv = q.u12 / q.u11;
  uw = q.u13 / q.u11;
  v = vv;
  vw = cross / vv;
  w = q.u33 - q.u13 * q.u13 / q.u11 - cross * cross / vv;
}

Sphere::Sphere(const CellGrid& grid, const gemmi::Fractional& centre, double radius)
    : radius_sq(radius * radius) {
  const gemmi::Fractional inside = centre.wrap_to_unit();
  u = inside.x * grid.size[0];
  v = inside.y * grid.size[1];
  w = inside.z * grid.size[2];
}

SphereSet::SphereSet(const CellGrid& grid, const std::vector<Sphere>& spheres)
    : size_(grid.size), metric_({1, 1, 1, 0, 0, 0}, grid.steps()), by_plane_(grid.size[2]) {
  float largest_sq = 0;
  for (std::uint32_t i = 0; i < spheres.size(); ++i) {
    by_plane_[std::min(static_cast<int>(spheres[i].w), size_[2] - 1)].push_back({spheres[i], i});
    largest_sq = std::max(largest_sq, spheres[i].radius_sq);
  }
  reach_ = static_cast<int>(std::sqrt(largest_sq / metric_.w)) + 1;
}

}  // namespace sixfold

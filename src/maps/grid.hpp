// Grids over the whole cell, and the grid points around atoms, one plane of constant w at a time.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

#include <gemmi/symmetry.hpp>
#include <gemmi/unitcell.hpp>

namespace sixfold {

struct CellGrid {
  /// The coarsest grid that the symmetry and the FFT allow with at most `spacing` Å between points.
  CellGrid(const gemmi::UnitCell& unit_cell, const gemmi::SpaceGroup& group, double spacing);
  /// With no symmetry.
  CellGrid(const gemmi::UnitCell& unit_cell, const std::array<int, 3>& points)
      : cell(unit_cell), size(points) {}

  std::size_t plane_points() const { return static_cast<std::size_t>(size[0]) * size[1]; }
  std::size_t points() const { return plane_points() * size[2]; }
  /// Takes grid steps to Å.
  gemmi::Mat33 steps() const;

  gemmi::UnitCell cell;
  gemmi::GroupOps operations;
  std::array<int, 3> size{};  ///< Along u (fastest), v and w.
};

inline int wrap(int index, int size) {
  if (index >= 0 && index < size) return index;
  index %= size;
  return index < 0 ? index + size : index;
}

/// dᵀQd as u·(du + uv·dv + uw·dw)² + v·(dv + vw·dw)² + w·dw², which gives the ends of each row directly.
struct QuadraticForm {
  QuadraticForm() = default;
  /// `cartesian` is positive definite; d is in the steps of a grid.
  QuadraticForm(const gemmi::SMat33<double>& cartesian, const gemmi::Mat33& steps);

  float row_shift(float dv, float dw) const { return uv * dv + uw * dw; }
  float row_minimum(float dv, float dw) const { return v * (dv + vw * dw) * (dv + vw * dw) + w * dw * dw; }

  float u = 0, v = 0, w = 0;
  float uv = 0, uw = 0, vw = 0;
};

struct Sphere {
  Sphere() = default;
  Sphere(const CellGrid& grid, const gemmi::Fractional& centre, double radius);

  float u = 0, v = 0, w = 0;  ///< In grid steps, inside the cell.
  float radius_sq = 0;        ///< In Å².
};

/// The points of one row that lie in a sphere. They may run past the row's end, and then wrap round.
struct Chord {
  std::uint32_t sphere;
  int u, v;  ///< The first point, inside the cell.
  int length;
  float du, dv, dw;  ///< Its offset from the centre, in grid steps.
};

class SphereSet {
 public:
  SphereSet(const CellGrid& grid, const std::vector<Sphere>& spheres);

  /// Calls `visit(chord)` for each chord in plane `w`, in a fixed order.
  template <typename Visit>
  void for_each_chord(int w, Visit visit) const {
    for (int plane = w - reach_; plane <= w + reach_; ++plane) {
      const int home = wrap(plane, size_[2]);
      for (const Member& member : by_plane_[home])
        cut(member, static_cast<float>(w - plane + home) - member.sphere.w, visit);
    }
  }

 private:
  struct Member {
    Sphere sphere;
    std::uint32_t index;
  };

  static int round_down(float x) { return static_cast<int>(x) - (x < static_cast<int>(x) ? 1 : 0); }

  template <typename Visit>
  void cut(const Member& member, float dw, Visit& visit) const {
    const Sphere& sphere = member.sphere;
    const float disc = sphere.radius_sq - metric_.w * dw * dw;
    if (disc <= 0) return;
    const float v_middle = sphere.v - metric_.vw * dw;
    const float v_half = std::sqrt(disc / metric_.v);
    const int v_last = round_down(v_middle + v_half);
    for (int v = round_down(v_middle - v_half) + 1; v <= v_last; ++v) {
      const float dv = v - sphere.v;
      const float u_middle = sphere.u - metric_.row_shift(dv, dw);
      const float u_half = std::sqrt(std::fabs(sphere.radius_sq - metric_.row_minimum(dv, dw)) / metric_.u);
      const int u = round_down(u_middle - u_half) + 1;
      const int length = round_down(u_middle + u_half) + 1 - u;
      visit(Chord{member.index, wrap(u, size_[0]), wrap(v, size_[1]), length, u - sphere.u, dv, dw});
    }
  }

  std::array<int, 3> size_;
  QuadraticForm metric_;
  std::vector<std::vector<Member>> by_plane_;  ///< By the plane at or below the centre.
  int reach_ = 0;                              ///< In planes.
};

}  // namespace sixfold

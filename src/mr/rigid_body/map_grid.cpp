// A translation function's Fourier terms lie on a lattice, so the function repeats on the dual of that
// lattice.
#include "sixfold/mr/rigid_body/map_grid.hpp"

#include <algorithm>
#include <cmath>

#include "sixfold/compute/real_fft.hpp"

namespace sixfold {
namespace {

using gemmi::Miller;
using gemmi::Vec3;

/// Euclid's algorithm, a column at a time.
std::vector<Vec3> basis_of(std::vector<Miller> generators) {
  std::vector<Vec3> basis;
  for (int column = 0; column < 3; ++column) {
    Miller pivot{};
    for (Miller& other : generators) {
      while (other[column] != 0) {
        const int times = pivot[column] / other[column];
        for (int i = 0; i < 3; ++i) pivot[i] -= times * other[i];
        std::swap(pivot, other);
      }
    }
    if (pivot[column] != 0) basis.emplace_back(pivot[0], pivot[1], pivot[2]);
  }
  return basis;
}

/// Makes the vectors short, and so nearly perpendicular.
void reduce(std::vector<Vec3>& basis) {
  for (bool shortened = true; shortened;) {
    shortened = false;
    for (Vec3& vector : basis) {
      for (const Vec3& other : basis) {
        const double overlap = vector.dot(other) / other.length_sq();
        if (&vector == &other || std::abs(overlap) < 0.5 + 1e-6) continue;
        vector -= other * std::round(overlap);
        shortened = true;
      }
    }
  }
}

std::vector<Vec3> fractional_edges(const gemmi::UnitCell& cell, const std::vector<Miller>& generators) {
  std::vector<Vec3> reciprocal = basis_of(generators);
  const std::size_t rank = reciprocal.size();
  if (rank == 0) return {};
  for (Vec3& vector : reciprocal) vector = cell.frac.mat.left_multiply(vector);
  if (rank == 2) reciprocal.push_back(reciprocal[0].cross(reciprocal[1]));
  const gemmi::Mat33 dual = gemmi::Mat33::from_columns(reciprocal[0], reciprocal[1], reciprocal[2]).inverse();
  std::vector<Vec3> edges(rank);
  for (std::size_t i = 0; i < rank; ++i) edges[i] = dual.row_copy(static_cast<int>(i));
  reduce(edges);
  // The longest edge is the fastest axis, which the FFT halves.
  std::ranges::stable_sort(edges,
                           [](const Vec3& a, const Vec3& b) { return a.length() < b.length() * (1 - 1e-6); });
  for (Vec3& edge : edges) edge = cell.frac.mat.multiply(edge);
  return edges;
}

}  // namespace

MapGrids::MapGrids(const gemmi::UnitCell& cell, const gemmi::SpaceGroup& group) : cell_(cell) {
  const gemmi::GroupOps ops = group.operations();
  std::vector<Miller> indices;
  std::vector<Miller> differences;
  constexpr int kReach = 3;  // Enough to span the lattice of any centring.
  for (int code = 0; code < (kReach + 1) * (kReach + 1) * (kReach + 1); ++code) {
    const Miller h{code % (kReach + 1), code / (kReach + 1) % (kReach + 1),
                   code / (kReach + 1) / (kReach + 1)};
    const auto forbids = [&](const gemmi::Op::Tran& c) {
      return (h[0] * c[0] + h[1] * c[1] + h[2] * c[2]) % gemmi::Op::DEN != 0;
    };
    if (std::ranges::any_of(ops.cen_ops, forbids)) continue;
    indices.push_back(h);
    for (const gemmi::Op& op : ops.sym_ops) {
      const Miller mate = op.apply_to_hkl(h);
      differences.push_back({mate[0] - h[0], mate[1] - h[1], mate[2] - h[2]});
    }
  }
  edges_[0] = fractional_edges(cell, differences);
  edges_[1] = fractional_edges(cell, indices);
}

MapGrid MapGrids::grid(bool with_fixed, double spacing) const {
  MapGrid grid{{1, 1, 1}, {}};
  const std::vector<Vec3>& edges = edges_[with_fixed ? 1 : 0];
  int axis = 3 - static_cast<int>(edges.size());
  for (const Vec3& edge : edges) {
    grid.size[axis] = fft_length(std::max(cell_.orth.mat.multiply(edge).length() / spacing, 4.0));
    for (int row = 0; row < 3; ++row) grid.basis[3 * row + axis] = static_cast<float>(edge.at(row));
    ++axis;
  }
  return grid;
}

}  // namespace sixfold

// The flat solvent mask (Jiang & Brünger 1994): what a probe's centre can reach, grown back towards the
// atoms.
#include <algorithm>
#include <cstring>

#include <gemmi/solmask.hpp>

#include "scattering.hpp"
#include "structure_factors.hpp"

namespace sixfold {
namespace {

constexpr double kMostMaskPoints = 1e8;
constexpr double kLeastPointsPerResolution = 3;

using Offset = std::array<int, 3>;
using BytePlane = std::vector<std::uint8_t>;

/// Only one of each set of planes that symmetry relates is transformed. These weights, zero for the others,
/// make the sum over all symmetry copies of the weighted planes the whole mask.
std::vector<float> plane_weights(const CellGrid& grid) {
  const int planes = grid.size[2];
  std::vector<std::pair<int, int>> actions;  // w → first·w + second
  for (const gemmi::Op op : grid.operations) {
    if (op.rot[2][0] == 0 && op.rot[2][1] == 0)
      actions.emplace_back(op.rot[2][2] / gemmi::Op::DEN, op.tran[2] * planes / gemmi::Op::DEN);
  }
  std::vector<float> weights(planes);
  for (int w = 0; w < planes; ++w) {
    const auto image = [&](const std::pair<int, int>& action) {
      return wrap(action.first * w + action.second, planes);
    };
    if (std::ranges::any_of(actions, [&](const auto& action) { return image(action) < w; })) continue;
    const double staying = std::ranges::count(actions, w, image);
    weights[w] = actions.size() / (staying * grid.operations.order());
  }
  return weights;
}

std::vector<Sphere> excluded_spheres(const std::vector<Site>& sites, const CellGrid& grid, double margin,
                                     const std::vector<bool>& wanted_planes) {
  // The wanted planes, widened by the largest atom.
  const int reach = static_cast<int>((3.3 + margin) * grid.cell.cr * grid.size[2]) + 1;
  std::vector<bool> near(grid.size[2] + 1);
  for (int w = 0; w <= grid.size[2]; ++w) {
    for (int other = w - reach; other <= w + reach; ++other)
      near[w] = near[w] || wanted_planes[wrap(other, grid.size[2])];
  }
  std::vector<Sphere> spheres;
  for (const gemmi::FTransform& op : symmetry_transforms(grid.operations)) {
    for (const Site& site : sites) {
      if (site.atom->is_hydrogen()) continue;
      const Sphere sphere(grid, op.apply(site.position),
                          gemmi::cctbx_vdw_radius(site.atom->element) + margin);
      if (near[static_cast<int>(sphere.w)]) spheres.push_back(sphere);
    }
  }
  return spheres;
}

BytePlane accessible_points(const CellGrid& grid, const SphereSet& spheres, int w) {
  const int nu = grid.size[0];
  BytePlane plane(grid.plane_points(), 1);
  spheres.for_each_chord(w, [&](const Chord& chord) {
    std::uint8_t* row = &plane[static_cast<std::size_t>(chord.v) * nu];
    const int before_end = std::min(chord.length, nu - chord.u);
    std::memset(row + chord.u, 0, before_end);
    if (before_end < chord.length) std::memset(row, 0, std::min(chord.length - before_end, nu));
  });
  return plane;
}

void merge_points(const std::uint8_t* __restrict from, int count, std::uint8_t* __restrict to) {
  for (int i = 0; i < count; ++i) to[i] |= from[i];
}

void draw_solvent(const CellGrid& grid, const std::vector<BytePlane>& accessible,
                  const std::vector<Offset>& offsets, int w, float weight, float* values) {
  const auto [nu, nv, nw] = grid.size;
  BytePlane solvent(grid.plane_points());
  for (const auto& [du, dv, dw] : offsets) {
    const int shift = wrap(du, nu);
    for (int v = 0; v < nv; ++v) {
      const std::uint8_t* from =
          &accessible[wrap(w + dw, nw)][static_cast<std::size_t>(wrap(v + dv, nv)) * nu];
      std::uint8_t* to = &solvent[static_cast<std::size_t>(v) * nu];
      merge_points(from + shift, nu - shift, to);
      merge_points(from, shift, to + nu - shift);
    }
  }
  std::ranges::transform(solvent, values, [weight](std::uint8_t point) { return weight * point; });
}

}  // namespace

std::vector<Offset> offsets_within(const CellGrid& grid, double radius) {
  const auto reach = [&](double reciprocal_edge, int axis) {
    return static_cast<int>(radius * reciprocal_edge * grid.size[axis]);
  };
  const Offset most{reach(grid.cell.ar, 0), reach(grid.cell.br, 1), reach(grid.cell.cr, 2)};
  const gemmi::Mat33 steps = grid.steps();
  std::vector<Offset> offsets;
  for (int w = -most[2]; w <= most[2]; ++w) {
    for (int v = -most[1]; v <= most[1]; ++v) {
      for (int u = -most[0]; u <= most[0]; ++u)
        if (steps.multiply(gemmi::Vec3(u, v, w)).length() <= radius) offsets.push_back({u, v, w});
    }
  }
  return offsets;
}

std::vector<Complex> solvent_structure_factors(const std::vector<Site>& sites, const ReflectionData& data,
                                               double d_min, std::span<const MapTerm> terms,
                                               ThreadPool& threads) {
  const double spacing = std::max(kMaskSpacing, std::cbrt(data.cell.volume / kMostMaskPoints));
  const CellGrid grid(data.cell, *data.space_group, spacing);
  const std::vector<float> weights = plane_weights(grid);
  const std::vector<Offset> offsets = offsets_within(grid, kShrinkRadius);
  std::vector<bool> wanted(grid.size[2]);
  for (int w = 0; w < grid.size[2]; ++w) {
    if (weights[w] == 0) continue;
    for (const Offset& offset : offsets) wanted[wrap(w + offset[2], grid.size[2])] = true;
  }

  // A grid too coarse to grow the solvent on gets smaller atoms instead.
  const double margin = offsets.size() > 1 ? kProbeRadius : kProbeRadius - kShrinkRadius / 2;
  const SphereSet spheres(grid, excluded_spheres(sites, grid, margin, wanted));
  std::vector<BytePlane> accessible(grid.size[2]);
  threads.for_each(accessible.size(), [&](std::size_t w) {
    if (wanted[w]) accessible[w] = accessible_points(grid, spheres, w);
  });
  const auto source = [&](int w, float* values) {
    if (weights[w] > 0) draw_solvent(grid, accessible, offsets, w, weights[w], values);
    return weights[w] > 0;
  };
  const double limit = std::max({d_min, kFinestMaskResolution, kLeastPointsPerResolution * spacing});
  return transform_density(grid, limit, source, terms, threads);
}

}  // namespace sixfold

// Atoms that move by smooth fields, for many fits of one model at once. Each array holds one fit after
// another.
#pragma once

#include "sixfold/maps/kernels/density.hpp"
#include "sixfold/refine/bending/links.hpp"

namespace sixfold::kernels {

/// Sums four components over one row of a sparse matrix.
SIXFOLD_HD void add_links(const LinkRows& rows, int row, const float* values, float (&sum)[4]) {
  for (int n = rows.first[row]; n < rows.first[row + 1]; ++n) {
    const Link link = rows.links[n];
    float value[4];
    load_cell(values, link.to, value);
    for (int c = 0; c < 4; ++c) sum[c] = mul_add(link.weight, value[c], sum[c]);
  }
}

/// For each atom of each fit: where the fields take it, and its Gaussian there.
struct BendAtoms {
  /// An atom with the least B is drawn until it has fallen by this many powers of two, and the others until
  /// they are as faint.
  static constexpr float kDepth = 6.5F;
  static constexpr float kLeastDepth = 4;

  LinkRows nodes_of_atom;
  int atoms;
  int variables;
  const float* starts;  ///< x, y, z and B.
  const float* weights;
  const float* fields;  ///< At each node: three shifts, and the change of ln B.
  float blur;
  float least_b;  ///< Blur included.
  int size[3];
  Matrix3 fractional;
  PlacedGaussian unit;  ///< With a B and a weight of one.
  float* sites;
  PlacedGaussian* placed;

  SIXFOLD_HD void operator()(int index) const {
    float move[4] = {0, 0, 0, 0};
    add_links(nodes_of_atom, index % atoms, fields + 1LL * (index / atoms) * variables, move);
    const float* start = starts + 4LL * index;
    const float position[3] = {start[0] + move[0], start[1] + move[1], start[2] + move[2]};
    const float b = start[3] * power_of_two(kLog2E * at_most(move[3], 2.0F));
    for (int i = 0; i < 3; ++i) sites[4LL * index + i] = position[i];
    sites[4LL * index + 3] = b;
    placed[index] = gaussian_at(position, b + blur, weights[index]);
  }

  SIXFOLD_HD PlacedGaussian gaussian_at(const float (&position)[3], float b, float weight) const {
    const float sharpness = 1.0F / b;
    PlacedGaussian out = unit;
    for (int i = 0; i < 3; ++i) {
      out.centre[i] = grid_coordinate(position, fractional.a[i], 0.0F, size[i]);
      for (float& slope : out.by_position[i]) slope *= sharpness;
    }
    for (float& slope : out.by_b) slope *= sharpness * sharpness;
    out.by_b_constant *= sharpness;
    out.height *= weight * sharpness * square_root(sharpness);
    out.depth = at_least(kDepth + 1.5F * kLog2E * logarithm(least_b * sharpness), kLeastDepth);
    out.u *= sharpness;
    out.v *= sharpness;
    out.w *= sharpness;
    const float half = square_root(out.depth / out.w);
    out.first_plane = round_down(out.centre[2] - half) + 1;
    out.last_plane = round_down(out.centre[2] + half);
    return out;
  }
};

/// DrawGaussians, with a grid for each fit.
struct DrawFits {
  const PlacedGaussian* placed;
  RealGrid grid;
  int atoms;

  SIXFOLD_HD void operator()(int index) const {
    DrawGaussians{placed, grid.copy(index / kMostLanes / atoms)}(index);
  }
  void on_cpu(CpuStream& stream, int count) const {
    for (int fit = 0; fit < count / kMostLanes / atoms; ++fit)
      DrawGaussians{placed + 1LL * fit * atoms, grid.copy(fit)}.on_cpu(stream, atoms * kMostLanes);
  }
};

/// GatherGaussians, with a grid for each fit.
struct GatherFits : InLanes<GatherFits> {
  const PlacedGaussian* placed;
  RealGrid grid;
  int atoms;
  float* sums;

  template <typename R>
  SIXFOLD_HD void lanes(int index) const {
    GatherGaussians{{}, placed, grid.copy(index / kMostLanes / atoms), sums}.lanes<R>(index);
  }
};

/// For each atom of each fit: the gradient by its position and its ln B, of the data's term and of the
/// distances to its neighbours.
struct PullAtoms {
  LinkRows neighbours;  ///< A link's weight is its length as given.
  int atoms;
  float stiffness;  ///< 1/σ²
  const float* sites;
  const float* gathered;
  float* pulls;

  SIXFOLD_HD void operator()(int index) const {
    const int atom = index % atoms;
    float own[4], pull[4];
    load_cell(sites, index, own);
    for (int c = 0; c < 4; ++c) {
      float quarter[4] = {0, 0, 0, 0};
      for (int part = 0; part < kMostLanes / 4; ++part) {
        float lanes[4];
        load_cell(gathered + (4LL * index + c) * kMostLanes, part, lanes);
        for (int i = 0; i < 4; ++i) quarter[i] += lanes[i];
      }
      pull[c] = (quarter[0] + quarter[1]) + (quarter[2] + quarter[3]);
    }
    pull[3] *= own[3];
    for (int n = neighbours.first[atom]; n < neighbours.first[atom + 1]; ++n) {
      const Link link = neighbours.links[n];
      float other[4];
      load_cell(sites, index - atom + link.to, other);
      const float apart[3] = {own[0] - other[0], own[1] - other[1], own[2] - other[2]};
      const float tension = stiffness * (1.0F - link.weight / square_root(dot(apart, apart) + 1e-6F));
      for (int c = 0; c < 3; ++c) pull[c] = mul_add(tension, apart[c], pull[c]);
    }
    for (int c = 0; c < 4; ++c) pulls[4LL * index + c] = pull[c];
  }
};

/// For each piece of a node's atoms, in each fit.
struct PullPieces {
  LinkRows atoms_of_piece;
  int atoms;
  int pieces;
  const float* pulls;
  float* sums;

  SIXFOLD_HD void operator()(int index) const {
    float sum[4] = {0, 0, 0, 0};
    add_links(atoms_of_piece, index % pieces, pulls + 4LL * (index / pieces) * atoms, sum);
    for (int c = 0; c < 4; ++c) sums[4LL * index + c] = sum[c];
  }
};

/// For each node of each fit: the gradient by its four variables, with their prior.
struct PullNodes {
  const int* first_piece;
  int pieces;
  int nodes;
  const float* sums;
  const float* scales;  ///< From a variable to its field.
  const float* priors;  ///< One over a variable's variance.
  const float* values;
  float* gradient;

  SIXFOLD_HD void operator()(int index) const {
    const int node = index % nodes;
    float sum[4] = {0, 0, 0, 0};
    for (int piece = first_piece[node]; piece < first_piece[node + 1]; ++piece) {
      float part[4];
      load_cell(sums, index / nodes * pieces + piece, part);
      for (int c = 0; c < 4; ++c) sum[c] += part[c];
    }
    for (int c = 0; c < 4; ++c) {
      gradient[4LL * index + c] =
          mul_add(scales[4 * node + c], sum[c], priors[4 * node + c] * values[4LL * index + c]);
    }
  }
};

}  // namespace sixfold::kernels

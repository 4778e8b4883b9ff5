// The flat solvent mask (Jiang & Brünger 1994), one bit to a grid point.
#pragma once

#include "sixfold/maps/kernels/density.hpp"

namespace sixfold::kernels {

constexpr int kWordBits = 32;

/// Rows hold at least a word's worth of points, and end in a spare word.
struct BitGrid {
  std::uint32_t* words;
  int size[3];
  int pitch;

  SIXFOLD_HD std::uint32_t* row(int v, int w) const {
    return words + (static_cast<long long>(wrapped(w, size[2])) * size[1] + wrapped(v, size[1])) * pitch;
  }
};

/// Takes Å to fractions of the cell, through a symmetry operator.
struct CopyTransform {
  Matrix3 matrix;
  float shift[3];
};

/// For each copy of each site: sets the points that the probe's centre cannot reach.
struct ExcludeSpheres {
  static constexpr int kGrain = 64;

  const float* sites;
  const float* radii;  ///< With the probe's. Zero leaves a site out.
  const CopyTransform* copies;
  int site_count;
  float u, v, w, uv, uw, vw;  ///< The grid's metric in Å², in the form of PlacedGaussian.
  BitGrid excluded;

  SIXFOLD_HD void operator()(int index) const {
    const int site = index % site_count;
    const CopyTransform& copy = copies[index / site_count];
    const float position[3] = {sites[4LL * site], sites[4LL * site + 1], sites[4LL * site + 2]};
    float centre[3];
    for (int i = 0; i < 3; ++i)
      centre[i] = grid_coordinate(position, copy.matrix.a[i], copy.shift[i], excluded.size[i]);
    const float radius_sq = radii[site] * radii[site];
    const float w_half = square_root(radius_sq / w);
    const float per_u = 1.0F / u;
    for (int k = round_down(centre[2] - w_half) + 1; k <= round_down(centre[2] + w_half); ++k) {
      const float dw = to_real(k) - centre[2];
      const float disc = at_least(radius_sq - w * dw * dw, 0.0F);
      const float v_middle = centre[1] - vw * dw;
      const float v_half = square_root(disc / v);
      const int last_j = round_down(v_middle + v_half);
      for (int j = round_down(v_middle - v_half) + 1; j <= last_j; ++j) {
        const float y = to_real(j) - v_middle;
        const float u_middle = centre[0] - uv * (to_real(j) - centre[1]) - uw * dw;
        const float u_half = square_root(at_least(disc - v * y * y, 0.0F) * per_u);
        const int first = round_down(u_middle - u_half) + 1;
        set_run(excluded.row(j, k), wrapped(first, excluded.size[0]),
                round_down(u_middle + u_half) + 1 - first);
      }
    }
  }

  SIXFOLD_HD void set_run(std::uint32_t* row, int at, int length) const {
    while (length > 0) {
      const int bit = at % kWordBits;
      const int room = excluded.size[0] - at < kWordBits - bit ? excluded.size[0] - at : kWordBits - bit;
      const int count = length < room ? length : room;
      or_atomically(row + at / kWordBits, (0xFFFFFFFFU >> (kWordBits - count)) << bit);
      length -= count;
      at = at + count == excluded.size[0] ? 0 : at + count;
    }
  }
};

struct GridOffset {
  int u, v, w;
};

/// For each word's worth of each row: writes the integer 1 where the probe's centre can come within one of
/// the offsets, and 0 elsewhere.
struct GrowSolvent {
  BitGrid excluded;
  const GridOffset* offsets;
  int offset_count;
  RealGrid grid;

  SIXFOLD_HD void operator()(int index) const {
    const int words = excluded.pitch - 1;
    const int row = index / words;
    const int first = index % words * kWordBits;
    const int v = row % grid.size[1];
    const int w = row / grid.size[1];
    std::uint32_t buried = 0xFFFFFFFFU;
    for (int i = 0; i < offset_count && buried != 0; ++i)
      buried &= bits_from(excluded.row(v + offsets[i].v, w + offsets[i].w),
                          wrapped(first + offsets[i].u, grid.size[0]));
    float* values = grid.values + static_cast<long long>(row) * grid.pitch + first;
    const int count = grid.pitch - first < kWordBits ? grid.pitch - first : kWordBits;
    for (int i = 0; i < count; ++i) values[i] = from_bits(static_cast<std::int32_t>(~buried >> i & 1U));
  }

  SIXFOLD_HD std::uint32_t bits_from(const std::uint32_t* row, int at) const {
    const std::uint64_t pair = std::uint64_t{row[at / kWordBits + 1]} << kWordBits | row[at / kWordBits];
    const auto bits = static_cast<std::uint32_t>(pair >> (at % kWordBits));
    const int before_end = grid.size[0] - at;
    return before_end < kWordBits ? bits | row[0] << before_end : bits;
  }
};

}  // namespace sixfold::kernels

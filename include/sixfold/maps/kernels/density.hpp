// Gaussian atoms on a grid (Ten Eyck 1977), and the adjoint that gives their gradients (Agarwal 1978).
#pragma once

#include "sixfold/compute/real_fft.hpp"

namespace sixfold {
class CpuStream;
}

namespace sixfold::kernels {

/// One term of an atom's form factor over carbon's, which is applied to the reflections instead.
struct Gaussian {
  int site;
  float weight;     ///< With the occupancy, in the grid's fixed-point unit.
  float width;      ///< Added to the atom's B, blur included.
  float depth;      ///< It is drawn until it has fallen by this many powers of two.
  float shape[6];   ///< The displacement over the site's B: 11, 22, 33, 12, 13, 23.
  float offset[3];  ///< From the site, in Å. Hydrogens ride so.
};

/// A Gaussian where it now lies, in grid steps. At an offset d from its centre it has fallen by
/// u·(du + uv·dv + uw·dw)² + v·(dv + vw·dw)² + w·dw² powers of two.
struct PlacedGaussian {
  float centre[3];
  float height;
  float depth;
  float u, v, w, uv, uw, vw;
  int first_plane, last_plane;  ///< Not wrapped into the cell.
  float by_position[3][3];      ///< ∂ ln ρ/∂x = by_position·d
  float by_b[6];                ///< ∂ ln ρ/∂B = by_b_constant + dᵀ·by_b·d
  float by_b_constant;
};

struct Matrix3 {
  float a[3][3];
};

SIXFOLD_HD Matrix3 product(const Matrix3& left, const Matrix3& right) {
  Matrix3 result;
  for (int i = 0; i < 3; ++i) {
    for (int j = 0; j < 3; ++j)
      result.a[i][j] =
          left.a[i][0] * right.a[0][j] + left.a[i][1] * right.a[1][j] + left.a[i][2] * right.a[2][j];
  }
  return result;
}

SIXFOLD_HD Matrix3 transposed(const Matrix3& m) {
  return {{{m.a[0][0], m.a[1][0], m.a[2][0]},
           {m.a[0][1], m.a[1][1], m.a[2][1]},
           {m.a[0][2], m.a[1][2], m.a[2][2]}}};
}

SIXFOLD_HD int round_down(float x) { return static_cast<int>(floorf(x)); }

SIXFOLD_HD int wrapped(int index, int size) {
  if (index >= 0 && index < size) return index;
  index %= size;
  return index < 0 ? index + size : index;
}

/// Where `position`, taken to fractions of the cell by `row` and `shift`, lies among `size` grid points.
SIXFOLD_HD float grid_coordinate(const float (&position)[3], const float* row, float shift, int size) {
  const float fraction = dot(position, row) + shift;
  return (fraction - floorf(fraction)) * to_real(size);
}

/// For each Gaussian.
struct PlaceGaussians {
  const Gaussian* gaussians;
  const float* sites;  ///< x, y, z and B of each.
  int size[3];
  Matrix3 fractional;  ///< Takes Å to fractions of the cell.
  Matrix3 steps;       ///< Takes grid steps to Å.
  PlacedGaussian* placed;

  SIXFOLD_HD void operator()(int index) const {
    constexpr float kFourPiSquared = 4 * kPi * kPi;
    constexpr float kFourPiCubedRoot = 44.5466240F;  // (4π)^1.5
    const Gaussian& gaussian = gaussians[index];
    const float* site = sites + 4LL * gaussian.site;
    const float* n = gaussian.shape;
    const Matrix3 shape{{{n[0], n[3], n[4]}, {n[3], n[1], n[5]}, {n[4], n[5], n[2]}}};
    float determinant;
    const Matrix3 inverse = invert(shape, site[3], gaussian.width, determinant);
    const Matrix3 pull = product(inverse, steps);
    const Matrix3 form = product(transposed(steps), pull);
    const Matrix3 growth = product(transposed(pull), product(shape, pull));
    const Matrix3 spread = product(inverse, shape);

    PlacedGaussian out;
    const float position[3] = {site[0] + gaussian.offset[0], site[1] + gaussian.offset[1],
                               site[2] + gaussian.offset[2]};
    for (int i = 0; i < 3; ++i) {
      out.centre[i] = grid_coordinate(position, fractional.a[i], 0.0F, size[i]);
      for (int j = 0; j < 3; ++j) out.by_position[i][j] = 2 * kFourPiSquared * pull.a[i][j];
      out.by_b[i] = kFourPiSquared * growth.a[i][i];
      out.by_b[3 + i] = kFourPiSquared * growth.a[i / 2][i == 0 ? 1 : 2];
    }
    out.by_b_constant = -0.5F * (spread.a[0][0] + spread.a[1][1] + spread.a[2][2]);
    out.height = gaussian.weight * kFourPiCubedRoot / square_root(determinant);
    out.depth = gaussian.depth;
    complete_squares(form, kFourPiSquared * kLog2E, out);
    const float half = square_root(out.depth / out.w);
    out.first_plane = round_down(out.centre[2] - half) + 1;
    out.last_plane = round_down(out.centre[2] + half);
    placed[index] = out;
  }

  /// Of b·shape + width·1.
  static SIXFOLD_HD Matrix3 invert(const Matrix3& shape, float b, float width, float& determinant) {
    float m[3][3];
    for (int i = 0; i < 3; ++i)
      for (int j = 0; j < 3; ++j) m[i][j] = b * shape.a[i][j] + (i == j ? width : 0.0F);
    Matrix3 inverse;
    for (int i = 0; i < 3; ++i) {
      for (int j = 0; j < 3; ++j)
        inverse.a[i][j] = m[(i + 1) % 3][(j + 1) % 3] * m[(i + 2) % 3][(j + 2) % 3] -
                          m[(i + 1) % 3][(j + 2) % 3] * m[(i + 2) % 3][(j + 1) % 3];
    }
    determinant = m[0][0] * inverse.a[0][0] + m[0][1] * inverse.a[0][1] + m[0][2] * inverse.a[0][2];
    const float scale = 1.0F / determinant;
    for (auto& row : inverse.a)
      for (float& element : row) element *= scale;
    return inverse;
  }

  static SIXFOLD_HD void complete_squares(const Matrix3& form, float scale, PlacedGaussian& out) {
    const auto& q = form.a;
    out.uv = q[0][1] / q[0][0];
    out.uw = q[0][2] / q[0][0];
    const float v = q[1][1] - q[0][1] * out.uv;
    const float cross = q[1][2] - q[0][1] * out.uw;
    out.vw = cross / v;
    out.u = scale * q[0][0];
    out.v = scale * v;
    out.w = scale * (q[2][2] - q[0][2] * out.uw - cross * out.vw);
  }
};

/// The points of constant u and w that a Gaussian covers, for each of R's lanes.
template <typename R>
struct Column {
  float* top;  ///< At v = 0.
  int first_row, rows;
  float first_dv, dw;
  R du;
  R height;  ///< Zero in lanes beyond the Gaussian.
  R constant, linear;
  float quadratic;

  SIXFOLD_HD R density(float dv) const {
    return height * power_of_two(mul_add(mul_add(R(quadratic), R(dv), linear), R(dv), constant));
  }
};

/// Calls `visit(column)` for columns `lane`, `lane + kMostLanes` and so on of the rectangle round a
/// Gaussian's section by plane `w`. A vector may run on into the row's padding.
template <typename R, typename Visit>
SIXFOLD_HD void for_each_column(const PlacedGaussian& g, const RealGrid& grid, int w, int lane,
                                Visit& visit) {
  const float dw = to_real(w) - g.centre[2];
  const float left = at_least(g.depth - g.w * dw * dw, 0.0F);
  const float u_middle = g.centre[0] + (g.uv * g.vw - g.uw) * dw;
  const float u_half = square_root(left * (1.0F / g.u + g.uv * g.uv / g.v));
  const int first_u = round_down(u_middle - u_half) + 1;
  const int last_u = round_down(u_middle + u_half);
  if (first_u + lane > last_u) return;
  const float v_shift = g.vw * dw;
  const float v_half = square_root(left / g.v);
  const int first_v = round_down(g.centre[1] - v_shift - v_half) + 1;

  Column<R> column;
  column.first_row = wrapped(first_v, grid.size[1]);
  column.rows = round_down(g.centre[1] - v_shift + v_half) + 1 - first_v;
  column.first_dv = to_real(first_v) - g.centre[1];
  column.dw = dw;
  column.quadratic = -(g.u * g.uv * g.uv + g.v);
  float* plane = grid.values + wrapped(w, grid.size[2]) * grid.plane_pitch();
  for (int u = first_u + lane; u <= last_u; u += kMostLanes) {
    const R place = lane_numbers<R>() + to_real(u);
    column.top = plane + wrapped(u, grid.size[0]);
    column.du = place - g.centre[0];
    column.height = select(place < R(to_real(last_u + 1)), R(g.height), R(0.0F));
    const R x = column.du + g.uw * dw;
    column.constant = mul_add(x * -g.u, x, R(-(g.v * v_shift * v_shift + g.w * dw * dw)));
    column.linear = mul_add(x, R(-2.0F * g.u * g.uv), R(-2.0F * g.v * v_shift));
    visit(column);
  }
}

/// Adds Gaussians to a grid of integers, so their order does not matter. There are kMostLanes indices to a
/// Gaussian.
struct DrawGaussians {
  const PlacedGaussian* placed;
  RealGrid grid;

  template <typename R>
  struct Painter {
    int size, pitch;

    SIXFOLD_HD void operator()(const Column<R>& column) const {
      float dv = column.first_dv;
      for (int i = 0, v = column.first_row; i < column.rows; ++i, v = v + 1 == size ? 0 : v + 1, dv += 1.0F) {
        float* point = column.top + v * pitch;
        const IntOf<R> amount = nearest_int(column.density(dv));
#ifdef __CUDA_ARCH__
        add_atomically(reinterpret_cast<std::int32_t*>(point), amount);
#else
        store(point, from_bits(bits_of(read<R>(point, 0)) + amount));
#endif
      }
    }
  };

  /// On the CPU, a plane must have one thread at a time.
  template <typename R>
  SIXFOLD_HD void draw(const PlacedGaussian& gaussian, int w, int lane) const {
    Painter<R> painter{grid.size[1], grid.pitch};
    for_each_column<R>(gaussian, grid, w, lane, painter);
  }

  SIXFOLD_HD void operator()(int index) const {
    const PlacedGaussian gaussian = placed[index / kMostLanes];
    for (int w = gaussian.first_plane; w <= gaussian.last_plane; ++w)
      draw<float>(gaussian, w, index % kMostLanes);
  }
  void on_cpu(CpuStream& stream, int count) const;
};

/// How the CPU draws: for each plane, with no atomics.
struct DrawPlanes {
  DrawGaussians drawing;
  int gaussians;

  template <typename R>
  SIXFOLD_HD void simd(int begin, int end) const {
    for (int i = 0; i < gaussians; ++i) {
      const PlacedGaussian gaussian = drawing.placed[i];
      for (int w = gaussian.first_plane; w <= gaussian.last_plane; ++w) {
        const int plane = wrapped(w, drawing.grid.size[2]);
        if (plane < begin || plane >= end) continue;
        for (int lane = 0; lane < kMostLanes; lane += kLanesOf<R>) drawing.draw<R>(gaussian, w, lane);
      }
    }
  }
};

/// For each of kMostLanes places in each row of a map: repeats its start in its padding.
struct ExtendRows {
  RealGrid grid;

  SIXFOLD_HD void operator()(int index) const {
    float* point = grid.values + static_cast<long long>(index / kMostLanes) * grid.pitch + index % kMostLanes;
    if (index % kMostLanes < kMostLanes - 1) point[grid.size[0]] = point[0];
  }
  void on_cpu(CpuStream& stream, int count) const;
};

/// Sums a map against the derivatives of each Gaussian. There are kMostLanes indices to a Gaussian, and each
/// leaves four sums.
struct GatherGaussians : InLanes<GatherGaussians> {
  const PlacedGaussian* placed;
  RealGrid grid;
  float* sums;  ///< [Gaussian][x, y, z, B][lane]

  template <typename R>
  struct Moments {
    const PlacedGaussian& g;
    int size, pitch;
    R u, v, w, b;

    SIXFOLD_HD void operator()(const Column<R>& column) {
      R zeroth(0.0F), first(0.0F), second(0.0F);
      float dv = column.first_dv;
      for (int i = 0, row = column.first_row; i < column.rows; ++i, row = row + 1 == size ? 0 : row + 1) {
        const R term = column.density(dv) * read<R>(column.top, row * pitch);
        zeroth = zeroth + term;
        first = mul_add(term, R(dv), first);
        second = mul_add(term, R(dv * dv), second);
        dv += 1.0F;
      }
      const R du = column.du;
      const float dw = column.dw;
      u = mul_add(zeroth, du, u);
      v = v + first;
      w = mul_add(zeroth, R(dw), w);
      const R flat = mul_add(mul_add(du, R(g.by_b[0]), R(2 * g.by_b[4] * dw)), du,
                             R(g.by_b[2] * dw * dw + g.by_b_constant));
      const R tilt = mul_add(du, R(2 * g.by_b[3]), R(2 * g.by_b[5] * dw));
      b = mul_add(zeroth, flat, mul_add(first, tilt, mul_add(second, R(g.by_b[1]), b)));
    }
  };

  template <typename R>
  SIXFOLD_HD void lanes(int index) const {
    const PlacedGaussian g = placed[index / kMostLanes];
    const int lane = index % kMostLanes;
    Moments<R> moments{g, grid.size[1], grid.pitch, R(0.0F), R(0.0F), R(0.0F), R(0.0F)};
    for (int w = g.first_plane; w <= g.last_plane; ++w) for_each_column<R>(g, grid, w, lane, moments);
    float* out = sums + 4LL * (index - lane) + lane;
    const R first[3] = {moments.u, moments.v, moments.w};
    for (int i = 0; i < 3; ++i) store(out + i * kMostLanes, dot(first, g.by_position[i]));
    store(out + 3 * kMostLanes, moments.b);
  }
};

/// For each parameter of each site: adds up what its Gaussians gathered.
struct SumGradients {
  const int* first_gaussian;  ///< Of each site, and one past the last.
  const float* sums;
  float weight;
  float* gradient;

  SIXFOLD_HD void operator()(int index) const {
    float total = 0;
    for (int g = first_gaussian[index / 4]; g < first_gaussian[index / 4 + 1]; ++g)
      for (int lane = 0; lane < kMostLanes; ++lane) total += sums[(4LL * g + index % 4) * kMostLanes + lane];
    gradient[index] = weight * total;
  }
};

/// For each of kMostLanes places in each row of a density: adds what ran on into its padding to its start.
struct FoldRows {
  RealGrid grid;

  SIXFOLD_HD void operator()(int index) const {
    float* point = grid.values + static_cast<long long>(index / kMostLanes) * grid.pitch + index % kMostLanes;
    if (index % kMostLanes < kMostLanes - 1)
      point[0] = from_bits(bits_of(point[0]) + bits_of(point[grid.size[0]]));
  }
  void on_cpu(CpuStream& stream, int count) const;
};

}  // namespace sixfold::kernels

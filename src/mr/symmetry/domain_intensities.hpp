// One twin domain's share of the intensities, and of their derivatives, in SIMD lanes on the host.
#pragma once

#include "sixfold/compute/in_lanes.hpp"
#include "sixfold/mr/rigid_body/kernels/structure_factor.hpp"

namespace sixfold::kernels {

/// Three turns and three shifts in the body frame, each in Å rms.
constexpr int kMovesOfAPiece = 6;

struct PieceView {
  TransformView table;
  const SymmetryMate* mates;
  float s2_limit;
  float weight;
};

struct DomainIntensities : InLanes<DomainIntensities> {
  const PieceView* pieces;
  int piece_count;
  int operators;
  int rows;             ///< A multiple of kMostLanes.
  const float* hkl[3];  ///< In this domain.
  const float* s2;
  const float* per_tau;
  float* scratch;  ///< A complex vector for each move, which no other thread uses.
  float* values;   ///< Added to, as is the next.
  float* slopes;   ///< By move, and then row.

  template <typename R>
  SIXFOLD_HD void lanes(int row) const {
    Complex<R> f{R(0.0F), R(0.0F)};
    for (int p = 0; p < piece_count; ++p) {
      const Complex<R> term = factor_of<R>(p, row);
      f = {f.re + term.re, f.im + term.im};
    }
    const R scale = read<R>(per_tau, row);
    store(values + row, mul_add(mul_add(f.re, f.re, f.im * f.im), scale, read<R>(values, row)));
    for (int move = 0; move < piece_count * kMovesOfAPiece; ++move) {
      const float* slope = slope_of(move);
      const R along = mul_add(f.re, read<R>(slope, 0), f.im * read<R>(slope, kMostLanes));
      float* sum = slopes + static_cast<std::ptrdiff_t>(move) * rows + row;
      store(sum, mul_add(along + along, scale, read<R>(sum, 0)));
    }
  }

  SIXFOLD_HD float* slope_of(int move) const {
    return scratch + static_cast<std::ptrdiff_t>(move) * 2 * kMostLanes;
  }

  /// Leaves its derivatives in `scratch`.
  template <typename R>
  SIXFOLD_HD Complex<R> factor_of(int p, int row) const {
    const PieceView& piece = pieces[p];
    const R inside = select(read<R>(s2, row) < R(piece.s2_limit), R(1.0F), R(0.0F));
    const R index[3] = {read<R>(hkl[0], row) * inside, read<R>(hkl[1], row) * inside,
                        read<R>(hkl[2], row) * inside};
    const SumWithSlopes<R> sum = sum_mates_with_slopes(piece.table, piece.mates, operators, index);
    const R weight = inside * piece.weight;
    for (int i = 0; i < 3; ++i) {
      float* by_turn = slope_of(p * kMovesOfAPiece + i);
      store(by_turn, sum.by_turn[i].re * weight * piece.table.per_lever[i]);
      store(by_turn + kMostLanes, sum.by_turn[i].im * weight * piece.table.per_lever[i]);
      float* by_shift = slope_of(p * kMovesOfAPiece + 3 + i);
      store(by_shift, sum.by_shift[i].im * weight * (-2 * kPi));
      store(by_shift + kMostLanes, sum.by_shift[i].re * weight * (2 * kPi));
    }
    return {sum.value.re * weight, sum.value.im * weight};
  }
};

}  // namespace sixfold::kernels

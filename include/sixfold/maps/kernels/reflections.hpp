// Between a list of unique reflections and the spectrum of one asymmetric unit's density.
#pragma once

#include "sixfold/compute/real_fft.hpp"

namespace sixfold::kernels {

/// Translations are multiples of one over this.
constexpr int kTranslationSteps = 24;

struct IndexOperator {
  int rotation[3][3];
  int translation[3];
};

struct SpectrumRows {
  const int* hkl;        ///< Three to a row.
  const float* factors;  ///< Of each row, over its term of the spectrum. Rows with zero are left out.
  const IndexOperator* operators;
  int operator_count;
  const Complex<float>* phases;  ///< exp(2πi·j/kTranslationSteps)
  Spectrum spectrum;

  /// Sets the row's index under an operator, and returns the phase factor of its translation.
  SIXFOLD_HD Complex<float> mate(int row, const IndexOperator& op, int (&index)[3]) const {
    const int* own = hkl + 3LL * row;
    for (int j = 0; j < 3; ++j)
      index[j] = own[0] * op.rotation[0][j] + own[1] * op.rotation[1][j] + own[2] * op.rotation[2][j];
    const int steps = (own[0] * op.translation[0] + own[1] * op.translation[1] + own[2] * op.translation[2]) %
                      kTranslationSteps;
    return phases[steps + (steps < 0 ? kTranslationSteps : 0)];
  }
};

struct ComplexColumn {
  float* re;
  float* im;
};

/// For each row: its structure factor, as the sum over the operators.
struct CollectFactors {
  SpectrumRows rows;
  ComplexColumn out;

  SIXFOLD_HD void operator()(int row) const {
    const float factor = rows.factors[row];
    Complex<float> sum{0, 0};
    for (int k = 0; k < rows.operator_count && factor != 0; ++k) {
      int index[3];
      const Complex<float> phase = rows.mate(row, rows.operators[k], index);
      const int sign = index[1] < 0 ? -1 : 1;
      const float* term = rows.spectrum.at(sign * index[0], sign * index[1], sign * index[2]);
      sum = plus(sum, times(Complex<float>{term[0], to_real(sign) * term[rows.spectrum.imaginary]}, phase));
    }
    out.re[row] = factor * sum.re;
    out.im[row] = factor * sum.im;
  }
};

/// The adjoint of CollectFactors, into a cleared spectrum. No two rows share a term of it. Null factors
/// stand for ones.
struct DealFactors {
  SpectrumRows rows;
  ComplexColumn in;

  SIXFOLD_HD void operator()(int row) const {
    const float half = rows.factors != nullptr ? 0.5F * rows.factors[row] : 0.5F;
    const Complex<float> value{half * in.re[row], -half * in.im[row]};
    if (value.re == 0 && value.im == 0) return;
    for (int k = 0; k < rows.operator_count; ++k) {
      int index[3];
      const Complex<float> mate = times(value, rows.mate(row, rows.operators[k], index));
      if (index[1] >= 0) add(rows.spectrum.at(index[0], index[1], index[2]), mate);
      if (index[1] <= 0) add(rows.spectrum.at(-index[0], -index[1], -index[2]), conjugate(mate));
    }
  }

  SIXFOLD_HD void add(float* term, const Complex<float>& value) const {
    term[0] += value.re;
    term[rows.spectrum.imaginary] += value.im;
  }
};

}  // namespace sixfold::kernels

// The likelihood of many fits at once, each of which holds some shells out. Each array of results holds one
// fit after another.
#pragma once

#include "sixfold/maps/kernels/likelihood.hpp"
#include "sixfold/maps/kernels/reflections.hpp"

namespace sixfold::kernels {

constexpr int kMostFoldShells = 32;
/// A shell's LLG is found at this many values of σA, from zero upward.
constexpr int kRungs = kMostLanes;
constexpr float kSigmaAStep = 0.0625F;

struct FitSettings {
  int group;
  float sigma_a[kMostFoldShells];  ///< Zero in the shells that are held out.
};

/// Rows of one shell that lie in much the same direction, and have much the same factor of translational NCS.
/// Observed and calculated intensities each have a mean of one in it.
struct Patch {
  int begin, end;
  int shell;
  int first_of_shell, end_of_shell;  ///< Among the patches.
  float tau;                         ///< Its mean factor; zero if the crystal has no translational NCS.
};

struct FoldRowsView {
  int count;  ///< A multiple of kMostLanes.
  int patch_count;
  const float* e2;
  const float* d2;       ///< The square of the weight D; zero for padding.
  const float* working;  ///< 1 if it may be fitted, and 0 in the free set.
  const float* inv_w;    ///< 1 if acentric, ½ if centric.
  const int* patch_of_row;
  const Patch* patches;
  const int* twin_mate;  ///< The row itself if it has none. Null without twinning.
  float twin_fraction;
};

struct FitSpectra {
  SpectrumRows rows;  ///< With the operators of every group in turn.
  int count;
  const FitSettings* settings;
  ComplexColumn factors;

  SIXFOLD_HD SpectrumRows rows_of(int fit) const {
    SpectrumRows own = rows;
    own.operators += settings[fit].group * rows.operator_count;
    own.spectrum = rows.spectrum.copy(fit);
    return own;
  }
  SIXFOLD_HD ComplexColumn factors_of(int fit) const {
    return {factors.re + 1LL * fit * count, factors.im + 1LL * fit * count};
  }
};

/// For each row of each fit: its structure factor, and its intensity.
struct CollectFits {
  FitSpectra spectra;
  float* intensities;

  SIXFOLD_HD void operator()(int index) const {
    const int fit = index / spectra.count;
    CollectFactors{spectra.rows_of(fit), spectra.factors_of(fit)}(index % spectra.count);
    const Complex<float> factor{spectra.factors.re[index], spectra.factors.im[index]};
    intensities[index] = dot(factor, factor);
  }
};

/// For each row of each fit: multiplies its structure factor by its slope, and deals it to the spectrum.
struct DealFits {
  FitSpectra spectra;
  const float* slopes;

  SIXFOLD_HD void operator()(int index) const {
    const int fit = index / spectra.count;
    spectra.factors.re[index] *= slopes[index];
    spectra.factors.im[index] *= slopes[index];
    DealFactors{spectra.rows_of(fit), spectra.factors_of(fit)}(index % spectra.count);
  }
};

/// For each row of each fit: its value mixed with its twin mate's. This is its own adjoint.
struct MixTwins {
  FoldRowsView rows;
  const float* from;
  float* to;

  SIXFOLD_HD void operator()(int index) const {
    const int row = index % rows.count;
    to[index] =
        mul_add(rows.twin_fraction, from[index - row + rows.twin_mate[row]] - from[index], from[index]);
  }
};

/// For each patch of each fit: the mean of its calculated intensities.
struct PatchPowers {
  FoldRowsView rows;
  const float* intensities;
  float* powers;

  SIXFOLD_HD void operator()(int index) const {
    const Patch patch = rows.patches[index % rows.patch_count];
    const float* own = intensities + 1LL * (index / rows.patch_count) * rows.count;
    float sum = 1e-20F;
    for (int row = patch.begin; row < patch.end; ++row) sum += own[row];
    powers[index] = sum / to_real(patch.end - patch.begin);
  }
};

/// What a patch's σA² is multiplied by. Where translational NCS cancels the model more than it does the
/// crystal, the model explains less.
SIXFOLD_HD float share_explained(const Patch& patch, const float* powers, float power) {
  if (patch.tau == 0) return 1;
  float sum = 0;
  for (int p = patch.first_of_shell; p < patch.end_of_shell; ++p) sum += powers[p];
  return at_most(power * to_real(patch.end_of_shell - patch.first_of_shell) / (sum * patch.tau), 1.0F);
}

/// For each row of each fit: the terms of its likelihood that stay the same through a stage.
struct WeighRows {
  FoldRowsView rows;
  const FitSettings* settings;
  const float* powers;
  float* model_scales;  ///< From an intensity to |D·σA·Ec|².
  float* variances;

  SIXFOLD_HD void operator()(int index) const {
    const int fit = index / rows.count;
    const int row = index % rows.count;
    const Patch patch = rows.patches[rows.patch_of_row[row]];
    const float* own = powers + 1LL * fit * rows.patch_count;
    const float power = own[rows.patch_of_row[row]];
    const float sigma_a = settings[fit].sigma_a[patch.shell] * rows.working[row];
    const float explained = sigma_a * sigma_a * rows.d2[row] * share_explained(patch, own, power);
    model_scales[index] = explained / power;
    variances[index] = variance_left(explained);
  }
};

/// For each row of each fit: −LLG changes by its slope times half of the change in its intensity.
struct RowSlopes : InLanes<RowSlopes> {
  FoldRowsView rows;
  const float* intensities;
  const float* model_scales;
  const float* variances;
  float* slopes;

  template <typename R>
  SIXFOLD_HD void lanes(int index) const {
    const int row = index % rows.count;
    const R scale = read<R>(model_scales, index);
    const LlgTerm<R> term = rice_llg(read<R>(rows.e2, row), scale * read<R>(intensities, index),
                                     read<R>(variances, index), read<R>(rows.inv_w, row));
    store(slopes + index, -(scale * term.by_model));
  }
};

/// For each patch of each fit, and each rung: its LLG if it was held out, and otherwise zero.
struct HeldOutLlgs : InLanes<HeldOutLlgs> {
  FoldRowsView rows;
  const FitSettings* settings;
  const float* intensities;
  const float* powers;
  float* llgs;

  template <typename R>
  SIXFOLD_HD void lanes(int index) const {
    const int fit = index / kRungs / rows.patch_count;
    const Patch patch = rows.patches[index / kRungs % rows.patch_count];
    R sum(0.0F);
    if (settings[fit].sigma_a[patch.shell] == 0) {
      const float power = powers[index / kRungs];
      const R sigma_a = (lane_numbers<R>() + to_real(index % kRungs)) * kSigmaAStep;
      const R square =
          sigma_a * sigma_a * share_explained(patch, powers + 1LL * fit * rows.patch_count, power);
      for (int row = patch.begin; row < patch.end; ++row) {
        const R explained = square * rows.d2[row];
        sum = sum + rice_llg(R(rows.e2[row]), explained * (intensities[1LL * fit * rows.count + row] / power),
                             variance_left(explained), R(rows.inv_w[row]))
                        .value;
      }
    }
    store(llgs + index, sum);
  }
};

}  // namespace sixfold::kernels

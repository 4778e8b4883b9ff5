// The kernels of data_term.hpp for a twin, where a row's intensity is a sum over its twin mates. Each makes
// the same sums as its namesake.
#pragma once

#include "sixfold/maps/kernels/twin_likelihood.hpp"
#include "sixfold/refine/kernels/data_term.hpp"

namespace sixfold::refine {

using kernels::kMostDomains;

struct TwinView {
  int domains;
  float fractions[kMostDomains];  ///< In kObservedF.
  const int* mates;               ///< [domain][row], the row itself first.
  const float* shares;            ///< [domain][row]: the fractions in kEffectiveE2.
};

/// A row's mates, with their intensities in the likelihood's units.
struct TwinRowModel {
  float to_e2[kMostDomains];  ///< From the square of the unscaled F_model, with the share and the weight.
  float e2[kMostDomains];
};

struct TwinKernel {
  static constexpr int kGrain = 2 * kMostLanes;
  DataView data;
  TwinView twin;

  SIXFOLD_HD long long entry(int domain, int row) const {
    return static_cast<long long>(domain) * data.rows + row;
  }
  SIXFOLD_HD ModelRow<float> model_of(int row) const {
    return data.model<float>(data.shell_of_block[row / kBlockRows], row);
  }
  SIXFOLD_HD ModelRow<float> mate(int domain, int row) const {
    return model_of(twin.mates[entry(domain, row)]);
  }

  SIXFOLD_HD TwinRowModel mates_of(int shell, int row) const {
    TwinRowModel mates;
    for (int d = 0; d < twin.domains; ++d) {
      const ModelRow<float> model = mate(d, row);
      const float to_e = data.to_e(model, shell, row);
      mates.to_e2[d] = twin.shares[entry(d, row)] * to_e * to_e;
      mates.e2[d] = mates.to_e2[d] * kernels::dot(model.f, model.f);
    }
    return mates;
  }

  SIXFOLD_HD float noise(int row) const {
    return 1 - data.at<float>(kWeight, row) * data.at<float>(kWeight, row);
  }

  SIXFOLD_HD kernels::TwinMixture mixture(const TwinRowModel& mates, float sigma_a, int row) const {
    kernels::TwinMixture sum{twin.domains, {}, {}};
    for (int d = 0; d < twin.domains; ++d) {
      sum.variance[d] = twin.shares[entry(d, row)] * (1 - noise(row)) * (1 - sigma_a * sigma_a);
      sum.model[d] = mates.e2[d] * (sigma_a * sigma_a);
    }
    return sum;
  }

  SIXFOLD_HD kernels::TwinLlg llg(const kernels::TwinMixture& sum, int row) const {
    return kernels::twin_llg(data.at<float>(kEffectiveE2, row), noise(row),
                             data.at<float>(kHalfIfCentric, row), sum);
  }
};

struct TwinScaleProducts : TwinKernel {
  static constexpr int kCount = ScaleProducts::kCount;

  SIXFOLD_HD void operator()(int column) const {
    float terms[kColumnRows][ScaleProducts::kTerms] = {};
    for (int step = 0; step < kColumnRows; ++step) {
      const int row = DataView::row_of(column, step);
      float* term = terms[step];
      for (int d = 0; d < twin.domains; ++d) {
        const ModelRow<float> model = mate(d, row);
        const float scale = model.scale * data.at<float>(kPerWilsonF, row);
        const float intensity = twin.fractions[d] * scale * scale * kernels::dot(model.f, model.f);
        term[0] += intensity;
        term[1] += twin.fractions[d] * scale * scale * kernels::dot(model.f, model.mask);
        for (int j = 0; j < 6; ++j) term[2 + j] += intensity * model.products[j];
      }
      const float weight = data.at<float>(kWeight, row);
      const float to_amplitude = term[0] > 0 ? weight / kernels::square_root(term[0]) : 0;
      for (int j = 0; j < 8; ++j) term[j] *= to_amplitude;
      term[8] = weight * data.at<float>(kPerWilsonF, row) * data.at<float>(kObservedF, row) - term[0];
    }
    ScaleProducts::put_products(data, column, terms);
  }
};

struct TwinAgreement : TwinKernel {
  static constexpr int kCount = ModelAgreement::kCount;

  SIXFOLD_HD void operator()(int column) const {
    float error = 0, power = 0;
    for (int step = 0; step < kColumnRows; ++step) {
      const int row = DataView::row_of(column, step);
      const float per_wilson_f = data.at<float>(kPerWilsonF, row);
      if (per_wilson_f == 0) continue;
      float e2 = 0;
      for (int d = 0; d < twin.domains; ++d) {
        const ModelRow<float> model = mate(d, row);
        const float scale = model.scale * per_wilson_f;
        e2 += twin.fractions[d] * scale * scale * kernels::dot(model.f, model.f);
      }
      const float difference = data.at<float>(kObservedF, row) - kernels::square_root(e2) / per_wilson_f;
      error += kernels::at_least(difference, -difference);
      power += e2 * (1 - noise(row));
    }
    data.put(ModelAgreement::kError, column, error);
    data.put(ModelAgreement::kPower, column, power);
  }
};

struct TwinSigmaAProfile : TwinKernel {
  static constexpr int kCount = SigmaAProfile::kCount;
  static constexpr int kGrain = kMostLanes / 4;
  int first;
  float ladder[kCount];

  SIXFOLD_HD void operator()(int index) const {
    const int column = first + index;
    float totals[kCount] = {};
    for (int step = 0; step < kColumnRows; ++step) {
      const int row = DataView::row_of(column, step);
      if (data.at<float>(kWeight, row) == 0) continue;
      const TwinRowModel mates = mates_of(data.shell_of(column), row);
      for (int rung = 0; rung < kCount; ++rung)
        totals[rung] += llg(mixture(mates, ladder[rung], row), row).value;
    }
    for (int rung = 0; rung < kCount; ++rung) data.put(rung, column, totals[rung]);
  }
};

/// Also leaves what each row asks of each mate: −LLG changes by pull·Re(F*·dF_atoms).
struct TwinLikelihood : TwinKernel {
  static constexpr int kCount = Likelihood::kCount;
  float* pulls;  ///< [domain][row]

  SIXFOLD_HD void operator()(int column) const {
    const int shell = data.shell_of(column);
    const float sigma_a = data.scales.sigma_a[shell];
    float total = 0, curvature = 0;
    for (int step = 0; step < kColumnRows; ++step) {
      const int row = DataView::row_of(column, step);
      for (int d = 0; d < twin.domains; ++d) pulls[entry(d, row)] = 0;
      if (data.at<float>(kWeight, row) == 0) continue;
      const TwinRowModel mates = mates_of(shell, row);
      const kernels::TwinMixture sum = mixture(mates, sigma_a, row);
      const kernels::TwinLlg term = llg(sum, row);
      total += term.value;

      // The information of a Gaussian with the intensity's mean and variance.
      float shift_sq = 0, spread = noise(row) * noise(row);
      for (int d = 0; d < twin.domains; ++d) {
        const float to_e2 = mates.to_e2[d] * (sigma_a * sigma_a);
        pulls[entry(d, row)] = -2 * term.by_model[d] * to_e2;
        shift_sq += 4 * sum.model[d] * to_e2;
        const float variance = sum.variance[d] + noise(row);
        spread += variance * (variance + 2 * sum.model[d]) - noise(row) * noise(row);
      }
      curvature += shift_sq / spread * data.at<float>(kHalfIfCentric, row) * data.at<float>(kRepeats, row);
    }
    data.put(Likelihood::kLlg, column, total);
    data.put(Likelihood::kCurvature, column, curvature);
  }
};

/// For each row: its slope, from the pulls of all the rows whose mate it is.
struct TwinSlopes : TwinKernel {
  const float* pulls;
  const int* first_pull;  ///< Of each row in the next, and one past the last.
  const int* pulls_on;
  ComplexColumn slopes;

  SIXFOLD_HD void operator()(int row) const {
    float pull = 0;
    for (int i = first_pull[row]; i < first_pull[row + 1]; ++i) pull += pulls[pulls_on[i]];
    const ModelRow<float> model = model_of(row);
    slopes.re[row] = pull * model.f.re;
    slopes.im[row] = pull * model.f.im;
  }
};

/// mFo is the mean of the row's own structure factor, given its twinned intensity.
struct TwinMapCoefficients : TwinKernel {
  MapCoefficients plain;

  SIXFOLD_HD void operator()(int row) const {
    const int shell = data.shell_of_block[row / kBlockRows];
    const kernels::TwinMixture sum = mixture(mates_of(shell, row), data.scales.sigma_a[shell], row);
    const float variance = sum.variance[0] + twin.shares[row] * noise(row);
    plain.put(row, model_of(row),
              1 + llg(sum, row).by_model[0] * variance / data.at<float>(kHalfIfCentric, row));
  }
};

}  // namespace sixfold::refine

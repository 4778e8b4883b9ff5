// The model against the data: scales, σA, the likelihood, and its curvature.
//
// The rows of each shell's working set, and then of each shell's free set, form a group of whole blocks. One
// index sums a column of a block, and SumColumns then sums a group's columns, always in the same order.
#pragma once

#include "sixfold/maps/kernels/density.hpp"
#include "sixfold/maps/kernels/likelihood.hpp"
#include "sixfold/maps/kernels/reflections.hpp"
#include "sixfold/refine/site.hpp"

namespace sixfold::refine {

using kernels::ComplexColumn;
using kernels::kMostLanes;

constexpr int kMostShells = 32;
constexpr int kColumnRows = 8;
constexpr int kBlockRows = kColumnRows * kMostLanes;

/// The columns of the table of reflections.
enum DataColumn {
  kSx,  ///< The scattering vector, in Å⁻¹.
  kSy,
  kSz,
  kObservedF,
  kPerWilsonF,   ///< Normalises an amplitude. Zero in padding.
  kEffectiveE2,  ///< With the next, Observation's e² and weight.
  kWeight,       ///< Zero for an outlier.
  kHalfIfCentric,
  kRepeats,  ///< Half the number of operators that take the row to itself or its Friedel mate.
  kDataColumns
};

/// F_model = k·exp(−sᵀBs/4)·(F_atoms + k_mask·F_mask), with k and k_mask by shell.
struct Scales {
  float exponent[6];  ///< Base 2, by sx², sy², sz², sx·sy, sx·sz and sy·sz.
  float k[kMostShells];
  float k_mask[kMostShells];
  float normaliser[kMostShells];  ///< Gives the normalised F_model the power of the normalised data.
  float sigma_a[kMostShells];
};

template <typename R>
struct ModelRow {
  kernels::Complex<R> f;  ///< Before `scale`, as is the next.
  kernels::Complex<R> mask;
  R scale;
  R products[6];  ///< Of the scattering vector, in the order of Scales::exponent.
};

struct DataView {
  const float* table;
  int rows;
  const int* shell_of_block;
  ComplexColumn atoms;
  ComplexColumn mask;
  float* sums;  ///< [sum][column]
  Scales scales;

  template <typename R>
  SIXFOLD_HD R at(DataColumn column, int row) const {
    return kernels::read<R>(table + static_cast<long long>(column) * rows, row);
  }
  SIXFOLD_HD int shell_of(int column) const { return shell_of_block[column / kMostLanes]; }
  static SIXFOLD_HD int row_of(int column, int step) {
    return column / kMostLanes * kBlockRows + step * kMostLanes + column % kMostLanes;
  }
  template <typename R>
  SIXFOLD_HD void put(int sum, int column, R value) const {
    using kernels::store;
    store(sums + static_cast<long long>(sum) * (rows / kColumnRows) + column, value);
  }

  template <typename R>
  SIXFOLD_HD ModelRow<R> model(int shell, int row) const {
    using namespace kernels;
    const R x = at<R>(kSx, row), y = at<R>(kSy, row), z = at<R>(kSz, row);
    const Complex<R> solvent{read<R>(mask.re, row), read<R>(mask.im, row)};
    const Complex<R> own{read<R>(atoms.re, row), read<R>(atoms.im, row)};
    ModelRow<R> result{plus_scaled(own, scales.k_mask[shell], solvent),
                       solvent,
                       R(0.0F),
                       {x * x, y * y, z * z, x * y, x * z, y * z}};
    R exponent(0.0F);
    for (int j = 0; j < 6; ++j) exponent = mul_add(result.products[j], R(scales.exponent[j]), exponent);
    result.scale = power_of_two(exponent) * scales.k[shell];
    return result;
  }

  /// Takes a row's unscaled F_model to E, with the weight of its observation.
  template <typename R>
  SIXFOLD_HD R to_e(const ModelRow<R>& model, int shell, int row) const {
    return model.scale * at<R>(kPerWilsonF, row) * at<R>(kWeight, row) * scales.normaliser[shell];
  }

  template <typename R>
  SIXFOLD_HD kernels::LlgTerm<R> llg(R model_e2, float sigma_a, int row) const {
    const R d = at<R>(kWeight, row) * sigma_a;
    return kernels::rice_llg(at<R>(kEffectiveE2, row), model_e2 * (sigma_a * sigma_a),
                             kernels::variance_left(d * d), at<R>(kHalfIfCentric, row));
  }
};

/// Columns are heavy, so a few blocks are worth a thread.
template <typename Kernel>
struct OverColumns : kernels::InLanes<Kernel> {  // NOLINT(bugprone-crtp-constructor-accessibility)
  static constexpr int kGrain = 8 * kMostLanes;
};

/// The products of the slopes of a weighted amplitude by ln k, k_mask and the exponent's six terms, and of
/// its residual: the lower triangle, row by row.
struct ScaleProducts : OverColumns<ScaleProducts> {
  static constexpr int kTerms = 9;
  static constexpr int kCount = kTerms * (kTerms + 1) / 2;
  DataView data;

  template <typename R>
  SIXFOLD_HD void lanes(int column) const {
    using namespace kernels;
    R terms[kColumnRows][kTerms];
    for (int step = 0; step < kColumnRows; ++step) {
      const int row = DataView::row_of(column, step);
      const ModelRow<R> model = data.model<R>(data.shell_of(column), row);
      const R weight = data.at<R>(kWeight, row) * data.at<R>(kPerWilsonF, row);
      const R length = square_root(dot(model.f, model.f) + 1e-12F);
      const R amplitude = weight * model.scale * length;
      terms[step][0] = amplitude;
      terms[step][1] = weight * model.scale * dot(model.f, model.mask) / length;
      for (int j = 0; j < 6; ++j) terms[step][2 + j] = amplitude * model.products[j];
      terms[step][8] = weight * data.at<R>(kObservedF, row) - amplitude;
    }
    put_products(data, column, terms);
  }

  template <typename R>
  static SIXFOLD_HD void put_products(const DataView& view, int column,
                                      const R (&terms)[kColumnRows][kTerms]) {
    using kernels::mul_add;
    for (int i = 0, sum = 0; i < kTerms; ++i) {
      for (int j = 0; j <= i; ++j) {
        R total(0.0F);
        for (int step = 0; step < kColumnRows; ++step) total = mul_add(terms[step][i], terms[step][j], total);
        view.put(sum++, column, total);
      }
    }
  }
};

struct ModelAgreement : OverColumns<ModelAgreement> {
  enum { kError, kPower, kCount };  ///< |Fo − |F_model||, and the weighted square of the normalised F_model.
  DataView data;

  template <typename R>
  SIXFOLD_HD void lanes(int column) const {
    using namespace kernels;
    R error(0.0F), power(0.0F);
    for (int step = 0; step < kColumnRows; ++step) {
      const int row = DataView::row_of(column, step);
      const ModelRow<R> model = data.model<R>(data.shell_of(column), row);
      const R amplitude = model.scale * square_root(dot(model.f, model.f));
      const R difference = data.at<R>(kObservedF, row) - amplitude;
      const R e = amplitude * data.at<R>(kPerWilsonF, row) * data.at<R>(kWeight, row);
      error = error + at_least(difference, -difference);
      power = mul_add(e, e, power);
    }
    data.put(kError, column, error);
    data.put(kPower, column, power);
  }
};

/// The LLG at each of a ladder of σA, for the columns from `first` on.
struct SigmaAProfile : OverColumns<SigmaAProfile> {
  static constexpr int kCount = 40;
  DataView data;
  int first;
  float ladder[kCount];

  template <typename R>
  SIXFOLD_HD void lanes(int index) const {
    const int column = first + index;
    const int shell = data.shell_of(column);
    R model_e2[kColumnRows];
    for (int step = 0; step < kColumnRows; ++step) {
      const ModelRow<R> model = data.model<R>(shell, DataView::row_of(column, step));
      const R to_e = data.to_e(model, shell, DataView::row_of(column, step));
      model_e2[step] = to_e * to_e * kernels::dot(model.f, model.f);
    }
    for (int rung = 0; rung < kCount; ++rung) {
      R total(0.0F);
      for (int step = 0; step < kColumnRows; ++step)
        total = total + data.llg(model_e2[step], ladder[rung], DataView::row_of(column, step)).value;
      data.put(rung, column, total);
    }
  }
};

/// Also leaves each row's slope: −LLG changes by Re(slope*·dF_atoms).
struct Likelihood : OverColumns<Likelihood> {
  enum { kLlg, kCurvature, kCount };  ///< The second is of −LLG by |F|, times the row's repeats.
  DataView data;
  ComplexColumn slopes;

  template <typename R>
  SIXFOLD_HD void lanes(int column) const {
    using namespace kernels;
    const int shell = data.shell_of(column);
    const float sigma_a = data.scales.sigma_a[shell];
    R total(0.0F), curvature(0.0F);
    for (int step = 0; step < kColumnRows; ++step) {
      const int row = DataView::row_of(column, step);
      const ModelRow<R> model = data.model<R>(shell, row);
      const R to_e = data.to_e(model, shell, row);
      const R model_e2 = to_e * to_e * dot(model.f, model.f);
      const LlgTerm<R> llg = data.llg(model_e2, sigma_a, row);
      const R to_e2 = to_e * to_e * (sigma_a * sigma_a);
      store(slopes.re + row, -(llg.by_model * to_e2) * model.f.re);
      store(slopes.im + row, -(llg.by_model * to_e2) * model.f.im);
      total = total + llg.value;

      // With precision p and pull = p·m·E/|Ec|: p − p²E²(1 − m²), and pull besides if acentric.
      const R half = data.at<R>(kHalfIfCentric, row);
      const R d = data.at<R>(kWeight, row) * sigma_a;
      const R precision = 2.0F * half / variance_left(d * d);
      const R pull = llg.by_model + precision;
      const R bend = pull * (pull * model_e2 * (sigma_a * sigma_a) + (2.0F * half - 1.0F)) +
                     precision * (1.0F - precision * data.at<R>(kEffectiveE2, row));
      curvature = mul_add(bend, to_e2 * data.at<R>(kRepeats, row), curvature);
    }
    data.put(kLlg, column, total);
    data.put(kCurvature, column, curvature);
  }
};

/// For each row: mFo − DFc, or with the model 2mFo − DFc (mFo if centric), on the scale of F_atoms, over the
/// row's repeats.
struct MapCoefficients {
  DataView data;
  bool with_model;
  float per_volume;
  ComplexColumn coefficients;

  SIXFOLD_HD void operator()(int row) const {
    const int shell = data.shell_of_block[row / kBlockRows];
    const float sigma_a = data.scales.sigma_a[shell];
    const ModelRow<float> model = data.model<float>(shell, row);
    const float to_e = data.to_e(model, shell, row);
    const float half = data.at<float>(kHalfIfCentric, row);
    const float d = data.at<float>(kWeight, row) * sigma_a;
    const float slope = data.llg(to_e * to_e * kernels::dot(model.f, model.f), sigma_a, row).by_model;
    put(row, model, 1.0F + slope * kernels::variance_left(d * d) / (2.0F * half));
  }

  /// `agreement` is m·Fo over D·Fc.
  SIXFOLD_HD void put(int row, const ModelRow<float>& model, float agreement) const {
    const float half = data.at<float>(kHalfIfCentric, row);
    const float d = data.at<float>(kWeight, row) * data.scales.sigma_a[data.shell_of_block[row / kBlockRows]];
    const float share = !with_model ? agreement - 1.0F : half > 0.75F ? 2.0F * agreement - 1.0F : agreement;
    const float factor = share * d * per_volume / data.at<float>(kRepeats, row);
    coefficients.re[row] = factor * model.f.re;
    coefficients.im[row] = factor * model.f.im;
  }
};

/// For each sum of each group from `first_group` on.
struct SumColumns {
  const float* sums;
  int columns;
  const int* first_column;  ///< Of each group, and one past the last.
  int first_group;
  int count;  ///< Sums to a group.
  double* totals;

  SIXFOLD_HD void operator()(int index) const {
    const int group = first_group + index / count;
    const float* values = sums + static_cast<long long>(index % count) * columns;
    double parts[4] = {};
    for (int column = first_column[group]; column < first_column[group + 1]; column += 4)
      for (int i = 0; i < 4; ++i) parts[i] += values[column + i];
    totals[index] = (parts[0] + parts[1]) + (parts[2] + parts[3]);
  }
};

/// For each site: the diagonal of the data's normal matrix, from each shell's curvature (Steiner et al.
/// 2003).
struct SiteCurvatures {
  const kernels::Gaussian* gaussians;
  const int* first_gaussian;
  const Site* sites;
  float blur, per_unit;  ///< To undo those of the Gaussians.
  int shells;
  float s2[kMostShells];
  float curvature[kMostShells];  ///< By the factor of a carbon with no B.
  Site* curvatures;

  SIXFOLD_HD void operator()(int site) const {
    using namespace kernels;
    float by_position = 0, by_b = 0;
    for (int shell = 0; shell < shells; ++shell) {
      float f = 0;
      for (int g = first_gaussian[site]; g < first_gaussian[site + 1]; ++g)
        f += gaussians[g].weight * per_unit *
             power_of_two((blur - gaussians[g].width - sites[site].b) * s2[shell] * (kLog2E / 4));
      const float term = curvature[shell] * s2[shell] * f * f;
      by_position += term * (4 * kPi * kPi / 3);
      by_b += term * s2[shell] * (1.0F / 16);
    }
    curvatures[site] = {by_position, by_position, by_position, by_b};
  }
};

}  // namespace sixfold::refine

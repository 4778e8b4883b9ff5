#include "density.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <numbers>

#include <gemmi/it92.hpp>

namespace sixfold {
namespace {

/// The sharpest atom gets a B of this times d_min². Its nearest alias is then 1% of it at d_min.
constexpr double kBlurPerResolutionSquared = 15;
/// Atoms are cut off where they fall to this share of the amplitude that the blur leaves at d_min.
constexpr double kTruncation = 0.02;
/// Rows are added in runs of this length, which compilers turn into vector instructions.
constexpr int kRun = 4;

/// Σ a·exp(−b·s²/4). Up to a given resolution, two terms do as well as the five of International Tables.
struct FormFactor {
  std::array<double, 2> a{};
  std::array<double, 2> b{};
};

/// Tries pairs of widths, with the heights that minimise the relative error.
FormFactor fit_form_factor(gemmi::El element, double d_min) {
  constexpr int kPoints = 12;
  constexpr std::array<double, 14> kWidths = {0, 0.7, 1.4, 2, 3, 4, 5.5, 7, 10, 14, 20, 27, 36, 50};
  std::array<std::array<double, kPoints>, kWidths.size()> basis{};
  for (int n = 0; n < kPoints; ++n) {
    const double stol2 = gemmi::sq(n / (2 * d_min * (kPoints - 1)));
    const double exact = gemmi::IT92<double>::get(element, 0).calculate_sf(stol2);
    for (std::size_t w = 0; w < kWidths.size(); ++w) basis[w][n] = std::exp(-kWidths[w] * stol2) / exact;
  }
  FormFactor best;
  double best_fit = -1;
  for (std::size_t narrow = 0; narrow < kWidths.size(); ++narrow) {
    for (std::size_t wide = narrow + 1; wide < kWidths.size(); ++wide) {
      double uu = 0, uv = 0, vv = 0, u = 0, v = 0;
      for (int n = 0; n < kPoints; ++n) {
        uu += basis[narrow][n] * basis[narrow][n];
        uv += basis[narrow][n] * basis[wide][n];
        vv += basis[wide][n] * basis[wide][n];
        u += basis[narrow][n];
        v += basis[wide][n];
      }
      const double determinant = uu * vv - uv * uv;
      const std::array<double, 2> a = {(u * vv - v * uv) / determinant, (v * uu - u * uv) / determinant};
      const double fit = a[0] * u + a[1] * v;
      if (a[0] > 0 && a[1] > 0 && fit > best_fit) {
        best_fit = fit;
        best = {a, {kWidths[narrow], kWidths[wide]}};
      }
    }
  }
  // At very low resolution the widths cannot be told apart, and an atom is a point.
  if (best_fit < 0) best.a[0] = gemmi::IT92<double>::get(element, 0).calculate_sf(0);
  return best;
}

/// decay·r² at the cut-off.
double cut_off_exponent(std::span<const Scatterer> atoms, double blur, double d_min) {
  double power = 0;
  for (const Scatterer& atom : atoms) power += std::exp(-(atom.b + blur) / (2 * d_min * d_min));
  return -std::log(kTruncation * std::sqrt(power / static_cast<double>(atoms.size())));
}

/// height·exp(−decay·x²) for x = start, start + 1, …, by the recurrence of its ratios.
void sample_gaussian(double height, double decay, double start, std::span<float> values) {
  double value = height * std::exp(-decay * start * start);
  double ratio = std::exp(-decay * (2 * start + 1));
  const double ratio_of_ratios = std::exp(-2 * decay);
  for (float& sample : values) {
    // Flushing the far tail keeps products of three factors clear of slow subnormal numbers.
    sample = value > 1e-9 * height ? static_cast<float>(value) : 0;
    value *= ratio;
    ratio *= ratio_of_ratios;
  }
}

void add_row(float* __restrict row, int runs, float narrow_weight, const float* __restrict narrow,
             float wide_weight, const float* __restrict wide) {
  for (int run = 0; run < runs; ++run, row += kRun, narrow += kRun, wide += kRun) {
    for (int x = 0; x < kRun; ++x) row[x] += narrow_weight * narrow[x] + wide_weight * wide[x];
  }
}

}  // namespace

BlurredDensity::BlurredDensity(std::span<const Scatterer> atoms, const std::array<double, 3>& spacing,
                               double d_min)
    : spacing_(spacing) {
  const double blur = kBlurPerResolutionSquared * d_min * d_min;
  const double exponent = cut_off_exponent(atoms, blur, d_min);
  std::map<gemmi::El, FormFactor> form_factors;
  std::array<int, 3> last{};
  blobs_.reserve(atoms.size());
  for (const Scatterer& atom : atoms) {
    const auto [entry, is_new] = form_factors.try_emplace(atom.element);
    if (is_new) entry->second = fit_form_factor(atom.element, d_min);
    Blob& blob = blobs_.emplace_back();
    for (int term = 0; term < 2; ++term) {
      const double sharpness = 4 * std::numbers::pi / (entry->second.b[term] + atom.b + blur);
      blob.height[term] = atom.occupancy * entry->second.a[term] * sharpness * std::sqrt(sharpness);
      blob.decay[term] = std::numbers::pi * sharpness;
    }
    const double radius = std::sqrt(exponent / blob.decay[1]);
    for (int axis = 0; axis < 3; ++axis) {
      blob.centre[axis] = atom.position.at(axis) / spacing[axis];
      blob.low[axis] = static_cast<int>(std::ceil(blob.centre[axis] - radius / spacing[axis]));
      blob.high[axis] = static_cast<int>(std::floor(blob.centre[axis] + radius / spacing[axis]));
      if (axis == 0) blob.high[0] += kRun - 1 - (blob.high[0] - blob.low[0]) % kRun;
      first_[axis] = std::min(first_[axis], blob.low[axis]);
      last[axis] = std::max(last[axis], blob.high[axis]);
    }
  }
  for (int axis = 0; axis < 3; ++axis) size_[axis] = last[axis] - first_[axis] + 1;
  atoms_of_slab_.resize((size_[1] + kSlabRows - 1) / kSlabRows);
  for (std::size_t n = 0; n < blobs_.size(); ++n) {
    const int end = (blobs_[n].high[1] - first_[1]) / kSlabRows + 1;
    for (int s = (blobs_[n].low[1] - first_[1]) / kSlabRows; s < end; ++s) atoms_of_slab_[s].push_back(n);
  }
}

std::vector<float> BlurredDensity::slab(std::size_t index) const {
  const std::size_t stride = row_length();
  std::vector<float> density(stride * size_[2] * kSlabRows);
  const int slab_y = first_[1] + static_cast<int>(index) * kSlabRows;
  std::array<std::array<std::vector<float>, 2>, 3> profile;
  for (const std::size_t atom : atoms_of_slab_[index]) {
    const Blob& blob = blobs_[atom];
    const std::array<int, 3> low = {blob.low[0], std::max(blob.low[1], slab_y), blob.low[2]};
    const std::array<int, 3> high = {blob.high[0], std::min(blob.high[1], slab_y + kSlabRows - 1),
                                     blob.high[2]};
    for (int axis = 0; axis < 3; ++axis) {
      for (int term = 0; term < 2; ++term) {
        profile[axis][term].resize(high[axis] - low[axis] + 1);
        sample_gaussian(axis == 0 ? blob.height[term] : 1, blob.decay[term] * gemmi::sq(spacing_[axis]),
                        low[axis] - blob.centre[axis], profile[axis][term]);
      }
    }
    const auto& [along_x, along_y, along_z] = profile;
    const int runs = (high[0] - low[0] + 1) / kRun;
    for (int y = 0; y <= high[1] - low[1]; ++y) {
      float* row =
          &density[((low[1] + y - slab_y) * size_[2] + low[2] - first_[2]) * stride + low[0] - first_[0]];
      for (int z = 0; z <= high[2] - low[2]; ++z) {
        add_row(row + z * stride, runs, along_y[0][y] * along_z[0][z], along_x[0].data(),
                along_y[1][y] * along_z[1][z], along_x[1].data());
      }
    }
  }
  return density;
}

}  // namespace sixfold

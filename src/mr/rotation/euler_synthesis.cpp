// RF = Σ_l,m,n C_lmn·exp(−imα)·d^l_mn(β)·exp(−inγ), with C_lmn = Σ_j P_jlm·A_jln. Writing d as a Fourier
// series in β makes this one three-dimensional FFT, and leaves no recurrence in the inner loops.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "euler_grid.hpp"
#include "sixfold/core/fft.hpp"

namespace sixfold::harmonics {
namespace {

/// The products of P's real and imaginary parts with A's. They give the terms of both n and −n, since
/// A_l,−n = (−1)ⁿ·A*_ln.
struct Products {
  Quad real_real{};
  Quad imaginary_imaginary{};
  Quad real_imaginary{};
  Quad imaginary_real{};

  std::complex<float> with_a(int lane) const {
    return {real_real[lane] - imaginary_imaginary[lane], imaginary_real[lane] + real_imaginary[lane]};
  }
  std::complex<float> with_conjugate(int lane) const {
    return {real_real[lane] + imaginary_imaginary[lane], imaginary_real[lane] - real_imaginary[lane]};
  }
};

int even_fft_size(int least) { return 2 * static_cast<int>(fft::good_size((least + 1) / 2)); }

/// Summed over the shells, for n = 0…l.
std::vector<Products> radial_products(const ModelExpansion::Terms& model, const DataExpansion& data, int l,
                                      int m) {
  const std::size_t width = quads_for(l + 1);
  std::vector<Products> products(width);
  const Quad* row = model.rows[l / 2].data();
  for (int shell = model.first_shell(l); shell < model.shells(); ++shell, row += 2 * width) {
    const std::complex<float> p = data.at(shell, l, m);
    for (std::size_t i = 0; i < width; ++i) {
      products[i].real_real += p.real() * row[i];
      products[i].real_imaginary += p.real() * row[width + i];
    }
    if (p.imag() == 0) continue;
    for (std::size_t i = 0; i < width; ++i) {
      products[i].imaginary_real += p.imag() * row[i];
      products[i].imaginary_imaginary += p.imag() * row[width + i];
    }
  }
  return products;
}

/// Adds one order's terms to `series`, which has a row of `width` for each n, with k along the rows.
void add_order(const std::vector<Products>& products, const RightAngleWigner& wigner, int l, int m,
               std::size_t width, std::vector<Products>& series) {
  const Quad* const left = wigner.column(l, m);
  const std::size_t count = quads_for(l + 1);
  for (int n = 0; n <= l; ++n) {
    const Quad* const right = wigner.column(l, n);
    const Products from = products[n / kLanes];
    const float real_real = from.real_real[n % kLanes];
    const float real_imaginary = from.real_imaginary[n % kLanes];
    const float imaginary_real = from.imaginary_real[n % kLanes];
    const float imaginary_imaginary = from.imaginary_imaginary[n % kLanes];
    Products* const sums = &series[n * width];
    for (std::size_t i = 0; i < count; ++i) {
      const Quad d = left[i] * right[i];
      sums[i].real_real += real_real * d;
      sums[i].imaginary_imaginary += imaginary_imaginary * d;
      sums[i].real_imaginary += real_imaginary * d;
      sums[i].imaginary_real += imaginary_real * d;
    }
  }
}

/// By Parseval's theorem for Wigner's D.
double variance_of_order(const std::vector<Products>& products, int l) {
  double sum = 0;
  for (int n = 0; n <= l; ++n) {
    sum += std::norm(products[n / kLanes].with_a(n % kLanes));
    if (n > 0) sum += std::norm(products[n / kLanes].with_conjugate(n % kLanes));
  }
  return sum / (2 * l + 1);
}

std::complex<float> times_power_of_i(std::complex<float> z, int power) {
  if ((power & 1) != 0) z = {-z.imag(), z.real()};
  return (power & 2) != 0 ? -z : z;
}

}  // namespace

EulerGrid::EulerGrid(const ModelExpansion::Terms& model, const DataExpansion& data,
                     const SymmetryFrame& frame, ThreadPool& threads)
    : fold_(frame.fold),
      dihedral_(frame.dihedral),
      turn_(even_fft_size(2 * model.order() + 2)),
      alphas_(even_fft_size(std::max(2 * (model.order() / fold_) + 2, turn_ / fold_))),
      last_beta_(turn_ / (dihedral_ ? 4 : 2)),
      sections_(section_start(last_beta_ + kMargin + 1)) {
  std::vector<double> variances(model.order() / fold_ + 1);
  threads.for_each(variances.size(), [&](std::size_t i) {
    variances[i] = fill_terms(model, data, static_cast<int>(i) * fold_);
  });
  mean_ = radial_products(model, data, 0, 0)[0].real_real[0];
  rms_ = std::sqrt(std::accumulate(variances.begin(), variances.end(), 0.0));
  threads.for_each(last_beta_ + 2 * kMargin + 1,
                   [&](std::size_t i) { transform_section(static_cast<int>(i) - kMargin, model.order()); });
}

double EulerGrid::fill_terms(const ModelExpansion::Terms& model, const DataExpansion& data, int m) {
  const int order = model.order();
  const std::size_t width = quads_for(order + 1);
  std::vector<Products> series((order + 1) * width);
  double variance = 0;
  for (int l = std::max(2, LegendreRecurrence::first_order(m)); l <= order; l += 2) {
    const std::vector<Products> products = radial_products(model, data, l, m);
    add_order(products, model.wigner, l, m, width, series);
    variance += variance_of_order(products, l);
  }

  // A line's series in β is even or odd, as m + n is. So the lines of n and n + 1 can share one transform.
  const std::size_t turn = turn_;
  const auto line_of = [&](int n) { return static_cast<std::size_t>(n + order) / 2 * turn; };
  std::vector<std::complex<float>> lines((order + 1) * turn);
  const auto add_term = [&](int n, int k, std::complex<float> term) {
    std::complex<float>* const line = &lines[line_of(n)];
    line[k] += term;
    if (k > 0) line[turn - k] += ((m + n) & 1) == 0 ? term : -term;
  };
  for (int n = 0; n <= order; ++n) {
    for (int k = 0; k <= order; ++k) {
      const Products& sums = series[n * width + k / kLanes];
      add_term(n, k, times_power_of_i(sums.with_a(k % kLanes), m - n));
      // The sign (−1)ⁿ of A and (−1)ᵏ of d go into the power of i.
      if (n > 0) add_term(-n, k, times_power_of_i(sums.with_conjugate(k % kLanes), m + 3 * n + 2 * k));
    }
  }
  fft::transform({lines.size() / turn, turn, {1, turn}}, fft::Sign::Minus, lines.data(), lines.data(), 0.5F);

  for (int beta = -kMargin; beta <= last_beta_ + kMargin; ++beta) {
    std::complex<float>* const terms = &sections_[section_start(beta) + m / fold_ * turn];
    const std::size_t ahead = (turn_ + beta) % turn_;
    const std::size_t behind = (turn_ - beta) % turn_;
    for (int n = -order; n <= order; ++n) {
      const std::complex<float>* const line = &lines[line_of(n)];
      terms[n < 0 ? n + turn_ : n] =
          ((m + n) & 1) == 0 ? line[ahead] + line[behind] : line[ahead] - line[behind];
    }
  }
  return m == 0 ? variance : 2 * variance;
}

void EulerGrid::transform_section(int beta, int order) {
  std::complex<float>* const section = &sections_[section_start(beta)];
  const std::size_t turn = turn_;
  std::vector<std::complex<float>> terms((alphas_ / 2 + 1) * turn);
  fft::transform({static_cast<std::size_t>(order / fold_ + 1), turn, {1, turn}}, fft::Sign::Minus, section,
                 terms.data());
  fft::to_real({turn, static_cast<std::size_t>(alphas_), {turn, 1}}, {turn, 1}, fft::Sign::Minus,
               terms.data(), reinterpret_cast<float*>(section));
}

}  // namespace sixfold::harmonics

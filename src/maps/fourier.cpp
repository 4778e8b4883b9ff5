#include "fourier.hpp"

#include <algorithm>
#include <numeric>

#include "sixfold/core/errors.hpp"
#include "sixfold/core/fft.hpp"

namespace sixfold {
namespace {

constexpr double kMostSpectrumValues = 2e9;
constexpr fft::Sign kToMap = fft::Sign::Minus;
constexpr fft::Sign kToReflections = fft::Sign::Plus;

/// Rounding must not lose the reflection that sets the limit.
double s2_limit(double d_min) { return (1 + 1e-5) / (d_min * d_min); }

/// The product, without the standard operator's costly care for infinities.
Complex times(Complex a, Complex b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

/// As `wrap`, for an index above −size and below size, and with no branch to mispredict.
int wrap_once(int index, int size) { return index + size * static_cast<int>(index < 0); }

/// exp(2πi h·t) for an operator's translation t, from a table.
class PhaseFactors {
 public:
  PhaseFactors() {
    for (int i = 0; i < kSteps; ++i) table_[i] = std::polar(1.0, 2 * gemmi::pi() * i / kSteps);
  }
  Complex operator()(const gemmi::Miller& hkl, const gemmi::Op& op) const {
    return table_[wrap_once((hkl[0] * op.tran[0] + hkl[1] * op.tran[1] + hkl[2] * op.tran[2]) % kSteps,
                            kSteps)];
  }

 private:
  static constexpr int kSteps = gemmi::Op::DEN;
  std::array<Complex, kSteps> table_;
};

/// Transforms `lines` adjacent lines, each of `length` values that lie `pitch` apart.
void transform_lines(Complex* first, std::size_t length, std::size_t pitch, std::size_t lines,
                     fft::Sign sign) {
  fft::transform({lines, length, {pitch, 1}}, sign, first, first);
}

void transform_along_w(HalfSpectrum& spectrum, const CellGrid& grid, double d_min, fft::Sign sign,
                       ThreadPool& threads) {
  // Over all l, 1/d² is least where s lies in the plane of a and b.
  const gemmi::UnitCell& cell = grid.cell;
  const double cos_gamma = std::cos(gemmi::rad(cell.gamma));
  const auto in_reach = [&](int h, int k) {
    const double x = h / cell.a;
    const double y = k / cell.b;
    return x * x + y * y - 2 * x * y * cos_gamma <= s2_limit(d_min) * (1.001 - cos_gamma * cos_gamma);
  };
  threads.for_each(2 * spectrum.k_max + 1, [&](std::size_t row) {
    const int k = static_cast<int>(row) - spectrum.k_max;
    int lines = spectrum.h_max + 1;
    while (lines > 0 && !in_reach(lines - 1, k)) --lines;
    transform_lines(&spectrum.values[spectrum.index(0, k, 0)], grid.size[2], spectrum.layer_size(), lines,
                    sign);
  });
}

/// One plane, transformed along u. It serves for one transform.
class HalfPlane {
 public:
  explicit HalfPlane(const CellGrid& grid)
      : nu_(grid.size[0]), nv_(grid.size[1]), pitch_(nu_ / 2 + 1), values_(pitch_ * nv_) {}

  void analyse(const float* density, HalfSpectrum& spectrum, int w) {
    fft::from_real({nv_, nu_, {1, nu_}}, {1, pitch_}, kToReflections, density, values_.data());
    transform_lines(values_.data(), nv_, pitch_, spectrum.h_max + 1, kToReflections);
    for (int k = -spectrum.k_max; k <= spectrum.k_max; ++k)
      std::copy_n(row(k), spectrum.h_max + 1, &spectrum.values[spectrum.index(0, k, w)]);
  }

  void synthesize(const HalfSpectrum& spectrum, int w, float* density) {
    for (int k = -spectrum.k_max; k <= spectrum.k_max; ++k)
      std::copy_n(&spectrum.values[spectrum.index(0, k, w)], spectrum.h_max + 1, row(k));
    transform_lines(values_.data(), nv_, pitch_, spectrum.h_max + 1, kToMap);
    fft::to_real({nv_, nu_, {1, nu_}}, {1, pitch_}, kToMap, values_.data(), density);
  }

 private:
  Complex* row(int k) { return &values_[wrap(k, nv_) * pitch_]; }

  std::size_t nu_, nv_, pitch_;
  ZeroedVector<Complex> values_;
};

/// Stores `value` at every symmetry and Friedel mate of `hkl`, and returns the number of distinct mates.
int store_mates(HalfSpectrum& spectrum, const CellGrid& grid, const PhaseFactors& phase_factor,
                const gemmi::Miller& hkl, Complex value) {
  int repeats = 0;
  for (const gemmi::Op& op : grid.operations.sym_ops) {
    const auto [h, k, l] = op.apply_to_hkl(hkl);
    const Complex mate = times(value, std::conj(phase_factor(hkl, op)));
    if (h >= 0) spectrum.values[spectrum.index(h, k, wrap_once(l, grid.size[2]))] = mate;
    if (h <= 0) spectrum.values[spectrum.index(-h, -k, wrap_once(-l, grid.size[2]))] = std::conj(mate);
    for (const int sign : {1, -1})
      if (sign * h == hkl[0] && sign * k == hkl[1] && sign * l == hkl[2]) ++repeats;
  }
  return 2 * static_cast<int>(grid.operations.sym_ops.size()) / repeats;
}

}  // namespace

HalfSpectrum::HalfSpectrum(const CellGrid& grid, double d_min)
    : h_max(grid.cell.a * std::sqrt(s2_limit(d_min))), k_max(grid.cell.b * std::sqrt(s2_limit(d_min))) {
  if (static_cast<double>(layer_size()) * grid.size[2] > kMostSpectrumValues)
    throw ResourceError("the cell is too large for structure factors at this resolution; cut the data file");
  values.resize(layer_size() * grid.size[2]);
}

std::vector<Complex> transform_density(const CellGrid& grid, double d_min, const PlaneSource& source,
                                       std::span<const MapTerm> terms, ThreadPool& threads) {
  HalfSpectrum spectrum(grid, d_min);
  threads.for_each(grid.size[2], [&](std::size_t w) {
    ZeroedVector<float> density(grid.plane_points());
    if (source(w, density.data())) HalfPlane(grid).analyse(density.data(), spectrum, w);
  });
  transform_along_w(spectrum, grid, d_min, kToReflections, threads);

  const float scale = grid.cell.volume / grid.points() * grid.operations.cen_ops.size();
  const PhaseFactors phase_factor;
  std::vector<Complex> factors(terms.size());
  threads.for_ranges(terms.size(), kTermsPerTask, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) {
      if (grid.cell.calculate_1_d2(terms[i].hkl) > s2_limit(d_min)) continue;
      for (const gemmi::Op& op : grid.operations.sym_ops) {
        const auto [h, k, l] = op.apply_to_hkl(terms[i].hkl);
        const int sign = h < 0 ? -1 : 1;
        const Complex value =
            spectrum.values[spectrum.index(sign * h, sign * k, wrap_once(sign * l, grid.size[2]))];
        factors[i] += times({value.real(), sign * value.imag()}, phase_factor(terms[i].hkl, op));
      }
      factors[i] *= scale;
    }
  });
  return factors;
}

Synthesis::Synthesis(const CellGrid& grid, double d_min, std::span<const MapTerm> terms,
                     Complex (*coefficient)(const MapTerm&), ThreadPool& threads)
    : grid_(grid), spectrum_(grid, d_min) {
  const PhaseFactors phase_factor;
  std::vector<double> powers(terms.size() / kTermsPerTask + 1);
  threads.for_ranges(terms.size(), kTermsPerTask, [&](std::size_t begin, std::size_t end) {
    double power = 0;
    for (const MapTerm& term : terms.subspan(begin, end - begin)) {
      if (grid.cell.calculate_1_d2(term.hkl) > s2_limit(d_min)) continue;
      const Complex value = coefficient(term) / static_cast<float>(grid.cell.volume);
      power += store_mates(spectrum_, grid, phase_factor, term.hkl, value) *
               std::norm(std::complex<double>(value));
    }
    powers[begin / kTermsPerTask] = power;
  });
  rms_ = std::sqrt(std::accumulate(powers.begin(), powers.end(), 0.0));  // Parseval's theorem.
  transform_along_w(spectrum_, grid, d_min, kToMap, threads);
}

void Synthesis::plane(int w, float* values) const { HalfPlane(grid_).synthesize(spectrum_, w, values); }

}  // namespace sixfold

// Structure factors by FFT of blurred Gaussian atoms (Ten Eyck 1977).
#include <algorithm>

#include <gemmi/it92.hpp>

#include "scattering.hpp"
#include "structure_factors.hpp"

namespace sixfold {
namespace {

using FormFactors = gemmi::IT92<float>;

constexpr int kGaussians = 5;
constexpr double kPointsPerResolution = 3;
/// With the sharpest atom at this B over d², the nearest alias is weaker than a term by e⁻⁶.
constexpr double kLeastBlurredB = 8;
constexpr double kDensityCutoff = 1e-5;  // e/Å³
constexpr std::size_t kAtomsPerTask = 128;
/// Rows are filled in whole blocks of this many points, one vector each.
constexpr int kBlock = 4;

struct Gaussian {
  float height;
  QuadraticForm exponent;
};
using AtomShape = std::array<Gaussian, kGaussians>;

/// Fills `shape`, and returns the radius beyond which the density is negligible.
double shape_atom(const gemmi::Atom& atom, double occupancy, const Displacement& displacement, double blur,
                  const gemmi::Mat33& steps, AtomShape& shape) {
  constexpr double kFourPi = 4 * gemmi::pi();
  const FormFactors::Coef& form = FormFactors::get(atom.element, atom.charge);
  double radius_sq = 0;
  for (int i = 0; i < kGaussians; ++i) {
    const bool constant = i == kGaussians - 1;
    const double width = blur + (constant ? 0 : form.b(i));
    const gemmi::SMat33<double> b = displacement.b.added_kI(width);
    const double height =
        (constant ? form.c() : form.a(i)) * gemmi::pow15(kFourPi) / std::sqrt(b.determinant());
    shape[i] = {static_cast<float>(occupancy * height), {b.inverse().scaled(kFourPi * gemmi::pi()), steps}};
    const double decay = std::log(std::max(std::fabs(height) / kDensityCutoff, 1.0));
    radius_sq = std::max(radius_sq, decay * (displacement.most + width) / (kFourPi * gemmi::pi()));
  }
  return std::sqrt(radius_sq);
}

/// `row` has room for a block beyond its `size` points.
void add_chord(const AtomShape& shape, const Chord& chord, float* row, int size) {
  constexpr float kLargestExponent = 40;
  std::array<float, kGaussians> shifts;
  std::array<float, kGaussians> minima;
  for (int i = 0; i < kGaussians; ++i) {
    shifts[i] = chord.du + shape[i].exponent.row_shift(chord.dv, chord.dw);
    minima[i] = shape[i].exponent.row_minimum(chord.dv, chord.dw);
  }
  for (int first = 0; first < chord.length; first += kBlock) {
    float* __restrict block = row + wrap(chord.u + first, size);
#pragma omp simd
    for (int lane = 0; lane < kBlock; ++lane) {
      float density = 0;
      for (int i = 0; i < kGaussians; ++i) {
        const float du = shifts[i] + static_cast<float>(first + lane);
        const float exponent = shape[i].exponent.u * du * du + minima[i];
        density += shape[i].height * gemmi::unsafe_expapprox(-std::min(exponent, kLargestExponent));
      }
      block[lane] += density;
    }
  }
}

bool draw_plane(const CellGrid& grid, const SphereSet& spheres, const std::vector<AtomShape>& shapes, int w,
                float* values) {
  const int nu = grid.size[0];
  const std::size_t pitch = nu + kBlock;
  std::vector<float> padded;
  spheres.for_each_chord(w, [&](const Chord& chord) {
    if (padded.empty()) padded.resize(pitch * grid.size[1]);
    add_chord(shapes[chord.sphere], chord, &padded[chord.v * pitch], nu);
  });
  if (padded.empty()) return false;
  for (int v = 0; v < grid.size[1]; ++v, values += nu) {
    std::copy_n(&padded[v * pitch], nu, values);
    for (int u = 0; u < kBlock; ++u) values[u] += padded[v * pitch + nu + u];
  }
  return true;
}

}  // namespace

std::vector<Complex> atomic_structure_factors(const std::vector<Site>& sites, const ReflectionData& data,
                                              double d_min, std::span<const MapTerm> terms,
                                              ThreadPool& threads) {
  const CellGrid grid(data.cell, *data.space_group, d_min / kPointsPerResolution);
  std::vector<Displacement> displacements;
  displacements.reserve(sites.size());
  double least_b = kLargestB;
  for (const Site& site : sites)
    least_b = std::min(least_b, displacements.emplace_back(displacement_of(*site.atom)).least);
  const double blur = kLeastBlurredB * d_min * d_min - least_b;

  const std::vector<gemmi::FTransform> symmetry = symmetry_transforms(grid.operations);
  const gemmi::Mat33 steps = grid.steps();
  std::vector<AtomShape> shapes(sites.size());
  std::vector<Sphere> extents(sites.size());
  threads.for_ranges(sites.size(), kAtomsPerTask, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) {
      const double occupancy = occupancy_of(sites[i], grid.cell, symmetry);
      const double radius = shape_atom(*sites[i].atom, occupancy, displacements[i], blur, steps, shapes[i]);
      extents[i] = Sphere(grid, sites[i].position, radius);
    }
  });

  const SphereSet spheres(grid, extents);
  std::vector<Complex> factors = transform_density(
      grid, d_min, [&](int w, float* values) { return draw_plane(grid, spheres, shapes, w, values); }, terms,
      threads);
  threads.for_ranges(terms.size(), kTermsPerTask, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i)
      factors[i] *= static_cast<float>(std::exp(blur * grid.cell.calculate_1_d2(terms[i].hkl) / 4));
  });
  return factors;
}

}  // namespace sixfold

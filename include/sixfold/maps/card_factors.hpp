// The structure factors of a moving model, and their derivatives, on a card.
#pragma once

#include <vector>

#include <gemmi/grid.hpp>

#include "sixfold/maps/kernels/mask.hpp"
#include "sixfold/maps/kernels/reflections.hpp"
#include "sixfold/maps/scatterers.hpp"

namespace sixfold {

kernels::Matrix3 in_floats(const gemmi::Mat33& matrix);
/// For SpectrumRows::phases.
std::vector<kernels::Complex<float>> translation_phases();

/// What stays the same while the sites move.
struct FactorPlan {
  /// The structure has its crystal's cell and space group. No two `rows` are related by symmetry, and those
  /// of 0 0 0 are padding, with factors of zero. The mask's factors are damped by `solvent_b`.
  FactorPlan(const gemmi::Structure& structure, std::vector<gemmi::Miller> rows, double solvent_b);

  gemmi::UnitCell cell;
  const gemmi::SpaceGroup* space_group;
  std::vector<gemmi::Miller> hkl;
  double d_min;
  Scatterers scatterers;
  RealFftShape density_shape;
  RealFftShape mask_shape;
  std::vector<kernels::GridOffset> shrink_offsets;
  std::vector<float> atom_factors;  ///< Of each row, over the transform of the grid; as is the next.
  std::vector<float> mask_factors;
};

/// Every call queues its work. `sites` is the card's x, y, z and B of each site, and columns have a value for
/// each of the plan's rows.
class CardFactors {
 public:
  /// The plan must outlive it.
  CardFactors(const FactorPlan& plan, MemoryLayout& layout);
  void upload_plan(Stream& stream) const;

  void atoms(Stream& stream, const float* sites, kernels::ComplexColumn factors) const;
  /// Of a solvent with a density of one.
  void mask(Stream& stream, const float* sites, kernels::ComplexColumn factors) const;
  /// At the sites last given to `atoms`: `weight` times the gradient of a function that changes by
  /// Σ Re(slope*·dF) over the first `rows`.
  void gradient(Stream& stream, kernels::ComplexColumn slopes, int rows, float weight, float* gradient) const;
  /// Σ Re(coefficient·exp(−2πi·h·x)) over the first `rows` and all operators. Waits for the stream.
  gemmi::Grid<float> map(Stream& stream, kernels::ComplexColumn coefficients, int rows) const;

  const kernels::Gaussian* gaussians() const { return gaussians_; }
  const int* first_gaussian() const { return first_gaussian_; }

 private:
  int gaussian_count() const { return static_cast<int>(plan_.scatterers.gaussians.size()); }
  int row_count() const { return static_cast<int>(plan_.hkl.size()); }
  void synthesise(Stream& stream, const kernels::SpectrumRows& rows, kernels::ComplexColumn values,
                  int count) const;

  const FactorPlan& plan_;
  float* grid_;
  float* spectrum_;
  RealFft density_;
  RealFft solvent_;
  kernels::Gaussian* gaussians_;
  int* first_gaussian_;
  kernels::PlacedGaussian* placed_;
  float* gathered_;
  kernels::SpectrumRows atom_rows_;
  kernels::SpectrumRows mask_rows_;
  kernels::ExcludeSpheres spheres_;
  kernels::GridOffset* offsets_;
};

}  // namespace sixfold

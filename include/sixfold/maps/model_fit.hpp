// From a placed model to R factors, maps and the things worth a look.
#pragma once

#include <array>
#include <complex>
#include <optional>
#include <string>
#include <vector>

#include "sixfold/core/zeroed_vector.hpp"
#include "sixfold/crystal/observations.hpp"

namespace gemmi {
struct Structure;
}

namespace sixfold {

struct RShell {
  double d_max = 0;
  double d_min = 0;
  std::size_t reflections = 0;
  std::optional<double> r_work;
  std::optional<double> r_free;
  double sigma_a = 0;
  double figure_of_merit = 0;  ///< The mean.
};

/// One row of PREFIX.mtz.
struct MapTerm {
  gemmi::Miller hkl{};
  int reflection = -1;  ///< Its place in the data, or −1 for a missing term filled from the model.
  std::complex<float> f_model;
  float figure_of_merit = 0;
  std::complex<float> weighted;    ///< 2mFo − DFc
  std::complex<float> difference;  ///< mFo − DFc
  std::optional<std::complex<float>> anomalous;
};

/// The whole cell, x fastest.
struct DensityMap {
  std::array<int, 3> size{};
  ZeroedVector<float> values;
  double rms = 0;
  double d_min = 0;  ///< That of the data, unless the cell is too large for it.
  float lowest = 0;
  float highest = 0;
};

struct MapFeature {
  gemmi::Position position;  ///< Beside the model as written.
  double height = 0;         ///< In rms deviations of its map.
  double volume = 0;         ///< In Å³.
  std::string nearest_residue;
  double distance = 0;
  double score = 0;  ///< The density summed over the volume, in rms deviations × Å³. Blobs are ranked by it.
};

struct ChainFit {
  std::string chain;
  double correlation = 0;  ///< Of the 2mFo − DFc map with the model's own, around the chain's atoms.
  std::size_t atoms = 0;
};

/// A domain of a twin, other than the model's own.
struct TwinDomain {
  gemmi::Op law;  ///< An hkl operator: the domain adds the intensity of `law.apply_to_hkl(h)` to that of h.
  double fraction = 0;
};

/// How a model fits as a twin.
struct TwinFit {
  std::vector<TwinDomain> domains;  ///< Largest first.
  double llg = 0;                   ///< Cross-validated, over the same model untwinned.
  std::optional<double> r_work;
  std::optional<double> r_free;
};

/// How a model fits its data: R factors, maps, and what is found in them.
struct ModelFit {
  std::optional<double> r_work;
  std::optional<double> r_free;
  std::vector<RShell> shells;
  double k_solvent = 0;
  double b_solvent = 0;
  std::vector<MapTerm> terms;  ///< Sorted by index, without systematic absences.
  DensityMap weighted_map;
  DensityMap difference_map;
  std::vector<MapFeature> blobs;  ///< Strongest first.
  std::vector<MapFeature> anomalous_peaks;
  std::vector<ChainFit> chain_fits;

  std::size_t work_reflections = 0;
  std::size_t free_reflections = 0;
  double figure_of_merit = 0;       ///< The mean over the observed reflections.
  std::array<double, 6> b_scale{};  ///< The anisotropic scale's B11, B22, B33, B12, B13, B23, in Å².
  std::pair<float, float> anomalous_range{};  ///< The map's lowest and highest values, in rms deviations.
  /// With it, σA, the figures of merit and the maps are a twin's. The R factors above and `f_model` are not.
  std::optional<TwinFit> twin;
};

/// Whether the anomalous map has a deep hole, and no peak as high.
bool are_bijvoet_pairs_swapped(const ModelFit& fit);

/// A refined model has been fitted to the working set, which then overstates σA.
enum class SigmaASource { WorkSet, FreeSet };

/// `data.space_group` is the model's, and every free flag is assigned. The bytes do not depend on the
/// thread count, and every number is finite.
ModelFit make_maps(const gemmi::Structure& model, const ReflectionData& data,
                   const Observations& observations, ThreadPool& threads,
                   SigmaASource source = SigmaASource::WorkSet);

/// The first half of `make_maps`: all but the maps and what is found in them.
ModelFit scale_model(const gemmi::Structure& model, const ReflectionData& data,
                     const Observations& observations, ThreadPool& threads,
                     SigmaASource source = SigmaASource::WorkSet);

enum class DifferenceMap { Now, Later };

/// The second half.
ModelFit add_maps(ModelFit scaled, const gemmi::Structure& model, const ReflectionData& data,
                  ThreadPool& threads, DifferenceMap when = DifferenceMap::Now);
/// With its blobs, if it was left for later.
ModelFit add_difference_map(ModelFit fit, const gemmi::Structure& model, const ReflectionData& data,
                            ThreadPool& threads);

}  // namespace sixfold

// The steps of `scale_model`, which a twin takes too.
#pragma once

#include "scaling.hpp"

namespace sixfold {

/// The observed reflections, and the missing ones that the maps fill, sorted by index.
std::vector<MapTerm> list_terms(const ReflectionData& data, const Observations& observations, double d_min);

/// What scaling needs of each term.
struct TermTable {
  /// No term lies beyond `d_min`.
  TermTable(const gemmi::Structure& model, const ReflectionData& data, const Observations& observations,
            const std::vector<MapTerm>& terms, double d_min, ThreadPool& threads);
  TermTable(const TermTable&) = delete;
  TermTable& operator=(const TermTable&) = delete;

  std::vector<Amplitude> amplitudes;
  std::vector<std::uint32_t> order;
  std::vector<Shell> shells;  ///< Parts of `order`.
  std::vector<Complex> f_atoms;
  std::vector<Complex> f_mask;
};

/// Sets the R factors and the figures by shell, from the terms of `fit` and the σA of each of the table's
/// shells.
void add_statistics(const TermTable& table, const std::vector<double>& sigma_a, const ReflectionData& data,
                    ModelFit& fit, ThreadPool& threads);

}  // namespace sixfold

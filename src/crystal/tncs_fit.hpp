// The modulation of intensities by sets of parallel copies, and its fit by likelihood.
#pragma once

#include <span>
#include <vector>

#include "intensities.hpp"

namespace sixfold {

class TncsFit {
 public:
  /// `resolution` is the Patterson map's. The `expected` of the intensities must be set.
  TncsFit(const ReflectionData& data, const std::vector<Intensity>& intensities, double resolution,
          ThreadPool& threads);

  /// Refines every shift, rho and beta: at the map's resolution, and then well beyond it. Returns the
  /// greater of the two LLGs over τ = 1.
  double refine(std::vector<TncsSet>& sets) const;

  struct Reflection {
    gemmi::Miller hkl;
    double s2;
    double e2;
    double weight2;
    double w;
  };
  struct Sample {
    double longest;  ///< |s|
    std::vector<Reflection> reflections;
  };

 private:
  const ReflectionData& data_;
  Sample coarse_;
  Sample fine_;
  ThreadPool& threads_;
};

void set_tau(const ReflectionData& data, std::span<const TncsSet> sets, std::vector<Intensity>& intensities,
             ThreadPool& threads);

}  // namespace sixfold

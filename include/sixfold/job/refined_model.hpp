// What restrained refinement made of a placement.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "sixfold/job/result.hpp"
#include "sixfold/refine/rebuild.hpp"
#include "sixfold/refine/refine.hpp"

namespace sixfold {

struct RefinedModel {
  std::shared_ptr<const gemmi::Structure> model;
  ModelFit fit;                         ///< With σA from the free set.
  std::vector<RefinementCycle> cycles;  ///< The start, and each cycle up to `model`.
  std::vector<refine::ResidueFit> worst_residues;
  std::vector<std::string> notes;  ///< On how its residues were restrained.

  std::size_t cycle_count() const { return cycles.size() - 1; }
  const refine::GeometryFigures& geometry() const { return cycles.back().geometry; }
};

/// The refined model if there is one, and otherwise the rigid one. Null if nothing was placed.
inline const gemmi::Structure* best_model(const Result& result) {
  return result.refined ? result.refined->model.get() : result.model.get();
}

inline const ModelFit* best_fit(const Result& result) {
  if (result.refined) return &result.refined->fit;
  return result.fit ? &*result.fit : nullptr;
}

}  // namespace sixfold

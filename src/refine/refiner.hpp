// A model on a card, and the cycles that move it.
#pragma once

#include "sixfold/refine/refine.hpp"
#include "sixfold/refine/xray/data_term.hpp"

namespace sixfold {

class Engine;

struct RefinementProblem::Parts {
  gemmi::Structure model;  ///< In the data's cell and group, with B factors that can be refined.
  refine::Restraints restraints;
  refine::DataPlan data;
  RefinementOptions options;
};

namespace refine {

struct CycleSettings {
  float weight = 1;  ///< The target is this times −LLG, plus the restraints.
  StepSettings step;
  float momentum = 0;  ///< The share of the last cycle's shift that is tried again on top of the step.
  bool renew_mask = true;
};

class Refiner {
 public:
  static std::size_t bytes(const RefinementProblem::Parts& problem);
  /// The problem and the engine's memory must outlive it.
  Refiner(const RefinementProblem::Parts& problem, Engine& engine);

  /// The present model's figures.
  const RefinementCycle& state() const { return state_; }
  std::vector<Site> sites() const;
  /// From the working set alone.
  gemmi::Grid<float> map(MapKind kind);

  /// Takes these sites, and fits the mask, the scales and σA to them.
  void move_to(const std::vector<Site>& sites);
  /// Moves the scales' overall B into the atoms, if it is over `tolerance`.
  void absorb_overall_b(double tolerance);
  /// One Gauss–Newton step. False if no part of it lowered the target.
  bool cycle(const CycleSettings& settings);

  /// Keeps a copy of the sites on the card, which `recall` moves to.
  void remember();
  void recall();

 private:
  struct Buffers {
    Buffers(const RefinementProblem::Parts& problem, MemoryLayout& layout);

    DataTerm data;
    GeometryBuffers geometry;
    Site *before, *sites, *trial, *remembered;
    Site *gradient, *curvature, *step;
  };

  /// Of sites that no step led to.
  void start_afresh();
  void fit(bool renew_mask, int scale_steps);

  Stream& stream_;
  int count_;
  Buffers on_card_;
  DataTerm& data_;
  Geometry geometry_;
  RefinementCycle state_;
  double work_llg_ = 0;
};

}  // namespace refine
}  // namespace sixfold

// Fits of one flexible model on a card, side by side, each of which leaves its own shells out.
#pragma once

#include <span>
#include <vector>

#include "fold_table.hpp"
#include "sixfold/refine/bending/flexible_model.hpp"
#include "sixfold/refine/kernels/bending.hpp"
#include "sixfold/refine/kernels/quasi_newton.hpp"

namespace sixfold::refine {

/// All that the memory of fits depends on.
struct FoldSizes {
  RealFftShape grid;
  int rows = 0;
  int patches = 0;
  int operators = 0;  ///< Of all the groups.
  int atoms = 0;
  int variables = 0;
  int links = 0;  ///< Between atoms and nodes.
  int pieces = 0;
  int neighbours = 0;
  int steps = 0;
};

/// One model and the shells up to one resolution.
struct FoldStage {
  const FoldFrame& frame;
  const FoldTable& table;
  const FlexibleModel& model;
  int shells;
  int steps;

  FoldSizes sizes() const;
};

/// The LLG of a shell at each rung of σA.
using ShellProfile = std::array<double, kernels::kRungs>;

struct FoldFit {
  kernels::FitSettings settings{};
  std::vector<float> starts;           ///< x, y, z and B of each atom, unbent.
  std::vector<float> weights;          ///< Of each atom.
  std::vector<float> values;           ///< Of the variables, which the fit changes.
  std::vector<ShellProfile> held_out;  ///< Set by the fit, for each shell; zero in those that it saw.
};

/// What all the fits of a stage read.
struct FoldInputs {
  FoldInputs(const FoldSizes& sizes, MemoryLayout& layout);
  void upload_stage(Stream& stream, const FoldStage& stage);

  kernels::FoldRowsView rows;
  kernels::SpectrumRows spectrum_rows;
  kernels::LinkRows nodes_of_atom, atoms_of_piece, neighbours;
  const int* first_piece;
  const float* scales;
  const float* priors;
  kernels::BendAtoms bending{};  ///< With no fit's buffers.
};

class FoldFits {
 public:
  FoldFits(const FoldSizes& sizes, int count, MemoryLayout& layout);

  /// Takes the stage's steps with each of `fits`, of which there are as many as it was made for, and then
  /// predicts the shells that each held out. Waits for the stream.
  void run(Stream& stream, const FoldInputs& inputs, std::span<FoldFit> fits) const;
  /// Of each fit, at the start of the last run. For tests.
  std::vector<float> first_gradients(Stream& stream) const;

 private:
  kernels::FitSpectra spectra(const FoldInputs& inputs) const;
  /// Returns the intensities.
  const float* calculate(Stream& stream, const FoldInputs& inputs, int steps_taken) const;
  void differentiate(Stream& stream, const FoldInputs& inputs, const float* intensities, int step) const;
  void choose_step(Stream& stream, int step) const;
  void predict(Stream& stream, const FoldInputs& inputs, std::span<FoldFit> fits) const;

  FoldSizes sizes_;
  int count_;
  RealFft fft_;
  kernels::FitSettings* settings_;
  float *starts_, *weights_, *sites_, *gathered_, *pulls_, *piece_pulls_;
  kernels::PlacedGaussian* placed_;
  float *values_, *fields_, *columns_;
  kernels::Gradients gradients_;
  kernels::StepHistory* histories_;
  kernels::ComplexColumn factors_;
  float *intensities_, *mixed_, *model_scales_, *variances_, *slopes_;
  float *powers_, *llgs_;
};

}  // namespace sixfold::refine

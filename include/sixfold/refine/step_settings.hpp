// How one step of restrained refinement is solved for and limited.
#pragma once

namespace sixfold::refine {

struct StepSettings {
  float b_weight = 1;     ///< Multiplies the restraints on B.
  float jelly_sigma = 0;  ///< In Å. Zero for no jelly body.
  /// Added to every curvature, in Å⁻² and Å⁻⁴. It keeps still what nothing else determines.
  float position_damping = 1;
  float b_damping = 1e-4F;
  float longest_shift = 1;
  float largest_b_shift = 30;
  float lowest_b = 2;  ///< No step takes a B outside these.
  float highest_b = 500;
  float tolerance = 1e-2F;  ///< The preconditioned residual at which to stop, relative to the first.
  int most_iterations = 200;
};

}  // namespace sixfold::refine

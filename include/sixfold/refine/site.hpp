// The parameters of one atom, as they lie on a card.
#pragma once

namespace sixfold::refine {

/// Orthogonal Å, and B in Å². Gradients, curvatures and steps have the same shape.
struct alignas(16) Site {
  float x = 0;
  float y = 0;
  float z = 0;
  float b = 0;
};

}  // namespace sixfold::refine

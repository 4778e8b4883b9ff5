// Taking a step.
#pragma once

#include "sixfold/compute/portable.hpp"
#include "sixfold/refine/site.hpp"

namespace sixfold::refine {

/// For each site: from + fraction·step, and on by a share of the way from where it was before.
struct MoveSites {
  const Site* before;
  const Site* from;
  const Site* step;
  float fraction, momentum;
  Site* to;

  SIXFOLD_HD void operator()(int index) const {
    const Site old = before[index];
    const Site site = from[index];
    const Site shift = step[index];
    to[index] = {site.x + fraction * shift.x + momentum * (site.x - old.x),
                 site.y + fraction * shift.y + momentum * (site.y - old.y),
                 site.z + fraction * shift.z + momentum * (site.z - old.z), site.b + fraction * shift.b};
  }
};

/// For each site: adds to its B, of which it keeps at least half.
struct ShiftB {
  Site* sites;
  float shift, lowest, highest;

  SIXFOLD_HD void operator()(int index) const {
    using namespace kernels;
    const float b = sites[index].b;
    sites[index].b = at_most(at_least(at_least(b + shift, 0.5F * b), lowest), highest);
  }
};

}  // namespace sixfold::refine

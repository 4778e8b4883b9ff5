// What every route to a molecular transform shares: the atoms to sum, the samples to fill, and the scaling.
#pragma once

#include <vector>

#include "sixfold/model/body.hpp"
#include "sixfold/mr/transform/transform.hpp"

namespace sixfold {

/// The atoms of all members. Each occupancy holds the member's share of the ensemble, and undoes the
/// damping of trilinear interpolation. The least B is zero, since scaling cancels an overall B.
std::vector<Scatterer> weighted_atoms(const Body& body, const TransformGrid& grid);

/// The largest |i| that interpolation within d_min can read in row (j, k), or −1 if it reads none.
int row_reach(const TransformGrid& grid, int j, int k);

/// Turns sums over `weighted_atoms`, times any smooth function of |q|, into the finished table.
/// Samples beyond `row_reach` must be zero.
void normalise(MolecularTransform& transform, ThreadPool& threads);

}  // namespace sixfold

// A placed model as the rigid pieces of a twinned fit, and back.
#pragma once

#include "sixfold/job/result.hpp"
#include "sixfold/mr/symmetry/twinned_fit.hpp"

namespace sixfold {

/// Of their polymers, where they stand.
Body body_of_chains(const gemmi::Structure& model, std::span<const std::string> chains);

/// With a piece for each molecule, as a twin that mimics `whole`. That and the sample are on the indices that
/// the data came with.
TwinnedCrystal twinned_crystal_of(const RigidResult& result, const Rotations& whole,
                                  const ReflectionSample& sample, ThreadPool& threads);

/// With each molecule moved as its piece is.
RigidResult with_pieces_moved(RigidResult result, const TwinnedCrystal& fitted);

/// The atoms of any pieces that come from `result`, or their mates, in another frame. Chains are not renamed.
gemmi::Structure atoms_of(const RigidResult& result, std::span<const RigidPiece> pieces,
                          const gemmi::Transform& frame);

/// The model that each of those pieces is a copy of.
std::vector<std::string> models_of(const RigidResult& result, std::span<const RigidPiece> pieces);

}  // namespace sixfold

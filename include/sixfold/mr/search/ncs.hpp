// What non-crystallographic symmetry says of the next copy. Uses no card.
#pragma once

#include <span>
#include <vector>

#include "sixfold/mr/rigid_body/bodies.hpp"
#include "sixfold/mr/rigid_body/crystal.hpp"

namespace sixfold {

/// The clear peaks of the self-rotation function for molecules of that rms radius, best first, without the
/// crystal's own rotations. If a copy has the orientation R, another may have a symmetry mate of peak·R.
/// They need no model, so they stand out where a poor model's rotation function shows nothing.
std::vector<Quaternion> self_rotation_peaks(const Crystal& crystal, double rms_radius, ThreadPool& threads);

/// Free places for `next`, each of which touches one of `placed` just as a copy of its body already
/// touches another. These are the powers and products of the operators that relate the copies, so they
/// continue rings and filaments, and complete further copies of an oligomer or a complex.
std::vector<Pose> poses_by_ncs(const Crystal& crystal, const Bodies& bodies, int group,
                               std::span<const Pose> placed, const Pose& next);

}  // namespace sixfold

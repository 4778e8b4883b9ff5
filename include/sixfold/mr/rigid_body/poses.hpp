// The geometry of poses: from the kernels' form to the model's, and from a body to its parts.
#pragma once

#include <vector>

#include "sixfold/mr/rigid_body/bodies.hpp"
#include "sixfold/mr/rigid_body/crystal.hpp"
#include "sixfold/mr/rigid_body/solution.hpp"

namespace sixfold {

Placement placement_of(const Pose& pose, const Bodies& bodies, const gemmi::UnitCell& cell);
Pose pose_of(int body, const gemmi::Transform& to_crystal, const gemmi::UnitCell& cell);

/// The poses of its chains or domains, unbent. Empty if it has only one.
std::vector<Pose> parts_of(const Pose& whole, const Bodies& bodies, const gemmi::UnitCell& cell);

/// With the parts of every copy that has any; unbent, unless they were fitted apart.
Solution in_parts(Solution solution, const Bodies& bodies, const gemmi::UnitCell& cell);

/// The angle that moves a body's atoms by about half the resolution.
double rotation_step(const Body& body, double d_min);

/// As reports give it: turned from the frame of the model's file.
TranslationPeak describe_peak(const Pose& pose, const Bodies& bodies, const gemmi::SpaceGroup& group,
                              double llg);

}  // namespace sixfold

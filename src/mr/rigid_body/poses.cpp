#include "sixfold/mr/rigid_body/poses.hpp"

#include <algorithm>

namespace sixfold {

Placement placement_of(const Pose& pose, const Bodies& bodies, const gemmi::UnitCell& cell) {
  return {&bodies[pose.body],
          {rotation_of(pose.rotation),
           cell.orth.mat.multiply(gemmi::Vec3(pose.centre[0], pose.centre[1], pose.centre[2]))}};
}

Pose pose_of(int body, const gemmi::Transform& to_crystal, const gemmi::UnitCell& cell) {
  Pose pose;
  pose.body = body;
  pose.rotation = quaternion_of(to_crystal.mat);
  const gemmi::Vec3 centre = cell.frac.mat.multiply(to_crystal.vec);
  for (int axis = 0; axis < 3; ++axis) pose.centre[axis] = static_cast<float>(centre.at(axis));
  return pose;
}

std::vector<Pose> parts_of(const Pose& whole, const Bodies& bodies, const gemmi::UnitCell& cell) {
  const gemmi::Transform from_file =
      placement_of(whole, bodies, cell).to_crystal.combine(bodies[whole.body].to_body_frame);
  double mass = 0;
  for (const int body : bodies.parts_of(whole.body)) mass += bodies[body].scattering_mass();
  std::vector<Pose> parts;
  for (const int body : bodies.parts_of(whole.body)) {
    Pose& part =
        parts.emplace_back(pose_of(body, from_file.combine(bodies[body].to_body_frame.inverse()), cell));
    part.rms = whole.rms;
    part.tncs_order = whole.tncs_order;
    part.scattering_fraction =
        whole.scattering_fraction * static_cast<float>(bodies[body].scattering_mass() / mass);
  }
  return parts;
}

Solution in_parts(Solution solution, const Bodies& bodies, const gemmi::UnitCell& cell) {
  for (ModelCopy& copy : solution.copies) {
    if (copy.parts.empty()) copy.parts = parts_of(copy.pose, bodies, cell);
  }
  return solution;
}

double rotation_step(const Body& body, double d_min) {
  constexpr double kWidestStep = 0.3;
  return std::min(d_min / (2 * std::max(body.spread.length(), 1.0)), kWidestStep);
}

TranslationPeak describe_peak(const Pose& pose, const Bodies& bodies, const gemmi::SpaceGroup& group,
                              double llg) {
  const Quaternion q = kernels::product(pose.rotation, quaternion_of(bodies[pose.body].to_body_frame.mat));
  return {{q.w, q.x, q.y, q.z}, {pose.centre[0], pose.centre[1], pose.centre[2]}, group.xhm(), llg};
}

}  // namespace sixfold

#include "sixfold/mr/rigid_body/packing.hpp"

#include "sixfold/mr/rigid_body/poses.hpp"

namespace sixfold {

Packing::Packing(const Crystal& crystal, const Bodies& bodies)
    : crystal_(crystal), bodies_(bodies), check_(bodies.all(), crystal.cell()) {}

void Packing::add_fixed(const Pose& pose) { fixed_.push_back(placement_of(pose, bodies_, crystal_.cell())); }

std::vector<Placement> Packing::with_fixed(std::span<const Pose> poses) const {
  std::vector<Placement> placements;
  placements.reserve(fixed_.size() + poses.size());
  placements.assign(fixed_.begin(), fixed_.end());
  for (const Pose& pose : poses) placements.push_back(placement_of(pose, bodies_, crystal_.cell()));
  return placements;
}

double Packing::clash_share(std::span<const Pose> poses, std::size_t first, std::size_t count,
                            int group) const {
  const std::vector<Placement> placements = with_fixed(poses);
  double clashing = 0;
  double atoms = 0;
  for (std::size_t i = fixed_.size() + first; i < fixed_.size() + first + count; ++i) {
    const auto trace = static_cast<double>(placements[i].body->trace.size());
    clashing += trace * check_.clash_share(placements, i, *crystal_.groups()[group]);
    atoms += trace;
  }
  return clashing / atoms;
}

bool Packing::are_same(std::span<const Pose> first, std::span<const Pose> second, int group) const {
  constexpr double kSameWithin = 2.5;
  return first.size() == second.size() &&
         same_solution(with_fixed(first), with_fixed(second), crystal_.cell(), *crystal_.groups()[group],
                       kSameWithin);
}

}  // namespace sixfold

#include "sixfold/crystal/lattice_orbits.hpp"

namespace sixfold {

bool are_merged_together(const gemmi::SpaceGroup& group, const gemmi::Op& law, const gemmi::Op& other) {
  const gemmi::GroupOps operations = group.operations();
  const gemmi::Op back = other.as_xyz().inverse();
  return std::ranges::any_of(operations.sym_ops, [&](const gemmi::Op& op) {
    return operations.find_by_rotation((back * op * law.as_xyz()).rot) != nullptr;
  });
}

std::vector<gemmi::Miller> least_twin_mates(const ReflectionData& data, const std::vector<gemmi::Op>& laws) {
  const gemmi::ReciprocalAsu asu(data.space_group);
  const gemmi::GroupOps ops = data.space_group->operations();
  std::vector<gemmi::Miller> least;
  least.reserve(data.reflections.size());
  for (const Reflection& reflection : data.reflections) {
    std::vector<gemmi::Miller> mates{reflection.hkl};
    for (std::size_t i = 0; i < mates.size(); ++i) {
      for (const gemmi::Op& law : laws) {
        const gemmi::Miller mate = asu.to_asu(law.apply_to_hkl(mates[i]), ops).first;
        if (std::ranges::count(mates, mate) == 0) mates.push_back(mate);
      }
    }
    least.push_back(std::ranges::min(mates));
  }
  return least;
}

}  // namespace sixfold

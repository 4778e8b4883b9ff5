#include "sixfold/crystal/lattice_orbits.hpp"

namespace sixfold {

bool are_merged_together(const gemmi::SpaceGroup& group, const gemmi::Op& law, const gemmi::Op& other) {
  const gemmi::GroupOps operations = group.operations();
  const gemmi::Op back = other.as_xyz().inverse();
  return std::ranges::any_of(operations.sym_ops, [&](const gemmi::Op& op) {
    return operations.find_by_rotation((back * op * law.as_xyz()).rot) != nullptr;
  });
}

}  // namespace sixfold

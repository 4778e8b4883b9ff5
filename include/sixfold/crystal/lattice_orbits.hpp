// The reflections that twinning could mix, which must stay together in a free set or a fold.
#pragma once

#include <algorithm>

#include "sixfold/crystal/reflection_data.hpp"
#include "sixfold/crystal/symmetry.hpp"

namespace sixfold {

/// Whether the point group turns one twin law into the other, so that merging gives their domains one
/// fraction.
bool are_merged_together(const gemmi::SpaceGroup& group, const gemmi::Op& law, const gemmi::Op& other);

/// For each reflection, the least index that the laws lead to from it.
std::vector<gemmi::Miller> least_twin_mates(const ReflectionData& data, const std::vector<gemmi::Op>& laws);

/// Gives one number to all the reflections that the lattice's symmetry relates.
class LatticeOrbits {
 public:
  explicit LatticeOrbits(const ReflectionData& data)
      : asu_(data.space_group),
        ops_(data.space_group->operations()),
        laws_(twin_laws(data.cell, *data.space_group)) {}

  bool has_twin_mates() const { return !laws_.empty(); }
  std::uint64_t of(const gemmi::Miller& hkl) const {
    gemmi::Miller least = hkl;
    for (const gemmi::Op& law : laws_)
      least = std::min(least, asu_.to_asu(law.apply_to_hkl(hkl), ops_).first);
    std::uint64_t number = 0;
    for (const int index : least) number = (number << 21U) + static_cast<std::uint64_t>(index + (1 << 20));
    return number;
  }

 private:
  gemmi::ReciprocalAsu asu_;
  gemmi::GroupOps ops_;
  std::vector<gemmi::Op> laws_;
};

}  // namespace sixfold

// Other ways to index the same diffraction pattern.
#pragma once

#include <string>
#include <vector>

#include "sixfold/crystal/observations.hpp"
#include "sixfold/crystal/reflection_data.hpp"

namespace sixfold {

struct Indexing {
  gemmi::Op op = gemmi::Op::identity();  ///< Right-handed. New indices are `op.apply_to_hkl(old)`.
  gemmi::UnitCell cell;                  ///< The data's cell after it.
  double cell_mismatch = 0;              ///< The largest difference from the target: relative, or in radians.

  /// Like "k,h,-l".
  std::string name() const;
  bool is_identity() const { return op.rot == gemmi::Op::identity().rot; }
};

/// Every indexing, distinct under the point group, that gives the data the rotations and centring of
/// `target_group` and a cell within `tolerance` of `target_cell`. The identity, if among them, comes first.
/// Empty if the two are not the same crystal form.
std::vector<Indexing> find_indexings(const gemmi::UnitCell& data_cell, const gemmi::SpaceGroup& data_group,
                                     const gemmi::UnitCell& target_cell,
                                     const gemmi::SpaceGroup& target_group, double tolerance = 0.06);

/// Moves data and observations to the new indexing and group: indices, order, free flags, Bijvoet signs,
/// and the tNCS shift and twin laws.
void reindex(ReflectionData& data, Observations& observations, const Indexing& indexing,
             const gemmi::SpaceGroup& group);
/// The same for data alone, such as a donor of free flags.
void reindex(ReflectionData& data, const Indexing& indexing, const gemmi::SpaceGroup& group);

}  // namespace sixfold

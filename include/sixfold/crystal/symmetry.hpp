// What a search needs to know of a space group beyond gemmi's tables.
#pragma once

#include <vector>

#include <gemmi/symmetry.hpp>
#include <gemmi/unitcell.hpp>

namespace sixfold {

/// Within one point group, `Subgroups` is `All`.
enum class SpaceGroupChoice { All, Hand, None, Subgroups };

inline bool allows_other_point_groups(SpaceGroupChoice choice) {
  return choice == SpaceGroupChoice::All || choice == SpaceGroupChoice::Subgroups;
}

/// The chiral groups to try for data in `given`, with `given` first. All share its rotations and centring.
std::vector<const gemmi::SpaceGroup*> candidate_space_groups(const gemmi::SpaceGroup& given,
                                                             SpaceGroupChoice choice);

/// The operators without centring, the identity first. Groups that share their rotations list them in
/// the same order.
std::vector<gemmi::Op> primitive_operators(const gemmi::SpaceGroup& group);

/// The rotation of `op`, as it acts on orthogonal coordinates.
gemmi::Mat33 in_orthogonal_frame(const gemmi::UnitCell& cell, const gemmi::Op& op);

/// The shifts u for which every (S_k − 1)u is a lattice vector, centring included.
struct AllowedOrigins {
  std::vector<gemmi::Fractional> shifts;            ///< Zero first; none differ only along polar directions.
  std::vector<gemmi::Fractional> polar_directions;  ///< 0, 1 or 3 lattice directions.
};
AllowedOrigins allowed_origins(const gemmi::SpaceGroup& group);

/// The rotations of the lattice, or of one within 3° of it, modulo the point group; as hkl operators.
/// The exact ones come first.
std::vector<gemmi::Op> twin_laws(const gemmi::UnitCell& cell, const gemmi::SpaceGroup& group);

}  // namespace sixfold

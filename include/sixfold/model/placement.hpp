// Bodies placed in a crystal: their clashes, their equivalence, and the structure that they make.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sixfold/model/body.hpp"

namespace sixfold {

struct Placement {
  const Body* body = nullptr;
  gemmi::Transform to_crystal;  ///< From the body frame to the crystal's orthogonal frame.
};

/// Counts trace atoms that lie within 3 Å of another molecule's trace, over all symmetry mates.
/// Takes microseconds a body, and may be used from several threads.
class PackingCheck {
 public:
  /// `bodies` must outlive it.
  PackingCheck(std::span<const Body* const> bodies, const gemmi::UnitCell& cell);

  /// The share of `placements[index]`'s trace that clashes with its own mates or with the other placements.
  double clash_share(std::span<const Placement> placements, std::size_t index,
                     const gemmi::SpaceGroup& group) const;

 private:
  struct Masks;
  std::shared_ptr<const Masks> masks_;
};

/// Whether two lists are one solution: the same bodies in any order, each moved by any symmetry operator,
/// all by one allowed origin shift, with every trace within `tolerance` Å rms. An oligomer may also be
/// turned by its own symmetry.
bool same_solution(std::span<const Placement> first, std::span<const Placement> second,
                   const gemmi::UnitCell& cell, const gemmi::SpaceGroup& group, double tolerance);

/// Replaces each placement from `first_free` on by the symmetry mate in closest contact with those that
/// are settled, the closest first. If `first_free` is 0, the first is brought near the origin.
void gather_compactly(std::span<Placement> placements, std::size_t first_free, const gemmi::UnitCell& cell,
                      const gemmi::SpaceGroup& group);

/// Moves the placements, by one allowed origin shift and a symmetry operator each, to lie on `reference`
/// (same indexing). Returns the share of trace atoms that then lie near the reference's; leaves them
/// alone, and returns nothing, if no choice fits. Bodies that the reference lacks gather around the rest.
std::optional<double> move_onto_reference(std::span<Placement> placements, const gemmi::Structure& reference,
                                          const gemmi::UnitCell& cell, const gemmi::SpaceGroup& group);

struct PlacedBody {
  Placement placement;
  int copy = 0;        ///< Parts of one copy are joined again into the chains that they came from.
  double b_shift = 0;  ///< Added to every atom's B, which stays positive.
};

struct Assembly {
  std::shared_ptr<gemmi::Structure> structure;
  std::vector<std::vector<std::string>> chains_of_copy;  ///< Indexed by PlacedBody::copy.
};

/// Body::users_atoms, or Body::atoms.
enum class AtomSet { Users, Searched };

/// The placed atoms as one structure with cell and group. Chains keep their names where these are free.
Assembly assemble(std::span<const PlacedBody> bodies, const gemmi::UnitCell& cell,
                  const gemmi::SpaceGroup& group, AtomSet atoms = AtomSet::Users);

}  // namespace sixfold

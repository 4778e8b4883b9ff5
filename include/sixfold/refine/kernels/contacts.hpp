// Finding each atom's neighbours in the crystal, and what acts between them: repulsion, and likeness of B.
#pragma once

#include <cmath>

#include "sixfold/refine/kernels/geometry_buffers.hpp"

namespace sixfold::refine {

constexpr float kRepulsionSigma = 0.15F;
constexpr float kHydrogenBondAllowance = 0.3F;
/// Atoms three bonds apart may come this much closer than others, as a share of the distance.
constexpr float kOneFourShare = 0.84F;
constexpr float kBReach = 4;
/// The wwPDB's limit for a close contact.
constexpr float kClashDistance = 2.2F;

struct Box {
  int along[3];
};

/// Moves fractional coordinates into the unit cell.
SIXFOLD_HD Box wrap_into_box(Vector3& fractional, const int (&boxes)[3]) {
  fractional = fractional - Vector3{floorf(fractional.x), floorf(fractional.y), floorf(fractional.z)};
  const float shares[3] = {fractional.x, fractional.y, fractional.z};
  Box box{};
  for (int k = 0; k < 3; ++k) {
    const float count = kernels::to_real(boxes[k]);
    box.along[k] = static_cast<int>(kernels::at_most(kernels::at_least(shares[k] * count, 0), count - 1));
  }
  return box;
}

/// An index for each atom and operator. The heads are cleared beforehand. A list's order depends on timing,
/// so FindContacts sorts what it takes from them.
struct FillBoxes {
  static constexpr int kGrain = 8192;

  RestraintView restraints;
  Measurements measured;
  const Site* sites;

  SIXFOLD_HD void operator()(int index) const {
    const int (&boxes)[3] = restraints.boxes;
    Vector3 fractional =
        restraints.to_mates[index % restraints.operators] * position(sites[index / restraints.operators]);
    const Box box = wrap_into_box(fractional, boxes);
    std::int32_t* head =
        measured.box_heads + (box.along[0] * boxes[1] + box.along[1]) * boxes[2] + box.along[2];
    measured.boxed[index] = {restraints.orthogonalise * fractional,
                             kernels::exchange_atomically(head, index + 1)};
  }
};

/// An index for each atom.
struct FindContacts {
  RestraintView restraints;
  Measurements measured;
  const Site* sites;

  SIXFOLD_HD void operator()(int atom) const {
    const int (&boxes)[3] = restraints.boxes;
    Vector3 fractional = restraints.to_mates[0] * position(sites[atom]);
    const Box home = wrap_into_box(fractional, boxes);
    int count = 0;
    for (int near = 0; near < 27; ++near) {
      int box[3] = {home.along[0] + near / 9 - 1, home.along[1] + near / 3 % 3 - 1,
                    home.along[2] + near % 3 - 1};
      float cells[3];
      for (int k = 0; k < 3; ++k) {
        const int wrap = box[k] < 0 ? -1 : box[k] == boxes[k] ? 1 : 0;
        box[k] -= wrap * boxes[k];
        cells[k] = kernels::to_real(wrap);
      }
      const Vector3 place = restraints.orthogonalise * (fractional - Vector3{cells[0], cells[1], cells[2]});
      for (int next = measured.box_heads[(box[0] * boxes[1] + box[1]) * boxes[2] + box[2]]; next != 0;) {
        const BoxedAtom other = measured.boxed[next - 1];
        const Vector3 apart = place - other.place;
        // With a margin for the rounding of fractional coordinates.
        if (dot(apart, apart) < kContactReach * kContactReach + 0.1F) consider(atom, next - 1, apart, count);
        next = other.next;
      }
    }
    measured.contact_counts[atom] = count;
    const Contact* last = measured.contacts + atom * kMostContacts + kMostContacts - 1;
    // Short of the last, whose other end may round their distance differently.
    measured.reaches_sq[atom] =
        count == kMostContacts ? last->distance_sq - 0.01F : kContactReach * kContactReach;
  }

  SIXFOLD_HD void consider(int atom, int boxed, Vector3 apart, int& count) const {
    Contact contact{apart, 0, boxed / restraints.operators, boxed % restraints.operators};
    const Vector3 direct = position(sites[atom]) - position(sites[contact.atom]);
    const int place = restraints.find_relative(atom, contact.atom);
    if (contact.op == 0 && dot(direct - apart, direct - apart) < 1) {
      if (place >= 0) return;
      contact.apart = direct;
      contact.op = kNoOperator;
    } else if (place >= 0 && restraints.relatives[restraints.relative_starts[atom] + place].linked_to_mate) {
      return;
    }
    const char own = restraints.types[atom].altloc;
    const char other = restraints.types[contact.atom].altloc;
    if (own != other && own != '\0' && other != '\0') return;
    contact.distance_sq = dot(contact.apart, contact.apart);
    if (contact.distance_sq < kContactReach * kContactReach) {
      insert(measured.contacts + atom * kMostContacts, count, contact);
    }
  }

  static SIXFOLD_HD bool precedes(const Contact& a, const Contact& b) {
    if (a.distance_sq != b.distance_sq) return a.distance_sq < b.distance_sq;
    return a.atom != b.atom ? a.atom < b.atom : a.op < b.op;
  }

  static SIXFOLD_HD void insert(Contact* list, int& count, const Contact& contact) {
    if (count == kMostContacts && !precedes(contact, list[count - 1])) return;
    if (count < kMostContacts) ++count;
    int place = count - 1;
    for (; place > 0 && precedes(contact, list[place - 1]); --place) list[place] = list[place - 1];
    list[place] = contact;
  }
};

/// What acts between an atom and a neighbour.
struct Pair {
  int column;  ///< The neighbour's place in the atom's row.
  int atom;
  int op;
  Relation relation;
  float distance;
  Vector3 direction;  ///< From the neighbour to the atom.
  float overlap_z;    ///< Zero unless they repel.
  float b_z;
  float by_own_b;  ///< The derivatives of `b_z`.
  float by_other_b;
};

/// The distance within which two atoms repel.
SIXFOLD_HD float contact_distance(const AtomType& a, const AtomType& b, Relation relation, bool in_mate) {
  if (relation < Relation::OneFour) return 0;
  // Partly occupied atoms need not be there together, unless they are of one conformer or molecule.
  const bool together = !in_mate && (a.residue == b.residue || (a.altloc != '\0' && a.altloc == b.altloc));
  if (!together && a.occupancy + b.occupancy < 1.005F) return 0;
  if (a.metal || b.metal) return a.ion_radius + b.ion_radius;
  if (relation == Relation::OneFour) return kOneFourShare * (a.radius + b.radius);
  const bool hydrogen_bond = (a.donor && b.acceptor) || (a.acceptor && b.donor);
  return a.radius + b.radius - (hydrogen_bond ? kHydrogenBondAllowance : 0);
}

/// Of (B₁ − B₂)/√(B₁B₂), for atoms up to 2 Å apart.
SIXFOLD_HD float b_sigma(Relation relation, bool in_mate) {
  if (relation == Relation::Bonded) return 0.1F;
  if (relation == Relation::OneThree) return 0.15F;
  if (relation != Relation::Unrelated) return 0.25F;
  return in_mate ? 0.7F : 0.5F;
}

struct PairFinder {
  RestraintView restraints;
  Measurements measured;
  const Site* sites;
  float root_b_weight;

  /// The weight of the restraint on B falls with distance, and is taken as fixed: B puts no force on
  /// positions.
  SIXFOLD_HD Pair pair_with(int atom, const Contact& contact, Relation relation, int column) const {
    const bool in_mate = contact.op != kNoOperator;
    const float distance = length(contact.apart);
    const float touching =
        contact_distance(restraints.types[atom], restraints.types[contact.atom], relation, in_mate);
    const float own = kernels::at_least(sites[atom].b, 1);
    const float other = kernels::at_least(sites[contact.atom].b, 1);
    const float sigma = b_sigma(relation, in_mate) * kernels::at_least(0.5F * distance, 1);
    const float scale = distance < kBReach ? root_b_weight / (sigma * kernels::square_root(own * other)) : 0;
    const float mean = 0.5F * (own + other);
    return {column,
            contact.atom,
            contact.op,
            relation,
            distance,
            contact.apart * (1 / kernels::at_least(distance, 1e-6F)),  // Atoms may coincide.
            kernels::at_least(touching - distance, 0) * (1 / kRepulsionSigma),
            (own - other) * scale,
            scale * mean / own,
            -scale * mean / other};
  }

  /// Each pair is visited from both of its ends.
  template <typename Visit>
  SIXFOLD_HD void for_each(int atom, const Visit& visit) const {
    const int first = restraints.relative_starts[atom];
    const int relatives = restraints.relative_starts[atom + 1] - first;
    const char altloc = restraints.types[atom].altloc;
    for (int k = 0; k < relatives; ++k) {
      const Relative relative = restraints.relatives[first + k];
      const Vector3 apart = position(sites[atom]) - position(sites[relative.atom]);
      if (relative.atom == atom || !(dot(apart, apart) < kContactReach * kContactReach)) continue;
      const char other = restraints.types[relative.atom].altloc;
      if (altloc != other && altloc != '\0' && other != '\0') continue;
      visit(pair_with(atom, {apart, 0, relative.atom, kNoOperator}, relative.relation, k));
    }
    for (int k = 0; k < measured.contact_counts[atom]; ++k) {
      const Contact contact = measured.contacts[atom * kMostContacts + k];
      // A contact counts only if both ends have room for it, which keeps the matrix symmetric.
      const float reach_sq = kernels::at_most(measured.reaches_sq[atom], measured.reaches_sq[contact.atom]);
      if (contact.distance_sq < reach_sq) visit(pair_with(atom, contact, Relation::Unrelated, relatives + k));
    }
  }
};

/// An index for each atom.
struct TallyPairs {
  static constexpr int kSums = kTallies;

  PairFinder pairs;
  kernels::Sum* totals;

  SIXFOLD_HD void operator()(int atom, kernels::Sum (&sums)[kSums]) const {
    float overlaps = 0;
    float b_differences = 0;
    int clashes = 0;
    pairs.for_each(atom, [&](const Pair& pair) {
      overlaps += pair.overlap_z * pair.overlap_z;
      b_differences += pair.b_z * pair.b_z;
      const bool metal = pairs.restraints.types[atom].metal || pairs.restraints.types[pair.atom].metal;
      if (pair.overlap_z > 0 && pair.distance < kClashDistance && !metal) ++clashes;
    });
    sums[kValue] += to_tally(0.25F * overlaps);
    sums[kBValue] += to_tally(0.25F * b_differences);
    sums[kClashEnds] += clashes;
  }
};

}  // namespace sixfold::refine

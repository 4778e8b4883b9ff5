#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include <gemmi/calculate.hpp>

#include "steps.hpp"

namespace sixfold::refine {
namespace {

constexpr double kHeldBondSigma = 0.02;
constexpr double kHeldMetalSigma = 0.05;
constexpr double kHeldAngleSigma = gemmi::rad(3);
constexpr double kHeldTorsionSigma = gemmi::rad(5);
constexpr double kHeldPlaneSigma = 0.02;
/// By how much a bond may exceed the covalent radii, in Å.
constexpr double kHeldBondStretch = 0.4;
/// A centre with three neighbours and less volume is flat, in Å³. A tetrahedral carbon has 2.5.
constexpr double kFlatVolume = 0.7;

Term& hold(RestraintTables& tables, TermKind kind, std::initializer_list<int> atoms, double target,
           double sigma) {
  Term& term = tables.terms.emplace_back(make_term(kind, atoms, target, sigma));
  term.from_dictionary = false;
  return term;
}

Term& hold_bond(const AtomList& atoms, int a, int b, double length, RestraintTables& tables) {
  const bool metal = atoms[a].is_metal() || atoms[b].is_metal();
  return hold(tables, TermKind::Bond, {a, b}, length, metal ? kHeldMetalSigma : kHeldBondSigma);
}

void hold_bonds(const AtomList& atoms, std::span<const Link> links, RestraintTables& tables) {
  for (int a = 0; a < atoms.size(); ++a) {
    if (atoms[a].described) continue;
    for (int b = atoms.residue_of(a).first; b < atoms.residue_of(a).end; ++b) {
      if ((b <= a && !atoms[b].described) || !atoms.coexist(a, b)) continue;
      const double length = atoms.distance(a, b);
      if (length > 0.5 && length < atoms.bond_length(a, b) + kHeldBondStretch) {
        hold_bond(atoms, a, b, length, tables);
      }
    }
  }
  for (const Link& link : links) {
    if (link.standard || link.described != nullptr) continue;
    const gemmi::Vec3 second = link.image.value_or(gemmi::Transform()).apply(atoms[link.second].pos);
    Term& term = hold_bond(atoms, link.first, link.second, second.dist(atoms[link.first].pos), tables);
    if (!link.image) continue;
    term.in_image = 0b10;
    term.image = static_cast<int>(tables.link_images.size());
    tables.link_images.push_back(to_floats(*link.image));
  }
}

/// Every angle that has no restraint yet. Those at a metal in a link are left free.
void hold_angles(const AtomList& atoms, const AtomLists<int>& bonded, RestraintTables& tables) {
  using Ends = std::pair<int, int>;
  const AtomLists<Ends> restrained = list_by_atom<Ends>(atoms.size(), [&](const auto& put) {
    for (const Term& term : tables.terms) {
      if (term.kind == TermKind::Angle) put(term.atoms[1], Ends(std::minmax(term.atoms[0], term.atoms[2])));
    }
  });
  for (int centre = 0; centre < atoms.size(); ++centre) {
    const auto is_free = [&](int end) {
      return atoms[end].residue != atoms[centre].residue &&
             (atoms[end].is_metal() || atoms[centre].is_metal());
    };
    for (const int a : bonded[centre]) {
      for (const int b : bonded[centre]) {
        if (a >= b || !atoms.coexist(a, b) || is_free(a) || is_free(b)) continue;
        if (std::ranges::count(restrained[centre], Ends(a, b)) > 0) continue;
        const double angle = gemmi::calculate_angle(atoms[a].pos, atoms[centre].pos, atoms[b].pos);
        if (std::isfinite(angle)) hold(tables, TermKind::Angle, {a, centre, b}, angle, kHeldAngleSigma);
      }
    }
  }
}

void hold_centre(const AtomList& atoms, int centre, std::span<const int> near, RestraintTables& tables) {
  if (near.size() < 3 || atoms[centre].is_metal()) return;
  const auto [a, b, c] = std::array{near[0], near[1], near[2]};
  if (!atoms.coexist(a, b) || !atoms.coexist(a, c) || !atoms.coexist(b, c)) return;
  const double volume =
      gemmi::calculate_chiral_volume(atoms[centre].pos, atoms[a].pos, atoms[b].pos, atoms[c].pos);
  if (near.size() == 3 && std::abs(volume) < kFlatVolume) {
    add_plane(tables, std::array{centre, a, b, c}, kHeldPlaneSigma);
  } else {
    hold(tables, TermKind::Chirality, {centre, a, b, c}, volume, kChiralSigma);
  }
}

/// A short bond with flat surroundings is double or aromatic, and does not turn.
void hold_flat_bond(const AtomList& atoms, const AtomLists<int>& bonded, int b, int c,
                    RestraintTables& tables) {
  if (atoms.distance(b, c) > atoms.bond_length(b, c) - 0.03) return;
  const auto is_bent = [&](int end, int centre, int other) {
    return end != other && atoms.coexist(end, other) &&
           gemmi::calculate_angle(atoms[end].pos, atoms[centre].pos, atoms[other].pos) < gemmi::rad(150);
  };
  const auto a = std::ranges::find_if(bonded[b], [&](int end) { return is_bent(end, b, c); });
  const auto d = std::ranges::find_if(bonded[c], [&](int end) { return is_bent(end, c, b); });
  if (a == bonded[b].end() || d == bonded[c].end() || *a == *d) return;
  const double torsion = gemmi::calculate_dihedral(atoms[*a].pos, atoms[b].pos, atoms[c].pos, atoms[*d].pos);
  if (std::abs(std::sin(torsion)) < 0.2)
    hold(tables, TermKind::Torsion, {*a, b, c, *d}, torsion, kHeldTorsionSigma);
}

}  // namespace

void add_held_terms(const AtomList& atoms, std::span<const Link> links, RestraintTables& tables) {
  hold_bonds(atoms, links, tables);
  const AtomLists<int> bonded = bonded_atoms(tables);
  hold_angles(atoms, bonded, tables);
  for (int a = 0; a < atoms.size(); ++a) {
    if (atoms[a].described) continue;
    hold_centre(atoms, a, bonded[a], tables);
    for (const int b : bonded[a]) {
      const bool metal = atoms[a].is_metal() || atoms[b].is_metal();
      if (!metal && b > a && atoms[b].residue == atoms[a].residue)
        hold_flat_bond(atoms, bonded, a, b, tables);
    }
  }
}

}  // namespace sixfold::refine

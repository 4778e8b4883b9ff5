// Made-up molecules, for the tests of models and of their transforms.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include <gemmi/model.hpp>

#include "sixfold/core/random.hpp"
#include "sixfold/model/body.hpp"

namespace sixfold::test {

inline gemmi::Vec3 random_direction(Random& random) {
  return gemmi::Vec3{random.normal(), random.normal(), random.normal()}.normalized();
}

inline gemmi::Mat33 random_rotation(Random& random) {
  const gemmi::Vec3 x = random_direction(random);
  const gemmi::Vec3 y = x.cross(random_direction(random)).normalized();
  return gemmi::Mat33::from_columns(x, y, x.cross(y));
}

inline gemmi::Atom make_atom(const char* name, gemmi::El element, const gemmi::Vec3& position,
                             double b = 20) {
  gemmi::Atom atom;
  atom.name = name;
  atom.element = element;
  atom.pos = gemmi::Position(position);
  atom.b_iso = static_cast<float>(b);
  return atom;
}

inline gemmi::Residue make_residue(const char* name, int number, gemmi::EntityType type,
                                   std::vector<gemmi::Atom> atoms) {
  gemmi::Residue residue;
  residue.name = name;
  residue.seqid = {number, ' '};
  residue.entity_type = type;
  residue.het_flag = type == gemmi::EntityType::Polymer ? 'A' : 'H';
  residue.atoms = std::move(atoms);
  return residue;
}

/// Appends a self-avoiding walk of methionines that fills an ellipsoid about as densely as a protein.
inline void add_globule(gemmi::Chain& chain, int residues, const gemmi::Vec3& centre, Random& random) {
  using gemmi::El;
  const double radius = 3.2 * std::cbrt(residues);
  std::vector<gemmi::Vec3> walk = {{}};
  while (std::ssize(walk) < residues) {
    gemmi::Vec3 best;
    double least_cost = HUGE_VAL;
    for (int trial = 0; trial < 24; ++trial) {
      const gemmi::Vec3 next = walk.back() + random_direction(random) * 3.8;
      double cost = std::max(gemmi::Vec3(next.x / 1.2, next.y, next.z * 1.2).length() - radius, 0.0);
      for (const gemmi::Vec3& point : walk) cost += std::max(22 - point.dist_sq(next), 0.0) / 4;
      if (cost < least_cost) std::tie(least_cost, best) = std::pair(cost, next);
    }
    walk.push_back(best);
  }
  for (const gemmi::Vec3& point : walk) {
    std::vector<gemmi::Atom> atoms = {make_atom("CA", El::C, centre + point, random.uniform(15, 30))};
    for (const auto& [name, element] : {std::pair{"N", El::N},
                                        {"C", El::C},
                                        {"O", El::O},
                                        {"CB", El::C},
                                        {"CG", El::C},
                                        {"SD", El::S},
                                        {"CE", El::C}}) {
      const gemmi::Vec3 offset = random_direction(random) * random.uniform(1.4, 2.8);
      atoms.push_back(make_atom(name, element, centre + point + offset, random.uniform(15, 50)));
    }
    const int number = static_cast<int>(chain.residues.size()) + 1;
    chain.residues.push_back(make_residue("MET", number, gemmi::EntityType::Polymer, std::move(atoms)));
  }
}

inline gemmi::Structure globule(int residues, std::uint64_t seed = 1) {
  Random random(seed);
  gemmi::Structure structure;
  add_globule(structure.models.emplace_back(1).chains.emplace_back("A"), residues, {10, -20, 30}, random);
  return structure;
}

inline Body body_of(const gemmi::Structure& structure, AtomChoice choice = AtomChoice::Polymer) {
  std::vector<std::string> notes;
  return make_body(structure, "model.pdb", choice, notes);
}

}  // namespace sixfold::test

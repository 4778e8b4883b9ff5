#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>
#include <vector>

#include <gemmi/model.hpp>

#include "sixfold/refine/restraints.hpp"

namespace sixfold::refine {
namespace {

/// An atom's place before and after refinement.
struct MovedAtom {
  const gemmi::Atom* atom;
  gemmi::Vec3 to;
  float b;
};

/// Axes on three points, as columns.
gemmi::Mat33 axes_on(const gemmi::Vec3& origin, const gemmi::Vec3& first, const gemmi::Vec3& second) {
  const gemmi::Vec3 x = (first - origin).normalized();
  const gemmi::Vec3 z = x.cross(second - origin).normalized();
  return gemmi::Mat33::from_columns(x, z.cross(x), z);
}

/// The hydrogen keeps its place among the three nearest atoms, or follows the nearest if they make no frame.
void ride(gemmi::Atom& hydrogen, std::vector<MovedAtom> near) {
  std::erase_if(near, [&](const MovedAtom& other) { return !other.atom->same_conformer(hydrogen); });
  if (near.empty()) return;
  std::ranges::stable_sort(near, {},
                           [&](const MovedAtom& other) { return other.atom->pos.dist_sq(hydrogen.pos); });
  const MovedAtom& parent = near[0];
  gemmi::Vec3 arm = hydrogen.pos - parent.atom->pos;
  if (near.size() >= 3) {
    const gemmi::Mat33 before = axes_on(parent.atom->pos, near[1].atom->pos, near[2].atom->pos);
    const gemmi::Vec3 turned = axes_on(parent.to, near[1].to, near[2].to).multiply(before.left_multiply(arm));
    if (std::isfinite(turned.length_sq())) arm = turned;
  }
  hydrogen.pos = gemmi::Position(parent.to + arm);
  hydrogen.b_iso = parent.b;
}

void move_residue(gemmi::Residue& residue, std::span<const Site> sites) {
  std::vector<MovedAtom> moved;
  for (const gemmi::Atom& atom : residue.atoms) {
    if (atom.is_hydrogen()) continue;
    const Site& site = sites[moved.size()];
    moved.push_back({&atom, {site.x, site.y, site.z}, site.b});
  }
  for (gemmi::Atom& atom : residue.atoms) {
    if (atom.is_hydrogen()) ride(atom, moved);
  }
  auto next = moved.begin();
  for (gemmi::Atom& atom : residue.atoms) {
    atom.aniso = {0, 0, 0, 0, 0, 0};
    if (atom.is_hydrogen()) continue;
    atom.pos = gemmi::Position(next->to);
    atom.b_iso = next->b;
    ++next;
  }
}

}  // namespace

std::vector<Site> sites_of(const gemmi::Structure& structure) {
  std::vector<Site> sites;
  for (const gemmi::const_CRA place : structure.first_model().all()) {
    const gemmi::Atom& atom = *place.atom;
    if (atom.is_hydrogen()) continue;
    sites.push_back({static_cast<float>(atom.pos.x), static_cast<float>(atom.pos.y),
                     static_cast<float>(atom.pos.z), atom.b_iso});
  }
  return sites;
}

void move_to_sites(gemmi::Structure& structure, std::span<const Site> sites) {
  for (gemmi::Chain& chain : structure.first_model().chains) {
    for (gemmi::Residue& residue : chain.residues) {
      const std::size_t count =
          residue.atoms.size() - std::ranges::count_if(residue.atoms, &gemmi::Atom::is_hydrogen);
      if (count > sites.size()) throw std::logic_error("fewer sites than atoms");
      move_residue(residue, sites.first(count));
      sites = sites.subspan(count);
    }
  }
}

}  // namespace sixfold::refine

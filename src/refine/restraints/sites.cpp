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
  char altloc;
  gemmi::Vec3 from;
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
  std::erase_if(
      near, [&](const MovedAtom& other) { return !gemmi::is_same_conformer(other.altloc, hydrogen.altloc); });
  if (near.empty()) return;
  std::ranges::stable_sort(near, {},
                           [&](const MovedAtom& other) { return other.from.dist_sq(hydrogen.pos); });
  const MovedAtom& parent = near[0];
  gemmi::Vec3 arm = gemmi::Vec3(hydrogen.pos) - parent.from;
  if (near.size() >= 3) {
    const gemmi::Mat33 before = axes_on(parent.from, near[1].from, near[2].from);
    const gemmi::Vec3 turned = axes_on(parent.to, near[1].to, near[2].to).multiply(before.left_multiply(arm));
    if (std::isfinite(turned.length_sq())) arm = turned;
  }
  hydrogen.pos = gemmi::Position(parent.to + arm);
  hydrogen.b_iso = parent.b;
}

/// An amide's hydrogen turns with its peptide, so each residue takes the `carbonyls` of the one before, and
/// returns its own.
std::vector<MovedAtom> move_residue(gemmi::Residue& residue, std::span<const Site> sites,
                                    std::span<const MovedAtom> carbonyls) {
  std::vector<MovedAtom> moved;
  std::vector<MovedAtom> own_carbonyls;
  for (const gemmi::Atom& atom : residue.atoms) {
    if (atom.is_hydrogen()) continue;
    const Site& site = sites[moved.size()];
    moved.push_back({atom.altloc, atom.pos, {site.x, site.y, site.z}, site.b});
    if (atom.name == "C") own_carbonyls.push_back(moved.back());
  }
  if (!moved.empty()) moved.insert(moved.end(), carbonyls.begin(), carbonyls.end());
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
  return own_carbonyls;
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
    std::vector<MovedAtom> carbonyls;
    for (gemmi::Residue& residue : chain.residues) {
      const std::size_t count =
          residue.atoms.size() - std::ranges::count_if(residue.atoms, &gemmi::Atom::is_hydrogen);
      if (count > sites.size()) throw std::logic_error("fewer sites than atoms");
      carbonyls = move_residue(residue, sites.first(count), carbonyls);
      sites = sites.subspan(count);
    }
  }
}

}  // namespace sixfold::refine

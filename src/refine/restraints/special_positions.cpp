#include "steps.hpp"

namespace sixfold::refine {
namespace {

/// How near its own mate an atom must be, in Å. An atom of a molecule may lie near an axis by chance, so more
/// is asked of it than of a water or an ion.
double special_position_reach(const AtomList& atoms, int atom) {
  const ListedResidue& residue = atoms.residue_of(atom);
  if (residue.end - residue.first == 1) return 0.5;
  return atoms[atom].source->occ <= 0.51 ? 0.1 : 0;
}

}  // namespace

void place_on_special_positions(AtomList& atoms, RestraintTables& tables) {
  const gemmi::UnitCell& cell = atoms.cell;
  for (int i = 0; i < atoms.size(); ++i) {
    const double reach = special_position_reach(atoms, i);
    if (reach == 0) continue;
    // The mean over the site's symmetry is the nearest point that it leaves fixed.
    gemmi::Position& pos = atoms.atoms[i].pos;
    const gemmi::Fractional fractional = cell.fractionalize(pos);
    gemmi::Vec3 sum = pos;
    gemmi::Mat33 rotations;
    int order = 1;
    for (int op = 1; op <= std::ssize(cell.images); ++op) {
      const gemmi::NearestImage image = cell.find_nearest_pbc_image(fractional, fractional, op);
      if (image.dist() >= reach) continue;
      const gemmi::Transform transform = atoms.transform_to(image);
      sum += transform.apply(pos);
      rotations = rotations + transform.mat;
      ++order;
    }
    if (order == 1) continue;
    pos = gemmi::Position(sum / order);
    tables.types[i].special = static_cast<int>(tables.site_projectors.size());
    tables.site_projectors.push_back(to_floats(rotations) * (1 / static_cast<float>(order)));
  }
}

}  // namespace sixfold::refine

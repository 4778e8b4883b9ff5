// The atoms that scatter, as a flat list.
#pragma once

#include <string>
#include <vector>

#include <gemmi/model.hpp>

namespace sixfold {

struct Site {
  const gemmi::Chain* chain;
  const gemmi::Residue* residue;
  const gemmi::Atom* atom;
  gemmi::Fractional position;
};

/// Like "A/TYR 58".
inline std::string residue_name(const Site& site) {
  return site.chain->name + "/" + site.residue->name + " " + site.residue->seqid.str();
}

/// Those of the first MODEL that have an occupancy.
inline std::vector<Site> list_sites(const gemmi::Structure& structure, const gemmi::UnitCell& cell) {
  std::vector<Site> sites;
  if (structure.models.empty()) return sites;
  for (const gemmi::Chain& chain : structure.models.front().chains) {
    for (const gemmi::Residue& residue : chain.residues) {
      for (const gemmi::Atom& atom : residue.atoms) {
        if (atom.occ > 0 && std::isfinite(atom.occ + atom.pos.length_sq()))
          sites.push_back({&chain, &residue, &atom, cell.fractionalize(atom.pos)});
      }
    }
  }
  return sites;
}

/// Every operator, centring included, as a transform of fractional coordinates. The identity is first.
inline std::vector<gemmi::FTransform> symmetry_transforms(const gemmi::GroupOps& operations) {
  std::vector<gemmi::FTransform> transforms;
  for (const gemmi::Op op : operations)
    transforms.emplace_back(gemmi::Transform{gemmi::rot_as_mat33(op), gemmi::tran_as_vec3(op)});
  return transforms;
}

/// The fractional `difference`, less the nearest lattice vector, in Å.
inline gemmi::Vec3 shortest_offset(const gemmi::UnitCell& cell, const gemmi::Vec3& difference) {
  const auto reduce = [](double x) { return x - std::rint(x); };
  return cell.orth.mat.multiply({reduce(difference.x), reduce(difference.y), reduce(difference.z)});
}

}  // namespace sixfold

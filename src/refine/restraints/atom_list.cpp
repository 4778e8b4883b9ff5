#include "atom_list.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/format.h>
#include <gemmi/neighbor.hpp>

#include "sixfold/core/errors.hpp"
#include "standard_residues.hpp"

namespace sixfold::refine {
namespace {

/// Names from before the PDB's remediation, and from simulation programs.
std::string modern_name(const std::string& residue, std::string name) {
  using Renaming = std::pair<std::string_view, std::string_view>;
  constexpr std::array<Renaming, 9> kRenamings{{{"O1P", "OP1"},
                                                {"O2P", "OP2"},
                                                {"O3P", "OP3"},
                                                {"C5M", "C7"},
                                                {"OT1", "O"},
                                                {"OT2", "OXT"},
                                                {"OC1", "O"},
                                                {"OC2", "OXT"},
                                                {"OT", "OXT"}}};
  if (name.ends_with('*')) name.back() = '\'';
  if (name == "CD" && residue == "ILE") return "CD1";
  const auto* const found = std::ranges::find(kRenamings, name, &Renaming::first);
  return found == kRenamings.end() ? name : std::string(found->second);
}

}  // namespace

AtomList::AtomList(const gemmi::Structure& structure) : cell(structure.cell) {
  const gemmi::SpaceGroup* group = structure.find_spacegroup();
  if (group == nullptr || !cell.is_crystal()) {
    throw InputError("the model to be refined has no unit cell and space group");
  }
  cell.set_cell_images_from_spacegroup(group);
  for (const gemmi::Chain& chain : structure.first_model().chains) {
    for (const gemmi::Residue& residue : chain.residues) {
      ListedResidue listed{&chain, &residue, size(), size()};
      const bool standard = standard_residue(residue.name) != nullptr;
      for (const gemmi::Atom& atom : residue.atoms) {
        if (atom.is_hydrogen()) continue;
        atoms.push_back({&atom, static_cast<int>(residues.size()),
                         standard ? modern_name(residue.name, atom.name) : atom.name, atom.pos, atom.altloc});
        if (atom.altloc != '\0' && listed.altlocs.find(atom.altloc) == std::string::npos) {
          listed.altlocs += atom.altloc;
        }
      }
      listed.end = size();
      if (listed.end > listed.first) residues.push_back(listed);
    }
  }
  if (atoms.empty()) throw InputError("the model to be refined has no atoms but hydrogens");
}

int AtomList::find(int residue, std::string_view name, char altloc) const {
  for (int i = residues[residue].first; i < residues[residue].end; ++i) {
    if (atoms[i].name == name && gemmi::is_same_conformer(atoms[i].altloc, altloc)) return i;
  }
  return -1;
}

double AtomList::bond_length(int a, int b) const {
  return atoms[a].source->element.covalent_r() + atoms[b].source->element.covalent_r();
}

std::string AtomList::residue_label(int residue) const {
  const ListedResidue& listed = residues[residue];
  return fmt::format("{} {} {}", listed.source->name, listed.chain->name, listed.source->seqid.str());
}

std::string AtomList::atom_label(int atom) const {
  return atoms[atom].source->name + " of " + residue_label(atoms[atom].residue);
}

gemmi::Transform AtomList::transform_to(const gemmi::NearestImage& image) const {
  gemmi::Transform fractional;
  if (image.sym_idx > 0) fractional = cell.images[image.sym_idx - 1];
  fractional.vec += gemmi::Vec3(image.pbc_shift[0], image.pbc_shift[1], image.pbc_shift[2]);
  return cell.orth.combine(fractional.combine(cell.frac));
}

void AtomList::for_close_pairs(std::span<const int> from, std::span<const int> among, double radius,
                               bool mates, const std::function<void(int, int)>& visit) const {
  if (from.empty()) return;
  gemmi::UnitCell searched = cell;
  if (!mates) searched.images.clear();
  // With a crystal's cell, the search never looks at its model. A few atoms are best served by a few boxes.
  gemmi::Model unused;
  const double box = std::cbrt(cell.volume / static_cast<double>(among.size() * (cell.images.size() + 1)));
  gemmi::NeighborSearch search(unused, searched, std::max(radius, box));
  for (const int atom : among) search.add_atom(*atoms[atom].source, 0, 0, atom);
  std::vector<int> near;
  for (const int a : from) {
    near.clear();
    search.for_each(atoms[a].pos, atoms[a].altloc, radius,
                    [&](const gemmi::NeighborSearch::Mark& mark, double) {
                      const int b = mark.atom_idx;
                      if (mates || (b != a && distance(a, b) < radius)) near.push_back(b);
                    });
    std::ranges::sort(near);
    near.erase(std::unique(near.begin(), near.end()), near.end());
    for (const int b : near) visit(a, b);
  }
}

Vector3 to_floats(const gemmi::Vec3& v) {
  return {static_cast<float>(v.x), static_cast<float>(v.y), static_cast<float>(v.z)};
}

Matrix3 to_floats(const gemmi::Mat33& matrix) {
  return {to_floats(matrix.row_copy(0)), to_floats(matrix.row_copy(1)), to_floats(matrix.row_copy(2))};
}

Affine3 to_floats(const gemmi::Transform& transform) {
  return {to_floats(transform.mat), to_floats(transform.vec)};
}

}  // namespace sixfold::refine

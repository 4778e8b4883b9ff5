// Turns placed bodies into the structure that is written out.
#include <algorithm>
#include <map>
#include <set>

#include <gemmi/modify.hpp>

#include "records.hpp"
#include "sixfold/model/placement.hpp"

namespace sixfold {
namespace {

/// A shift does not take an atom's B, along any direction, below this.
constexpr double kLeastB = 1;

void shift_b(gemmi::Atom& atom, double shift) {
  if (shift == 0) return;
  double least = atom.b_iso;
  if (atom.aniso.nonzero()) least = std::ranges::min(atom.aniso.calculate_eigenvalues()) * gemmi::u_to_b();
  shift = std::max(shift, std::min(kLeastB - least, 0.0));
  atom.b_iso += static_cast<float>(shift);
  if (atom.aniso.nonzero()) atom.aniso = atom.aniso.added_kI(static_cast<float>(shift / gemmi::u_to_b()));
}

void add_part(const PlacedBody& placed, AtomSet atoms, JoinedCopy& copy) {
  const Body& body = *placed.placement.body;
  copy.source = atoms == AtomSet::Users ? &body.users_atoms() : body.atoms.get();
  gemmi::Model part = copy.source->models[0];
  gemmi::transform_pos_and_adp(part, placed.placement.to_crystal.combine(body.to_body_frame));
  for (const gemmi::CRA site : part.all()) shift_b(*site.atom, placed.b_shift);
  for (gemmi::Chain& chain : part.chains) {
    gemmi::Chain* joined = copy.model.find_chain(chain.name);
    if (joined == nullptr) joined = &copy.model.chains.emplace_back(chain.name);
    std::ranges::move(chain.residues, std::back_inserter(joined->residues));
  }
}

/// A body's atoms are numbered in its file's order, and its parts keep those numbers.
void restore_order(gemmi::Model& model) {
  const auto serial = [](const gemmi::Residue& residue) { return residue.atoms[0].serial; };
  for (gemmi::Chain& chain : model.chains) std::ranges::stable_sort(chain.residues, {}, serial);
  std::ranges::stable_sort(model.chains, {}, [&](const gemmi::Chain& c) { return serial(c.residues[0]); });
}

/// A…Z, a…z, 0…9, AA, BA…: the names that a PDB file can hold come first.
std::string chain_name(std::size_t index) {
  constexpr std::string_view kSymbols = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
  const std::string symbol(1, kSymbols[index % kSymbols.size()]);
  return index < kSymbols.size() ? symbol : chain_name(index / kSymbols.size() - 1) + symbol;
}

void name_chains(std::map<int, JoinedCopy>& copies) {
  std::set<std::string> used = {""};
  for (auto& [number, copy] : copies) {
    for (const gemmi::Chain& chain : copy.model.chains) {
      if (used.insert(chain.name).second) copy.new_names[chain.name] = chain.name;
    }
  }
  std::size_t next = 0;
  for (auto& [number, copy] : copies) {
    for (const gemmi::Chain& chain : copy.model.chains) {
      if (copy.new_names.contains(chain.name)) continue;
      while (used.contains(chain_name(next))) ++next;
      copy.new_names[chain.name] = chain_name(next++);
    }
  }
}

}  // namespace

Assembly assemble(std::span<const PlacedBody> bodies, const gemmi::UnitCell& cell,
                  const gemmi::SpaceGroup& group, AtomSet atoms) {
  std::map<int, JoinedCopy> copies;
  for (const PlacedBody& body : bodies) add_part(body, atoms, copies[body.copy]);
  for (auto& [number, copy] : copies) restore_order(copy.model);
  name_chains(copies);

  Assembly assembly{std::make_shared<gemmi::Structure>(), {}};
  gemmi::Structure& structure = *assembly.structure;
  structure.name = "model";
  structure.cell.set(cell.a, cell.b, cell.c, cell.alpha, cell.beta, cell.gamma);
  structure.spacegroup_hm = group.xhm();
  structure.setup_cell_images();
  gemmi::Model& model = structure.models.emplace_back(1);
  std::vector<const gemmi::Structure*> sources;
  int last_serial = 0;
  for (auto& [number, copy] : copies) {
    add_records(copy, structure);
    add_descriptions(copy, copies.size() == 1, structure);
    std::map<int, std::vector<int>> bonds = copy.source->conect_map;
    last_serial = renumber_atoms(copy.model, bonds, last_serial, true);
    structure.conect_map.merge(bonds);
    assembly.chains_of_copy.resize(number + 1);
    for (gemmi::Chain& chain : copy.model.chains) {
      sources.push_back(copy.source);
      chain.name = copy.new_names.at(chain.name);
      assembly.chains_of_copy[number].push_back(chain.name);
      model.chains.push_back(std::move(chain));
    }
  }
  set_entities(structure, sources);
  return assembly;
}

}  // namespace sixfold

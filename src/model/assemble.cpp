// Turns placed bodies into the structure that is written out.
#include <algorithm>
#include <map>
#include <set>

#include <gemmi/modify.hpp>
#include <gemmi/polyheur.hpp>

#include "preparation.hpp"
#include "sixfold/model/placement.hpp"

namespace sixfold {
namespace {

/// A shift does not take an atom's B, along any direction, below this.
constexpr double kLeastB = 1;
/// Longer than any covalent bond or metal coordination.
constexpr double kLongestLink = 3.5;

struct Copy {
  const gemmi::Structure* source = nullptr;
  gemmi::Model model;
  std::map<std::string, std::string> new_names;
};

void shift_b(gemmi::Atom& atom, double shift) {
  if (shift == 0) return;
  double least = atom.b_iso;
  if (atom.aniso.nonzero()) least = std::ranges::min(atom.aniso.calculate_eigenvalues()) * gemmi::u_to_b();
  shift = std::max(shift, std::min(kLeastB - least, 0.0));
  atom.b_iso += static_cast<float>(shift);
  if (atom.aniso.nonzero()) atom.aniso = atom.aniso.added_kI(static_cast<float>(shift / gemmi::u_to_b()));
}

void add_part(const PlacedBody& placed, Copy& copy) {
  const Body& body = *placed.placement.body;
  copy.source = body.atoms.get();
  gemmi::Model part = body.atoms->models[0];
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

void name_chains(std::map<int, Copy>& copies) {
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

/// Keeps the links and cis peptides that lie within the copy. Links to its old crystal's mates do not.
void add_links(const Copy& copy, gemmi::Structure& structure) {
  const auto rename = [&](gemmi::AtomAddress& address) {
    address.chain_name = copy.new_names.at(address.chain_name);
  };
  for (gemmi::Connection link : copy.source->connections) {
    const gemmi::Atom* first = copy.model.find_cra(link.partner1, true).atom;
    const gemmi::Atom* second = copy.model.find_cra(link.partner2, true).atom;
    if (first == nullptr || second == nullptr || link.asu == gemmi::Asu::Different) continue;
    if (first->pos.dist(second->pos) > kLongestLink) continue;
    rename(link.partner1);
    rename(link.partner2);
    link.name = "link" + std::to_string(structure.connections.size() + 1);
    structure.connections.push_back(std::move(link));
  }
  const auto present = [&](const gemmi::AtomAddress& address) {
    return copy.model.find_cra(address, true).residue != nullptr;
  };
  for (gemmi::CisPep peptide : copy.source->cispeps) {
    if (peptide.model_num > 1 || !present(peptide.partner_c) || !present(peptide.partner_n)) continue;
    rename(peptide.partner_c);
    rename(peptide.partner_n);
    structure.cispeps.push_back(std::move(peptide));
  }
}

/// Entities are made afresh, since two files may use one name for different things. Sequences carry over.
void set_entities(gemmi::Structure& structure, const std::vector<const gemmi::Entity*>& source_of_chain) {
  gemmi::assign_subchains(structure, true, false);
  gemmi::ensure_entities(structure);
  for (std::size_t n = 0; n < source_of_chain.size(); ++n) {
    gemmi::Entity* entity = structure.get_entity_of(structure.models[0].chains[n].get_polymer());
    if (entity != nullptr && source_of_chain[n] != nullptr) {
      entity->full_sequence = source_of_chain[n]->full_sequence;
    }
  }
  gemmi::deduplicate_entities(structure);
}

}  // namespace

Assembly assemble(std::span<const PlacedBody> bodies, const gemmi::UnitCell& cell,
                  const gemmi::SpaceGroup& group) {
  std::map<int, Copy> copies;
  for (const PlacedBody& body : bodies) add_part(body, copies[body.copy]);
  for (auto& [number, copy] : copies) restore_order(copy.model);
  name_chains(copies);

  Assembly assembly{std::make_shared<gemmi::Structure>(), {}};
  gemmi::Structure& structure = *assembly.structure;
  structure.name = "model";
  gemmi::Model& model = structure.models.emplace_back(1);
  std::vector<const gemmi::Entity*> entities;
  for (auto& [number, copy] : copies) {
    add_links(copy, structure);
    assembly.chains_of_copy.resize(number + 1);
    for (gemmi::Chain& chain : copy.model.chains) {
      entities.push_back(copy.source->get_entity_of(std::as_const(chain).get_polymer()));
      chain.name = copy.new_names.at(chain.name);
      assembly.chains_of_copy[number].push_back(chain.name);
      model.chains.push_back(std::move(chain));
    }
  }
  set_entities(structure, entities);
  gemmi::assign_serial_numbers(structure);
  structure.cell.set(cell.a, cell.b, cell.c, cell.alpha, cell.beta, cell.gamma);
  structure.spacegroup_hm = group.xhm();
  structure.setup_cell_images();
  return assembly;
}

}  // namespace sixfold

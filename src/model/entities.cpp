// The labels of PDBx for an assembled model. They are made afresh, since two files may use one name for
// different things, but those of an mmCIF file are kept where they are free.
#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include <gemmi/align.hpp>
#include <gemmi/polyheur.hpp>

#include "records.hpp"

namespace sixfold {
namespace {

/// A polymer, an oligosaccharide, a ligand, or a run of waters.
struct Subchain {
  gemmi::ResidueSpan residues;
  std::string name;
  gemmi::Entity entity;
};

bool is_same_subchain(const gemmi::Residue& a, const gemmi::Residue& b, bool labelled) {
  if (a.entity_type != b.entity_type || (labelled && a.subchain != b.subchain)) return false;
  return a.entity_type != gemmi::EntityType::NonPolymer || a.seqid == b.seqid;
}

bool has_label_seq(const gemmi::ResidueSpan& polymer) {
  return std::ranges::all_of(polymer, [](const gemmi::Residue& r) { return r.label_seq.has_value(); });
}

/// A polymer is left with no label_seq_id unless each of its residues has a place in its sequence.
void place_in_sequence(Subchain& subchain) {
  const auto clear = [&] {
    for (gemmi::Residue& residue : subchain.residues) residue.label_seq.reset();
  };
  if (subchain.entity.entity_type != gemmi::EntityType::Polymer) {
    clear();
    return;
  }
  if (subchain.entity.polymer_type == gemmi::PolymerType::Unknown)
    subchain.entity.polymer_type = gemmi::check_polymer_type(subchain.residues);
  if (has_label_seq(subchain.residues) && !subchain.entity.full_sequence.empty()) return;
  clear();
  gemmi::assign_label_seq_to_polymer(subchain.residues, &subchain.entity, false);
  if (!has_label_seq(subchain.residues)) clear();
}

void add_subchains(gemmi::Chain& chain, const gemmi::Structure& source, std::vector<Subchain>& subchains) {
  const bool labelled = source.input_format == gemmi::CoorFormat::Mmcif;
  std::vector<gemmi::Residue>& residues = chain.residues;
  for (std::size_t begin = 0, end = 0; begin < residues.size(); begin = end) {
    const gemmi::Residue& first = residues[begin];
    while (end < residues.size() && is_same_subchain(first, residues[end], labelled)) ++end;
    Subchain& subchain = subchains.emplace_back();
    subchain.residues = gemmi::ResidueSpan(residues, &residues[begin], end - begin);
    const gemmi::Entity* given = gemmi::find_entity_of_subchain(first.subchain, source.entities);
    if (given != nullptr && given->entity_type == first.entity_type) subchain.entity = *given;
    subchain.entity.entity_type = first.entity_type;
    subchain.entity.subchains.clear();
    if (labelled) {
      subchain.name = first.subchain;
    } else {
      subchain.entity.name.clear();
    }
    place_in_sequence(subchain);
  }
}

/// Equal for subchains of one entity.
auto chemistry_of(const Subchain& subchain) {
  std::vector<std::string> names = subchain.entity.full_sequence;
  for (const gemmi::Entity::DbRef& reference : subchain.entity.dbrefs) {
    names.insert(names.end(),
                 {reference.accession_code, reference.seq_begin.str(), reference.db_begin.str()});
  }
  if (subchain.entity.entity_type != gemmi::EntityType::Water && !has_label_seq(subchain.residues)) {
    for (const gemmi::Residue& residue : subchain.residues) names.push_back(residue.name);
  }
  return std::tuple(subchain.entity.entity_type, std::move(names));
}

/// Names that are empty or repeated get the first of `candidate(0)`, `candidate(1)`… that is free.
template <typename Item, typename Candidate>
void make_names_unique(std::vector<Item>& items, const Candidate& candidate) {
  std::set<std::string> used = {""};
  for (Item& item : items) {
    if (!used.insert(item.name).second) item.name.clear();
  }
  std::size_t next = 0;
  for (Item& item : items) {
    while (item.name.empty()) {
      if (const std::string name = candidate(next++); !used.contains(name)) item.name = name;
    }
  }
}

/// A…Z, AA, BA…, as the wwPDB has them.
std::string subchain_name(std::size_t index) {
  const std::string letter(1, static_cast<char>('A' + index % 26));
  return index < 26 ? letter : letter + subchain_name(index / 26 - 1);
}

}  // namespace

void set_entities(gemmi::Structure& structure, std::span<const gemmi::Structure* const> sources) {
  std::vector<Subchain> subchains;
  for (std::size_t n = 0; n < sources.size(); ++n)
    add_subchains(structure.models[0].chains[n], *sources[n], subchains);
  make_names_unique(subchains, subchain_name);

  std::map<decltype(chemistry_of(subchains[0])), std::size_t> known;
  std::vector<std::size_t> entity_of_subchain;
  for (const Subchain& subchain : subchains) {
    const auto [entry, is_new] = known.emplace(chemistry_of(subchain), structure.entities.size());
    if (is_new) structure.entities.push_back(subchain.entity);
    structure.entities[entry->second].subchains.push_back(subchain.name);
    entity_of_subchain.push_back(entry->second);
  }
  make_names_unique(structure.entities, [](std::size_t index) { return std::to_string(index + 1); });
  for (std::size_t n = 0; n < subchains.size(); ++n) {
    for (gemmi::Residue& residue : subchains[n].residues) {
      residue.subchain = subchains[n].name;
      residue.entity_id = structure.entities[entity_of_subchain[n]].name;
    }
  }
}

}  // namespace sixfold

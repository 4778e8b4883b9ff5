#include <algorithm>
#include <array>
#include <map>
#include <set>

#include <fmt/format.h>

#include "sixfold/core/errors.hpp"
#include "steps.hpp"

namespace sixfold::refine {
namespace {

using AtomId = gemmi::Restraints::AtomId;

/// A bond that is longer than this is no error of refinement's size, in Å.
constexpr double kLongestMendableBond = 6;

/// Dictionaries list a torsion for every bond. Those round single bonds are mostly one conformer's, not a
/// law.
bool is_binding(const gemmi::Restraints::Torsion& torsion) {
  const std::string& label = torsion.label;
  if (!(torsion.esd > 0) || !std::isfinite(torsion.value)) return false;
  return label == "standard" || label == "omega" || label.starts_with("sp2_sp2") ||
         (label.starts_with("chi") && torsion.period == 3);
}

/// Puts the restraints of a residue, or of a link between two, on one conformer.
struct ConformerTerms {
  const AtomList& atoms;
  RestraintTables& tables;
  std::array<int, 2> residues;
  std::array<char, 2> altlocs;
  bool first_conformer;  ///< Terms on atoms that all conformers share are added with the first.
  int image = -1;

  int find(const AtomId& id) const {
    const int side = id.comp == 2 ? 1 : 0;
    return atoms.find(residues[side], id.atom, altlocs[side]);
  }

  bool is_new(std::span<const int> found) const {
    return first_conformer || std::ranges::any_of(found, [&](int i) { return atoms[i].altloc != '\0'; });
  }

  /// Null if an atom is missing.
  Term* add(TermKind kind, std::initializer_list<const AtomId*> ids, double target, double sigma) const {
    std::array<int, 4> found{};
    std::size_t count = 0;
    unsigned in_image = 0;
    for (const AtomId* id : ids) {
      if (image >= 0 && id->comp == 2) in_image |= 1U << count;
      found[count] = find(*id);
      if (found[count++] < 0) return nullptr;
    }
    if (!is_new({found.data(), count})) return nullptr;
    Term& term = tables.terms.emplace_back(make_term(kind, {found.data(), count}, target, sigma));
    term.in_image = static_cast<std::uint8_t>(in_image);
    term.image = std::max(image, 0);
    return &term;
  }

  void add_all(const gemmi::Restraints& restraints) const;
};

/// A link's centre has some of its bonds and angles in the monomer, and is taken for a tetrahedral carbon.
double ideal_volume(const gemmi::Restraints& restraints, const gemmi::Restraints::Chirality& centre) {
  const auto bond = [&](const AtomId& to) {
    const auto found = restraints.find_bond(centre.id_ctr, to);
    return found == restraints.bonds.end() ? 1.48 : found->value;
  };
  const auto angle = [&](const AtomId& a, const AtomId& b) {
    const auto found = restraints.find_angle(a, centre.id_ctr, b);
    return found == restraints.angles.end() ? 109.5 : found->value;
  };
  const double volume = gemmi::chiral_abs_volume(bond(centre.id1), bond(centre.id2), bond(centre.id3),
                                                 angle(centre.id1, centre.id2), angle(centre.id2, centre.id3),
                                                 angle(centre.id3, centre.id1));
  return centre.sign == gemmi::ChiralityType::Negative ? -volume : volume;
}

void ConformerTerms::add_all(const gemmi::Restraints& restraints) const {
  for (const auto& bond : restraints.bonds) {
    if (bond.esd > 0 && bond.value > 0) add(TermKind::Bond, {&bond.id1, &bond.id2}, bond.value, bond.esd);
  }
  for (const auto& angle : restraints.angles) {
    if (!(angle.esd > 0 && angle.value > 0)) continue;
    add(TermKind::Angle, {&angle.id1, &angle.id2, &angle.id3}, angle.radians(), gemmi::rad(angle.esd));
  }
  for (const auto& torsion : restraints.torsions) {
    if (!is_binding(torsion)) continue;
    Term* term = add(TermKind::Torsion, {&torsion.id1, &torsion.id2, &torsion.id3, &torsion.id4},
                     gemmi::rad(torsion.value), gemmi::rad(torsion.esd));
    if (term != nullptr) term->period = static_cast<std::uint8_t>(std::clamp(torsion.period, 1, 12));
  }
  for (const auto& centre : restraints.chirs) {
    // A centre of either hand is left to its angles.
    if (centre.sign == gemmi::ChiralityType::Both) continue;
    add(TermKind::Chirality, {&centre.id_ctr, &centre.id1, &centre.id2, &centre.id3},
        ideal_volume(restraints, centre), kChiralSigma);
  }
  if (image >= 0) return;
  std::vector<int> found;
  for (const auto& plane : restraints.planes) {
    found.clear();
    for (const AtomId& id : plane.ids) found.push_back(find(id));
    std::erase(found, -1);
    if (found.size() > 3 && is_new(found)) add_plane(tables, found, plane.esd > 0 ? plane.esd : 0.02);
  }
}

/// A monomer as its links change it.
gemmi::Restraints linked_monomer(const AtomList& atoms, const Dictionary& dictionary, int residue,
                                 std::span<const Link* const> links) {
  const std::string& name = atoms.residues[residue].source->name;
  gemmi::ChemComp monomer = dictionary.entries.monomers.at(name);
  std::set<std::string> applied;
  for (const Link* link : links) {
    const int side = atoms[link->first].residue == residue ? 0 : 1;
    if (link->standard && dictionary.origins.at(name).source != Dictionary::Source::BuiltIn) {
      adapt_to_link(monomer.rt, *link->standard, side);
    }
    if (link->described == nullptr) continue;
    const std::string& id = side == 0 ? link->described->side1.mod : link->described->side2.mod;
    const gemmi::ChemMod* change = dictionary.entries.get_mod(id);
    if (change == nullptr || !applied.insert(id).second) continue;
    try {
      change->apply_to(monomer, gemmi::ChemComp::Group::Null);
    } catch (const std::runtime_error& error) {
      throw InputError(fmt::format("{}: the dictionary's modification {} does not fit it ({})",
                                   atoms.residue_label(residue), id, error.what()));
    }
  }
  return std::move(monomer.rt);
}

void add_residue_terms(const AtomList& atoms, int residue, const gemmi::Restraints& restraints,
                       RestraintTables& tables) {
  const std::string& altlocs = atoms.residues[residue].altlocs;
  // A string ends in '\0', the altloc of a residue with one conformer.
  for (std::size_t i = 0; i < std::max<std::size_t>(altlocs.size(), 1); ++i) {
    ConformerTerms{atoms, tables, {residue, residue}, {altlocs[i], altlocs[i]}, i == 0}.add_all(restraints);
  }
}

void add_link_terms(const AtomList& atoms, const Link& link, RestraintTables& tables) {
  const gemmi::Restraints& restraints = link.standard ? standard_link(*link.standard) : link.described->rt;
  const ListedAtom& a = atoms[link.first];
  const ListedAtom& b = atoms[link.second];
  ConformerTerms terms{atoms, tables, {a.residue, b.residue}, {a.altloc, b.altloc}, true};
  if (link.image) {
    terms.image = static_cast<int>(tables.link_images.size());
    tables.link_images.push_back(to_floats(*link.image));
  }
  std::string altlocs = atoms.residues[a.residue].altlocs;
  for (const char altloc : atoms.residues[b.residue].altlocs) {
    if (altlocs.find(altloc) == std::string::npos) altlocs += altloc;
  }
  if (a.altloc != '\0' || b.altloc != '\0' || altlocs.empty()) altlocs = {std::max(a.altloc, b.altloc)};
  for (const char altloc : altlocs) {
    terms.altlocs = {a.altloc != '\0' ? a.altloc : altloc, b.altloc != '\0' ? b.altloc : altloc};
    terms.add_all(restraints);
    terms.first_conformer = false;
  }
}

void check_bond_lengths(const AtomList& atoms, const RestraintTables& tables) {
  for (const Term& term : tables.terms) {
    if (term.kind != TermKind::Bond || term.in_image != 0) continue;
    const double length = atoms.distance(term.atoms[0], term.atoms[1]);
    if (length > 0.01 && length < kLongestMendableBond) continue;
    throw InputError(
        fmt::format("{} cannot be restrained: its bond {}-{} is {:.1f} Å long; mend or delete it",
                    atoms.residue_label(atoms[term.atoms[0]].residue), atoms[term.atoms[0]].name,
                    atoms[term.atoms[1]].name, length));
  }
}

}  // namespace

void add_dictionary_terms(const AtomList& atoms, const Dictionary& dictionary, std::span<const Link> links,
                          RestraintTables& tables) {
  std::map<int, std::vector<const Link*>> changing_links;
  for (const Link& link : links) {
    if (!link.standard && link.described == nullptr) continue;
    for (const int atom : {link.first, link.second}) {
      if (!atoms[atom].described) continue;
      const Dictionary::Source source = dictionary.origins.at(atoms.residue_of(atom).source->name).source;
      if (link.described != nullptr || source != Dictionary::Source::BuiltIn) {
        changing_links[atoms[atom].residue].push_back(&link);
      }
    }
  }
  for (int r = 0; r < std::ssize(atoms.residues); ++r) {
    const ListedResidue& residue = atoms.residues[r];
    const auto first = atoms.atoms.begin() + residue.first;
    if (std::none_of(first, atoms.atoms.begin() + residue.end, std::mem_fn(&ListedAtom::described))) continue;
    if (const auto found = changing_links.find(r); found != changing_links.end()) {
      add_residue_terms(atoms, r, linked_monomer(atoms, dictionary, r, found->second), tables);
    } else {
      add_residue_terms(atoms, r, dictionary.entries.monomers.at(residue.source->name).rt, tables);
    }
  }
  for (const Link& link : links) {
    if (link.standard || link.described != nullptr) add_link_terms(atoms, link, tables);
  }
  check_bond_lengths(atoms, tables);
}

}  // namespace sixfold::refine

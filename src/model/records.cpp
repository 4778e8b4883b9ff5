#include "records.hpp"

#include <algorithm>
#include <limits>
#include <set>
#include <utility>

#include "preparation.hpp"
#include "sixfold/core/descriptions.hpp"

namespace sixfold {
namespace {

/// Longer than any covalent bond or metal coordination.
constexpr double kLongestLink = 3.5;
/// How far the fitting of rigid bodies may stretch a link that was long already.
constexpr double kLinkStretch = 1;

/// Makes `address` that of the copy's residue in the output. False if the copy lacks it.
bool follow(const JoinedCopy& copy, gemmi::AtomAddress& address) {
  const gemmi::Residue* residue = copy.model.find_cra(address, true).residue;
  if (residue == nullptr) return false;
  address.chain_name = copy.new_names.at(address.chain_name);
  address.res_id.segment = residue->segment;
  return true;
}

/// `name`, or else `stem` with the first number that makes it free.
template <typename Record>
std::string free_name(const std::vector<Record>& records, std::string name, const std::string& stem) {
  const auto taken = [&] { return std::ranges::find(records, name, &Record::name) != records.end(); };
  for (std::size_t n = records.size() + 1; name.empty() || taken(); ++n) name = stem + std::to_string(n);
  return name;
}

/// Sets the link's length and side to those of the nearest image, on the side that it names if that is
/// within `limit`. False if neither is.
bool measure(gemmi::Connection& link, const gemmi::Model& model, const gemmi::UnitCell& cell, double limit) {
  const gemmi::Atom* first = model.find_cra(link.partner1, true).atom;
  const gemmi::Atom* second = model.find_cra(link.partner2, true).atom;
  if (first == nullptr || second == nullptr) return false;
  const double direct = first == second ? INFINITY : first->pos.dist(second->pos);
  const double to_mate = cell.is_crystal()
                             ? cell.find_nearest_image(first->pos, second->pos, gemmi::Asu::Different).dist()
                             : INFINITY;
  const bool across =
      link.asu == gemmi::Asu::Different ? to_mate <= limit : direct > limit && to_mate <= limit;
  if (!across && direct > limit) return false;
  link.asu = across ? gemmi::Asu::Different : gemmi::Asu::Same;
  link.reported_distance = across ? to_mate : direct;
  return true;
}

/// A link holds while its atoms stay in reach: one to a symmetry mate, only if the packing is the same.
void add_links(const JoinedCopy& copy, gemmi::Structure& structure) {
  for (gemmi::Connection link : copy.source->connections) {
    if (!measure(link, copy.model, structure.cell,
                 std::max(kLongestLink, link.reported_distance + kLinkStretch)))
      continue;
    follow(copy, link.partner1);
    follow(copy, link.partner2);
    link.name = free_name(structure.connections, link.name, "link");
    structure.connections.push_back(std::move(link));
  }
}

void add_sheets(const JoinedCopy& copy, gemmi::Structure& structure) {
  for (const gemmi::Sheet& given : copy.source->sheets) {
    gemmi::Sheet sheet(free_name(structure.sheets, given.name, ""));
    bool follows_a_gap = false;
    for (gemmi::Sheet::Strand strand : given.strands) {
      const bool present = follow(copy, strand.start) && follow(copy, strand.end);
      // A strand's sense and register refer to the one before it.
      if (follows_a_gap) strand.sense = 0;
      if (follows_a_gap || !follow(copy, strand.hbond_atom1) || !follow(copy, strand.hbond_atom2))
        strand.hbond_atom1 = strand.hbond_atom2 = {};
      follows_a_gap = !present;
      if (present) sheet.strands.push_back(std::move(strand));
    }
    if (!sheet.strands.empty()) structure.sheets.push_back(std::move(sheet));
  }
}

}  // namespace

std::vector<gemmi::Connection> measured_links(const gemmi::Structure& structure) {
  std::vector<gemmi::Connection> links = structure.connections;
  for (gemmi::Connection& link : links) {
    if (measure(link, structure.models[0], structure.cell, kLongestLink + kLinkStretch)) continue;
    // A long link within the model is the user's to keep.
    if (link.asu == gemmi::Asu::Different ||
        !measure(link, structure.models[0], {}, std::numeric_limits<double>::max()))
      link.reported_distance = 0;
  }
  return links;
}

int renumber_atoms(gemmi::Model& model, std::map<int, std::vector<int>>& bonds, int last, bool count_ter) {
  std::map<int, const gemmi::Atom*> bonded;
  for (const auto& [serial, partners] : bonds) {
    bonded[serial] = nullptr;
    for (const int partner : partners) bonded[partner] = nullptr;
  }
  std::set<int> ambiguous;
  for (gemmi::Chain& chain : model.chains) {
    for (gemmi::Residue& residue : chain.residues) {
      for (gemmi::Atom& atom : residue.atoms) {
        const auto found = bonded.find(atom.serial);
        if (found != bonded.end() && std::exchange(found->second, &atom) != nullptr)
          ambiguous.insert(atom.serial);
        atom.serial = ++last;
      }
      const bool ends = &residue == &chain.residues.back() || !in_polymer(*(&residue + 1));
      if (count_ter && in_polymer(residue) && ends) ++last;
    }
  }
  for (const int serial : ambiguous) bonded[serial] = nullptr;
  for (const auto& [serial, partners] : std::exchange(bonds, {})) {
    for (const int partner : partners) {
      const gemmi::Atom* first = bonded[serial];
      const gemmi::Atom* second = bonded[partner];
      if (first != nullptr && second != nullptr && first->pos.dist(second->pos) <= kLongestLink)
        bonds[first->serial].push_back(second->serial);
    }
  }
  return last;
}

void add_descriptions(const JoinedCopy& copy, bool alone, gemmi::Structure& structure) {
  for (const auto& entry : copy.source->info) {
    if (entry.first.starts_with(kAboutResidue) || (alone && entry.first.starts_with(kAboutMolecule)))
      structure.info.insert(entry);
  }
}

void add_records(const JoinedCopy& copy, gemmi::Structure& structure) {
  add_links(copy, structure);
  for (gemmi::CisPep peptide : copy.source->cispeps) {
    if (peptide.model_num != 0 && peptide.model_num != copy.source->models[0].num) continue;
    peptide.model_num = structure.models[0].num;
    if (follow(copy, peptide.partner_c) && follow(copy, peptide.partner_n))
      structure.cispeps.push_back(std::move(peptide));
  }
  for (gemmi::Helix helix : copy.source->helices) {
    if (follow(copy, helix.start) && follow(copy, helix.end)) structure.helices.push_back(std::move(helix));
  }
  add_sheets(copy, structure);
  for (gemmi::ModRes modified : copy.source->mod_residues) {
    gemmi::AtomAddress address(modified.chain_name, modified.res_id, "");
    if (!follow(copy, address)) continue;
    modified.chain_name = address.chain_name;
    structure.mod_residues.push_back(std::move(modified));
  }
}

}  // namespace sixfold

#include "links.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <span>
#include <tuple>
#include <unordered_map>
#include <utility>

#include <fmt/format.h>
#include <gemmi/calculate.hpp>

namespace sixfold::refine {
namespace {

/// By how much a bond may exceed the covalent radii, in Å: when only the distance speaks for it; between
/// residues that follow each other; and when the numbering or a record does too. The last is still short of
/// the gap that one missing residue leaves.
constexpr double kStretchOfFoundBond = 0.3;
constexpr double kStretchAlongChain = 0.55;
constexpr double kStretchOfExpectedBond = 1.45;
/// Free cysteines come no closer than 3.3 Å.
constexpr double kLongestFoundDisulfide = 3.0;

class LinkFinder {
 public:
  LinkFinder(const AtomList& atoms, const Dictionary& dictionary, std::vector<std::string>& notes)
      : atoms_(atoms), dictionary_(dictionary), notes_(notes) {}

  void follow_chains();
  void follow_records(const gemmi::Structure& structure);
  void find_disulfides();
  void find_unrecorded();

  std::vector<Link> links;

 private:
  void join_in_chain(int before, int after);
  void follow_record(const gemmi::Connection& record, int a, int b);
  /// False if they are already linked.
  bool add(int a, int b, const gemmi::NearestImage& image = {});
  std::optional<StandardLink> standard_kind(int a, int b) const;
  StandardLink peptide_kind(int c, int n) const;
  void look_up(Link& link) const;
  gemmi::NearestImage nearest(int a, int b, gemmi::Asu asu = gemmi::Asu::Any) const {
    return atoms_.cell.find_nearest_image(atoms_[a].pos, atoms_[b].pos, a == b ? gemmi::Asu::Different : asu);
  }

  const AtomList& atoms_;
  const Dictionary& dictionary_;
  std::vector<std::string>& notes_;
  std::set<std::pair<int, int>> linked_;
};

StandardLink LinkFinder::peptide_kind(int c, int n) const {
  const auto monomer = dictionary_.entries.monomers.find(atoms_.residue_of(n).source->name);
  const bool proline = monomer != dictionary_.entries.monomers.end() &&
                       monomer->second.group == gemmi::ChemComp::Group::PPeptide;
  const char altloc = atoms_[c].altloc != '\0' ? atoms_[c].altloc : atoms_[n].altloc;
  const int before = atoms_.find(atoms_[c].residue, "CA", altloc);
  const int after = atoms_.find(atoms_[n].residue, "CA", altloc);
  bool cis = false;
  if (before >= 0 && after >= 0) {
    // One bond in 3,000 is cis unless a proline follows, so a twisted one is taken for trans.
    const double omega =
        gemmi::calculate_dihedral(atoms_[before].pos, atoms_[c].pos, atoms_[n].pos, atoms_[after].pos);
    cis = std::abs(omega) < gemmi::rad(proline ? 90 : 45) && atoms_.distance(before, after) < 3.35;
  }
  if (proline) return cis ? StandardLink::ProlineCis : StandardLink::ProlineTrans;
  return cis ? StandardLink::Cis : StandardLink::Trans;
}

std::optional<StandardLink> LinkFinder::standard_kind(int a, int b) const {
  const std::string& first = atoms_[a].name;
  const std::string& second = atoms_[b].name;
  if (first == "C" && second == "N") return peptide_kind(a, b);
  if (first == "O3'" && second == "P") return StandardLink::Phosphodiester;
  if (first == "SG" && second == "SG") return StandardLink::Disulfide;
  return std::nullopt;
}

void LinkFinder::look_up(Link& link) const {
  const ListedAtom& a = atoms_[link.first];
  const ListedAtom& b = atoms_[link.second];
  if (a.is_metal() || b.is_metal()) return;
  const auto [described, inverted, first_aliases, second_aliases] =
      dictionary_.entries.match_link(*atoms_.residues[a.residue].source, a.name, a.altloc,
                                     *atoms_.residues[b.residue].source, b.name, b.altloc);
  if (described == nullptr || first_aliases != nullptr || second_aliases != nullptr) return;
  link.described = described;
  if (inverted) std::swap(link.first, link.second);
}

bool LinkFinder::add(int a, int b, const gemmi::NearestImage& image) {
  if (!linked_.emplace(std::min(a, b), std::max(a, b)).second) return false;
  Link link{a, b, standard_kind(a, b)};
  if (!link.standard) link = {b, a, standard_kind(b, a)};
  if (!link.standard) look_up(link);
  if (!image.same_asu()) {
    const gemmi::Transform moves_b = atoms_.transform_to(image);
    link.image = link.second == b ? moves_b : moves_b.inverse();
  }
  links.push_back(link);
  return true;
}

void LinkFinder::join_in_chain(int before, int after) {
  const ListedResidue& first = atoms_.residues[before];
  const ListedResidue& second = atoms_.residues[after];
  const int step = second.source->seqid.num.value - first.source->seqid.num.value;
  const bool in_sequence = (step == 0 || step == 1) && standard_residue(first.source->name) != nullptr &&
                           standard_residue(second.source->name) != nullptr;
  const double stretch = in_sequence ? kStretchOfExpectedBond : kStretchAlongChain;
  for (int a = first.first; a < first.end; ++a) {
    if (atoms_[a].name != "C" && atoms_[a].name != "O3'") continue;
    const std::string_view partner = atoms_[a].name == "C" ? "N" : "P";
    for (int b = second.first; b < second.end; ++b) {
      if (atoms_[b].name != partner || !atoms_.coexist(a, b)) continue;
      if (atoms_.distance(a, b) < atoms_.bond_length(a, b) + stretch) add(a, b);
    }
  }
}

void LinkFinder::follow_chains() {
  // Residues with one number are alternatives, and each is joined to each of the group before.
  int group_before = 0;
  int group = 0;
  for (int r = 1; r < std::ssize(atoms_.residues); ++r) {
    const ListedResidue& residue = atoms_.residues[r];
    const ListedResidue& last = atoms_.residues[r - 1];
    if (residue.chain->name != last.chain->name) {
      group_before = group = r;
    } else if (residue.source->seqid != last.source->seqid || residue.altlocs.empty()) {
      group_before = std::exchange(group, r);
    }
    for (int before = group_before; before < group; ++before) join_in_chain(before, r);
  }
}

void LinkFinder::follow_record(const gemmi::Connection& record, int a, int b) {
  // A placed model's records may come from another crystal, so the distance decides which mate is meant.
  const double longest = atoms_.bond_length(a, b) + kStretchOfExpectedBond;
  const bool direct = a != b && record.asu != gemmi::Asu::Different && atoms_.distance(a, b) < longest;
  const gemmi::NearestImage image = nearest(a, b, direct ? gemmi::Asu::Same : gemmi::Asu::Any);
  if (image.dist() < longest) {
    add(a, b, image);
  } else {
    notes_.push_back(fmt::format("The link from {} to {} is ignored: they are {:.1f} Å apart.",
                                 atoms_.atom_label(a), atoms_.atom_label(b), image.dist()));
  }
}

void LinkFinder::follow_records(const gemmi::Structure& structure) {
  if (structure.connections.empty()) return;
  const auto key = [](const std::string& chain, const gemmi::ResidueId& id) {
    return chain + ' ' + id.seqid.str() + ' ' + id.name;
  };
  std::unordered_map<std::string, const ListedResidue*> residues;
  for (const ListedResidue& residue : atoms_.residues) {
    residues.emplace(key(residue.chain->name, *residue.source), &residue);
  }
  const auto atoms_at = [&](const gemmi::AtomAddress& address) {
    std::vector<int> named;
    const auto found = residues.find(key(address.chain_name, address.res_id));
    if (found == residues.end()) return named;
    for (int i = found->second->first; i < found->second->end; ++i) {
      const bool fits = gemmi::is_same_conformer(atoms_[i].altloc, address.altloc);
      if (fits && atoms_[i].source->name == address.atom_name) named.push_back(i);
    }
    return named;
  };
  for (const gemmi::Connection& record : structure.connections) {
    if (record.type == gemmi::Connection::Hydrog) continue;
    for (const int a : atoms_at(record.partner1)) {
      for (const int b : atoms_at(record.partner2)) {
        const bool both_named = record.partner1.altloc != '\0' && record.partner2.altloc != '\0';
        if (both_named || atoms_.coexist(a, b)) follow_record(record, a, b);
      }
    }
  }
}

void LinkFinder::find_disulfides() {
  std::vector<bool> taken(atoms_.size());
  for (const Link& link : links) taken[link.first] = taken[link.second] = true;
  std::vector<int> sulfurs;
  for (int i = 0; i < atoms_.size(); ++i) {
    if (atoms_[i].name == "SG" && atoms_[i].source->element == gemmi::El::S) sulfurs.push_back(i);
  }
  std::vector<std::tuple<double, int, int>> pairs;
  atoms_.for_close_pairs(sulfurs, sulfurs, kLongestFoundDisulfide, true, [&](int a, int b) {
    const double distance = nearest(a, b).dist();
    if (a <= b && distance > 1 && distance < kLongestFoundDisulfide) pairs.emplace_back(distance, a, b);
  });
  std::ranges::sort(pairs);
  // An atom with no alternative may be bonded to each alternative of its partner.
  std::vector<int> partner_residue(atoms_.size(), -1);
  const auto free_for = [&](int a, int b) { return !taken[a] || partner_residue[a] == atoms_[b].residue; };
  for (const auto& [distance, a, b] : pairs) {
    if (!free_for(a, b) || !free_for(b, a) || !add(a, b, nearest(a, b))) continue;
    taken[a] = taken[b] = true;
    partner_residue[a] = atoms_[b].residue;
    partner_residue[b] = atoms_[a].residue;
  }
}

/// Sugars, covalent ligands and the like, in files that have lost their LINK records.
void LinkFinder::find_unrecorded() {
  std::vector<int> candidates;
  std::vector<int> unusual;
  for (const ListedResidue& residue : atoms_.residues) {
    if (residue.end - residue.first == 1) continue;
    const bool standard = standard_residue(residue.source->name) != nullptr;
    for (int i = residue.first; i < residue.end; ++i) {
      if (atoms_[i].is_metal()) continue;
      candidates.push_back(i);
      if (!standard) unusual.push_back(i);
    }
  }
  const std::size_t known = links.size();
  atoms_.for_close_pairs(unusual, candidates, 2.4, false, [&](int a, int b) {
    const double excess = atoms_.distance(a, b) - atoms_.bond_length(a, b);
    const gemmi::Atom& first = *atoms_[a].source;
    const gemmi::Atom& second = *atoms_[b].source;
    const bool alternatives =
        first.occ + second.occ < 1.01 && (first.altloc == '\0' || second.altloc == '\0');
    const bool oxygens = first.element == gemmi::El::O && second.element == gemmi::El::O;
    if (atoms_[a].residue == atoms_[b].residue || alternatives || oxygens) return;
    if (std::abs(excess) < kStretchOfFoundBond) add(a, b);
  });
  if (links.size() == known) return;
  const Link& first = links[known];
  const std::size_t more = links.size() - known - 1;
  notes_.push_back(
      fmt::format("Taken to be bonded, by their distance alone: {} and {}{}.", atoms_.atom_label(first.first),
                  atoms_.atom_label(first.second),
                  more == 0 ? "" : fmt::format(", and {} more such pair{}", more, more == 1 ? "" : "s")));
}

}  // namespace

std::vector<Link> find_links(const gemmi::Structure& structure, const AtomList& atoms,
                             const Dictionary& dictionary, std::vector<std::string>& notes) {
  LinkFinder finder(atoms, dictionary, notes);
  finder.follow_chains();
  finder.follow_records(structure);
  finder.find_disulfides();
  finder.find_unrecorded();
  return std::move(finder.links);
}

void record_disulfides(gemmi::Structure& structure) {
  const AtomList atoms(structure);
  const Dictionary none;
  std::vector<std::string> said_before;
  LinkFinder finder(atoms, none, said_before);
  finder.follow_records(structure);
  const std::size_t recorded = finder.links.size();
  finder.find_disulfides();
  const auto address = [&](int atom) {
    const ListedResidue& residue = atoms.residue_of(atom);
    return gemmi::make_address(*residue.chain, *residue.source, *atoms[atom].source);
  };
  int number = 0;
  for (const Link& link : std::span(finder.links).subspan(recorded)) {
    gemmi::Connection record;
    while (record.name.empty() || structure.find_connection_by_name(record.name) != nullptr)
      record.name = fmt::format("disulf{}", ++number);
    record.type = gemmi::Connection::Disulf;
    record.asu = link.image ? gemmi::Asu::Different : gemmi::Asu::Same;
    record.partner1 = address(link.first);
    record.partner2 = address(link.second);
    structure.connections.push_back(std::move(record));
  }
}

}  // namespace sixfold::refine

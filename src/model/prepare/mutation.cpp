#include "mutation.hpp"

#include <algorithm>
#include <array>
#include <initializer_list>
#include <string_view>
#include <vector>

#include <gemmi/resinfo.hpp>
#include <gemmi/util.hpp>

#include "../preparation.hpp"
#include "alignment.hpp"

namespace sixfold {
namespace {

using AtomNames = std::vector<std::string>;

struct SideChain {
  const char* atoms;  ///< Past CB. Those of one shape correspond in this order.
  char shape = ' ';
};

/// By Letter. Valine's CG2 lies where the first γ atom of isoleucine and threonine does.
constexpr std::array<SideChain, kUnknownLetter + 1> kSideChains{{
    {""},
    {"CG CD NE CZ NH1 NH2"},
    {"CG OD1 ND2", 'D'},
    {"CG OD1 OD2", 'D'},
    {"SG"},
    {"CG CD OE1 NE2", 'E'},
    {"CG CD OE1 OE2", 'E'},
    {""},
    {"CG ND1 CD2 CE1 NE2"},
    {"CG1 CG2 CD1", 'V'},
    {"CG CD1 CD2"},
    {"CG CD CE NZ"},
    {"CG SD CE"},
    {"CG CD1 CD2 CE1 CE2 CZ", 'F'},
    {"CG CD"},
    {"OG"},
    {"OG1 CG2", 'V'},
    {"CG CD1 CD2 NE1 CE2 CE3 CZ2 CZ3 CH2"},
    {"CG CD1 CD2 CE1 CE2 CZ OH", 'F'},
    {"CG2 CG1", 'V'},
    {""},
}};

AtomNames side_chain_of(const std::string& name) {
  return gemmi::split_str_multi(name == "MSE" ? "CG SE CE" : kSideChains[letter_of(name)].atoms, " ");
}

bool is_one_of(const std::string& name, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

std::size_t shared_side_atoms(const std::string& from, const std::string& to) {
  const Letter a = letter_of(from);
  const Letter b = letter_of(to);
  if (a == b || (kSideChains[a].shape != ' ' && kSideChains[a].shape == kSideChains[b].shape))
    return SIZE_MAX;
  return from == "PRO" || to == "PRO" ? 0 : 1;
}

/// At its ideal place on an L-amino acid.
void add_cb(gemmi::Residue& residue) {
  const gemmi::Atom* n = residue.get_n();
  const gemmi::Atom* ca = residue.get_ca();
  const gemmi::Atom* c = residue.get_c();
  if (n == nullptr || ca == nullptr || c == nullptr) return;
  const gemmi::Vec3 from_n = (ca->pos - n->pos).normalized();
  const gemmi::Vec3 from_c = (ca->pos - c->pos).normalized();
  const gemmi::Vec3 offset = (from_n + from_c).normalized() * 0.94 + from_n.cross(from_c).normalized() * 1.21;
  if (offset.has_nan()) return;
  gemmi::Atom cb = *ca;
  cb.name = "CB";
  cb.pos += gemmi::Position(offset);
  residue.atoms.push_back(std::move(cb));
}

void rename_atom(gemmi::Atom& atom, const std::string& name, const gemmi::Atom* bonded) {
  const gemmi::Element element(name == "SE" ? name : name.substr(0, 1));
  if (bonded != nullptr && element != atom.element.elem && atom.pos.dist(bonded->pos) > 0) {
    const double length = element == gemmi::El::S ? 1.81 : element == gemmi::El::O ? 1.42 : 1.53;
    atom.pos = bonded->pos + gemmi::Position((atom.pos - bonded->pos).changed_magnitude(length));
  }
  atom.name = name;
  atom.element = element;
  atom.charge = 0;
}

void mutate_amino_acid(gemmi::Residue& residue, const std::string& name) {
  const AtomNames from = side_chain_of(residue.name);
  const AtomNames to = side_chain_of(name);
  const std::size_t shared = std::min({shared_side_atoms(residue.name, name), from.size(), to.size()});
  const auto place_of = [&](const gemmi::Atom& atom) {
    return static_cast<std::size_t>(std::ranges::find(from, atom.name) - from.begin());
  };
  std::erase_if(residue.atoms, [&](const gemmi::Atom& atom) {
    if (atom.name == "CB") return name == "GLY";
    return !is_one_of(atom.name, {"N", "CA", "C", "O", "OXT"}) && place_of(atom) >= shared;
  });
  const gemmi::Atom* cb = residue.find_atom("CB", '*');
  for (gemmi::Atom& atom : residue.atoms) {
    if (const std::size_t place = place_of(atom); place < shared)
      rename_atom(atom, to[place], to[place][1] == 'G' ? cb : nullptr);
  }
  if (residue.name == "GLY") add_cb(residue);
}

void mutate_nucleotide(gemmi::Residue& residue, const std::string& name) {
  constexpr std::array<const char*, 4> kOutsideRings{"N6", "O2 N4", "O6 N2", "O2 O4"};
  const Letter from = letter_of(residue.name);
  const Letter to = letter_of(name);
  AtomNames base;
  if (from != kUnknownLetter && to != kUnknownLetter && from % 2 == to % 2) {
    base = gemmi::split_str(std::string("N1 C2 N3 C4 C5 C6 N7 C8 N9 ") + kOutsideRings[to], ' ');
    if (to % 2 == 1)
      std::erase_if(base, [](const std::string& a) { return is_one_of(a, {"N7", "C8", "N9"}); });
  }
  const bool deoxy = gemmi::find_tabulated_residue(name).is_dna();
  std::erase_if(residue.atoms, [&](const gemmi::Atom& atom) {
    if (is_one_of(atom.name, {"O2'", "O2*"})) return deoxy;
    const bool in_backbone = atom.name.find_first_of("P'*") != std::string::npos;
    return !in_backbone && !gemmi::in_vector(atom.name, base);
  });
}

}  // namespace

void mutate(gemmi::Residue& residue, const std::string& name) {
  if (residue.name == name) return;
  const gemmi::ResidueInfo& info = gemmi::find_tabulated_residue(name);
  if (info.is_nucleic_acid()) {
    mutate_nucleotide(residue, name);
  } else {
    mutate_amino_acid(residue, name);
  }
  residue.name = name;
  residue.het_flag = info.is_standard() ? 'A' : 'H';
}

}  // namespace sixfold

#include "monomers.hpp"

#include <algorithm>
#include <sstream>
#include <stdexcept>

namespace sixfold::simulation {
namespace {

// An entry reads: atom, three parents (the last is bonded to it), bond length, angle, torsion, and the
// variable torsion that is added (-1 for none). A parent that starts with "-" is in the residue before.
const std::string glycine =
    "N -CA -O -C 1.33 123 180 -1  CA -CA -C N 1.46 121.7 180 -1  C -C N CA 1.52 111.2 0 0 "
    "O N CA C 1.23 120.8 180 1 ";
const std::string alanine = glycine + "CB N C CA 1.53 110.1 122.7 -1 ";
const std::string to_cg = alanine + "CG N CA CB 1.52 114 0 2 ";
const std::string to_cd = to_cg + "CD CA CB CG 1.52 112 0 3 ";
const std::string phenyl = to_cg +
                           "CD1 CA CB CG 1.39 120 90 -1  CD2 CA CB CG 1.39 120 -90 -1 "
                           "CE1 CB CG CD1 1.39 120 180 -1  CE2 CB CG CD2 1.39 120 180 -1 "
                           "CZ CG CD1 CE1 1.39 120 0 -1 ";

const std::string ribose =
    "P -C4' -C3' -O3' 1.61 119.7 0 0  O5' -C3' -O3' P 1.59 104 0 1  OP1 -O3' O5' P 1.48 108 115 -1 "
    "OP2 -O3' O5' P 1.48 108 -115 -1  C5' -O3' P O5' 1.44 120.9 0 2  C4' P O5' C5' 1.51 110.2 0 3 "
    "C3' O5' C5' C4' 1.52 115.5 0 4  O3' C5' C4' C3' 1.42 110.6 82 -1  O4' O5' C5' C4' 1.45 109.2 -118 4 "
    "C2' O4' C4' C3' 1.52 102.6 -36 -1  C1' C3' C4' O4' 1.41 109.6 21 -1  O2' C4' C3' C2' 1.41 110.7 -77 -1 ";
const std::string pyrimidine = ribose +
                               "N1 C4' O4' C1' 1.47 108.5 -118 -1  C2 O4' C1' N1 1.39 118 0 5 "
                               "O2 C1' N1 C2 1.23 120 0 -1  N3 C1' N1 C2 1.36 117 180 -1 "
                               "C4 N1 C2 N3 1.36 123 0 -1  C5 C2 N3 C4 1.43 118 0 -1 "
                               "C6 N3 C4 C5 1.34 119 0 -1 ";
const std::string purine = ribose +
                           "N9 C4' O4' C1' 1.47 108.5 -118 -1  C4 O4' C1' N9 1.37 126.5 0 5 "
                           "C8 O4' C1' N9 1.37 127.5 180 5  N7 C4 N9 C8 1.31 113.5 0 -1 "
                           "C5 N9 C8 N7 1.39 104 0 -1  N3 C1' N9 C4 1.35 126.7 0 -1 "
                           "C2 N9 C4 N3 1.33 111 180 -1  N1 C4 N3 C2 1.36 126.5 0 -1 "
                           "C6 N3 C2 N1 1.37 122 0 -1 ";

Monomer parse_monomer(const char* name, char letter, const std::string& text,
                      const std::array<std::string, 3>& anchor, std::size_t backbone_atoms) {
  std::vector<std::string> names{"-" + anchor[0], "-" + anchor[1], "-" + anchor[2]};
  const auto index_of = [&](const std::string& atom) {
    return static_cast<int>(std::ranges::find(names, atom) - names.begin());
  };
  Monomer monomer{name, letter};
  std::istringstream in(text);
  AtomRule rule;
  std::array<std::string, 3> parents;
  while (in >> rule.name >> parents[0] >> parents[1] >> parents[2] >> rule.bond >> rule.angle_deg >>
         rule.torsion_deg >> rule.variable) {
    std::ranges::transform(parents, rule.parents.begin(), index_of);
    names.push_back(rule.name);
    monomer.atoms.push_back(rule);
  }
  monomer.backbone_atoms = std::min(backbone_atoms, monomer.atoms.size());
  for (int i = 0; i < 3; ++i) monomer.anchor_atoms[i] = index_of(anchor[i]) - 3;
  return monomer;
}

std::vector<Monomer> make_amino_acids() {
  const auto make = [](const char* name, char letter, const std::string& text) {
    return parse_monomer(name, letter, text, {"CA", "C", "O"}, 5);
  };
  return {
      make("GLY", 'G', glycine),
      make("ALA", 'A', alanine),
      make("SER", 'S', alanine + "OG N CA CB 1.42 111 0 2"),
      make("CYS", 'C', alanine + "SG N CA CB 1.81 114 0 2"),
      make("THR", 'T', alanine + "OG1 N CA CB 1.43 109 0 2  CG2 N CA CB 1.52 111 -120 2"),
      make("VAL", 'V', alanine + "CG1 N CA CB 1.52 111 0 2  CG2 N CA CB 1.52 111 123 2"),
      make("ILE", 'I',
           alanine + "CG1 N CA CB 1.53 111 0 2  CG2 N CA CB 1.53 111 -123 2  CD1 CA CB CG1 1.52 114 0 3"),
      make("LEU", 'L', to_cg + "CD1 CA CB CG 1.52 111 0 3  CD2 CA CB CG 1.52 111 123 3"),
      make("ASP", 'D', to_cg + "OD1 CA CB CG 1.25 119 150 3  OD2 CA CB CG 1.25 119 -30 3"),
      make("ASN", 'N', to_cg + "OD1 CA CB CG 1.23 121 150 3  ND2 CA CB CG 1.33 116 -30 3"),
      make("GLU", 'E', to_cd + "OE1 CB CG CD 1.25 119 150 4  OE2 CB CG CD 1.25 119 -30 4"),
      make("GLN", 'Q', to_cd + "OE1 CB CG CD 1.23 121 150 4  NE2 CB CG CD 1.33 116 -30 4"),
      make("MET", 'M', to_cg + "SD CA CB CG 1.81 113 0 3  CE CB CG SD 1.79 101 0 4"),
      make("LYS", 'K', to_cd + "CE CB CG CD 1.52 111 0 4  NZ CG CD CE 1.49 112 0 5"),
      make("ARG", 'R',
           to_cd + "NE CB CG CD 1.46 112 0 4  CZ CG CD NE 1.33 125 180 -1  NH1 CD NE CZ 1.33 120 0 -1 "
                   "NH2 CD NE CZ 1.33 120 180 -1"),
      make("HIS", 'H',
           to_cg + "ND1 CA CB CG 1.38 123 90 -1  CD2 CA CB CG 1.36 131 -90 -1 "
                   "CE1 CB CG ND1 1.32 109 180 -1  NE2 CB CG CD2 1.37 107 180 -1"),
      make("PHE", 'F', phenyl),
      make("TYR", 'Y', phenyl + "OH CD1 CE1 CZ 1.38 120 180 -1"),
      make("TRP", 'W',
           to_cg + "CD1 CA CB CG 1.37 127 90 -1  CD2 CA CB CG 1.43 126.6 -90 -1 "
                   "NE1 CB CG CD1 1.38 110 180 -1  CE2 CB CG CD2 1.41 107 180 -1 "
                   "CE3 CB CG CD2 1.40 134 0 -1  CZ2 CG CD2 CE2 1.40 122 180 -1 "
                   "CZ3 CG CD2 CE3 1.39 119 180 -1  CH2 CD2 CE2 CZ2 1.37 117.5 0 -1"),
  };
}

std::vector<Monomer> make_nucleotides() {
  const auto make = [](const char* name, const std::string& text) {
    return parse_monomer(name, name[0], text, {"C4'", "C3'", "O3'"}, 12);
  };
  return {make("A", purine + "N6 C2 N1 C6 1.34 119 180 -1"),
          make("G", purine + "O6 C2 N1 C6 1.24 120 180 -1  N2 C4 N3 C2 1.34 120 180 -1"),
          make("C", pyrimidine + "N4 C2 N3 C4 1.34 118 180 -1"),
          make("U", pyrimidine + "O4 C2 N3 C4 1.23 119 180 -1")};
}

const Monomer& find_monomer(const std::vector<Monomer>& monomers, char letter) {
  const auto found = std::ranges::find(monomers, letter, &Monomer::letter);
  if (found == monomers.end()) throw std::logic_error("unknown monomer");
  return *found;
}

/// The atom that is bonded to `c`, with the given angle b–c–atom and torsion a–b–c–atom.
gemmi::Position extend(const gemmi::Vec3& a, const gemmi::Vec3& b, const gemmi::Vec3& c, double bond,
                       double angle, double torsion) {
  const gemmi::Vec3 along = (c - b).normalized();
  const gemmi::Vec3 normal = (b - a).cross(along).normalized();
  const gemmi::Vec3 across = normal.cross(along) * std::cos(torsion) + normal * std::sin(torsion);
  return gemmi::Position(c + (across * std::sin(angle) - along * std::cos(angle)) * bond);
}

}  // namespace

Anchor BuiltResidue::anchor() const {
  const auto& [a, b, c] = monomer->anchor_atoms;
  return {atoms[a], atoms[b], atoms[c]};
}

const Monomer& amino_acid(char letter) {
  static const std::vector<Monomer> monomers = make_amino_acids();
  return find_monomer(monomers, letter);
}

const Monomer& nucleotide(char letter) {
  static const std::vector<Monomer> monomers = make_nucleotides();
  return find_monomer(monomers, letter);
}

BuiltResidue build_residue(const Monomer& monomer, const Torsions& torsions, const Anchor& before) {
  BuiltResidue residue{&monomer, torsions};
  residue.atoms.reserve(monomer.atoms.size());
  for (const AtomRule& rule : monomer.atoms) {
    const auto parent = [&](int i) {
      return rule.parents[i] < 3 ? before[rule.parents[i]] : residue.atoms[rule.parents[i] - 3];
    };
    const double torsion_deg = rule.torsion_deg + (rule.variable < 0 ? 0 : torsions[rule.variable]);
    residue.atoms.push_back(extend(parent(0), parent(1), parent(2), rule.bond, gemmi::rad(rule.angle_deg),
                                   gemmi::rad(torsion_deg)));
  }
  return residue;
}

Anchor free_anchor(const gemmi::Position& where, Random& random) {
  const gemmi::Mat33 turn = random_rotation(random);
  return {where + gemmi::Position(turn.multiply(gemmi::Vec3(-0.75, 1.3, 0))), where,
          where + gemmi::Position(turn.multiply(gemmi::Vec3(1.3, 0, 0)))};
}

gemmi::Vec3 random_direction(Random& random) {
  return gemmi::Vec3{random.normal(), random.normal(), random.normal()}.normalized();
}

gemmi::Mat33 random_rotation(Random& random) {
  const gemmi::Vec3 x = random_direction(random);
  const gemmi::Vec3 y = x.cross(random_direction(random)).normalized();
  return gemmi::Mat33::from_columns(x, y, x.cross(y));
}

gemmi::Mat33 rotation_about(const gemmi::Vec3& unit_axis, double angle_deg) {
  const auto turned = [&](const gemmi::Vec3& v) {
    return gemmi::rotate_about_axis(v, unit_axis, gemmi::rad(angle_deg));
  };
  return gemmi::Mat33::from_columns(turned({1, 0, 0}), turned({0, 1, 0}), turned({0, 0, 1}));
}

}  // namespace sixfold::simulation

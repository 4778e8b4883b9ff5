// Targets follow Engh & Huber (2001, International Tables F, 18.3) for proteins, and Parkinson et al. (1996,
// Acta Cryst. D52, 57) for nucleic acids. The sigmas are weights for refinement, near those of the CCP4
// monomer library, and narrower than the published spreads.
#include "standard_residues.hpp"

#include <array>
#include <map>
#include <sstream>
#include <vector>

#include <gemmi/atof.hpp>
#include <gemmi/util.hpp>

namespace sixfold::refine {
namespace {

// An entry is ATOMS=TARGET[/SIGMA[/PERIOD]]: a bond, an angle or a torsion, by its number of atoms. A later
// one replaces an earlier one. `ATOMS=plane` is a plane, and `ATOMS=chiral` has a positive volume at its
// first atom. In a link, "+" marks the atoms of the second residue.
constexpr double kStandardBondSigma = 0.012;
constexpr double kStandardAngleSigma = 1.6;
constexpr double kStandardPlaneSigma = 0.02;

const std::string backbone =
    "N-CA=1.458 CA-C=1.525 C-O=1.231 N-CA-C=111/2 CA-C-O=120.5 "
    "C-OXT=1.249/.02 CA-C-OXT=117/2.5 O-C-OXT=122.5/2.5 C-CA-O-OXT=plane ";
const std::string to_beta = backbone + "CA-CB=1.530 N-CA-CB=110.5/1.8 C-CA-CB=110.4/1.9 CA-N-C-CB=chiral ";
const std::string branched = to_beta + "CA-CB=1.540 N-CA-CB=111.2 C-CA-CB=111.3 CB-CG2=1.522 ";
const std::string to_gamma = to_beta + "CB-CG=1.520 CA-CB-CG=113.8/1.8 N-CA-CB-CG=180/15/3 ";
const std::string to_delta = to_gamma + "CG-CD=1.518/.015 CB-CG-CD=112/2.5 CA-CB-CG-CD=180/15/3 ";
const std::string benzyl =
    to_gamma +
    "CB-CG=1.511 CG-CD1=1.386 CG-CD2=1.386 CD1-CE1=1.388 CD2-CE2=1.388 CE1-CZ=1.378 CE2-CZ=1.378 "
    "CB-CG-CD1=120.9 CB-CG-CD2=120.9 CD1-CG-CD2=118.2 CG-CD1-CE1=121 CG-CD2-CE2=121 CD1-CE1-CZ=120 "
    "CD2-CE2-CZ=120 CE1-CZ-CE2=119.8 ";

std::map<std::string, std::string> amino_acid_entries() {
  return {
      {"GLY", backbone + "N-CA=1.454 CA-C=1.516 N-CA-C=112.8/2"},
      {"ALA", to_beta + "CA-CB=1.521"},
      {"UNK", to_gamma},
      {"SER", to_beta + "CA-CB=1.525 CB-OG=1.418 CA-CB-OG=111.1/2 N-CA-CB-OG=180/15/3"},
      {"CYS", to_beta + "CB-SG=1.812 CA-CB-SG=114/1.8 N-CA-CB-SG=180/15/3"},
      {"THR", branched + "CA-CB=1.532 CB-OG1=1.428 CA-CB-OG1=109/2.1 CA-CB-CG2=112 OG1-CB-CG2=110/2.3 "
                         "CB-CA-OG1-CG2=chiral N-CA-CB-OG1=180/15/3"},
      {"VAL",
       branched + "CB-CG1=1.522 CA-CB-CG1=110.9 CA-CB-CG2=110.9 CG1-CB-CG2=110.9 N-CA-CB-CG1=180/15/3"},
      {"ILE", branched +
                  "CB-CG1=1.533/.016 CG1-CD1=1.513/.016 CA-CB-CG1=111 CA-CB-CG2=110.9 CG1-CB-CG2=111.4 "
                  "CB-CG1-CD1=113.9 CB-CA-CG1-CG2=chiral N-CA-CB-CG1=180/15/3 CA-CB-CG1-CD1=180/15/3"},
      {"LEU", to_gamma + "CB-CG=1.530 CG-CD1=1.521/.018 CG-CD2=1.521/.018 CA-CB-CG=116 CB-CG-CD1=110.8/2.5 "
                         "CB-CG-CD2=110.8/2.5 CD1-CG-CD2=110.6/2 CA-CB-CG-CD1=180/15/3"},
      {"PRO", to_beta + "N-CA=1.466 CB-CG=1.503/.02 CG-CD=1.503/.02 N-CD=1.473 N-CA-C=112.3/2 N-CA-CB=103.2 "
                        "C-CA-CB=111.7/2.1 CA-CB-CG=104.5/2 CB-CG-CD=106/3 N-CD-CG=103.2 CA-N-CD=112"},
      {"ASP", to_gamma + "CB-CG=1.516 CG-OD1=1.249/.016 CG-OD2=1.249/.016 CB-CG-OD1=118.3 CB-CG-OD2=118.3 "
                         "OD1-CG-OD2=123.4/1.9 CB-CG-OD1-OD2=plane"},
      {"ASN", to_gamma + "CB-CG=1.512 CG-OD1=1.235 CG-ND2=1.324 CA-CB-CG=112.8 CB-CG-OD1=120.8 "
                         "CB-CG-ND2=116.6 OD1-CG-ND2=122.6 CB-CG-OD1-ND2=plane"},
      {"GLU", to_delta + "CD-OE1=1.25/.016 CD-OE2=1.25/.016 CB-CG-CD=113.4/2.5 CG-CD-OE1=118.3/2.3 "
                         "CG-CD-OE2=118.3/2.3 OE1-CD-OE2=123.4/1.9 CG-CD-OE1-OE2=plane"},
      {"GLN", to_delta + "CG-CD=1.512 CD-OE1=1.235 CD-NE2=1.324 CB-CG-CD=112.6/1.7 CG-CD-OE1=120.8 "
                         "CG-CD-NE2=116.6 OE1-CD-NE2=122.6 CG-CD-OE1-NE2=plane"},
      {"MET", to_gamma + "CB-CG=1.516/.018 CG-SD=1.807 SD-CE=1.791 CB-CG-SD=112.5/3 CG-SD-CE=100.5/2.2 "
                         "CA-CB-CG-SD=180/15/3 CB-CG-SD-CE=180/20/3"},
      {"MSE", to_gamma + "CB-CG=1.516/.018 CG-SE=1.95/.02 SE-CE=1.95/.02 CB-CG-SE=112.5/3 CG-SE-CE=98.9/2 "
                         "CA-CB-CG-SE=180/15/3 CB-CG-SE-CE=180/20/3"},
      {"LYS", to_delta + "CD-CE=1.508/.02 CE-NZ=1.48/.016 CG-CD-CE=111.9/2.5 CD-CE-NZ=111.7/2.5 "
                         "CB-CG-CD-CE=180/15/3 CG-CD-CE-NZ=180/15/3"},
      {"ARG", to_delta + "CD-NE=1.460 NE-CZ=1.326 CZ-NH1=1.326 CZ-NH2=1.326 CG-CD-NE=111.8/2.5 "
                         "CD-NE-CZ=124.2/1.8 NE-CZ-NH1=120.3 NE-CZ-NH2=120.3 NH1-CZ-NH2=119.4 "
                         "CB-CG-CD-NE=180/15/3 CD-NE-CZ-NH1=0/5/2 NE-CZ-NH1-NH2=plane"},
      {"HIS", to_gamma + "CB-CG=1.495 CG-ND1=1.378 CG-CD2=1.354 ND1-CE1=1.321 CD2-NE2=1.374 CE1-NE2=1.321 "
                         "CB-CG-ND1=122.7/2 CB-CG-CD2=131.2/2 ND1-CG-CD2=106.1 CG-ND1-CE1=109.3 "
                         "CG-CD2-NE2=107.2 ND1-CE1-NE2=108.4 CD2-NE2-CE1=109 CB-CG-ND1-CD2-CE1-NE2=plane"},
      {"PHE", benzyl + "CB-CG-CD1-CD2-CE1-CE2-CZ=plane"},
      {"TYR", benzyl + "CZ-OH=1.374 CG-CD1-CE1=121.3 CG-CD2-CE2=121.3 CD1-CE1-CZ=119.7 CD2-CE2-CZ=119.7 "
                       "CE1-CZ-OH=120.1/2.7 CE2-CZ-OH=120.1/2.7 CB-CG-CD1-CD2-CE1-CE2-CZ-OH=plane"},
      {"TRP", to_gamma + "CB-CG=1.498 CG-CD1=1.363 CG-CD2=1.435 CD1-NE1=1.375 NE1-CE2=1.371 CD2-CE2=1.409 "
                         "CD2-CE3=1.399 CE2-CZ2=1.393 CE3-CZ3=1.380 CZ2-CH2=1.369 CZ3-CH2=1.396 "
                         "CB-CG-CD1=127 CB-CG-CD2=126.7 CD1-CG-CD2=106.3 CG-CD1-NE1=110.1 CD1-NE1-CE2=109 "
                         "NE1-CE2-CD2=107.3 CG-CD2-CE2=107.3 CG-CD2-CE3=133.9 CE2-CD2-CE3=118.8 "
                         "NE1-CE2-CZ2=130.4 CD2-CE2-CZ2=122.3 CD2-CE3-CZ3=118.8 CE2-CZ2-CH2=117.4 "
                         "CE3-CZ3-CH2=121.2 CZ2-CH2-CZ3=121.5 CB-CG-CD1-CD2-NE1-CE2-CE3-CZ2-CZ3-CH2=plane"},
  };
}

const std::string deoxyribose =
    "P-OP1=1.485 P-OP2=1.485 P-O5'=1.593 O5'-C5'=1.440/.016 C5'-C4'=1.511 C4'-O4'=1.446 C4'-C3'=1.528 "
    "C3'-O3'=1.428 C3'-C2'=1.518 C2'-C1'=1.521 O4'-C1'=1.420 OP1-P-OP2=119.6 OP1-P-O5'=108.1/3 "
    "OP2-P-O5'=108.1/3 P-O5'-C5'=120.5 O5'-C5'-C4'=110.2 C5'-C4'-O4'=109.4 C5'-C4'-C3'=114.7 "
    "O4'-C4'-C3'=105.6 C4'-O4'-C1'=109.7 C4'-C3'-O3'=110.3/2.3 C4'-C3'-C2'=103.2 O3'-C3'-C2'=110.6/2.7 "
    "C3'-C2'-C1'=102.7 O4'-C1'-C2'=106.1 C4'-C3'-O4'-C5'=chiral C3'-O3'-C4'-C2'=chiral "
    "O5'-C5'-C4'-C3'=180/15/3 P-OP3=1.51/.02 OP3-P-OP1=108/3 OP3-P-OP2=108/3 OP3-P-O5'=104/3 ";
const std::string ribose =
    deoxyribose +
    "C4'-O4'=1.453 C3'-O3'=1.423 C3'-C2'=1.525 C2'-C1'=1.528 O4'-C1'=1.414 C2'-O2'=1.413 C5'-C4'-C3'=115.5 "
    "O4'-C4'-C3'=104.8 C4'-C3'-O3'=111.5/2.6 C4'-C3'-C2'=102.7 O3'-C3'-C2'=111.5/2.8 C3'-C2'-C1'=101.5 "
    "O4'-C1'-C2'=106.4 C3'-C2'-O2'=113.3/2.9 C1'-C2'-O2'=110.6/3 C2'-C1'-O2'-C3'=chiral ";
const std::string purine =
    "C1'-N9=1.462 O4'-C1'-N9=108.2 C2'-C1'-N9=113.8 C1'-N9-O4'-C2'=chiral C1'-N9-C8=127.4/1.8 "
    "C1'-N9-C4=126.5/1.8 N9-C8=1.373 N9-C4=1.374 N7-C5=1.388 C5-C4=1.381 ";
const std::string adenine =
    purine +
    "C8-N7=1.311 C5-C6=1.406 C6-N6=1.335 C6-N1=1.351 N1-C2=1.339 C2-N3=1.331 N3-C4=1.344 C8-N9-C4=105.8 "
    "N9-C8-N7=113.8 C8-N7-C5=103.9 N7-C5-C4=110.7 N9-C4-C5=105.8 N7-C5-C6=132.3 C4-C5-C6=117 C5-C6-N1=117.7 "
    "C5-C6-N6=123.7 N1-C6-N6=118.6 C6-N1-C2=118.6 N1-C2-N3=129.3 C2-N3-C4=110.6 N3-C4-C5=126.8 "
    "N3-C4-N9=127.4 C1'-N9-C8-N7-C5-C6-N6-N1-C2-N3-C4=plane";
const std::string guanine =
    purine +
    "C8-N7=1.305 C5-C6=1.419 C6-O6=1.237 C6-N1=1.391 N1-C2=1.373 C2-N2=1.341 C2-N3=1.323 N3-C4=1.350 "
    "C8-N9-C4=106.4 N9-C8-N7=113.1 C8-N7-C5=104.3 N7-C5-C4=110.8 N9-C4-C5=105.4 N7-C5-C6=130.4 "
    "C4-C5-C6=118.8 C5-C6-N1=111.5 C5-C6-O6=128.6 N1-C6-O6=119.9 C6-N1-C2=125.1 N1-C2-N3=123.9 "
    "N1-C2-N2=116.2 N3-C2-N2=119.9 C2-N3-C4=111.9 N3-C4-C5=128.6 N3-C4-N9=126 "
    "C1'-N9-C8-N7-C5-C6-O6-N1-C2-N2-N3-C4=plane";
const std::string pyrimidine = "C1'-N1=1.475 O4'-C1'-N1=108.2 C2'-C1'-N1=113.4 C1'-N1-O4'-C2'=chiral ";
const std::string cytosine =
    pyrimidine +
    "N1-C2=1.397 C2-O2=1.240 C2-N3=1.353 N3-C4=1.335 C4-N4=1.335 C4-C5=1.425 C5-C6=1.339 C6-N1=1.367 "
    "C1'-N1-C2=118.8 C1'-N1-C6=120.8 C6-N1-C2=120.3 N1-C2-O2=118.9 N1-C2-N3=119.2 O2-C2-N3=121.9 "
    "C2-N3-C4=119.9 N3-C4-N4=118 N3-C4-C5=121.9 N4-C4-C5=120.2 C4-C5-C6=117.4 C5-C6-N1=121 "
    "C1'-N1-C2-O2-N3-C4-N4-C5-C6=plane";
const std::string uracil_ring =
    pyrimidine +
    "N1-C2=1.381 C2-O2=1.219 C2-N3=1.373 N3-C4=1.380 C4-O4=1.232 C4-C5=1.431 C5-C6=1.337 C6-N1=1.375 "
    "C1'-N1-C2=117.7 C1'-N1-C6=121.2 C6-N1-C2=121 N1-C2-O2=122.8 N1-C2-N3=114.9 O2-C2-N3=122.2 "
    "C2-N3-C4=127 N3-C4-O4=119.4 N3-C4-C5=114.6 O4-C4-C5=125.9 C4-C5-C6=119.7 C5-C6-N1=122.7 ";
const std::string uracil = uracil_ring + "C1'-N1-C2-O2-N3-C4-O4-C5-C6=plane";
const std::string thymine =
    uracil_ring +
    "C4-C5=1.445 C5-C7=1.496 N3-C4-O4=119.9 N3-C4-C5=115.2 O4-C4-C5=124.9 C4-C5-C6=118 C5-C6-N1=123.7 "
    "C4-C5-C7=119 C6-C5-C7=122.9 C1'-N1-C2-O2-N3-C4-O4-C5-C7-C6=plane";

std::map<std::string, std::string> nucleotide_entries() {
  return {{"A", ribose + adenine},        {"G", ribose + guanine},       {"C", ribose + cytosine},
          {"U", ribose + uracil},         {"DA", deoxyribose + adenine}, {"DG", deoxyribose + guanine},
          {"DC", deoxyribose + cytosine}, {"DT", deoxyribose + thymine}, {"DU", deoxyribose + uracil}};
}

const std::string peptide = "C-+N=1.334 CA-C-+N=116.6 O-C-+N=122.9 C-+N-+CA=121.7/1.8 CA-C-O-+N=plane ";
const std::string to_proline = peptide + "C-+N=1.343 CA-C-+N=118 O-C-+N=121.3 C-+N-+CA-+CD=plane ";

/// In the order of StandardLink.
const std::array<std::string, 6> link_entries{
    peptide + "CA-C-+N-+CA=180/6/1",
    peptide + "CA-C-+N-+CA=0/6/1 C-+N-+CA=126/2.5",
    to_proline + "CA-C-+N-+CA=180/6/1 C-+N-+CA=120.5/2 C-+N-+CD=127/2",
    to_proline + "CA-C-+N-+CA=0/6/1 C-+N-+CA=126.5/2 C-+N-+CD=121/2",
    "O3'-+P=1.607 C3'-O3'-+P=119.9 O3'-+P-+OP1=108/3 O3'-+P-+OP2=108/3 O3'-+P-+O5'=104/2",
    "SG-+SG=2.033/.02 CB-SG-+SG=103.8/1.8 SG-+SG-+CB=103.8/1.8 CB-SG-+SG-+CB=90/15/2"};

template <typename Restraint, typename Found>
void put_restraint(std::vector<Restraint>& list, Found found, Restraint restraint) {
  if (found == list.end()) {
    list.push_back(std::move(restraint));
  } else {
    *found = std::move(restraint);
  }
}

void add_entry(gemmi::Restraints& to, const std::string& entry) {
  const std::size_t equals = entry.find('=');
  std::vector<gemmi::Restraints::AtomId> ids;
  for (const std::string& name : gemmi::split_str(entry.substr(0, equals), '-')) {
    ids.push_back(name[0] == '+' ? gemmi::Restraints::AtomId{2, name.substr(1)}
                                 : gemmi::Restraints::AtomId{1, name});
  }
  const std::vector<std::string> fields = gemmi::split_str(entry.substr(equals + 1), '/');
  const auto number = [&](std::size_t i, double otherwise = 0) {
    return i < fields.size() ? gemmi::fast_atof(fields[i].c_str()) : otherwise;
  };
  if (fields[0] == "plane") {
    to.planes.push_back({entry, ids, kStandardPlaneSigma});
  } else if (fields[0] == "chiral") {
    to.chirs.push_back({ids[0], ids[1], ids[2], ids[3], gemmi::ChiralityType::Positive});
  } else if (ids.size() == 2) {
    put_restraint(to.bonds, to.find_bond(ids[0], ids[1]),
                  {ids[0], ids[1], gemmi::BondType::Unspec, false, number(0), number(1, kStandardBondSigma)});
  } else if (ids.size() == 3) {
    put_restraint(to.angles, to.find_angle(ids[0], ids[1], ids[2]),
                  {ids[0], ids[1], ids[2], number(0), number(1, kStandardAngleSigma)});
  } else {
    to.torsions.push_back(
        {"standard", ids[0], ids[1], ids[2], ids[3], number(0), number(1), static_cast<int>(number(2))});
  }
}

gemmi::Restraints with_entries(const std::string& entries, gemmi::Restraints restraints = {}) {
  std::istringstream in(entries);
  for (std::string entry; in >> entry;) add_entry(restraints, entry);
  return restraints;
}

gemmi::ChemComp residue_from_entries(const std::string& name, const std::string& entries,
                                     gemmi::ChemComp::Group group) {
  gemmi::ChemComp residue;
  residue.name = name;
  residue.group = group;
  residue.rt = with_entries(entries);
  for (const gemmi::Restraints::Bond& bond : residue.rt.bonds) {
    for (const std::string& atom : {bond.id1.atom, bond.id2.atom}) {
      const gemmi::Element element(atom == "SE" ? atom : atom.substr(0, 1));
      if (!residue.has_atom(atom)) residue.atoms.push_back({atom, "", element});
    }
  }
  return residue;
}

std::map<std::string, gemmi::ChemComp> make_standard_residues() {
  using Group = gemmi::ChemComp::Group;
  std::map<std::string, gemmi::ChemComp> residues;
  for (const auto& [name, entries] : amino_acid_entries()) {
    residues[name] = residue_from_entries(name, entries, name == "PRO" ? Group::PPeptide : Group::Peptide);
  }
  for (const auto& [name, entries] : nucleotide_entries()) {
    residues[name] = residue_from_entries(name, entries, name[0] == 'D' ? Group::Dna : Group::Rna);
  }
  return residues;
}

}  // namespace

const gemmi::ChemComp* standard_residue(const std::string& name) {
  static const std::map<std::string, gemmi::ChemComp> residues = make_standard_residues();
  const auto found = residues.find(name);
  return found == residues.end() ? nullptr : &found->second;
}

const gemmi::Restraints& standard_link(StandardLink link) {
  static const std::vector<gemmi::Restraints> links = [] {
    std::vector<gemmi::Restraints> parsed;
    parsed.reserve(link_entries.size());
    for (const std::string& entries : link_entries) parsed.push_back(with_entries(entries));
    return parsed;
  }();
  return links[static_cast<std::size_t>(link)];
}

void adapt_to_link(gemmi::Restraints& monomer, StandardLink link, int side) {
  if (link == StandardLink::Disulfide) return;
  const bool proline = link == StandardLink::ProlineTrans || link == StandardLink::ProlineCis;
  std::string entries = "C-O=1.231 CA-C-O=120.5";
  if (link == StandardLink::Phosphodiester) {
    entries = side == 0 ? "" : "P-OP1=1.485 P-OP2=1.485 P-O5'=1.593 OP1-P-OP2=119.6";
  } else if (side == 1) {
    entries = proline ? "N-CA=1.466 N-CD=1.473 CA-N-CD=112" : "N-CA=1.458";
  }
  monomer = with_entries(entries, std::move(monomer));
}

}  // namespace sixfold::refine

#include <algorithm>
#include <cstdlib>

#include <catch2/catch_approx.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <gemmi/polyheur.hpp>
#include <gemmi/topo.hpp>

#include "geometry_rig.hpp"
#include "sixfold/refine/restraint_tables.hpp"
#include "support/scratch_folder.hpp"

namespace sixfold::test {
namespace {

using Catch::Approx;
using Catch::Matchers::ContainsSubstring;
using refine::make_restraints;
using refine::Restraints;
using refine::Term;
using refine::TermKind;

/// Lactate, with one hydrogen.
const std::string lactate_dictionary = R"(data_comp_LAC
loop_ _chem_comp_atom.comp_id _chem_comp_atom.atom_id _chem_comp_atom.type_symbol _chem_comp_atom.type_energy
LAC C1 C C  LAC O1 O O  LAC O2 O OC  LAC C2 C CH1  LAC O3 O OH1  LAC C3 C CH3  LAC H2 H H
loop_ _chem_comp_bond.comp_id _chem_comp_bond.atom_id_1 _chem_comp_bond.atom_id_2 _chem_comp_bond.type
_chem_comp_bond.value_dist _chem_comp_bond.value_dist_esd
LAC C1 O1 double 1.25 0.02  LAC C1 O2 single 1.25 0.02  LAC C1 C2 single 1.53 0.01
LAC C2 O3 single 1.42 0.015  LAC C2 C3 single 1.52 0.01  LAC C2 H2 single 1.0 0.02
loop_ _chem_comp_angle.comp_id _chem_comp_angle.atom_id_1 _chem_comp_angle.atom_id_2 _chem_comp_angle.atom_id_3
_chem_comp_angle.value_angle _chem_comp_angle.value_angle_esd
LAC O1 C1 O2 125 2  LAC O1 C1 C2 117.5 1.5  LAC O2 C1 C2 117.5 1.5
LAC C1 C2 O3 111 3  LAC C1 C2 C3 110 2  LAC O3 C2 C3 109 2
loop_ _chem_comp_tor.comp_id _chem_comp_tor.id _chem_comp_tor.atom_id_1 _chem_comp_tor.atom_id_2
_chem_comp_tor.atom_id_3 _chem_comp_tor.atom_id_4 _chem_comp_tor.value_angle _chem_comp_tor.value_angle_esd
_chem_comp_tor.period
LAC sp2_sp2_1 O1 C1 C2 O3 20 10 2
loop_ _chem_comp_chir.comp_id _chem_comp_chir.id _chem_comp_chir.atom_id_centre _chem_comp_chir.atom_id_1
_chem_comp_chir.atom_id_2 _chem_comp_chir.atom_id_3 _chem_comp_chir.volume_sign
LAC chir_1 C2 O3 C1 C3 negative
loop_ _chem_comp_plane_atom.comp_id _chem_comp_plane_atom.plane_id _chem_comp_plane_atom.atom_id
_chem_comp_plane_atom.dist_esd
LAC p1 C1 0.02  LAC p1 O1 0.02  LAC p1 O2 0.02  LAC p1 C2 0.02
)";

gemmi::Structure roomy_crystal() { return empty_crystal("P 1 21 1", {60, 60, 60, 90, 100, 90}); }

gemmi::Structure lactate_model() {
  gemmi::Structure model = roomy_crystal();
  add_residue(model, "LAC",
              {{"C1", {10, 10, 10}},
               {"O1", {10.6, 11.1, 10.1}},
               {"O2", {10.55, 8.85, 10}},
               {"C2", {8.45, 10, 10}},
               {"H2", {8.1, 9.5, 9.2}},
               {"O3", {7.95, 11.35, 9.9}},
               {"C3", {7.9, 9.35, 11.25}}});
  return model;
}

int count_terms(const Restraints& restraints, TermKind kind) {
  return static_cast<int>(std::ranges::count(restraints.tables->terms, kind, &Term::kind));
}

/// The target of the bond between two atoms, or zero.
double bond_target(const Restraints& restraints, int a, int b) {
  for (const Term& term : restraints.tables->terms) {
    if (term.kind == TermKind::Bond && std::minmax(a, b) == std::minmax(term.atoms[0], term.atoms[1])) {
      return term.target;
    }
  }
  return 0;
}

template <typename Terms>
double mean_z_sq(const Terms& terms) {
  double sum = 0;
  for (const auto& term : terms) sum += gemmi::sq(term.calculate_z());
  return sum / static_cast<double>(terms.size());
}

std::unique_ptr<gemmi::Topo> topology_of(gemmi::Structure& model, gemmi::MonLib& library) {
  gemmi::setup_entities(model);
  return gemmi::prepare_topology(model, library, 0, gemmi::HydrogenChange::Remove, false);
}

TEST_CASE("a dictionary's restraints have the values that gemmi gives them") {
  const testing::ScratchFolder folder;
  const std::filesystem::path file = folder.write("lac.cif", lactate_dictionary);
  gemmi::Structure model = lactate_model();
  const Restraints restraints = make_restraints(model, {{GENERATE(false, true) ? file : folder.path()}});
  CHECK(restraints.notes.empty());
  const refine::GeometryFigures figures = GeometryRig(restraints).figures(restraints.sites);

  gemmi::MonLib library;
  library.read_monomer_cif(file.string());
  const auto topo = topology_of(model, library);
  CHECK(figures.bond_rms_z == Approx(std::sqrt(mean_z_sq(topo->bonds))).epsilon(1e-3));
  CHECK(figures.angle_rms_z == Approx(std::sqrt(mean_z_sq(topo->angles))).epsilon(1e-3));
  double z_sq = 5 * mean_z_sq(topo->bonds) + 6 * mean_z_sq(topo->angles) + mean_z_sq(topo->torsions) +
                gemmi::sq(topo->chirs[0].calculate_z(topo->ideal_chiral_abs_volume(topo->chirs[0]), 0.2));
  const std::array<double, 4> plane = gemmi::find_best_plane(topo->planes[0].atoms);
  for (const gemmi::Atom* atom : topo->planes[0].atoms) {
    z_sq += gemmi::sq(gemmi::get_distance_from_plane(atom->pos, plane) / 0.02);
  }
  CHECK(figures.value == Approx(z_sq / 2).epsilon(1e-3));
}

TEST_CASE("the built-in targets agree with the CCP4 monomer library") {
  const char* corpus = std::getenv("SIXFOLD_CORPUS");
  const std::filesystem::path folder = std::filesystem::path(corpus == nullptr ? "" : corpus) / "../monomers";
  if (corpus == nullptr || !exists(folder)) SKIP("needs the folder monomers beside SIXFOLD_CORPUS");
  const std::string name =
      GENERATE("ALA", "ARG", "ASN", "ASP", "CYS", "GLN", "GLU", "HIS", "ILE", "LEU", "LYS", "MET", "MSE",
               "PHE", "PRO", "SER", "THR", "TRP", "TYR", "VAL", "A", "C", "G", "U", "DA", "DC", "DG", "DT");
  CAPTURE(name);
  gemmi::MonLib library;
  library.read_monomer_lib(folder.string(), {name}, {});
  std::vector<NamedPlace> atoms;
  for (const gemmi::ChemComp::Atom& atom : library.monomers.at(name).atoms) {
    // The library describes free monomers, whose ends differ from those in a chain. Glycine is all ends.
    const bool at_end = atom.id == "N" || atom.id == "O" || atom.id == "OXT" || atom.id.starts_with("OP");
    if (!at_end) atoms.push_back({atom.id, atom.xyz, atom.el.name()});
  }
  gemmi::Structure model = roomy_crystal();
  add_residue(model, name, atoms);
  const Restraints restraints = make_restraints(model, {});
  CHECK(std::ranges::all_of(restraints.tables->terms, &Term::from_dictionary));
  refine::move_to_sites(model, GeometryRig(restraints).regularised(restraints.sites, restraints.sites, 6));
  const auto topo = topology_of(model, library);
  CHECK(count_terms(restraints, TermKind::Bond) == std::ssize(topo->bonds));
  CHECK(count_terms(restraints, TermKind::Angle) == std::ssize(topo->angles));
  CHECK(std::sqrt(mean_z_sq(topo->bonds)) < 1.2);
  CHECK(std::sqrt(mean_z_sq(topo->angles)) < 1.3);
  CHECK(std::ranges::all_of(topo->chirs, &gemmi::Topo::Chirality::check));
}

TEST_CASE("a ligand with no dictionary is held to its input geometry") {
  const Restraints restraints = make_restraints(lactate_model(), {});
  REQUIRE(restraints.notes.size() == 1);
  CHECK_THAT(restraints.notes[0], ContainsSubstring("LAC"));
  CHECK(count_terms(restraints, TermKind::Bond) == 5);
  CHECK(count_terms(restraints, TermKind::Angle) == 6);
  CHECK(count_terms(restraints, TermKind::Chirality) == 1);
  CHECK(restraints.tables->planes.size() == 1);
  const std::vector<Site> start = shaken(restraints.sites, 0.1, 0);
  const std::vector<Site> end = GeometryRig(restraints).regularised(start, start, 5);
  CHECK(length(position(end[0]) - position(end[3])) == Approx(1.55).margin(0.005));
}

TEST_CASE("a library serves ligands, unless its entry is another molecule") {
  const testing::ScratchFolder folder;
  create_directory(folder / "list");
  create_directory(folder / "l");
  folder.write("list/mon_lib_list.cif", "data_link_list _chem_link.id none");
  folder.write("l/LAC.cif", lactate_dictionary);
  gemmi::Structure model = lactate_model();
  CHECK(bond_target(make_restraints(model, {{folder.path()}}), 0, 3) == Approx(1.53));
  model.models[0].chains[0].residues[0].atoms[1].name = "O9";
  const Restraints held = make_restraints(model, {{folder.path()}});
  CHECK(bond_target(held, 0, 3) == Approx(1.55));
  CHECK(held.notes.size() == 1);
}

TEST_CASE("a bad dictionary is refused by name") {
  const testing::ScratchFolder folder;
  const auto changed = [](const std::string& from, const std::string& to) {
    std::string text = lactate_dictionary;
    gemmi::replace_all(text, from, to);
    return text;
  };
  const std::string text = GENERATE_COPY(as<std::string>(), "", "ATOM 1 N", "data_x _cell.length_a 1",
                                         lactate_dictionary.substr(0, 330), changed("1.53 0.01", "? ?"),
                                         changed("111 3", "111 0"), changed("O3", "O7"));
  CAPTURE(text);
  const std::filesystem::path file = folder.write("bad.cif", text);
  CHECK_THROWS_AS(make_restraints(lactate_model(), {{file}}), InputError);
  CHECK_THROWS_WITH(make_restraints(lactate_model(), {{file}}),
                    ContainsSubstring("bad.cif") && !ContainsSubstring("\n"));
  CHECK_THROWS_WITH(make_restraints(lactate_model(), {{folder / "absent"}}), ContainsSubstring("absent"));
}

TEST_CASE("a model that cannot be restrained is refused by residue") {
  gemmi::Structure model = simulated_model("P 1", {.residues = 12});
  std::vector<gemmi::Residue>& residues = model.models[0].chains[0].residues;
  SECTION("an atom twice") { residues[0].atoms.push_back(residues[0].atoms[1]); }
  SECTION("an atom far away") { residues[0].atoms[3].pos.x += 20; }
  SECTION("a trace") {
    for (gemmi::Residue& residue : residues) residue.atoms = {residue.atoms[1]};
  }
  CHECK_THROWS_WITH(make_restraints(model, {}),
                    ContainsSubstring(residues[0].name + " A 1 cannot be restrained"));
}

TEST_CASE("chains are joined except at breaks, with missing atoms and alternatives") {
  gemmi::Structure model = simulated_model("P 1", {.residues = 12});
  std::vector<gemmi::Residue>& residues = model.models[0].chains[0].residues;
  for (gemmi::Residue& residue : residues) residue.atoms.resize(4);
  CHECK(count_terms(make_restraints(model, {}), TermKind::Bond) == 12 * 3 + 11);
  SECTION("a missing residue, hidden by the numbering") {
    residues.erase(residues.begin() + 5);
    for (int i = 5; i < 11; ++i) residues[i].seqid.num = i + 1;
    CHECK(count_terms(make_restraints(model, {}), TermKind::Bond) == 11 * 3 + 9);
  }
  SECTION("a gap in the numbering alone") {
    residues.back().seqid.num = 50;
    CHECK(count_terms(make_restraints(model, {}), TermKind::Bond) == 12 * 3 + 11);
  }
  SECTION("a carbonyl in two places") {
    const Restraints single = make_restraints(model, {});
    std::vector<gemmi::Atom>& atoms = residues[5].atoms;
    for (const int i : {2, 3}) {
      atoms.push_back(atoms[i]);
      atoms[i].altloc = 'A';
      atoms.back().altloc = 'B';
      atoms.back().pos.x += 0.05;
    }
    const Restraints both = make_restraints(model, {});
    CHECK(count_terms(both, TermKind::Bond) == count_terms(single, TermKind::Bond) + 3);
    CHECK(count_terms(both, TermKind::Angle) == count_terms(single, TermKind::Angle) + 5);
    CHECK(both.tables->planes.size() == single.tables->planes.size() + 1);
    CHECK(GeometryRig(both).figures(both.sites).clashes == 0);
  }
}

TEST_CASE("a peptide stays cis or trans") {
  const bool cis = GENERATE(false, true);
  gemmi::Structure model = roomy_crystal();
  add_residue(model, "GLY", {{"CA", {-0.7, 1.35, 0}}, {"C", {0, 0, 0}}, {"O", {-0.65, -1.05, 0}}});
  add_residue(model, "GLY", {{"N", {1.33, 0, 0}}, {"CA", {2.15, cis ? 1.2 : -1.2, 0.4}}});
  const Restraints restraints = make_restraints(model, {});
  const std::vector<Site> end = GeometryRig(restraints).regularised(restraints.sites, restraints.sites, 5);
  CHECK(length(position(end[0]) - position(end[4])) == Approx(cis ? 2.85 : 3.8).margin(0.1));
}

TEST_CASE("disulfides are found, links are followed, and metals keep their ligands") {
  gemmi::Structure model = roomy_crystal();
  add_residue(model, "CYS", {{"SG", {10, 10, 10}}, {"CB", {9.5, 11.7, 10}}});
  add_residue(model, "CYS", {{"SG", {12.3, 10, 10}}, {"CB", {12.7, 10, 11.7}}});
  add_residue(model, "CYS", {{"SG", {20, 10, 10}}, {"CB", {19.5, 11.7, 10}}});
  add_residue(model, "ZN", {{"ZN", {22.3, 10, 10}, "Zn"}});
  add_residue(model, "HOH", {{"O", {24.3, 10, 10}}});
  const gemmi::Chain& chain = model.models[0].chains[0];
  const auto link = [&](int first, int second) {
    gemmi::Connection& record = model.connections.emplace_back();
    record.partner1 = gemmi::make_address(chain, chain.residues[first], chain.residues[first].atoms[0]);
    record.partner2 = gemmi::make_address(chain, chain.residues[second], chain.residues[second].atoms[0]);
  };
  link(2, 3);
  link(0, 2);
  const Restraints restraints = make_restraints(model, {});
  CHECK(bond_target(restraints, 0, 2) == Approx(2.033));
  CHECK(bond_target(restraints, 4, 6) == Approx(2.3));
  CHECK(bond_target(restraints, 0, 4) == 0);
  REQUIRE(restraints.notes.size() == 1);
  CHECK_THAT(restraints.notes[0], ContainsSubstring("SG of CYS A 1 to SG of CYS A 5 is ignored"));
  const std::vector<Site> end = GeometryRig(restraints).regularised(restraints.sites, restraints.sites, 5);
  CHECK(end[7].x - end[6].x == Approx(2).margin(0.01));
}

TEST_CASE("NCS restraints draw like chains together, and no others") {
  gemmi::Structure model = simulated_model("P 1", {.residues = 20, .copies = 2});
  for (gemmi::Residue& residue : model.models[0].chains[1].residues) *residue.seqid.num += 200;
  const auto ncs_value = [&](bool refine_with_ncs) {
    const Restraints with = make_restraints(model, {.ncs = true});
    const Restraints without = make_restraints(model, {});
    const std::vector<Site> start = shaken(with.sites, 0.15, 0);
    const std::vector<Site> end = GeometryRig(refine_with_ncs ? with : without).regularised(start, start, 6);
    const double tied = GeometryRig(with).figures(end).value;
    return tied - GeometryRig(without).figures(end).value;
  };
  CHECK(ncs_value(true) < 0.2 * ncs_value(false));
  for (gemmi::Residue& residue : model.models[0].chains[1].residues) residue.name = "UNK";
  CHECK(count_terms(make_restraints(model, {.ncs = true}), TermKind::EqualLengths) == 0);
}

TEST_CASE("hydrogens ride, and anisotropic displacements are dropped") {
  gemmi::Structure model = lactate_model();
  std::vector<gemmi::Atom>& atoms = model.models[0].chains[0].residues[0].atoms;
  atoms[0].aniso.u11 = 1;
  std::vector<Site> sites = refine::sites_of(model);
  REQUIRE(sites.size() == 6);
  for (Site& site : sites) site = {site.y + 3, -site.x, site.z, 33};
  refine::move_to_sites(model, sites);
  CHECK(atoms[4].pos.dist({12.5, -8.1, 9.2}) < 1e-4);
  CHECK(atoms[4].b_iso == 33);
  CHECK(atoms[6].pos.dist({12.35, -7.9, 11.25}) < 1e-4);
  CHECK(!atoms[0].aniso.nonzero());
}

TEST_CASE("an amide's hydrogen turns with its peptide") {
  gemmi::Structure model = roomy_crystal();
  add_residue(model, "GLY", {{"C", {9.3, 11.13, 10}}});
  add_residue(model, "GLY",
              {{"N", {10, 10, 10}}, {"CA", {11.46, 10, 10}}, {"C", {12, 10, 11.4}}, {"H", {9.5, 9.13, 10}}});
  std::vector<Site> sites = refine::sites_of(model);
  REQUIRE(sites.size() == 4);
  sites[0].y = 8.87F;
  refine::move_to_sites(model, sites);
  CHECK(model.models[0].chains[0].residues[1].atoms[3].pos.dist({9.5, 10.87, 10}) < 1e-3);
}

}  // namespace
}  // namespace sixfold::test

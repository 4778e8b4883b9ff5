#include "sixfold/model/body.hpp"

#include <numbers>
#include <numeric>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_floating_point.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <gemmi/calculate.hpp>
#include <gemmi/modify.hpp>

#include "model/molecules.hpp"
#include "sixfold/core/errors.hpp"
#include "sixfold/model/burial.hpp"
#include "sixfold/model/placement.hpp"

namespace sixfold::test {
namespace {

using Catch::Matchers::ContainsSubstring;
using Catch::Matchers::WithinAbs;
using Catch::Matchers::WithinRel;
using gemmi::El;
using gemmi::EntityType;
using gemmi::Vec3;

std::vector<gemmi::Residue>& residues_of(gemmi::Structure& structure) {
  return structure.models[0].chains[0].residues;
}

std::string notes_on(const gemmi::Structure& structure, AtomChoice choice = AtomChoice::Polymer) {
  std::vector<std::string> notes;
  make_body(structure, "model.pdb", choice, notes);
  return gemmi::join_str(notes, '\n');
}

std::string names_of(const std::vector<Body>& parts) {
  return gemmi::join_str(parts, " | ", [](const Body& body) { return body.part; });
}

/// Two globules in one chain that barely touch, the second inserted in the middle of the first.
gemmi::Structure two_domains() {
  gemmi::Structure structure = globule(110);
  Random random(9);
  add_globule(structure.models[0].chains[0], 80, {10, -20 + 31, 30}, random);
  std::vector<gemmi::Residue>& residues = residues_of(structure);
  std::rotate(residues.begin() + 60, residues.begin() + 110, residues.end());
  for (int n = 0; n < std::ssize(residues); ++n) residues[n].seqid.num = n + 1;
  return structure;
}

/// Sets the B column by distance from the centre: `core` there, and `surface` furthest out.
void grade_b_column(gemmi::Structure& structure, double core, double surface) {
  const Vec3 centre = gemmi::calculate_center_of_mass(structure.models[0]).get();
  const auto depth = [&](const gemmi::Residue& residue) {
    return residue.atoms[0].pos.dist(gemmi::Position(centre));
  };
  const double furthest = depth(*std::ranges::max_element(residues_of(structure), {}, depth));
  for (gemmi::Residue& residue : residues_of(structure)) {
    const double value = core + (surface - core) * std::pow(depth(residue) / furthest, 4);
    for (gemmi::Atom& atom : residue.atoms) atom.b_iso = static_cast<float>(value);
  }
}

TEST_CASE("the body frame is centred, right-handed, and the same for any orientation of the file") {
  gemmi::Structure structure = globule(60);
  const Body body = body_of(structure);
  CHECK_THAT(body.to_body_frame.mat.determinant(), WithinAbs(1, 1e-9));
  CHECK((body.spread.x >= body.spread.y && body.spread.y >= body.spread.z));
  CHECK(body.to_body_frame.apply(gemmi::calculate_center_of_mass(structure.models[0]).get()).length() < 0.01);
  CHECK(body.residues == 60);
  // Methionine in a chain is C5H9NOS.
  CHECK_THAT(body.mass.protein, WithinRel(60 * 131.19, 0.01));
  CHECK_THAT(estimate_rms(body, 0.4), WithinAbs(0.946, 1e-3));

  Random random(2);
  gemmi::transform_pos_and_adp(structure, {random_rotation(random), {100, 5, -7}});
  CHECK(body_of(structure).trace[17].approx(body.trace[17], 1e-6));
}

TEST_CASE("a search keeps modified residues and drops the rest, and validation keeps every atom") {
  gemmi::Structure structure = globule(20);
  std::vector<gemmi::Residue>& residues = residues_of(structure);
  residues[5].name = "MSE";
  residues[5].het_flag = 'H';
  residues[2].atoms.push_back(make_atom("H", El::H, {10, -20, 31}));
  residues.push_back(make_residue("CA", 101, EntityType::Unknown, {make_atom("CA", El::Ca, {0, -20, 30})}));
  residues.push_back(make_residue("HOH", 102, EntityType::Unknown, {make_atom("O", El::O, {0, -23, 30})}));
  for (gemmi::Residue& residue : residues) residue.entity_type = EntityType::Unknown;

  CHECK(body_of(structure).members[0].size() == 160);
  CHECK(notes_on(structure) == "model.pdb: left out of the search: 1 water, 1 ligand, 1 hydrogen");
  const Body whole = body_of(structure, AtomChoice::All);
  CHECK(whole.members[0].size() == 163);
  CHECK(whole.trace.size() == 20);

  residues.erase(residues.begin(), residues.end() - 1);
  CHECK_THROWS_AS(body_of(structure), InputError);
  CHECK_THROWS_AS(body_of(gemmi::Structure()), InputError);
}

TEST_CASE("occupancies, alternative conformations, element X and ANISOU scatter as they should") {
  gemmi::Structure structure = globule(10);
  const double mass = body_of(structure).mass.total();
  std::vector<gemmi::Atom>& atoms = residues_of(structure)[0].atoms;
  atoms[0].altloc = 'A';
  atoms[0].occ = 0.5;
  atoms.push_back(atoms[0]);
  atoms.back().altloc = 'B';
  atoms[1].aniso = {0.1F, 0.2F, 0.6F, 0, 0, 0};
  atoms[3].element = El::X;
  atoms.push_back(make_atom("OXT", El::O, {500, 0, 0}));
  atoms.back().occ = 0;
  atoms.push_back(make_atom("OT2", El::O, {9999, 9999, 9999}));
  const Body body = body_of(structure);
  CHECK_THAT(body.mass.total(), WithinRel(mass, 1e-9));
  CHECK(body.trace.size() == 10);
  CHECK(body.half_extent.x < 20);
  CHECK_THAT(body.members[0][1].b, WithinRel(0.3 * gemmi::u_to_b(), 1e-5));

  for (const gemmi::CRA site : structure.models[0].all()) site.atom->occ = 0;
  CHECK_THAT(notes_on(structure), ContainsSubstring("every occupancy is zero"));
  CHECK(body_of(structure).trace.size() == 10);
}

TEST_CASE("pLDDT on either scale is converted and trimmed") {
  const double scale = GENERATE(1.0, 0.01);
  gemmi::Structure structure = globule(100);
  grade_b_column(structure, 97 * scale, 35 * scale);
  for (gemmi::Atom& atom : residues_of(structure)[0].atoms) atom.b_iso = static_cast<float>(70 * scale);
  const auto reliable = std::ranges::count_if(
      residues_of(structure), [&](const gemmi::Residue& r) { return r.atoms[0].b_iso > 69.999 * scale; });
  REQUIRE(reliable < 100);
  const Body body = body_of(structure);
  CHECK(body.predicted);
  CHECK(body.residues == reliable);
  CHECK_THAT(body.members[0][0].b, WithinRel(8 * gemmi::sq(std::numbers::pi * 1.5) / 3, 1e-5));
  CHECK(judge_b_column(*body.atoms) == BColumn::B);
  CHECK(body_of(structure, AtomChoice::All).residues == 100);
}

TEST_CASE("the expected error falls on the surface, and the written atoms keep their B") {
  const Body plain = body_of(globule(200));
  Body weighted = plain;
  weight_by_burial(weighted, {1.2});
  std::vector<double> contacts;
  for (const Scatterer& atom : plain.members[0]) {
    double count = 1;
    for (const gemmi::Vec3& point : plain.trace)
      count += 2.5 * std::max(1 - point.dist_sq(atom.position) / 100, 0.0);
    contacts.push_back(count);
  }
  const double mean =
      std::accumulate(contacts.begin(), contacts.end(), 0.0) / static_cast<double>(contacts.size());
  CHECK(std::ranges::min(contacts) < 0.5 * mean);
  for (std::size_t i = 0; i < contacts.size(); i += 37) {
    const double error = 1.2 * std::min(mean / contacts[i], 4.0);
    CHECK_THAT(weighted.members[0][i].b - plain.members[0][i].b,
               WithinRel(8 * gemmi::sq(std::numbers::pi * error) / 3, 1e-4));
  }
  CHECK(gemmi::calculate_b_iso_range(weighted.atoms->models[0]).second <= 50);

  Body distant = plain;
  weight_by_burial(distant, {1.2, 0.3});
  int side_chain_atoms = 0;
  for (std::size_t i = 0; i < contacts.size(); ++i) {
    const auto is_near = [&](const gemmi::Vec3& ca) { return ca.dist(plain.members[0][i].position) < 2.4; };
    const bool is_raised = distant.members[0][i].b > weighted.members[0][i].b;
    CHECK_FALSE((is_raised && std::ranges::any_of(plain.trace, is_near)));
    side_chain_atoms += is_raised ? 1 : 0;
  }
  CHECK(side_chain_atoms > 50);
}

TEST_CASE("error estimates in Å are told from pLDDT, and the worst residues trimmed") {
  const double worst = GENERATE(0.95, 2.4);
  gemmi::Structure structure = globule(100);
  grade_b_column(structure, 0.35, worst);
  REQUIRE(judge_b_column(structure) == BColumn::Rmsd);
  const std::vector<gemmi::Residue>& given = residues_of(structure);
  const Body body = body_of(structure);
  CHECK(body.predicted);
  CHECK(body.residues ==
        std::ranges::count_if(given, [](const gemmi::Residue& r) { return r.atoms[0].b_iso <= 1.5; }));
  for (const gemmi::Residue& residue : body.atoms->models[0].chains[0].residues) {
    const double rms = given[*residue.seqid.num - 1].atoms[0].b_iso;
    CHECK_THAT(residue.atoms[0].b_iso, WithinRel(8 * gemmi::sq(std::numbers::pi * rms) / 3, 1e-5));
  }
  CHECK_THAT(notes_on(structure), ContainsSubstring("error estimates") && ContainsSubstring("b="));
}

TEST_CASE("a setting overrules the judgement of the B column") {
  gemmi::Structure structure = globule(100);
  grade_b_column(structure, 0.95, 0.75);
  const double value = residues_of(structure)[0].atoms[0].b_iso;
  const auto first_b = [&](BColumn column) {
    std::vector<std::string> notes;
    return make_body(structure, "model.pdb", AtomChoice::Polymer, notes, column).members[0][0].b;
  };
  const double per_square_angstrom = 8 * gemmi::sq(std::numbers::pi) / 3;
  CHECK(first_b(BColumn::B) == value);
  CHECK_THAT(first_b(BColumn::Rmsd), WithinRel(per_square_angstrom * value * value, 1e-5));
  CHECK_THAT(first_b(BColumn::Plddt),
             WithinRel(per_square_angstrom * gemmi::sq(1.5 * std::exp(4 * (0.7 - value))), 1e-5));
  grade_b_column(structure, 20, 150);
  CHECK_THROWS_WITH(first_b(BColumn::Plddt), ContainsSubstring("b=plddt"));
  CHECK_THROWS_WITH(first_b(BColumn::Rmsd), ContainsSubstring("b=b"));
}

TEST_CASE("real B factors are left alone, and a prediction with nothing reliable is refused") {
  gemmi::Structure structure = globule(100);
  const auto [core, surface] =
      GENERATE(std::pair{40, 90}, std::pair{75, 99}, std::pair{90, 90}, std::pair{0, 0});
  grade_b_column(structure, core, surface);
  structure.info["_struct.title"] = "SOLVED WITH AN ALPHAFOLD MODEL";
  CHECK(judge_b_column(structure) == BColumn::B);
  CHECK(body_of(structure).members[0][0].b == residues_of(structure)[0].atoms[0].b_iso);

  grade_b_column(structure, 0.6, 0.3);
  CHECK_THROWS_WITH(body_of(structure), ContainsSubstring("no residue has a pLDDT"));
}

TEST_CASE("several MODELs are an ensemble or the first, and never their sum") {
  gemmi::Structure structure = globule(60);
  const Body single = body_of(structure);
  Random random(3);
  structure.models.resize(4, gemmi::Model(structure.models[0]));
  for (gemmi::Model& member : structure.models) {
    for (const gemmi::CRA site : member.all())
      site.atom->pos += gemmi::Position(random_direction(random) * 0.6);
    gemmi::transform_pos_and_adp(member, {random_rotation(random), random_direction(random) * 30});
  }
  structure.models.push_back(globule(60, 2).models[0]);

  const Body ensemble = body_of(structure);
  CHECK_THAT(notes_on(structure), ContainsSubstring("4 of its 5 MODELs are superposed"));
  CHECK(ensemble.mass.total() == single.mass.total());
  CHECK(ensemble.atoms->models.size() == 1);
  CHECK(ensemble.members[3][100].position.dist(ensemble.members[0][100].position) < 1.5);
  CHECK_THAT(ensemble.ensemble_variance, WithinRel(0.36 * 3 / 4, 0.2));
  CHECK(body_of(structure, AtomChoice::All).members.size() == 1);
  CHECK_THAT(notes_on(structure, AtomChoice::All), ContainsSubstring("only the first of its 5 MODELs"));
}

TEST_CASE("a complex of protein and RNA is weighed and traced by kind, and splits into chains") {
  gemmi::Structure structure = globule(30);
  std::vector<gemmi::Chain>& chains = structure.models[0].chains;
  chains.emplace_back("R");
  for (int n = 0; n < 8; ++n) {
    const Vec3 place(40, -20, 30 + 6 * n);
    chains[1].residues.push_back(
        make_residue(n == 3 ? "PSU" : "U", n + 1, EntityType::Polymer,
                     {make_atom("P", El::P, place), make_atom("C4'", El::C, place + Vec3(3, 0, 2)),
                      make_atom("C4", El::C, place + Vec3(8, 0, 2))}));
  }
  chains[0].residues.push_back(
      make_residue("MG", 99, EntityType::NonPolymer, {make_atom("MG", El::Mg, {38, -20, 42})}));
  const Body body = body_of(structure, AtomChoice::All);
  CHECK(body.trace.size() == 30 + 3 * 8);
  CHECK_THAT(body.mass.nucleic_acid, WithinRel(8 * 55.0, 0.05));

  const std::vector<Body> parts = split_into_chains(body);
  REQUIRE(names_of(parts) == "A | R");
  CHECK(parts[0].mass.nucleic_acid == 0);
  CHECK(parts[1].members[0].size() == 3 * 8 + 1);
  CHECK(split_into_chains(parts[1]).size() == 1);
}

TEST_CASE("domains are found across an insertion, and join again into the chain") {
  CHECK(split_into_domains(body_of(globule(200))).size() == 1);
  const gemmi::Structure structure = two_domains();
  const Body body = body_of(structure);
  CHECK(split_into_domains(body, 1).size() == 1);
  const std::vector<Body> domains = split_into_domains(body);
  REQUIRE(names_of(domains) == "A 1-60, 141-190 | A 61-140");

  const std::array<PlacedBody, 2> placed = {{{{&domains[1], domains[1].to_body_frame.inverse()}},
                                             {{&domains[0], domains[0].to_body_frame.inverse()}}}};
  const Assembly assembly =
      assemble(placed, gemmi::UnitCell(90, 90, 90, 90, 90, 90), gemmi::get_spacegroup_p1());
  REQUIRE(assembly.chains_of_copy == std::vector<std::vector<std::string>>{{"A"}});
  CHECK(std::ranges::equal(residues_of(*assembly.structure), structure.models[0].chains[0].residues,
                           [](const gemmi::Residue& a, const gemmi::Residue& b) {
                             return a.seqid == b.seqid && a.atoms[3].pos.approx(b.atoms[3].pos, 1e-9);
                           }));
}

TEST_CASE("the domains of a hinged ensemble are superposed one by one") {
  gemmi::Structure structure = two_domains();
  structure.models.push_back(structure.models[0]);
  for (gemmi::Residue& residue : std::span(structure.models[1].chains[0].residues).subspan(60, 80)) {
    gemmi::transform_pos_and_adp(residue, {{}, {6, 0, 0}});
  }
  const Body body = body_of(structure);
  CHECK(body.ensemble_variance > 0.2);
  const std::vector<Body> domains = split_into_domains(body);
  REQUIRE(domains.size() == 2);
  for (const Body& domain : domains) {
    CHECK(domain.members.size() == 2);
    CHECK(domain.ensemble_variance < 1e-6);
  }
}

}  // namespace
}  // namespace sixfold::test

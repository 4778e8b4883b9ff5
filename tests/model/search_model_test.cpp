#include "sixfold/model/search_model.hpp"

#include <map>
#include <numeric>
#include <set>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <gemmi/calculate.hpp>
#include <gemmi/polyheur.hpp>

#include "molecules.hpp"
#include "sixfold/model/aligned_errors.hpp"
#include "sixfold/model/placement.hpp"
#include "sixfold/model/selection.hpp"
#include "sixfold/simulate/simulate.hpp"
#include "support/homologues.hpp"

using namespace sixfold;
using namespace sixfold::test;
using namespace sixfold::testing;
using Catch::Matchers::ContainsSubstring;

namespace {

using Names = std::vector<std::string>;

gemmi::Structure simulated(SimulatedComponent component, std::uint64_t seed) {
  component.model_error = 0;
  return *simulate_crystal({.seed = seed, .space_group = "P 1", .components = {component}, .d_min = 6})
              .search_models[0];
}

const gemmi::Structure& protein(int which) {
  static const std::array all{simulated({.residues = 150}, 1), simulated({.residues = 80}, 2)};
  return all.at(which);
}

const gemmi::Chain& chain_of(const gemmi::Structure& structure) { return structure.models[0].chains[0]; }

Sequence sequence_of(const gemmi::Chain& chain) {
  Sequence sequence;
  for (const gemmi::Residue& residue : chain.residues) sequence.residues.push_back(residue.name);
  sequence.mass.protein = 110.0 * static_cast<double>(chain.residues.size());
  return sequence;
}

std::vector<PreparedModel> pruned(const gemmi::Structure& structure, const std::vector<Sequence>& sequences,
                                  ChainChoice choice = ChainChoice::Matching) {
  Names notes;
  return prune_to_sequences(body_of(structure), sequences, choice, notes);
}

Names chain_names(const gemmi::Structure& structure) {
  Names names;
  for (const gemmi::Chain& chain : structure.models[0].chains) names.push_back(chain.name);
  return names;
}

std::set<std::string> atom_names(const gemmi::Residue& residue) {
  std::set<std::string> names;
  for (const gemmi::Atom& atom : residue.atoms) names.insert(atom.name);
  return names;
}

/// The one that has not moved.
const gemmi::Residue& origin_of(const gemmi::Residue& residue, const gemmi::Chain& given) {
  return *std::ranges::find_if(given.residues, [&](const gemmi::Residue& other) {
    return other.atoms[0].pos.approx(residue.atoms[0].pos, 1e-6);
  });
}

ErrorMatrix block_errors(const std::vector<int>& domain_of) {
  ErrorMatrix matrix{domain_of.size()};
  Random random(1);
  for (const int a : domain_of) {
    for (const int b : domain_of)
      matrix.values.push_back(static_cast<float>(random.uniform(1, 4) + (a == b ? 0 : 15)));
  }
  return matrix;
}

}  // namespace

TEST_CASE("a distant relative takes the sequence's names and numbers, and loses what does not align") {
  const gemmi::Chain& given = chain_of(protein(0));
  Random random(GENERATE(1, 2, 3));
  // The sequence lacks the first 10 residues and 61 to 68, and has 6 more after 110.
  Sequence sequence{.mass = {15000}};
  std::map<int, int> true_number;
  for (const gemmi::Residue& residue : given.residues) {
    const int number = *residue.seqid.num;
    if (number <= 10 || (number > 60 && number <= 68)) continue;
    sequence.residues.push_back(random.uniform() < 0.45 ? residue.name : random_amino_acid(random));
    true_number[number] = static_cast<int>(sequence.residues.size());
    for (int n = 0; number == 110 && n < 6; ++n) sequence.residues.push_back(random_amino_acid(random));
  }
  const std::vector<PreparedModel> models = pruned(protein(0), {sequence});
  REQUIRE(models.size() == 1);
  CHECK(std::abs(models[0].identity.value() - 0.48) < 0.12);
  const Body& body = models[0].body;
  CHECK(gemmi::count_atom_sites(body.users_atoms()) == gemmi::count_atom_sites(given));
  CHECK(body.members[0].size() == gemmi::count_atom_sites(*body.atoms));
  CHECK(body.scattering_mass() < 0.9 * body.mass.total());

  int right = 0;
  const gemmi::Residue* before = nullptr;
  for (const gemmi::Residue& residue : chain_of(*body.atoms).residues) {
    const gemmi::Residue& origin = origin_of(residue, given);
    right += true_number[*origin.seqid.num] == *residue.seqid.num ? 1 : 0;
    CHECK(residue.name == sequence.residues.at(*residue.seqid.num - 1));
    if (residue.name == origin.name) CHECK(atom_names(residue) == atom_names(origin));
    if (before != nullptr && gemmi::have_peptide_bond(*before, residue))
      CHECK(*residue.seqid.num == *before->seqid.num + 1);
    before = &residue;
  }
  CHECK(right >= 115);
  CHECK(body.residues <= 134);
}

TEST_CASE("a changed residue keeps only atoms that its new kind has, with the right hand and bonds") {
  const gemmi::Chain& given = chain_of(protein(0));
  std::map<std::string, std::set<std::string>> atoms_of;
  for (const gemmi::Residue& residue : given.residues) atoms_of[residue.name].merge(atom_names(residue));
  int changed = 0;
  int from_glycine = 0;
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    const Sequence sequence = sequence_of(chain_of(homologue_of(protein(0), 0.55, 0, seed)));
    const Body body = pruned(protein(0), {sequence})[0].body;
    for (const gemmi::Residue& residue : chain_of(*body.atoms).residues) {
      const gemmi::Residue& origin = origin_of(residue, given);
      if (origin.name == residue.name || !atoms_of.contains(residue.name)) continue;
      INFO(origin.name << " to " << residue.name);
      ++changed;
      from_glycine += origin.name == "GLY" ? 1 : 0;
      CHECK(std::ranges::includes(atoms_of[residue.name], atom_names(residue)));
      const std::set<std::string> pair{origin.name, residue.name};
      const auto both_in = [&](const std::set<std::string>& kinds) {
        return std::ranges::includes(kinds, pair);
      };
      if (!both_in({"PHE", "TYR"}) && !both_in({"ASN", "ASP"}) && !both_in({"GLN", "GLU"}) &&
          !both_in({"ILE", "THR", "VAL"}))
        CHECK(residue.atoms.size() <= 6);
      if (residue.name == "GLY") continue;
      const gemmi::Position& cb = residue.find_atom("CB", '*')->pos;
      const double volume = gemmi::calculate_chiral_volume(residue.get_ca()->pos, residue.get_n()->pos,
                                                           residue.get_c()->pos, cb);
      CHECK(std::abs(volume - 2.5) < 0.3);
      if (const gemmi::Atom* sulphur = residue.find_atom("SG", '*')) {
        CHECK(sulphur->element == gemmi::El::S);
        CHECK(std::abs(sulphur->pos.dist(cb) - 1.81) < 0.01);
      }
    }
  }
  CHECK(changed > 400);
  CHECK(from_glycine > 5);
}

TEST_CASE("B rises where the sequences are unlike, and not where they are the same") {
  const gemmi::Chain& given = chain_of(protein(0));
  Sequence sequence = sequence_of(given);
  Random random(1);
  for (int n = 60; n < 80; n += 2) sequence.residues[n] = random_amino_acid(random);
  const Body body = pruned(protein(0), {sequence})[0].body;
  int unlike = 0;
  for (const gemmi::Residue& residue : chain_of(*body.atoms).residues) {
    const double added = residue.get_ca()->b_iso - origin_of(residue, given).get_ca()->b_iso;
    if (*residue.seqid.num < 50 || *residue.seqid.num > 87) CHECK(added < 1);
    unlike += added > 10 ? 1 : 0;
  }
  CHECK(unlike >= 8);
}

TEST_CASE("partners, tags and repeats are dropped, and the whole file stays a candidate") {
  gemmi::Structure file = protein(0);
  add_chain(file, turned(chain_of(protein(0)), {90, 0, 0}), "B");
  add_chain(file, turned(chain_of(protein(1)), {0, 0, 200}), "P");
  const Names tag{"HIS", "HIS", "HIS", "HIS", "HIS", "HIS", "SER", "SER", "GLY", "LEU", "VAL", "PRO", "ARG"};
  for (gemmi::Chain& chain : file.models[0].chains) {
    for (std::size_t n = 0; n < tag.size(); ++n) chain.residues[n].name = tag[n];
  }
  // Even a tag that the sequence shares makes no partner a match.
  const bool tagged = GENERATE(false, true);
  const Sequence sequence = sequence_of(chain_of(tagged ? file : protein(0)));
  const std::vector<PreparedModel> models = pruned(file, {sequence});
  REQUIRE(models.size() == 2);
  CHECK(chain_names(*models[0].body.atoms) == Names{"A"});
  CHECK(chain_names(models[0].body.users_atoms()) == Names{"A"});
  CHECK(chain_of(models[0].body.users_atoms()).residues.size() == 150);
  CHECK(std::abs(models[0].body.residues - (tagged ? 150 : 137)) <= 2);
  CHECK(models[1].is_whole_file);
  CHECK(chain_names(*models[1].body.atoms) == Names{"A", "B", "P"});
  CHECK(models[1].sequences == std::vector<std::size_t>{0, 0});

  const std::vector<PreparedModel> told = pruned(file, {sequence}, ChainChoice::All);
  REQUIRE(told.size() == 1);
  CHECK(chain_names(*told[0].body.atoms) == Names{"A", "B", "P"});
}

TEST_CASE("of a complex's copies, chains that touch are chosen") {
  gemmi::Structure file = protein(0);
  const gemmi::Vec3 centre = gemmi::calculate_center_of_mass(chain_of(file)).get();
  const gemmi::Vec3 own = gemmi::calculate_center_of_mass(turned(chain_of(protein(1)), {})).get();
  add_chain(file, turned(chain_of(protein(1)), centre - own + gemmi::Vec3(150, 0, 0)), "far");
  add_chain(file, turned(chain_of(protein(1)), centre - own + gemmi::Vec3(22, 0, 0)), "near");
  const PreparedModel model =
      pruned(file, {sequence_of(chain_of(protein(1))), sequence_of(chain_of(protein(0)))})[0];
  CHECK(chain_names(*model.body.atoms) == Names{"A", "near"});
  CHECK(model.sequences == std::vector<std::size_t>{1, 0});
}

TEST_CASE("a fusion partner is cut off, and kept in a second model") {
  Sequence sequence = sequence_of(chain_of(protein(0)));
  sequence.residues.erase(sequence.residues.begin(), sequence.residues.begin() + 70);
  const std::vector<PreparedModel> models = pruned(protein(0), {sequence}, ChainChoice::All);
  REQUIRE(models.size() == 2);
  CHECK(models[0].body.residues == 80);
  CHECK(models[1].body.residues == 150);
  CHECK(*chain_of(*models[1].body.atoms).residues[70].seqid.num == 1);
}

TEST_CASE("polyalanine and strangers are left as they are") {
  gemmi::Structure model = protein(1);
  Sequence sequence{Names(40, "DA"), {0, 12000}};
  SECTION("a protein, against DNA") {}
  SECTION("polyalanine") {
    for (gemmi::Residue& residue : model.models[0].chains[0].residues) residue.name = "ALA";
    sequence = sequence_of(chain_of(model));
  }
  const std::vector<PreparedModel> models = pruned(model, {sequence});
  REQUIRE(models.size() == 1);
  CHECK_FALSE(models[0].identity);
  CHECK_FALSE(models[0].body.unpruned);

  // A likeness by chance is rare, and leaves the file itself a candidate.
  int alike = 0;
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    const auto tried = pruned(protein(1), {sequence_of(chain_of(homologue_of(protein(0), 0, 0, seed)))});
    alike += tried[0].identity ? 1 : 0;
    CHECK_FALSE(tried.back().body.unpruned);
  }
  CHECK(alike <= 6);
}

TEST_CASE("a changed base keeps its rings only if they are of one kind") {
  const gemmi::Structure strand = simulated({.residues = 40, .nucleic_acid = true}, 3);
  Sequence sequence = sequence_of(chain_of(strand));
  sequence.mass = {0, 13000};
  const auto is_purine = [](const std::string& name) { return name.back() == 'A' || name.back() == 'G'; };
  const auto change = [&](int n, bool same_kind) {
    char& base = sequence.residues[n].back();
    base =
        is_purine(sequence.residues[n]) != same_kind ? (base == 'C' ? 'U' : 'C') : (base == 'A' ? 'G' : 'A');
    if (base == 'U' && sequence.residues[n].size() == 2) base = 'T';
  };
  change(12, true);
  change(25, false);
  const Body body = pruned(strand, {sequence})[0].body;
  const gemmi::Chain& chain = chain_of(*body.atoms);
  CHECK(sequence_of(chain).residues == sequence.residues);
  CHECK(atom_names(chain.residues.at(12)).contains("C5"));
  CHECK_FALSE(atom_names(chain.residues.at(25)).contains("C5"));
  CHECK(atom_names(chain.residues.at(25)).contains("C1'"));
}

TEST_CASE("alternatives are superposed and trimmed, with or without a sequence") {
  std::vector<Sequence> sequences;
  if (GENERATE(false, true)) sequences = {sequence_of(chain_of(protein(0)))};
  gemmi::Structure first = homologue_of(protein(0), 0.6, 100, 1);
  for (int n = 70; n < 80; ++n) {
    for (gemmi::Atom& atom : first.models[0].chains[0].residues[n].atoms) atom.pos.x += 60;
  }
  std::vector<PreparedModel> models;
  for (const gemmi::Structure& file : {first, turned(homologue_of(protein(0), 0.6, 7, 2), {40, 5, 0}),
                                       protein(1), turned(homologue_of(protein(0), 0.6, 0, 3), {0, -70, 9})})
    models.push_back(pruned(file, sequences).back());
  Names notes;
  const PreparedModel ensemble = join_as_ensemble(models, notes).value();
  CHECK(ensemble.members.size() == 2);
  CHECK_THAT(notes.at(0), ContainsSubstring("does not superpose"));
  CHECK(ensemble.body.members.size() == 3);
  CHECK(ensemble.body.residues <= 140);
  CHECK(ensemble.body.residues >= 130);
  CHECK(chain_of(ensemble.body.users_atoms()).residues.size() == 150);
  for (const gemmi::Model& member : ensemble.body.ensemble->models) {
    for (const gemmi::Residue& residue : member.chains[0].residues) {
      CHECK(std::ranges::any_of(chain_of(protein(0)).residues, [&](const gemmi::Residue& truth) {
        return truth.get_ca()->pos.dist(residue.get_ca()->pos) < 0.05;
      }));
    }
  }
}

TEST_CASE("a PAE gives domains that shape does not, and their parts hold all of the user's residues") {
  gemmi::Structure file = homologue_of(protein(0), 0.7, 200, 1);
  Body body = body_of(file);
  std::vector<int> domain_of(150);
  std::fill(domain_of.begin() + 45, domain_of.begin() + 115, 1);
  body.aligned_errors = std::make_shared<AlignedErrors>(match_to_residues(block_errors(domain_of), file));
  Sequence sequence = sequence_of(chain_of(protein(0)));
  sequence.residues.erase(sequence.residues.begin() + 70, sequence.residues.begin() + 80);
  sequence.residues.resize(130);
  Names notes;
  const Body whole = prune_to_sequences(body, {&sequence, 1}, ChainChoice::All, notes)[0].body;
  const std::vector<Body> parts = split_into_domains(whole);
  REQUIRE(parts.size() == 2);
  CHECK(parts[0].part == "A 201-245, 316-350");
  CHECK(parts[1].part == "A 246-315");
  CHECK(parts[0].residues + parts[1].residues == whole.residues);
  CHECK(whole.residues <= 130);

  std::vector<PlacedBody> placed;
  placed.reserve(parts.size());
  for (const Body& part : parts) placed.push_back({{&part, part.to_body_frame.inverse()}});
  const gemmi::UnitCell cell(200, 200, 200, 90, 90, 90);
  const auto joined = [&](AtomSet atoms) {
    return sequence_of(chain_of(*assemble(placed, cell, gemmi::get_spacegroup_p1(), atoms).structure))
        .residues;
  };
  CHECK(joined(AtomSet::Users) == sequence_of(chain_of(file)).residues);
  CHECK(joined(AtomSet::Searched) == sequence_of(chain_of(*whole.atoms)).residues);
}

TEST_CASE("a PAE's rows are matched to residues by their tokens, or else by their count") {
  CHECK_THROWS_WITH(match_to_residues(block_errors(std::vector<int>(90)), protein(1)),
                    ContainsSubstring("90 rows") && ContainsSubstring("80 residues"));
  // Residue 3 has a row for each of five atoms, and a ligand has six.
  ErrorMatrix matrix = block_errors(std::vector<int>(90));
  for (int number = 1; number <= 80; ++number)
    matrix.tokens.insert(matrix.tokens.end(), number == 3 ? 5 : 1, {"A", number});
  matrix.tokens.resize(90, {"L", 1});
  const std::vector<std::size_t> rows = match_to_residues(matrix, protein(1)).rows;
  CHECK(rows.at(2) == 2);
  CHECK(rows.at(3) == 7);
  CHECK(rows.at(79) == 83);
  matrix.tokens.back() = {"A", 81};
  CHECK_THROWS_WITH(match_to_residues(matrix, protein(1)), ContainsSubstring("90 rows"));
}

TEST_CASE("a part of a file is selected, and one that is not there is refused") {
  gemmi::Structure file = protein(0);
  add_chain(file, turned(chain_of(protein(1)), {90, 0, 0}), "B");
  const gemmi::Structure part = select_part(file, {{"B"}, {{5, 14}, {71}}});
  CHECK(chain_names(part) == Names{"B"});
  CHECK(chain_of(part).residues.size() == 20);
  CHECK_THROWS_WITH(select_part(file, {{"A", "C"}}),
                    ContainsSubstring("chain=C") && ContainsSubstring("A 1-150, B 1-80"));
  CHECK_THROWS_WITH(select_part(file, {{"B"}, {{100, 120}}}), ContainsSubstring("residues=100-120"));
}

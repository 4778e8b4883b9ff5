// Models and sequences as force fields, predictors and people write them.
#include <gemmi/calculate.hpp>
#include <gemmi/to_pdb.hpp>

#include "checks.hpp"
#include "sixfold/io/file_kind.hpp"
#include "sixfold/io/read_model.hpp"
#include "sixfold/simulate/simulate.hpp"

using namespace sixfold;
using namespace sixfold::testing;

namespace {

ModelFile model_from(std::string_view text) { return read_model(ScratchFolder().write("model.x", text)); }

/// As a program prints it that cuts no name. `residue` includes column 21.
std::string printed_atom(const std::string& name, const std::string& residue, const std::string& chain,
                         int number, const std::string& element = "C", int serial = 1) {
  return fmt::format("ATOM  {:5} {:<4} {:<4}{}{:4}    {:8.3f} -12.250 103.500  0.50 31.25          {:>2}\n",
                     serial, name, residue, chain, number, 3.0 * (number % 10), element);
}

/// Like "A/HIS 2/CA".
std::string listing(const ModelFile& file) {
  std::vector<std::string> atoms;
  for (const gemmi::const_CRA site : file.structure->models[0].all()) atoms.push_back(gemmi::atom_str(site));
  return fmt::format("{}", fmt::join(atoms, ", "));
}

const gemmi::Structure& small_protein() {
  static const SimulatedCrystal crystal = simulate_crystal({.components = {{.residues = 40}}, .d_min = 5});
  return *crystal.structure;
}

const std::string atom_site_loop =
    "loop_\n_atom_site.label_atom_id\n_atom_site.label_comp_id\n_atom_site.label_asym_id\n"
    "_atom_site.label_seq_id\n_atom_site.Cartn_x\n_atom_site.Cartn_y\n_atom_site.Cartn_z\n";

}  // namespace

TEST_CASE("a force field's residue names give one chain with standard names") {
  for (const std::string chain : {"A", " "})
    for (const auto& [given, standard] : {std::pair{"HISE", "HIS"},
                                          {"HSD", "HIS"},
                                          {"HIP", "HIS"},
                                          {"GLUP", "GLU"},
                                          {"LYSH", "LYS"},
                                          {"CYS2", "CYS"},
                                          {"CYX", "CYS"},
                                          {"NMET", "MET"},
                                          {"CGLY", "GLY"},
                                          {"NHIE", "HIS"},
                                          {"SERP", "SERP"}}) {
      CAPTURE(given);
      const ModelFile file =
          model_from(printed_atom(" CA", "ALA", chain, 1) + printed_atom(" CA", given, chain, 2, "") +
                     printed_atom(" CA", "VAL", chain, 3));
      REQUIRE(file.structure->models[0].chains.size() == 1);
      const gemmi::Residue& residue = file.structure->models[0].chains[0].residues.at(1);
      CHECK(residue.name == standard);
      CHECK(residue.atoms[0].element == gemmi::El::C);
    }
  const ModelFile system =
      model_from(printed_atom(" CD", "ILE", "A", 1) + printed_atom(" OT1", "ILE", "A", 1, "O") +
                 printed_atom(" C4'", "DG5", "B", 2) + printed_atom(" OH2", "TIP3", "W", 3, "") +
                 printed_atom(" SOD", "SOD", "W", 4, "") + printed_atom(" C1", "POPC", "M", 5));
  CHECK(listing(system) == "A/ILE 1/CD1, A/ILE 1/O, B/DG 2/C4', W/HOH 3/O, W/NA 4/NA, M/POPC 5/C1");
  CHECK_THAT(remarks(system), ContainsSubstring("TIP3 as HOH"));
}

TEST_CASE("two-letter chains and the PDB's own compounds are not taken for a force field's names") {
  CHECK(listing(model_from(printed_atom(" CA", "GLUH", "A", 1) + printed_atom(" CA", "ALAH", "A", 2))) ==
        "HA/GLU 1/CA, HA/ALA 2/CA");
  CHECK(listing(model_from(printed_atom(" CA", "ALAB", " ", 1))) == "B/ALA 1/CA");
  CHECK(listing(model_from(printed_atom(" CA", "HSE", "A", 1) + printed_atom(" C3", "HSE", "A", 1) +
                           printed_atom(" N9", "ADE", "A", 2, "N"))) == "A/HSE 1/CA, A/HSE 1/C3, A/ADE 2/N9");
}

TEST_CASE("lines that an over-long name shifts are read whole") {
  for (const auto& [line, expected] : {std::pair{printed_atom(" N1", "LIG1 ", "B", 2, "N"), "B/LIG1 2/N1"},
                                       {printed_atom(" N1", "A1LXK ", "B", 2, "N"), "B/A1LXK 2/N1"},
                                       {printed_atom(" N1", "LIG_B ", " ", 2, "N"), "/LIG_B 2/N1"},
                                       {printed_atom("N1001", "LIG", "B", 2, "N"), "B/LIG 2/N1001"},
                                       {printed_atom("N10_1", "LIG12 ", "B", 2, "N"), "B/LIG12 2/N10_1"},
                                       {printed_atom(" N1", "LIG", "Lig", 2, "N"), "Lig/LIG 2/N1"},
                                       {printed_atom(" N1", "LIG", "B", 12342, "N"), "B/LIG 12342/N1"},
                                       {printed_atom(" N1", "LIG", "B", 2, "N", 100000), "B/LIG 2/N1"}}) {
    CAPTURE(line);
    const ModelFile file = model_from(printed_atom(" CA", "ALA", "A", 1) + line);
    CHECK(listing(file) == std::string("A/ALA 1/CA, ") + expected);
    const gemmi::Atom& last = file.structure->models[0].chains.back().residues.back().atoms.back();
    CHECK(last.pos.approx({6, -12.25, 103.5}, 1e-9));
    CHECK(last.occ == 0.5);
    CHECK(last.b_iso == 31.25);
    CHECK(last.element == gemmi::El::N);
  }
}

TEST_CASE("charges in mmCIF may have their sign last") {
  const ModelFile file = model_from("data_x\n" + atom_site_loop + "_atom_site.pdbx_formal_charge\n" +
                                    "N LYS A 1 1 2 3 1+\nCA LYS A 1 2 2 3 ?\nO LYS A 1 3 2 3 1-\n"
                                    "CB LYS A 1 4 2 3 '2+'\nCG LYS A 1 5 2 3 -2\nCD LYS A 1 6 2 3 -\n");
  std::vector<int> charges;
  for (const gemmi::const_CRA site : file.structure->models[0].all()) charges.push_back(site.atom->charge);
  CHECK(charges == std::vector{1, 0, -1, 2, -2, -1});
}

TEST_CASE("comments on the header lines of models and sequences are passed over") {
  const ModelFile file = model_from(
      "CRYST1   31.000   42.000   53.000  90.00  90.00  90.00 P 1 # guessed\n"
      "MODEL 1 the best\n" +
      printed_atom(" CA", "ALA", "A", 1) + "TER chain A\nEND of file\n");
  REQUIRE(file.space_group != nullptr);
  CHECK(file.space_group->number == 1);

  const ScratchFolder folder;
  const double expected = total_mass(read_sequences(folder.write("plain", ">a\nMQIFVKTLTG\n")))->protein;
  for (const char* text :
       {"; from a paper\n>a\nMQIFVKTLTG\n", "# mine\n>a b; c\nMQIFV # tag\nKTLTG\n",
        "C; aligned\n>P1;a more words\nsequence:a:::::\nMQIFVKTLTG*\nC;Species: man\nNote\n",
        ">P1;a\nMQIFVKTLTG*\n"}) {
    CAPTURE(text);
    CHECK(file_kind(folder.write("commented", text)) == FileKind::Sequence);
    CHECK(total_mass(read_sequences(folder / "commented"))->protein == expected);
  }
}

TEST_CASE("a ligand dictionary or a small-molecule CIF is refused as what it is") {
  const std::string small = "data_x\nloop_\n_atom_site_label\n_atom_site_fract_x\nC1 0.25\n";
  for (const auto& [text, kind] :
       {std::pair<std::string, std::string>{"data_comp_list\n_chem_comp.id LIG\ndata_comp_LIG\nloop_\n"
                                            "_chem_comp_atom.comp_id\n_chem_comp_atom.atom_id\nLIG C1\n",
                                            "ligand dictionary"},
        {small, "small-molecule"}}) {
    CHECK_THAT(refusal([&] { model_from(text); }, "model.x"), ContainsSubstring(kind));
    CHECK(file_kind(ScratchFolder().write("x.cif", text)) == FileKind::Model);
  }
  CHECK_THAT(refusal([&] { model_from(small + "loop_\n_refln_index_h\n1\n"); }, "model.x"),
             ContainsSubstring("small-molecule"));
}

TEST_CASE("stray atoms are left out, and distant molecules are not") {
  gemmi::Structure structure = small_protein();
  const std::size_t atoms = gemmi::count_atom_sites(structure);
  auto& chains = structure.models[0].chains;
  chains[0].residues[3].atoms[0].pos.x += 60;
  CHECK(model_from(gemmi::make_pdb_string(structure)).warnings.empty());
  chains[0].residues[0].atoms[0].pos.y += 400;
  for (gemmi::Atom& atom : chains[0].residues[9].atoms) atom.pos.z += 9000;
  const ModelFile file = model_from(gemmi::make_pdb_string(structure));
  CHECK(gemmi::count_atom_sites(*file.structure) == atoms - 1 - chains[0].residues[9].atoms.size());
  CHECK_THAT(remarks(file), ContainsSubstring("stray atoms are left out"));

  chains = {small_protein().models[0].chains[0], small_protein().models[0].chains[0]};
  chains[1].name = "B";
  for (gemmi::Residue& residue : chains[1].residues)
    for (gemmi::Atom& atom : residue.atoms) atom.pos.x += 500;
  CHECK(gemmi::count_atom_sites(*model_from(gemmi::make_pdb_string(structure)).structure) == 2 * atoms);
}

TEST_CASE("a chain on top of another gets a warning, unless the two are alternatives") {
  gemmi::PdbWriteOptions options = gemmi::PdbWriteOptions::minimal();
  options.cryst1_record = false;
  const std::string once = gemmi::make_pdb_string(small_protein(), options);
  const std::string renamed = replaced(once, " A ", " B ");
  for (const std::string& text : {once + renamed, once + once, once.substr(0, once.find("TER ")) + once})
    CHECK_THAT(remarks(model_from(text)), ContainsSubstring("scatter twice"));
  CHECK(model_from(replaced(once + renamed, "  1.00 ", "  0.50 ")).warnings.empty());
}

TEST_CASE("the records of joined files follow their renamed chains") {
  const auto part = [](const std::string& last, int first) {
    return fmt::format("SEQRES   1 A    3  CYS CYS {}\nSSBOND   1 CYS A {:4}    CYS A {:4}\n", last, first,
                       first + 1) +
           printed_atom(" SG", "CYS", "A", first, "S") + printed_atom(" SG", "CYS", "A", first + 1, "S") +
           "TER\nEND\n";
  };
  const ModelFile file = model_from(part("ALA", 1) + part("TRP", 6));
  const gemmi::Structure& structure = *file.structure;
  REQUIRE(structure.connections.size() == 2);
  CHECK(structure.connections[1].partner1.str() == "B/CYS 6/SG");
  CHECK(structure.get_entity_of(structure.models[0].chains.at(1).get_polymer())->full_sequence.back() ==
        "TRP");
}

TEST_CASE("a DBREF record may end with its last number") {
  const ModelFile file = model_from("DBREF  1ABC A    1    55  UNP    P00193   FER_PEPAS        1     55\n" +
                                    printed_atom(" CA", "ALA", "A", 1));
  CHECK(file.structure->entities.at(0).dbrefs.at(0).db_end.icode == ' ');
}

TEST_CASE("MTRIX copies have the links and cis peptides of their original") {
  const ModelFile file = model_from(
      "SSBOND   1 CYS A    1    CYS A    2\n"
      "CISPEP   1 CYS A    1    CYS A    2          0         4.50\n"
      "MTRIX1   2  1.000000  0.000000  0.000000       14.00000\n"
      "MTRIX2   2  0.000000  1.000000  0.000000        0.00000\n"
      "MTRIX3   2  0.000000  0.000000  1.000000        0.00000\n" +
      printed_atom(" SG", "CYS", "A", 1, "S") + printed_atom(" SG", "CYS", "A", 2, "S"));
  const std::string& copy = file.structure->models[0].chains.at(1).name;
  CHECK(copy == "B");
  CHECK(file.structure->connections.at(1).partner2.chain_name == copy);
  CHECK(file.structure->cispeps.at(1).partner_n.chain_name == copy);
}

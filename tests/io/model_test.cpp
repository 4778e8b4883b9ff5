#include <gemmi/calculate.hpp>
#include <gemmi/it92.hpp>
#include <gemmi/pdb.hpp>
#include <gemmi/sfcalc.hpp>
#include <gemmi/to_cif.hpp>
#include <gemmi/to_mmcif.hpp>
#include <gemmi/to_pdb.hpp>

#include "checks.hpp"
#include "sixfold/io/read_model.hpp"
#include "sixfold/simulate/simulate.hpp"

using namespace sixfold;
using namespace sixfold::testing;

namespace {

const std::string crystal_record = "CRYST1   31.000   42.000   53.000  90.00  90.00  90.00 P 21 21 21\n";

ModelFile read_text(std::string_view text) { return read_model(ScratchFolder().write("model.x", text)); }
std::string model_refusal(std::string_view text) {
  return refusal([&] { read_text(text); }, "model.x");
}
std::size_t atoms_in(const ModelFile& file) { return gemmi::count_atom_sites(file.structure->models.at(0)); }

/// `name` is columns 13 to 16.
std::string atom(const std::string& name, const std::string& residue, int number = 1, double x = 1,
                 const std::string& element = "") {
  return fmt::format("ATOM      1 {:<4} {:>3} A{:4}    {:8.3f}   2.000   3.000  1.00 20.00          {:>2}\n",
                     name, residue, number, x, element);
}

std::string elements(const ModelFile& file) {
  std::vector<std::string> names;
  for (const gemmi::const_CRA site : file.structure->models[0].all())
    names.emplace_back(site.atom->element.name());
  return fmt::format("{}", fmt::join(names, " "));
}

const gemmi::Structure& protein() {
  static const SimulatedCrystal crystal = simulate_crystal({.components = {{.residues = 40}}, .d_min = 5});
  return *crystal.structure;
}

std::string cif_text(const gemmi::Structure& structure) {
  std::ostringstream text;
  gemmi::cif::write_cif_to_stream(text, gemmi::make_mmcif_document(structure));
  return text.str();
}

/// The atom records alone, moved along x.
std::string moved_atoms(double shift) {
  gemmi::Structure structure = protein();
  for (const gemmi::CRA site : structure.models[0].all()) site.atom->pos.x += shift;
  gemmi::PdbWriteOptions options = gemmi::PdbWriteOptions::minimal();
  options.cryst1_record = false;
  return gemmi::make_pdb_string(structure, options);
}

std::complex<double> structure_factor(const gemmi::Model& model, const gemmi::UnitCell& cell) {
  return gemmi::StructureFactorCalculator<gemmi::IT92<float>>(cell).calculate_sf_from_model(model, {2, 3, 1});
}

}  // namespace

TEST_CASE("PDB and mmCIF models read back, gzipped or not, with any line ends") {
  const std::string pdb = gemmi::make_pdb_string(protein());
  const ScratchFolder folder;
  for (const std::string& clean : {pdb, cif_text(protein())})
    for (const std::string& text :
         {clean, replaced(clean, "\n", "\r\n"), "\xef\xbb\xbf" + clean, "\n# made by hand\n" + clean})
      for (const auto& path : {folder.write("modèle.mtz.gz", text), write_gzipped(folder / "model", text)}) {
        const ModelFile file = read_model(path);
        CHECK(file.format == (clean == pdb ? "PDB" : "mmCIF"));
        CHECK(file.space_group == protein().find_spacegroup());
        CHECK(atoms_in(file) == gemmi::count_atom_sites(protein()));
        const auto expected = structure_factor(protein().models[0], file.cell);
        CHECK(std::abs(structure_factor(file.structure->models[0], file.cell) - expected) < 0.5);
        CHECK(file.structure->models[0].chains[0].get_polymer().size() == 40);
        CHECK(remarks(file) == " ");
      }
}

TEST_CASE("a model without a usable cell is not a crystal") {
  for (const std::string& header :
       {std::string(), std::string("CRYST1    1.000    1.000    1.000  90.00  90.00  90.00 P 1\n"),
        std::string("CRYST1    0.000    0.000    0.000  90.00  90.00  90.00 P 1\n"),
        replaced(crystal_record, "P 21 21 21", "P 43 21 2"),
        replaced(crystal_record, "  90.00", " 150.00")}) {
    const ModelFile file = read_text(header + moved_atoms(0));
    CHECK(file.space_group == nullptr);
    CHECK_FALSE(file.cell.is_crystal());
  }
  CHECK(read_text("CRYST1   70.000   70.000   43.000  90.00  90.00 120.00 R 3\n" + moved_atoms(0))
            .space_group->xhm() == "R 3:H");
  CHECK(read_text("REMARK 290       1555   X,Y,Z\nREMARK 290       2555   -X,Y+1/2,-Z\n" +
                  replaced(crystal_record, "P 21 21 21", "???") + moved_atoms(0))
            .space_group->xhm() == "P 1 21 1");
}

TEST_CASE("elements are inferred from names, however those are justified") {
  const std::string left = atom("N", "ARG") + atom("CA", "ARG") + atom("CD", "ARG") + atom("NE", "ARG") +
                           atom("HG", "SER", 2) + atom("OG", "SER", 2) + atom("SG", "CYS", 3) +
                           atom("SE", "MSE", 4) + atom("CE", "MSE", 4) + atom("CA", "XYZ", 5) +
                           atom("CA", "CA", 6) + atom("HG", "HG", 7) + atom("FE", "HEM", 8) +
                           atom("NA", "HEM", 8) + atom("CL1", "LIG", 9) + atom("OP1", "DA", 10);
  CHECK(elements(read_text(left)) == "N C C N H O S Se C C Ca Hg Fe N Cl O");
  CHECK_THAT(remarks(read_text(left)), ContainsSubstring("16 atoms are inferred"));
  const std::string right = atom(" CA", "GLY") + atom("HG21", "THR", 2) + atom("1HB", "ALA", 3) +
                            atom(" NA", "HEM", 4) + atom("MG", "CLA", 5) + atom("NA", "NA", 6);
  CHECK(elements(read_text(right)) == "C H H N Mg Na");
  // As an earlier program guessed them, and as old entries use those columns.
  CHECK(elements(read_text(atom("CA", "ALA", 1, 1, "CA") + atom(" CB", "ALA", 1, 1, "X") +
                           atom("CA", "CA", 2, 1, "CA") + atom(" UNK", "UNX", 3, 1, "X"))) == "C C Ca X");
  CHECK(elements(read_text(atom(" CA", "ALA").substr(0, 72) + "1ABC 123\n")) == "C");
}

TEST_CASE("missing occupancies and B factors get ordinary values") {
  const ModelFile file = read_text(atom(" CA", "ALA").substr(0, 54) + "\n");
  CHECK(file.structure->models[0].chains[0].residues[0].atoms[0].occ == 1);
  CHECK(file.structure->models[0].chains[0].residues[0].atoms[0].b_iso == 20);
  CHECK(gemmi::count_occupancies(
            *read_text(replaced(atom(" N", "ALA") + atom(" CA", "ALA"), "  1.00 ", "  0.00 ")).structure) ==
        2);
  CHECK(gemmi::count_occupancies(
            *read_text(replaced(atom(" N", "ALA"), "  1.00 ", "  0.00 ") + atom(" CA", "ALA")).structure) ==
        1);
  const ModelFile bare = read_text(
      "data_x\nloop_\n_atom_site.label_atom_id\n_atom_site.label_comp_id\n_atom_site.label_asym_id\n_atom_"
      "site.label_seq_id\n"
      "_atom_site.Cartn_x\n_atom_site.Cartn_y\n_atom_site.Cartn_z\nN ALA A 1 1 2 3\nCA ALA A 1 2 2 3\n");
  CHECK(elements(bare) == "N C");
}

TEST_CASE("joined files are read whole, and MODELs stay apart") {
  const std::size_t atoms = gemmi::count_atom_sites(protein());
  for (const char* between : {"END\n", "END   \nHEADER    SECOND FILE\n", ""}) {
    CAPTURE(between);
    const ModelFile joined = read_text(crystal_record + moved_atoms(0) + between + moved_atoms(40) + "END\n");
    REQUIRE(joined.structure->models.size() == 1);
    CHECK(atoms_in(joined) == 2 * atoms);
    const auto& chains = joined.structure->models[0].chains;
    REQUIRE(chains.size() == 2);
    CHECK(chains[0].name != chains[1].name);
    CHECK(chains[1].get_polymer().size() == 40);
    CHECK(joined.space_group != nullptr);
  }
  const auto member = [](int number, double shift) {
    return fmt::format("MODEL     {:4}\n{}ENDMDL\n", number, moved_atoms(shift));
  };
  for (const std::string& text :
       {member(1, 0) + member(2, 0.5) + member(3, 1), member(1, 0) + member(1, 0.5) + member(1, 1),
        moved_atoms(0) + "END\n" + moved_atoms(0.5) + "END\n" + moved_atoms(1)}) {
    const ModelFile ensemble = read_text(text);
    CHECK(ensemble.structure->models.size() == 3);
    CHECK(atoms_in(ensemble) == atoms);
  }
}

TEST_CASE("an atom that does not start its line is refused, and not lost") {
  const std::string first = atom(" CA", "GLY", 1);
  const std::string second = atom(" CA", "GLY", 2, 5);
  for (const std::string& before :
       {first + " ", first + "\uFEFF", first + "END", first + first.substr(0, first.size() - 1)})
    CHECK_THAT(model_refusal(before + second), ContainsSubstring("line 2"));
}

TEST_CASE("MTRIX copies are made once") {
  const std::string shift =
      "MTRIX1   2  1.000000  0.000000  0.000000       14.00000\nMTRIX2   2  0.000000  1.000000  0.000000     "
      "   0.00000\n"
      "MTRIX3   2  0.000000  0.000000  1.000000        0.00000\n";
  const std::string both = moved_atoms(0) + replaced(moved_atoms(14), " A ", " B ");
  const gemmi::Structure explicit_copies = gemmi::read_pdb_string(crystal_record + both, "both");
  const auto expected = structure_factor(explicit_copies.models[0], explicit_copies.cell);
  for (const std::string& atoms : {moved_atoms(0), both}) {
    const ModelFile file = read_text(fmt::format("{}{}{}", crystal_record, shift, atoms));
    CHECK(atoms_in(file) == gemmi::count_atom_sites(explicit_copies));
    CHECK(std::abs(structure_factor(file.structure->models[0], file.structure->cell) - expected) < 0.01);
  }
  CHECK_THAT(model_refusal(replaced(shift, "1.000000", "2.000000") + moved_atoms(0)),
             ContainsSubstring("MTRIX"));
}

TEST_CASE("unusual SCALE records move the atoms to the standard frame") {
  const ModelFile file = read_text(crystal_record +
                                   "SCALE1      0.032258  0.000000  0.000000        0.25000\nSCALE2      "
                                   "0.000000  0.023810  0.000000        0.00000\n"
                                   "SCALE3      0.000000  0.000000  0.018868        0.00000\n" +
                                   atom(" CA", "ALA"));
  CHECK(file.structure->models[0].chains[0].residues[0].atoms[0].pos.x == Approx(1 + 31 * 0.25).margin(1e-3));
}

TEST_CASE("long chain names, many chains and many atoms are read") {
  gemmi::Structure large = protein();
  auto& chains = large.models[0].chains;
  chains.resize(1 + 100'000 / gemmi::count_atom_sites(chains[0]), gemmi::Chain(chains[0]));
  REQUIRE(chains.size() > 62);
  for (const bool long_names : {true, false}) {
    for (std::size_t i = 0; i < chains.size(); ++i) {
      chains[i].name = long_names
                           ? fmt::format("chain{}", i)
                           : std::string{static_cast<char>('A' + i / 26), static_cast<char>('A' + i % 26)};
      for (gemmi::Residue& residue : chains[i].residues) residue.subchain = chains[i].name;
    }
    const ModelFile file = read_text(long_names ? cif_text(large) : gemmi::make_pdb_string(large));
    CHECK(atoms_in(file) == gemmi::count_atom_sites(large));
    CHECK(file.structure->models[0].chains.back().name == chains.back().name);
  }
}

TEST_CASE("bad models are refused, with the place") {
  const std::string good = atom(" N", "ALA") + atom(" CA", "ALA");
  CHECK_THAT(model_refusal(""), ContainsSubstring("empty"));
  CHECK_THAT(model_refusal(crystal_record + "END\n"), ContainsSubstring("no atoms"));
  CHECK_THAT(model_refusal("data_x\n_entry.id x\n"), ContainsSubstring("no atoms"));
  for (const char* coordinate : {"     nan", "********", "        ", "   1.0x0"})
    CHECK_THAT(model_refusal(good + replaced(atom(" C", "ALA"), "   2.000", coordinate)),
               ContainsSubstring("line 3") && ContainsSubstring("39-46"));
  for (const std::size_t length : {40, 63})
    CHECK_THAT(model_refusal(good + atom(" C", "ALA").substr(0, length)),
               ContainsSubstring("line 3") && ContainsSubstring("truncated"));
  gemmi::Structure broken = protein();
  broken.models[0].chains[0].residues[2].atoms[1].pos.y = NAN;
  CHECK_THAT(model_refusal(cif_text(broken)), ContainsSubstring("/CA") && ContainsSubstring("not a number"));

  std::string copies;
  for (int i = 0; i < 999; ++i)
    for (int row = 0; row < 3; ++row)
      copies += fmt::format("MTRIX{} {:3}{:10.6f}{:10.6f}{:10.6f}     {:10.5f}\n", row + 1, i,
                            row == 0 ? 1. : 0., row == 1 ? 1. : 0., row == 2 ? 1. : 0., 5. + i);
  for (int i = 0; i < 11000; ++i) copies += atom(" CA", "ALA", i % 9999);
  CHECK_THAT(model_refusal(copies), ContainsSubstring("limit"));
}

TEST_CASE("data and model swapped are refused") {
  for (const Form& form : every_form(wilson_data()))
    CHECK_THAT(model_refusal(form.content), ContainsSubstring("swapped"));
  for (const std::string& model : {gemmi::make_pdb_string(protein()), cif_text(protein())})
    CHECK_THAT(data_refusal(model), ContainsSubstring("swapped"));
}

TEST_CASE("sequences are weighed") {
  const ScratchFolder folder;
  const auto mass = [&](std::string_view text) {
    return total_mass(read_sequences(folder.write("sequence.x", text))).value();
  };
  // Human ubiquitin weighs 8565 Da.
  const std::string ubiquitin =
      "MQIFVKTLTGKTITLEVEPSDTIENVKAKIQDKEGIPPDQQRLIFAGKQLEDGRTLSDYNIQKESTLHLVLRLRGG";
  for (const std::string& text :
       {">ubiquitin\n" + ubiquitin + "\n", ubiquitin,
        ">P1;UBQ\nA description, with 76 residues\n" + ubiquitin + "*\n", ">P1;UBQ\n\n" + ubiquitin + "*\n",
        "\r\n> u\r\n1 " + gemmi::to_lower(replaced(ubiquitin, "K", "K \r\n"))})
    CHECK(mass(text).protein == Approx(8565).epsilon(0.003));
  const Mass complex = mass(">a\n" + ubiquitin + "\n\n\n>b\n" + ubiquitin + "\n>dna\nCGCGAATTCGCG\n");
  CHECK(complex.protein == Approx(2 * 8565).epsilon(0.003));
  CHECK(complex.nucleic_acid == Approx(3726).epsilon(0.01));
  for (const std::string& text : {std::string(">only a title\n"), std::string(">a\nMQ$IF\n"), moved_atoms(0),
                                  shelx_text(wilson_data())})
    CHECK(refusal([&] { mass(text); }, "sequence.x") != "not refused");
}

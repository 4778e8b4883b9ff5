// Writes small files of every format, in a folder for each fuzz target.
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>

#include <gemmi/pdb.hpp>
#include <gemmi/polyheur.hpp>
#include <gemmi/to_cif.hpp>
#include <gemmi/to_mmcif.hpp>
#include <zlib.h>

#include "io/forms.hpp"

namespace {

using namespace sixfold;
using namespace sixfold::testing;

constexpr const char* pdb = R"(CRYST1   31.000   31.000   53.000  90.00  90.00  90.00 P 41 21 2
REMARK 290       1555   X,Y,Z
SEQRES   1 A    2  ALA MSE
SCALE1      0.032258  0.000000  0.000000        0.25000
SCALE2      0.000000  0.032258  0.000000        0.00000
SCALE3      0.000000  0.000000  0.018868        0.00000
MTRIX1   2 -1.000000  0.000000  0.000000       14.00000
MTRIX2   2  0.000000 -1.000000  0.000000        0.00000
MTRIX3   2  0.000000  0.000000  1.000000        0.00000
MODEL        1
ATOM      1  N   ALA A   1       1.000   2.000   3.000  1.00 20.00           N
ANISOU    1  N   ALA A   1     2406   1892   1614    198    519   -328       N
ATOM      2 CA  AALA A   1       2.400   2.000   3.000  0.50 20.00
HETATM    3 SE   MSE A   2       5.000   3.000   3.000  1.00 20.00          SE
TER
ATOM      4  N   ALA A   1      11.000   2.000   3.000
HETATM    5  O   HOH B   9       9.000   9.000   3.000  1.00 20.00           O1-
ENDMDL
END
)";

ReflectionData small_data() {
  ReflectionData data{{31, 31, 53, 90, 90, 90}, gemmi::find_spacegroup_by_name("P41212")};
  Random random(1);
  const auto measure = [&] { return Measurement{static_cast<float>(random.uniform(-9, 900)), 9}; };
  for (int i = 0; i < 8; ++i)
    data.reflections.push_back(
        {{3, i % 3, i}, measure(), measure(), measure(), i == 2 ? FreeFlag::Free : FreeFlag::Work});
  return rounded_for_text(data);
}

void write_seeds(const std::filesystem::path& folder) {
  int count = 0;
  const auto seed = [&](const std::string& target, const std::string& content) {
    create_directories(folder / target);
    const auto path = folder / target / std::to_string(++count);
    std::ofstream(path, std::ios::binary) << content;
    return path;
  };
  const std::map<std::string, std::string> targets{{"MTZ", "mtz"},
                                                   {"SF-mmCIF", "reflection_cif"},
                                                   {"XDS_ASCII", "xds"},
                                                   {"unmerged scalepack", "unmerged_scalepack"},
                                                   {"scalepack", "scalepack"},
                                                   {"CNS", "cns"},
                                                   {"CrystFEL", "crystfel"},
                                                   {"SHELX", "shelx"},
                                                   {"plain table", "table"}};
  const ReflectionData data = small_data();
  for (const Form& form : every_form(data)) {
    for (const auto& [format, target] : targets)
      if (form.format.find(format) != std::string::npos) seed(target, form.content);
    seed("options", "P 2(1) 21 2\nI SIGI\n" + form.content);
    gzFile packed = gzopen(seed("file", "").c_str(), "wb0");
    gzwrite(packed, form.content.data(), static_cast<unsigned>(form.content.size()));
    gzclose(packed);
    seed("file", form.content);
  }
  seed("options", "89\nI(+) SIGI(+) I(-) SIGI(-) FREE\n" +
                      rows_text(data, "{0};{1};{2};{5};{6};{7};{8};{9}\n", "0", "1"));
  seed("instructions", ins_text(data, "4 1 0 1 0 1 0 0 =\n 0 0 -1"));
  seed("crystfel_cell", "a = 6.0 nm\nb = 31 A\nc = 37 A\nal = 90 deg\nbe = 2 rad\nga = 90 deg\n");
  seed("sequence", ">P1;x\ntitle\nMQIF(MSE)VK*\n>dna\n1 cgcg aatt\n");
  seed("pdb", pdb);
  seed("pdb", std::string(pdb) + pdb);
  gemmi::Structure structure = gemmi::read_pdb_string(pdb, "seed");
  gemmi::setup_entities(structure);
  std::ostringstream cif;
  gemmi::cif::write_cif_to_stream(cif, gemmi::make_mmcif_document(structure));
  seed("model_cif", cif.str());
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw std::runtime_error("usage: write_seeds FOLDER");
  write_seeds(argv[1]);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}

#include "sixfold/job/options/options.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "sixfold/core/errors.hpp"
#include "sixfold/job/options/values.hpp"
#include "support/scratch_folder.hpp"

using namespace sixfold;
using Words = std::vector<std::string>;

namespace {

std::string refusal_of(const Words& words) {
  try {
    parse_job_words(words, {});
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

}  // namespace

TEST_CASE("every job option reaches the request, with paths resolved against the base") {
  const Request request = parse_job_words(
      split_at("mr|--model|a.pdb,rms=0.8,b=rmsd,copies=2|données "
               "1.mtz|--model=/b.cif,identity=0.35,copies=auto|-o|out/p|"
               "--fixed|f.pdb|--sequence|s.fa|--sequence|t.fa|--reference|r.pdb|--free-from|old.mtz|--cell|"
               "40 50.5 60 90 101 90|"
               "--space-group|P 21|--labels|I(+),SIGI(+)|--try-space-groups|hand|--depth|quick|--depth|full|"
               "--dataset|peak|--free-value|3|--resolution|3.5|--time-limit|60|--transform|int8:12|"
               "--refine|thorough|--restraints|lig.cif|--restraints|/monomers",
               '|'),
      "/base");
  CHECK(request.settings.task == Task::MolecularReplacement);
  CHECK(request.data == "/base/données 1.mtz");
  REQUIRE(request.models.size() == 2);
  CHECK(request.models[0].file == "/base/a.pdb");
  CHECK(request.models[0].settings.copies == 2);
  CHECK(request.models[0].settings.rms == 0.8);
  CHECK_FALSE(request.models[0].settings.identity);
  CHECK(request.models[0].settings.b_column == BColumn::Rmsd);
  CHECK_FALSE(request.models[1].settings.b_column);
  CHECK(request.models[1].file == "/b.cif");
  CHECK(request.models[1].settings.identity == 0.35);
  CHECK_FALSE(request.models[1].settings.copies);
  CHECK(request.prefix == "/base/out/p");
  CHECK(request.fixed == "/base/f.pdb");
  CHECK(request.sequences == std::vector<std::filesystem::path>{"/base/s.fa", "/base/t.fa"});
  CHECK(request.reference == "/base/r.pdb");
  CHECK(request.free_from == "/base/old.mtz");
  CHECK(request.cell == std::array<double, 6>{40, 50.5, 60, 90, 101, 90});
  CHECK(request.space_group == "P 21");
  CHECK(request.dataset == "peak");
  CHECK(request.free_value == 3);
  CHECK(request.labels == Words{"I(+)", "SIGI(+)"});
  CHECK(request.settings.try_space_groups == SpaceGroupChoice::Hand);
  CHECK(request.settings.depth == Depth::Full);
  CHECK(request.settings.resolution == 3.5);
  CHECK(request.settings.time_limit == 60);
  CHECK(request.settings.transform.kind == TransformMethod::Kind::Int8);
  CHECK(request.settings.transform.moduli == 12);
  CHECK(request.settings.refine == RefineChoice::Thorough);
  CHECK(request.restraints == std::vector<std::filesystem::path>{"/base/lig.cif", "/monomers"});
}

TEST_CASE("a request made in code takes more options, and is held to the same limits as words") {
  Request request{.data = "d.mtz", .models = {{"b,rms=3", {2}}}, .prefix = "p"};
  const Request whole = with_option_words(request, {"--depth", "full", "--model", "a.pdb", "-o", "other"});
  CHECK(whole.settings.depth == Depth::Full);
  CHECK(input_paths(whole) == std::vector<std::filesystem::path>{"d.mtz", "a.pdb", "b,rms=3"});
  CHECK(whole.models[1].settings.copies == 2);
  CHECK(whole.prefix == "p");
  CHECK_THROWS_WITH(with_option_words(request, {"--threads", "2"}),
                    refusal_of({"run", "d", "--model", "m", "--threads", "2"}));
  request.prefix = "out/";
  CHECK_THROWS_WITH(with_option_words(request, {}), refusal_of({"run", "d", "--model", "m", "-o", "out/"}));
  request.models[0].settings.identity = 35;
  CHECK_THROWS_WITH(with_option_words(request, {}), refusal_of({"run", "d", "--model", "m,identity=35"}));
  CHECK_THROWS_WITH(with_option_words({.data = "d"}, {}), refusal_of({"run", "d"}));
}

TEST_CASE("a file may be named like a command, or like a list") {
  const Request request = parse_job_words({"run", "run", "--model", "[a,b]", "--fixed", "[[c]]"}, {});
  CHECK(request.data == "run");
  REQUIRE(request.models.size() == 1);
  CHECK(request.models[0].file == "[a,b]");
  CHECK(request.fixed == "[[c]]");
}

TEST_CASE("a model's name may hold commas and settings of its own") {
  const testing::ScratchFolder folder;
  const auto odd = folder.write("m,copies=3", "");
  CHECK(parse_model("m,copies=3", folder.path()).file == odd);
  CHECK_FALSE(parse_model("m,copies=3", folder.path()).settings.copies);
  CHECK(parse_model("m,copies=3,copies=2", folder.path()).file == odd);
  CHECK(parse_model("m,copies=3,copies=2", folder.path()).settings.copies == 2);
  CHECK(parse_model("a,b.pdb,rms=1").file == "a,b.pdb");
  CHECK(parse_model("pH,t=4/m.pdb").file == "pH,t=4/m.pdb");
}

TEST_CASE("a setting that selects is that of the file before it, and the others are the component's") {
  const Request request = parse_job_words(
      {"mr", "d.mtz", "--model",
       "a.pdb,chain=A+B,pae=p/a.json,or=x/b,c.cif,residues=-3-90+120-,copies=2,chain=C,or=/c.pdb,pae=c.json"},
      "/base");
  const ModelRequest& model = request.models.at(0);
  CHECK(model.settings.copies == 2);
  CHECK(model.selection.chains == Words{"A", "B"});
  CHECK(model.selection.residues.empty());
  REQUIRE(model.alternatives.size() == 2);
  CHECK(model.alternatives[0].selection.chains == Words{"C"});
  CHECK(model.alternatives[0].selection.residues == std::vector<ResidueRange>{{-3, 90}, {120}});
  CHECK(model.alternatives[1].selection.is_everything());
  // The server admits these, and a batch keeps their checksums.
  CHECK(input_paths(request) == std::vector<std::filesystem::path>{"/base/d.mtz", "/base/a.pdb",
                                                                   "/base/p/a.json", "/base/x/b,c.cif",
                                                                   "/c.pdb", "/base/c.json"});
}

TEST_CASE("a refusal names the word, and the nearest right one") {
  const std::vector<std::pair<Words, std::string>> cases{
      {{"--modle", "m"}, "unknown option '--modle'; did you mean --model?"},
      {{"--spacegroup=P1"}, "did you mean --space-group?"},
      {{"--res", "3"}, "did you mean --resolution?"},
      {{"--frobnicate"}, "see sixfold mr --help"},
      {{"second.mtz"}, "unexpected word 'second.mtz'"},
      {{"--depth", "ful"}, "did you mean full?"},
      {{"--depth"}, "--depth"},
      {{"--resolution", "3,5"}, "--resolution: '3,5' is not a number"},
      {{"--resolution", "nan"}, "is not a number"},
      {{"--time-limit", "-1"}, "--time-limit: '-1'"},
      {{"--cell", "40", "50", "60", "90", "90", "90"}, "quotes"},
      {{"--transform", "int8:1"}, "from 2 to 20"},
      {{"--transform", "int8:21"}, "from 2 to 20"},
      {{"--model", "m,identity=35"}, "write 35% as 0.35"},
      {{"--model", "m,copies=0"}, "--model: copies: '0'"},
      {{"--model", "m,copys=2"}, "did you mean copies?"},
      {{"--model", "m,rms=1,rms=2"}, "rms is given twice"},
      {{"--model", "m,chain=A,chain=B"}, "chain is given twice"},
      {{"--model", "m,chain=A,B"}, "as in A+B"},
      {{"--model", "m,residues=200-10"}, "residues: '200-10' is not a range"},
      {{"--model", "m,residues=10:200"}, "as in 10-200"},
      {{"--model", "m,or="}, "or: the path is empty"},
      {{"--labels", "F,"}, "a label is empty"},
      {{"-o", "out/"}, "as in out/result"},
      {{"--threads", "2"}, "--threads is shared by all jobs"}};
  for (const auto& [extra, expected] : cases) {
    Words words{"mr", "data.mtz", "--model", "m.pdb"};
    words.insert(words.end(), extra.begin(), extra.end());
    CHECK_THAT(refusal_of(words), Catch::Matchers::ContainsSubstring(expected));
  }
  CHECK(refusal_of({"mr", "data.mtz"}) == "--model is required; see sixfold mr --help");
  CHECK(refusal_of({"valdate"}).ends_with("did you mean validate?"));
}

TEST_CASE("hardware options survive a trip through words") {
  CHECK(hardware_words({}).empty());
  const HardwareOptions options = parse_hardware_words(
      {"--device", "gpu", "--cards", "2,0", "--threads", "3", "--virtual-cards", "16GB,0.5GiB"});
  const HardwareOptions again = parse_hardware_words(hardware_words(options));
  CHECK(again.device == DeviceChoice::Gpu);
  CHECK(again.cards == std::vector{2, 0});
  CHECK(again.threads == 3);
  CHECK(again.virtual_cards == std::vector<std::uint64_t>{16'000'000'000, 1U << 29U});
  CHECK(parse_hardware_words(hardware_words({.virtual_cards = {0, 0}})).virtual_cards.size() == 2);
  CHECK(parse_virtual_cards("4x15.6GB") == std::vector<std::uint64_t>(4, 15'600'000'000));
  for (const char* bad : {"", "0", "-2", "65", "4x", "4x16", "x1GB", "1GB,", "0GB", "2x1e99GB"})
    CHECK_THROWS_AS(parse_virtual_cards(bad), InputError);
  CHECK_THROWS_AS(parse_hardware_words({"--cards", "0,0"}), InputError);
}

TEST_CASE("every file in a word that cannot be parsed is among its possible paths") {
  const Words paths = possible_paths("--model=a,b.pdb,cpies=2,or=c.pdb,pae=p.json");
  for (const char* file : {"a,b.pdb", "c.pdb", "p.json"}) CHECK(std::ranges::count(paths, file) == 1);
  CHECK(possible_paths("data.mtz") == Words{"data.mtz"});
}

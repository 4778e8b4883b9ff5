#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <nlohmann/json.hpp>

#include "sixfold/core/errors.hpp"
#include "sixfold/io/read_pae.hpp"
#include "support/scratch_folder.hpp"

using namespace sixfold;
using Catch::Matchers::ContainsSubstring;

TEST_CASE("a PAE is read as each predictor writes it") {
  const testing::ScratchFolder folder;
  for (const char* text :
       {R"([{"predicted_aligned_error": [[0, 7], [12.5, 0.25]], "max_predicted_aligned_error": 31.75}])",
        R"({"predicted_aligned_error": [[0, 7], [12.5, 0.25]]})",
        R"([{"residue1": [1, 2, 1, 2], "residue2": [1, 1, 2, 2], "distance": [0, 12.5, 7, 0.25]}])",
        R"({"max_pae": 31.75, "pae": [[0, 7], [12.5, 0.25]], "plddt": [90, 80], "ptm": 0.8})",
        R"({"contact_probs": [[1, 0], [0, 1]], "pae": [[0, 7], [12.5, 0.25]],
               "token_chain_ids": ["A", "B"], "token_res_ids": [1, 1]})"}) {
    INFO(text);
    const ErrorMatrix matrix = read_pae(folder.write("pae.json", text));
    CHECK(matrix.size == 2);
    CHECK(matrix.values == std::vector<float>{0, 7, 12.5, 0.25});
  }
  CHECK(read_pae(folder / "pae.json").tokens == decltype(ErrorMatrix::tokens){{"A", 1}, {"B", 1}});

  const nlohmann::json one_long_line{{"pae", std::vector(500, std::vector(500, 12.25))}};
  CHECK(read_pae(folder.write("long.json", one_long_line.dump())).size == 500);
}

TEST_CASE("what is not a PAE is refused with its cause") {
  const testing::ScratchFolder folder;
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {R"({"pae": [[0, 7], [12)", "not JSON"},
           {R"({"chain_pair_pae_min": [[0.7]], "ptm": 0.8})", "not the summary"},
           {"[1, 2]", "holds no PAE"},
           {R"({"pae": []})", "not a list of rows"},
           {R"({"pae": [[0, 7], [12]]})", "row 2 is not a list of 2"},
           {R"({"pae": [[0, -7], [12, 0]]})", "row 1"},
           {R"({"pae": [[0, 7], [null, 0]]})", "row 2"},
           {R"({"pae": [[0]], "token_chain_ids": ["A", "A"], "token_res_ids": [1, 2]})", "2 token_chain_ids"},
           {R"({"pae": [[0]], "token_chain_ids": ["A"]})", "token_res_ids"},
           {R"({"residue1": [1, 1, 1, 9], "residue2": [1, 2, 2, 2], "distance": [0, 1, 1, 0]})",
            "every pair"}}) {
    INFO(text);
    const std::filesystem::path path = folder.write("pae.json", text);
    CHECK_THROWS_AS(read_pae(path), InputError);
    CHECK_THROWS_WITH(read_pae(path), ContainsSubstring("pae.json") && ContainsSubstring(cause));
  }
}

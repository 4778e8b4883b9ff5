#include <algorithm>

#include <catch2/catch_test_macros.hpp>
#include <gemmi/model.hpp>

#include "sixfold/simulate/simulate.hpp"
#include "sixfold/sixfold.hpp"
#include "support/scratch_folder.hpp"

using namespace sixfold;

namespace {

struct SmallCrystal {
  testing::ScratchFolder folder;
  SimulatedCrystal crystal = simulate_crystal({.space_group = "P 1", .components = {{.residues = 60}}});
  SimulatedFiles files = write_simulation(crystal, folder / "in, é/crystal");
  Problem problem{files.data, {{files.search_models[0], 1}}, folder / "out/result"};
};

gemmi::Vec3 first_to_last_atom(const gemmi::Structure& structure) {
  const std::vector<gemmi::Residue>& residues = structure.models[0].chains[0].residues;
  return residues.back().atoms[1].pos - residues.front().atoms[1].pos;
}

}  // namespace

TEST_CASE_METHOD(SmallCrystal, "a model's parts, alternatives and sequence reach the job") {
  problem.sequences = {files.sequence};
  problem.models[0].residues = "1-50";
  problem.models[0].alternatives = {{.file = files.truth, .chain = "A"}};
  const Answer answer = solve(problem);
  CHECK(answer.status == Status::Solved);
  CHECK(answer.json.find("100% identical to residues 1-50") != std::string::npos);
  CHECK(answer.json.find("only chain=A is used") != std::string::npos);
  problem.models[0].pae = folder.write("pae.json", R"({"pae": [[0]]})");
  CHECK(solve(problem).reason.find("does not fit") != std::string::npos);
  problem.models[0].residues = "50-1";
  CHECK(solve(problem).status == Status::BadInput);
}

TEST_CASE_METHOD(SmallCrystal,
                 "solve finds the true orientation, reports progress and writes the same JSON") {
  std::vector<double> shares;
  const Answer answer =
      solve(problem, {.on_progress = [&](std::string_view, double done) { shares.push_back(done); }});
  REQUIRE(answer.status == Status::Solved);
  CHECK(answer.verdict == "solved");
  CHECK(answer.space_group == "P 1");
  CHECK(std::abs(answer.cell[1] - crystal.data.cell.b) < 1e-3);
  CHECK(answer.r_work < 0.4);
  CHECK(answer.json == testing::read_file(folder / "out/result.json"));
  CHECK_FALSE(shares.empty());
  CHECK(std::ranges::all_of(shares, [](double done) { return done >= 0 && done <= 1; }));

  REQUIRE(answer.copies.size() == 1);
  const auto& [x, y, z] = answer.copies[0].rotation;
  const gemmi::Mat33 rotation(x[0], x[1], x[2], y[0], y[1], y[2], z[0], z[1], z[2]);
  CHECK(rotation.multiply(first_to_last_atom(*crystal.search_models[0]))
            .dist(first_to_last_atom(*crystal.placed_model)) < 0.5);
}

TEST_CASE_METHOD(SmallCrystal, "validate judges a placed model, and needs no output files") {
  const Answer answer = Solver({"--device", "cpu"}).validate({files.data, {{files.placed_model}}});
  CHECK(answer.status == Status::Solved);
  CHECK(answer.json.find("rigid_body") != std::string::npos);
  CHECK_FALSE(std::filesystem::exists(folder / "out"));
}

TEST_CASE_METHOD(SmallCrystal, "inputs in memory give the outputs that files do") {
  const Answer on_disk = validate({files.data, {{files.placed_model}}, folder / "p"});
  CHECK_FALSE(on_disk.outputs);
  Problem held{files.data.filename(), {{files.placed_model.filename()}}};
  for (const auto& path : {files.data, files.placed_model})
    held.files[path.filename()] = testing::read_file(path);
  held.keep_outputs = true;
  const Answer answer = validate(held);
  REQUIRE(answer.json == on_disk.json);
  for (const char* suffix : {"_model.cif", ".mtz", "_fofc.ccp4"})
    CHECK(answer.outputs->file(suffix) == testing::read_file(folder / (std::string("p") + suffix)));
  CHECK_THROWS_AS(answer.outputs->file("_refined.cif"), std::invalid_argument);
  CHECK_THROWS_AS(answer.outputs->reflections("_model.cif"), std::invalid_argument);

  ReflectionTable table = answer.outputs->reflections(".mtz");
  held.files[held.data] = to_mtz(table);
  CHECK(std::abs(validate(held).r_work.value() - answer.r_work.value()) < 1e-3);
  table.columns[0].values.pop_back();
  CHECK_THROWS_AS(to_mtz(table), std::invalid_argument);
}

TEST_CASE_METHOD(SmallCrystal, "run and refine give the refined R factors too") {
  Solver solver({"--device", "cpu"});
  const Answer refined = solver.refine({files.data, {{files.placed_model}}});
  CHECK(refined.status == Status::Solved);
  CHECK(refined.refined_r_free.value() < refined.r_free.value());
  const Answer rigid = solver.run({files.data, {{files.placed_model}}, {}, {"--refine", "none"}});
  CHECK(rigid.r_free == refined.r_free);
  CHECK_FALSE(rigid.refined_r_free);
}

TEST_CASE_METHOD(SmallCrystal, "a user's file is replaced only with overwrite") {
  const std::filesystem::path file = folder.write("p.hkl", "precious");
  Problem placed{files.data, {{files.placed_model}}, folder / "p"};
  CHECK(validate(placed).status == Status::BadInput);
  CHECK(testing::read_file(file) == "precious");
  placed.overwrite = true;
  CHECK(validate(placed).status == Status::Solved);
  CHECK(testing::read_file(file) != "precious");
}

TEST_CASE_METHOD(SmallCrystal, "a cancelled job writes nothing, and the solver can be used again") {
  Solver solver;
  std::stop_source source;
  const Control control{.on_progress = [&](std::string_view, double) { source.request_stop(); },
                        .stop = source.get_token()};
  CHECK(solver.solve(problem, control).status == Status::Cancelled);
  CHECK(std::filesystem::is_empty(folder / "out"));
  CHECK(solver.solve(problem).status == Status::Solved);
}

TEST_CASE_METHOD(SmallCrystal, "bad input comes back as an answer") {
  std::string named;
  SECTION("a missing file") { problem.data = folder / (named = "absent.mtz"); }
  SECTION("a value out of range") {
    problem.models[0].identity = 35;
    named = "identity";
  }
  SECTION("an unknown kind of B column") { problem.models[0].b = named = "rsmd"; }
  SECTION("an unknown option") { problem.options = {named = "--deep"}; }
  const Answer answer = solve(problem);
  CHECK(answer.status == Status::BadInput);
  CHECK(answer.verdict == "error");
  CHECK(answer.reason.find(named) != std::string::npos);
  CHECK_THROWS_AS(Solver({"--threads", "none"}), std::invalid_argument);
}

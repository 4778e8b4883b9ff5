// Jobs whose models or sequences need care.
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "crystal_case.hpp"

using namespace sixfold;
using namespace sixfold::testing;

TEST_CASE("a stray atom changes nothing but the warnings") {
  CrystalCase job(small_recipe());
  const Task task = GENERATE(Task::Validate, Task::MolecularReplacement);
  gemmi::Structure model = task == Task::Validate ? *job.crystal.placed_model : *job.crystal.search_models[0];
  job.use_model(model, task);
  const Result clean = job.run();
  gemmi::Residue& residue = model.models[0].chains[0].residues[5];
  gemmi::Atom& stray = residue.atoms.emplace_back(gemmi::Atom(residue.atoms[0]));
  stray.name = "OXT";
  stray.pos.x = 9000;
  job.use_model(model, task);
  const Result result = job.run();
  CHECK(result.llg.value() == clean.llg.value());
  CHECK(any_contains(warnings_of(result), "stray atom"));
}

TEST_CASE("a placed model with more MTRIX copies than its cell holds is refused") {
  CrystalCase job(small_recipe());
  gemmi::Structure model = *job.crystal.placed_model;
  for (int n = 1; n < 6; ++n) model.ncs.push_back({std::to_string(n), false, {{}, {7.0 * n, 0, 0}}});
  job.use_model(model, GENERATE(Task::Validate, Task::Run));
  const Result result = job.run();
  CHECK(exit_code_of(result) == ExitCode::BadInput);
  CHECK(contains(reason_of(result), "MTRIX"));
}

TEST_CASE("several sequences add up") {
  CrystalCase job(small_recipe());
  const auto third = job.folder.write("third.fasta", ">third\n" + std::string(45, 'L') + "\n");
  job.request.sequences = {third, third, third};
  const Result result = job.run();
  CHECK(exit_code_of(result) == ExitCode::BadInput);
  CHECK(contains(reason_of(result), "cannot hold its 15.3 kDa"));
}

TEST_CASE("a model's setting says what its B column holds") {
  CrystalCase job(small_recipe());
  gemmi::Structure model = *job.crystal.placed_model;
  for (const gemmi::CRA site : model.models[0].all()) site.atom->b_iso = 0.9F;
  job.use_model(model, GENERATE(Task::Validate, Task::MolecularReplacement));
  job.request.models[0].settings.b_column = BColumn::Rmsd;
  CHECK(any_contains(job.run().remarks.inputs.at(1).notes, "error estimates"));
}

// A user's program, written against release 0.2's header, that uses every name that 0.1's lacks. It must
// never need an edit. Its arguments are DATA SEARCH_MODEL PLACED_MODEL PREFIX.
#include <algorithm>
#include <iostream>
#include <stdexcept>

#include <sixfold/sixfold.hpp>

namespace {

using sixfold::AlternativeModel;
using sixfold::Answer;
using sixfold::CardSummary;
using sixfold::KeptOutputs;
using sixfold::MapView;
using sixfold::OptionSummary;
using sixfold::Problem;
using sixfold::ReflectionColumn;
using sixfold::ReflectionTable;
using sixfold::SearchModel;
using sixfold::Solver;
using sixfold::Status;

void expect(bool holds, const char* claim) {
  if (!holds) throw std::runtime_error(std::string("untrue: ") + claim);
}

/// Members keep their order, which initialisation by position relies on.
void initialise_inputs_by_position() {
  const AlternativeModel other{"o.pdb", "B", "1-9", "o.json"};
  expect(other.file == "o.pdb" && other.chain == "B" && other.residues == "1-9" && other.pae == "o.json",
         "AlternativeModel's order");
  const SearchModel model{"m.pdb", 2, 0.5, 0.75, "plddt", "A", "2-8", "m.json", {other}};
  expect(model.b == "plddt" && model.chain == "A" && model.residues == "2-8" && model.pae == "m.json" &&
             model.alternatives.size() == 1,
         "SearchModel's order");
  const ReflectionColumn column{"I", 'J', {4}};
  expect(column.label == "I" && column.type == 'J' && column.values.at(0) == 4, "ReflectionColumn's order");
  const ReflectionTable table{{1, 2, 3, 4, 5, 6}, "P 1", {{7, 8, 9}}, {column}, 1.5};
  expect(table.cell[5] == 6 && table.space_group == "P 1" && table.hkl.at(0)[2] == 9 &&
             table.columns.size() == 1 && table.wavelength == 1.5,
         "ReflectionTable's order");
  const Problem problem{"d.mtz", {model}, "p", {}, true, {{"d.mtz", "content"}}, false, {"s.fasta"}};
  expect(problem.overwrite && problem.files.at("d.mtz") == "content" && !problem.keep_outputs &&
             problem.sequences.at(0) == "s.fasta",
         "Problem's order");
}

void initialise_outputs_by_position() {
  const Answer a{Status::Open, "v", "r", "s", {}, "i", {}, {}, {}, {}, {}, {}, "j", 1.0, 2.0, "f", nullptr};
  expect(a.refined_r_work == 1 && a.refined_r_free == 2 && a.failure == "f" && !a.outputs, "Answer's order");
  const MapView map{{1, 2, 3}, {}};
  expect(map.size[2] == 3 && map.values.empty(), "MapView's order");
  const CardSummary card{1, "n", true, 2};
  expect(card.index == 1 && card.name == "n" && card.is_gpu && card.budget_bytes == 2, "CardSummary's order");
  const OptionSummary option{"n", "v", "h", true};
  expect(option.name == "n" && option.value == "v" && option.help == "h" && option.hardware,
         "OptionSummary's order");
}

void expect_refined(const Answer& answer) {
  expect(answer.status == Status::Solved, answer.reason.c_str());
  expect(answer.refined_r_work > 0 && answer.refined_r_free <= answer.r_free, "it is refined");
}

void expect_kept(const KeptOutputs& outputs) {
  expect(std::ranges::count(outputs.suffixes(), "_refined.cif") == 1, "the refined model is listed");
  expect(outputs.file("_refined.cif").find("_atom_site.") != std::string::npos, "it has atoms");
  for (const MapView& map : {outputs.weighted_map(), outputs.difference_map()}) {
    const int points = map.size[0] * map.size[1] * map.size[2];
    expect(points > 0 && std::ssize(map.values) == points, "a map covers the cell");
  }
}

void run_jobs(const char* data, const char* search_model, const char* placed_model, const char* prefix) {
  Solver solver({"--device", "cpu", "--threads", "2"});
  expect(solver.cards().size() == 1 && !solver.cards().front().is_gpu, "there is one CPU card");
  const Answer searched = solver.run({.data = data,
                                      .models = {{.file = search_model, .chain = "A"}},
                                      .prefix = prefix,
                                      .options = {"--depth", "quick"},
                                      .keep_outputs = true});
  expect_refined(searched);
  expect_kept(*searched.outputs);

  const ReflectionTable table = searched.outputs->reflections(".mtz");
  const Problem in_memory{.data = "memory.mtz",
                          .models = {{.file = "memory.cif"}},
                          .files = {{"memory.mtz", sixfold::to_mtz(table)},
                                    {"memory.cif", searched.outputs->file("_model.cif")}}};
  expect_refined(solver.refine(in_memory));
  const Answer failed = solver.refine({"no/such.mtz", {{placed_model}}});
  expect(failed.failure.find("no/such.mtz") != std::string::npos, "a failure has the whole path");
}

bool is_known(const char* option, bool hardware) {
  return std::ranges::any_of(sixfold::known_options(), [&](const OptionSummary& known) {
    return known.name == option && known.hardware == hardware;
  });
}

}  // namespace

SIXFOLD_EXPORT int main(int argc, char** argv) try {
  expect(argc == 5, "there are four arguments");
  initialise_inputs_by_position();
  initialise_outputs_by_position();
  expect(is_known("--refine", false) && is_known("--device", true), "the options are listed");
  run_jobs(argv[1], argv[2], argv[3], argv[4]);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

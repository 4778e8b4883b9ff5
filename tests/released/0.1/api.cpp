// A user's program, written against release 0.1's header, that uses every name in it. It must never need an
// edit. Its arguments are DATA SEARCH_MODEL PLACED_MODEL PREFIX.
#include <iostream>
#include <stdexcept>
#include <type_traits>

#include <sixfold/sixfold.hpp>

namespace {

using sixfold::Answer;
using sixfold::Control;
using sixfold::Copy;
using sixfold::Problem;
using sixfold::SearchModel;
using sixfold::Solver;
using sixfold::Status;

static_assert(std::is_same_v<sixfold::v1::Solver, Solver> && !std::is_copy_constructible_v<Solver>);
static_assert(Status::Solved == Status{0} && Status::InternalError == Status{1} &&
              Status::BadInput == Status{2} && Status::NoSolution == Status{3} && Status::Open == Status{4} &&
              Status::OutOfResources == Status{5} && Status::Cancelled == Status{130});

void expect(bool holds, const char* claim) {
  if (!holds) throw std::runtime_error(std::string("untrue: ") + claim);
}

/// Members keep their order, which initialisation by position relies on.
void initialise_by_position() {
  const SearchModel model{"m.pdb", 2, 0.5, 0.75};
  expect(model.file == "m.pdb" && model.copies == 2 && model.identity == 0.5 && model.rms == 0.75,
         "SearchModel's order");
  const Problem problem{"d.mtz", {model}, "p", {"--depth", "full"}};
  expect(problem.data == "d.mtz" && problem.models.size() == 1 && problem.prefix == "p" &&
             problem.options.size() == 2,
         "Problem's order");
  const Control control{[](std::string_view, double) {}, [](std::string_view) {}, nullptr, std::stop_token()};
  expect(control.on_progress && control.on_message && !control.on_warning && !control.stop.stop_possible(),
         "Control's order");
  const Copy copy{"m", {{{1, 2, 3}, {4, 5, 6}, {7, 8, 9}}}, {10, 11, 12}, 13.0, 14.0};
  expect(copy.model == "m" && copy.rotation[1][2] == 6 && copy.translation[0] == 10 && copy.llg == 13 &&
             copy.tfz == 14,
         "Copy's order");
  const Answer a{Status::Open, "v",    "r",   "s", {1, 2, 3, 4, 5, 6}, "i", 7.0, 8.0, 9.0,
                 10.0,         {copy}, {"w"}, "j"};
  expect(a.status == Status::Open && a.verdict == "v" && a.reason == "r" && a.space_group == "s" &&
             a.cell[5] == 6 && a.reindex == "i" && a.llg == 7 && a.tfz == 8 && a.r_work == 9 &&
             a.r_free == 10 && a.copies.size() == 1 && a.warnings.at(0) == "w" && a.json == "j",
         "Answer's order");
}

void expect_solved(const Answer& answer) {
  expect(answer.status == Status::Solved && answer.verdict == "solved", answer.reason.c_str());
  expect(answer.space_group == "P 1 21 1" && answer.cell[0] > 0 && answer.reindex == "h,k,l", "the crystal");
  expect(answer.llg > 50 && answer.r_work > 0 && answer.r_free > 0 && answer.copies.size() == 1, "the fit");
  expect(answer.json.find(sixfold::version()) != std::string::npos, "the JSON has the version");
}

void run_jobs(const char* data, const char* search_model, const char* placed_model, const char* prefix) {
  Solver solver({"--device", "cpu", "--threads", "2"});
  int steps = 0;
  const Control control{.on_progress = [&](std::string_view, double) { ++steps; },
                        .on_message = [](std::string_view) {},
                        .on_warning = [](std::string_view) {},
                        .stop = {}};
  const Problem search{.data = data,
                       .models = {{.file = search_model, .copies = 1, .identity = 1, .rms = 0.5}},
                       .prefix = prefix,
                       .options = {"--depth", "quick"}};
  expect_solved(solver.solve(search, control));
  expect(steps > 0, "progress is reported");
  expect_solved(solver.validate({data, {{placed_model}}}));

  std::stop_source source;
  source.request_stop();
  expect(sixfold::solve(search, {.stop = source.get_token()}).status == Status::Cancelled, "a job stops");
  expect(sixfold::validate({"absent.mtz", {{placed_model}}}).status == Status::BadInput, "bad input");
}

bool refuses_a_bad_option() {
  try {
    const Solver solver({"--device", "abacus"});
    return false;
  } catch (const std::invalid_argument&) {
    return true;
  }
}

}  // namespace

SIXFOLD_EXPORT int main(int argc, char** argv) try {
  expect(argc == 5, "there are four arguments");
  initialise_by_position();
  expect(refuses_a_bad_option(), "a bad hardware option throws");
  run_jobs(argv[1], argv[2], argv[3], argv[4]);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

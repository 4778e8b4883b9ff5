#include <stdexcept>

#include "kept_outputs.hpp"
#include "sixfold/job/options/options.hpp"
#include "sixfold/job/options/values.hpp"
#include "sixfold/job/refined_model.hpp"
#include "sixfold/report/text.hpp"
#include "sixfold/service/run_request.hpp"
#include "sixfold/sixfold.hpp"

namespace sixfold {
namespace {

constexpr Status status_of(ExitCode code) { return static_cast<Status>(code); }

static_assert(status_of(ExitCode::Solved) == Status::Solved &&
              status_of(ExitCode::Internal) == Status::InternalError &&
              status_of(ExitCode::BadInput) == Status::BadInput &&
              status_of(ExitCode::NoSolution) == Status::NoSolution &&
              status_of(ExitCode::Open) == Status::Open &&
              status_of(ExitCode::OutOfResources) == Status::OutOfResources);

Request request_of(Task task, const Problem& problem) {
  Request request{.settings = {.task = task},
                  .data = problem.data,
                  .prefix = problem.prefix,
                  .overwrite = problem.overwrite};
  const auto selection_of = [](const auto& model) {
    return naming_errors("--model", [&] { return parse_selection(model.chain, model.residues); });
  };
  for (const SearchModel& model : problem.models) {
    ModelSettings settings{.copies = model.copies, .rms = model.rms};
    if (model.identity != 1) settings.identity = model.identity;
    if (!model.b.empty())
      settings.b_column = naming_errors("--model: b", [&] { return parse_b_column(model.b); });
    request.models.push_back({model.file, settings, selection_of(model), model.pae});
    for (const AlternativeModel& other : model.alternatives)
      request.models.back().alternatives.push_back({other.file, selection_of(other), other.pae});
  }
  request.sequences = problem.sequences;
  request.memory.insert(problem.files.begin(), problem.files.end());
  return with_option_words(std::move(request), problem.options);
}

Copy copy_of(const PlacedCopy& placed) {
  Copy copy{.model = placed.model, .llg = placed.llg, .tfz = placed.tfz};
  for (int row = 0; row < 3; ++row) {
    for (int column = 0; column < 3; ++column) copy.rotation[row][column] = placed.transform.mat[row][column];
    copy.translation[row] = placed.transform.vec.at(row);
  }
  return copy;
}

Answer answer_of(const Result& result, Status status) {
  Answer answer{.status = status,
                .verdict = name_of(result.verdict),
                .reason = reason_of(result),
                .reindex = result.dataset.indexing.name(),
                .llg = result.llg,
                .tfz = result.tfz,
                .warnings = warnings_of(result),
                .json = result_json(result),
                .failure = result.error.failure};
  if (result.dataset.data.space_group != nullptr) {
    const gemmi::UnitCell& cell = result.dataset.data.cell;
    answer.space_group = result.dataset.data.space_group->xhm();
    answer.cell = cell_parameters(cell);
  }
  if (result.fit) {
    answer.r_work = result.fit->r_work;
    answer.r_free = result.fit->r_free;
  }
  if (result.refined) {
    answer.refined_r_work = result.refined->fit.r_work;
    answer.refined_r_free = result.refined->fit.r_free;
  }
  for (const PlacedCopy& placed : result.copies) answer.copies.push_back(copy_of(placed));
  return answer;
}

/// Of a job that did not start, or was stopped.
Answer refusal(const std::exception& cause, Status status) {
  Result result;
  result.error_reason = result.error.failure = cause.what();
  return answer_of(result, status);
}

Answer answer_to(Task task, const Problem& problem, const Control& control, const Hardware& hardware) {
  std::atomic<bool> cancel = false;
  const std::stop_callback on_stop(control.stop, [&cancel] { cancel = true; });
  const Monitor monitor{control.on_progress, control.on_message, control.on_warning, &cancel};
  try {
    monitor.check_cancelled();
    Hardware own = hardware.for_job();
    Result result = run_request(request_of(task, problem), own, monitor);
    Answer answer = answer_of(result, status_of(exit_code_of(result)));
    if (problem.keep_outputs && result.verdict != Verdict::Error)
      answer.outputs = keep_outputs(std::move(result));
    return answer;
  } catch (const InputError& error) {
    return refusal(error, Status::BadInput);
  } catch (const Cancelled& error) {
    return refusal(error, Status::Cancelled);
  }
}

/// Callers do not know InputError.
template <typename Work>
auto with_standard_errors(const Work& work) {
  try {
    return work();
  } catch (const InputError& error) {
    throw std::invalid_argument(error.what());
  }
}

}  // namespace

struct Solver::State {
  explicit State(HardwareOptions options) : hardware(std::move(options)) {}
  Hardware hardware;
};

Solver::Solver(const std::vector<std::string>& options)
    : state_(std::make_unique<State>(with_standard_errors([&] { return parse_hardware_words(options); }))) {}
Solver::~Solver() = default;

Answer Solver::solve(const Problem& problem, const Control& control) {
  return answer_to(Task::MolecularReplacement, problem, control, state_->hardware);
}

Answer Solver::validate(const Problem& problem, const Control& control) {
  return answer_to(Task::Validate, problem, control, state_->hardware);
}

Answer Solver::run(const Problem& problem, const Control& control) {
  return answer_to(Task::Run, problem, control, state_->hardware);
}

Answer Solver::refine(const Problem& problem, const Control& control) {
  return answer_to(Task::Refine, problem, control, state_->hardware);
}

std::vector<CardSummary> Solver::cards() {
  std::vector<CardSummary> cards;
  for (const CardInfo& card : with_standard_errors([&] { return state_->hardware.cards(); }))
    cards.push_back({card.index, card.name, card.is_gpu, card.budget_bytes});
  return cards;
}

std::vector<OptionSummary> v1::known_options() {
  std::vector<OptionSummary> options;
  for (const OptionHelp& option : list_job_options())
    options.push_back({option.name, option.placeholder, option.help, option.hardware});
  return options;
}

const char* v1::version() { return SIXFOLD_VERSION; }

}  // namespace sixfold

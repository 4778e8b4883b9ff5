#include <stdexcept>

#include <fmt/format.h>

#include "sixfold/job/job.hpp"
#include "sixfold/job/options/options.hpp"
#include "sixfold/report/text.hpp"
#include "sixfold/sixfold.hpp"

namespace sixfold {
namespace {

/// Through the command line's parser, so that both accept and refuse the same values.
Request request_of(const char* command, const Problem& problem) {
  std::vector<std::string> words{command};
  words.insert(words.end(), problem.options.begin(), problem.options.end());
  for (const SearchModel& model : problem.models) {
    std::string text = fmt::format("{},identity={}", model.file.string(), model.identity);
    if (model.copies) text += fmt::format(",copies={}", *model.copies);
    if (model.rms) text += fmt::format(",rms={}", *model.rms);
    if (!model.b.empty()) text += ",b=" + model.b;
    words.insert(words.end(), {"--model", text});
  }
  if (!problem.prefix.empty()) words.insert(words.end(), {"--output", problem.prefix.string()});
  if (problem.overwrite) words.emplace_back("--overwrite");
  words.insert(words.end(), {"--", problem.data.string()});
  return parse_job_words(words, {});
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
                .reason = result.reason,
                .reindex = result.reindex,
                .llg = result.llg,
                .tfz = result.tfz,
                .warnings = result.warnings,
                .json = result_json(result)};
  if (result.data.space_group != nullptr) {
    const gemmi::UnitCell& cell = result.data.cell;
    answer.space_group = result.data.space_group->xhm();
    answer.cell = {cell.a, cell.b, cell.c, cell.alpha, cell.beta, cell.gamma};
  }
  if (result.finish) {
    answer.r_work = result.finish->r_work;
    answer.r_free = result.finish->r_free;
  }
  for (const PlacedCopy& placed : result.copies) answer.copies.push_back(copy_of(placed));
  return answer;
}

Answer run(const char* command, const Problem& problem, const Control& control, Hardware& hardware) {
  std::atomic<bool> cancel = false;
  const std::stop_callback on_stop(control.stop, [&cancel] { cancel = true; });
  const Monitor monitor{control.on_progress, control.on_message, control.on_warning, &cancel};
  try {
    monitor.check_cancelled();
    Hardware own = hardware.for_job();
    const Outcome outcome = run_job(request_of(command, problem), own, monitor);
    return answer_of(outcome.result, static_cast<Status>(outcome.exit_code));
  } catch (const InputError& error) {
    return answer_of({.reason = error.what()}, Status::BadInput);
  } catch (const Cancelled& error) {
    return answer_of({.reason = error.what()}, Status::Cancelled);
  }
}

HardwareOptions hardware_of(const std::vector<std::string>& words) {
  try {
    return parse_hardware_words(words);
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
    : state_(std::make_unique<State>(hardware_of(options))) {}
Solver::~Solver() = default;

Answer Solver::solve(const Problem& problem, const Control& control) {
  return run("mr", problem, control, state_->hardware);
}

Answer Solver::validate(const Problem& problem, const Control& control) {
  return run("validate", problem, control, state_->hardware);
}

const char* v1::version() { return SIXFOLD_VERSION; }

}  // namespace sixfold

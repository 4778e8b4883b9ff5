// Choosing a job's route.
#include "sixfold/job/job.hpp"

#include <fmt/format.h>

#include "conduct.hpp"
#include "sixfold/mr/verdict/thresholds.hpp"

namespace sixfold {
namespace {

void check_validation_request(const Request& request, const Inputs& inputs) {
  if (inputs.models.size() != 1 || inputs.fixed) {
    throw InputError(
        "validate takes one --model and no --fixed: join the parts in one file, or use `sixfold mr`");
  }
  if (request.models.front().copies.value_or(1) > 1)
    throw InputError(
        "copies=: validate fits the model as it stands; use `sixfold mr` to place several copies");
  if (inputs.models.front().space_group == nullptr) {
    throw InputError(request.models.front().file.filename().string() +
                     ": it has no cell, so there is no placement to validate; use `sixfold mr` to place it");
  }
}

/// Empty if validation should be tried.
std::string why_not_validate(const Request& request, const Inputs& inputs, bool cell_fits) {
  if (request.task == Task::MolecularReplacement) return "Molecular replacement was asked for.";
  if (inputs.models.size() > 1 || inputs.fixed) return "There are several parts to place.";
  if (request.task == Task::Run && request.models.front().copies.value_or(1) > 1)
    return "Several copies were asked for.";
  if (inputs.models.front().space_group == nullptr) return "The model has no cell.";
  return cell_fits ? "" : "The model's cell or point group is not the data's.";
}

void refuse_other_crystal_form(const std::string& reason, Result& result) {
  result.verdict = Verdict::NoSolution;
  result.route = Route::RigidBody;
  result.reason = reason + " They are not of one crystal form, in any indexing.";
  result.next_step = "Place the model by molecular replacement, with `sixfold mr` or `sixfold run`.";
}

/// A search that only finds the model's own place again cannot speak for a chain that validation doubted.
bool improves_on(const Result& searched, const Result& validated) {
  if (validated.verdict != Verdict::Partial) return searched.verdict <= validated.verdict;
  const double llg = validated.llg.value_or(0);
  return searched.verdict <= Verdict::Partial && searched.llg.value_or(0) > 1.1 * llg + lead_to_believe(llg);
}

void take_route(const JobContext& job, const Inputs& inputs, Result& result) {
  const Request& request = job.request;
  const std::vector<Indexing> indexings = indexings_that_fit(inputs.models.front(), result.data);
  std::string route_reason = why_not_validate(request, inputs, !indexings.empty());
  std::optional<Result> validated;
  if (route_reason.empty()) {
    ValidationRoute(request, inputs, indexings, result).run(job, inputs, validated.emplace(result));
    validated->route_reason = "The model's cell fits the data.";
    if (request.task == Task::Validate || validated->verdict == Verdict::Solved) {
      result = std::move(*validated);
      return;
    }
    route_reason = "Validation failed. " + validated->reason;
    job.monitor.message(route_reason);
  } else if (request.task == Task::Validate) {
    refuse_other_crystal_form(route_reason, result);
    return;
  }

  const ModelFile* frame = inputs.reference    ? &*inputs.reference
                           : indexings.empty() ? nullptr
                                               : &inputs.models.front();
  std::optional<SearchRoute> search;
  try {
    search.emplace(request, inputs, result, job.hardware.threads());
  } catch (const InputError& error) {
    if (!validated) throw;
    result = std::move(*validated);
    result.next_step = std::string("Molecular replacement cannot be tried: ") + error.what() + ".";
    return;
  }
  search->run(job, inputs, frame, result);
  result.route_reason = route_reason;
  if (validated && !result.time_limit_reached && !improves_on(result, *validated)) {
    validated->route_reason += " Molecular replacement found nothing better.";
    if (validated->verdict == Verdict::Uncertain) validated->next_step = result.next_step;
    result = std::move(*validated);
  }
}

/// A verdict is on what was placed, and not on whether that is all.
void warn_of_what_is_missing(const Inputs& inputs, Result& result) {
  constexpr double kLeastCoverage = 0.75;
  constexpr double kMostUsualSolvent = 0.7;
  if (result.verdict != Verdict::Solved) return;
  const double solvent = result.solvent_share.value();
  const double asu_volume = asymmetric_unit_volume(result.data.cell, *result.data.space_group);
  const double coverage =
      inputs.sequence_mass ? (1 - solvent) / (1 - solvent_share(*inputs.sequence_mass, asu_volume)) : 1;
  const char* const remedy = "To search for the rest, give this model as --fixed to `sixfold mr`.";
  if (coverage < kLeastCoverage) {
    result.warnings.push_back(
        fmt::format("The model is only {:.0f}% of the mass of --sequence. {}", 100 * coverage, remedy));
  } else if (solvent > kMostUsualSolvent) {
    result.warnings.push_back(
        fmt::format("The model leaves {:.0f}% of the cell empty, so the crystal may hold more. {}",
                    100 * solvent, remedy));
  }
}

void find_answer(const JobContext& job, Result& result) {
  const Request& request = job.request;
  if (request.models.empty()) throw InputError("no model was given: use --model");
  job.monitor.progress("reading", 0);
  const Inputs inputs = read_inputs(request, result);
  job.record.lap("read");
  if (request.task == Task::Validate) check_validation_request(request, inputs);
  prepare_data(request, result, job.hardware.threads());
  job.record.lap("prepare");

  const gemmi::SpaceGroup& given = *result.data.space_group;
  take_route(job, inputs, result);
  warn_of_what_is_missing(inputs, result);
  if (request.try_space_groups == SpaceGroupChoice::None && result.data.space_group->number != given.number) {
    result.warnings.push_back(fmt::format(
        "The answer is in {}, the group of the part that was already placed, and not in the data's {}.",
        result.data.space_group->xhm(), given.xhm()));
  }
}

}  // namespace

Outcome run_job(const Request& request, Hardware& hardware, const Monitor& monitor) {
  return conduct(request, hardware, monitor, input_paths(request), find_answer);
}

}  // namespace sixfold

// Choosing a job's route.
#include "sixfold/job/job.hpp"

#include "refinement.hpp"
#include "routes.hpp"
#include "sixfold/mr/verdict/thresholds.hpp"
#include "symmetry/higher.hpp"
#include "symmetry/subgroups.hpp"

namespace sixfold {
namespace {

bool may_search(const Inputs& inputs) {
  return inputs.settings.task == Task::Run || inputs.settings.task == Task::MolecularReplacement;
}

/// Editors often drop the cell of a model that is placed. If it is not, the verdict will say so.
Inputs with_cell_assumed(Inputs inputs) {
  ModelFile& file = inputs.models.front().file;
  file = in_cell_of(file, inputs.data);
  inputs.remarks.warnings.emplace_back(warnings::CellAssumed{file.name});
  return inputs;
}

void check_validation_inputs(const Inputs& inputs) {
  const std::string command = inputs.settings.task == Task::Refine ? "refine" : "validate";
  if (inputs.models.size() != 1 || inputs.fixed) {
    throw InputError(command +
                     " takes one --model and no --fixed: join the parts in one file, or use `sixfold mr`");
  }
  const InputModel& model = inputs.models.front();
  if (!model.alternatives.empty())
    throw InputError("or=: " + command +
                     " fits one model as it stands; use `sixfold mr` to choose among several");
  if (model.settings.copies.value_or(1) > 1)
    throw InputError("copies=: " + command +
                     " fits the model as it stands; use `sixfold mr` to place several copies");
  if (model.file.space_group == nullptr) {
    throw InputError(model.file.name +
                     ": it has no cell, so there is no placement to validate; use `sixfold mr` to place it");
  }
}

/// Nothing if validation should be tried.
std::optional<why::NotValidated> why_not_validate(const Inputs& inputs, bool cell_fits) {
  using enum why::NotValidated;
  const InputModel& model = inputs.models.front();
  if (inputs.settings.task == Task::MolecularReplacement) return SearchAskedFor;
  if (inputs.models.size() > 1 || inputs.fixed) return SeveralParts;
  if (model.settings.copies.value_or(1) > 1) return SeveralCopies;
  if (model.file.space_group == nullptr) return NoCell;
  return cell_fits ? std::nullopt : std::optional(OtherCell);
}

/// A search that only finds the model's own place again cannot speak for a chain that validation doubted.
bool improves_on(const RigidResult& searched, const RigidResult& validated) {
  if (validated.verdict != Verdict::Partial) return searched.verdict <= validated.verdict;
  const double llg = validated.llg.value_or(0);
  return searched.verdict <= Verdict::Partial && searched.llg.value_or(0) > 1.1 * llg + lead_to_believe(llg);
}

RigidResult for_reason(RigidResult result, RouteReason reason) {
  result.route_reason = std::move(reason);
  return result;
}

RigidResult search_after(RigidResult validated, const Inputs& inputs, const Dataset& dataset,
                         const JobContext& job) {
  job.monitor.message("Validation failed; going on to molecular replacement.");
  std::optional<SearchRoute> search;
  try {
    search.emplace(inputs, dataset, job);
  } catch (const InputError& error) {
    return for_reason(std::move(validated), why::SearchImpossible{error.what()});
  }
  RigidResult searched = search->run(search->options(), &inputs.models.front().file);
  if (searched.time_limit_reached || improves_on(searched, validated))
    return for_reason(std::move(searched), why::ValidationFailed{validated.finding.value()});
  return for_reason(std::move(validated), why::SearchFoundNoBetter{searched.finding.value()});
}

RigidResult place(const Inputs& inputs, const Dataset& dataset, const JobContext& job) {
  const InputModel& model = inputs.models.front();
  const std::vector<Indexing> indexings = indexings_that_fit(model.file, dataset.data);
  const std::optional<why::NotValidated> obstacle = why_not_validate(inputs, !indexings.empty());
  if (!obstacle) {
    RigidResult validated = ValidationRoute(inputs, model, dataset, indexings, job).run();
    if (!may_search(inputs) || validated.verdict == Verdict::Solved) return validated;
    return search_after(std::move(validated), inputs, dataset, job);
  }
  if (!may_search(inputs)) {
    return {.verdict = Verdict::NoSolution,
            .route = Route::RigidBody,
            .remarks = inputs.remarks,
            .dataset = dataset};
  }
  SearchRoute search(inputs, dataset, job);
  return for_reason(search.run(search.options(), indexings.empty() ? nullptr : &model.file), *obstacle);
}

/// A verdict is on what was placed, and not on whether that is all.
std::optional<Warning> what_is_missing(const RigidResult& result, const Inputs& inputs) {
  constexpr double kLeastCoverage = 0.75;
  constexpr double kMostUsualSolvent = 0.7;
  if (result.verdict != Verdict::Solved) return {};
  const double solvent = result.solvent_share.value();
  const double asu_volume =
      asymmetric_unit_volume(result.dataset.data.cell, *result.dataset.data.space_group);
  const std::optional<Mass> sequence_mass = total_mass(inputs.sequences);
  const double coverage = sequence_mass ? (1 - solvent) / (1 - solvent_share(*sequence_mass, asu_volume)) : 1;
  if (coverage < kLeastCoverage) return warnings::SequenceNotCovered{coverage};
  if (solvent > kMostUsualSolvent) return warnings::MuchSolvent{solvent};
  return {};
}

RigidResult checked_against(RigidResult result, const Inputs& inputs) {
  if (std::optional<Warning> missing = what_is_missing(result, inputs))
    result.remarks.warnings.push_back(std::move(*missing));
  const gemmi::SpaceGroup& given = *inputs.data.space_group;
  const gemmi::SpaceGroup& found = *result.dataset.data.space_group;
  if (inputs.settings.try_space_groups == SpaceGroupChoice::None && found.number != given.number)
    result.remarks.warnings.emplace_back(warnings::GroupOfPlacedPart{found.xhm(), given.xhm()});
  return result;
}

}  // namespace

Result run_job(const Inputs& inputs, const JobContext& job) {
  if (inputs.models.empty()) throw InputError("no model was given: use --model");
  if (inputs.settings.task == Task::Refine && inputs.models.front().file.space_group == nullptr)
    return run_job(with_cell_assumed(inputs), job);
  if (!may_search(inputs)) check_validation_inputs(inputs);
  const Dataset dataset = dataset_of(inputs, job.hardware.threads());
  job.record.lap("prepare");
  const auto in_own_group = [&](const Inputs& as_asked) { return place(as_asked, dataset, job); };
  RigidResult rigid = may_search(inputs) && !inputs.fixed
                          ? place_in_best_point_group(inputs, dataset, job, in_own_group)
                          : checked_in_subgroups(in_own_group(inputs), inputs, dataset, job);
  rigid = with_further_symmetry(checked_against(std::move(rigid), inputs), job.hardware.threads());
  return with_maps_and_refinement(std::move(rigid), inputs, job);
}

}  // namespace sixfold

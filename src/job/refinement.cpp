#include "refinement.hpp"

#include <gemmi/model.hpp>

#include "cards.hpp"
#include "maps.hpp"
#include "prepare.hpp"
#include "sixfold/job/refined_model.hpp"
#include "sixfold/maps/twins.hpp"

namespace sixfold {
namespace {

constexpr std::size_t kWorstResiduesListed = 10;
/// A refinement is repeated once if it changes a twin fraction by more.
constexpr double kMostChangeOfFraction = 0.025;

using Twin = std::optional<TwinFit>;

ModelFit scaled(const gemmi::Structure& model, const Dataset& dataset, const Twin& twin, ThreadPool& threads,
                SigmaASource source = SigmaASource::WorkSet) {
  return twin ? scale_twinned_model(model, dataset, *twin, threads, source)
              : scale_model(model, dataset.data, dataset.observations, threads, source);
}

std::optional<double> r_free_to_lower(const ModelFit& fit) {
  return fit.twin ? fit.twin->r_free : fit.r_free;
}

RefinementProblem problem_of(const gemmi::Structure& model, const Dataset& dataset, const Twin& twin,
                             const Inputs& inputs) {
  return {model,
          dataset.data,
          dataset.observations,
          {.thorough = inputs.settings.refine == RefineChoice::Thorough,
           .jelly_cycles = inputs.settings.jelly_cycles,
           .restrained_cycles = inputs.settings.restrained_cycles,
           .dictionaries = inputs.dictionaries,
           .twin = twin.value_or(TwinFit()).domains}};
}

SizesOn sizes_of(const RefinementProblem& problem) {
  return [bytes = problem.bytes()](const Device& /*any*/) { return JobSizes{.engine = bytes, .fits = 1}; };
}

struct StartingModel {
  std::shared_ptr<const gemmi::Structure> model;
  std::optional<double> r_free;
};

/// A model that is already well refined can lose by a rigid fit, which sees only part of the data. `refine`
/// then starts from the very coordinates that it was given.
StartingModel starting_model(const Result& result, const Inputs& inputs, ThreadPool& threads) {
  const auto r_free_of = [&](const gemmi::Structure& model) {
    return r_free_to_lower(scaled(model, result.dataset, result.fit->twin, threads));
  };
  if (const auto& searched = result.searched_model) return {searched, r_free_of(*searched)};
  StartingModel rigid{result.model, r_free_to_lower(*result.fit)};
  if (inputs.settings.task != Task::Refine || inputs.reference) return rigid;
  const auto given = as_it_stands(inputs.models.front(), result.dataset.data);
  const std::optional<double> r_free = r_free_of(*given);
  return r_free <= rigid.r_free ? StartingModel{given, r_free} : rigid;
}

gemmi::Grid<float> grid_of(const DensityMap& map, const gemmi::UnitCell& cell) {
  gemmi::Grid<float> grid;
  grid.set_unit_cell(cell);
  grid.set_size_without_checking(map.size[0], map.size[1], map.size[2]);
  std::ranges::copy(map.values, grid.data.begin());
  return grid;
}

/// Refinement watches R-free by its own scales. The published one has the last word.
RefinedModel with_its_maps(Refinement refinement, const StartingModel& start, const Dataset& dataset,
                           const Twin& twin, ThreadPool& threads) {
  const auto maps_of = [&](const gemmi::Structure& model) {
    return add_maps(scaled(model, dataset, twin, threads, SigmaASource::FreeSet), model, dataset.data,
                    threads);
  };
  RefinedModel refined{.model = refinement.structure,
                       .fit = maps_of(*refinement.structure),
                       .cycles = std::move(refinement.cycles),
                       .notes = std::move(refinement.notes)};
  if (r_free_to_lower(refined.fit) > start.r_free) {
    refined.model = start.model;
    refined.fit = maps_of(*start.model);
    if (refined.cycle_count() > 0)
      refined.notes.emplace_back("The cycles did not lower R-free, and were all undone.");
    refined.cycles.resize(1);
  }
  const gemmi::UnitCell& cell = dataset.data.cell;
  refined.worst_residues = refine::worst_residues(
      *refined.model, {grid_of(refined.fit.weighted_map, cell), grid_of(refined.fit.difference_map, cell)},
      kWorstResiduesListed);
  return refined;
}

struct RefinementEnd {
  std::shared_ptr<const RefinedModel> refined;
  bool cut_short = false;
};

RefinementEnd refine_placement(const Result& result, const Twin& twin, const Inputs& inputs,
                               const JobContext& job) {
  if (is_past_deadline(inputs.settings, job)) return {.cut_short = true};
  job.monitor.progress("restraints", 0);
  const StartingModel start = starting_model(result, inputs, job.hardware.threads());
  const RefinementProblem problem = problem_of(*start.model, result.dataset, twin, inputs);
  Refinement refinement;
  with_scheduler(job, JobKind::Tasks, sizes_of(problem), [&](Scheduler& scheduler) {
    scheduler.set_deadline(deadline_of(inputs.settings, job));
    refinement = problem.refine(scheduler, job.monitor);
  });
  const bool cut_short = refinement.cut_short;
  job.monitor.progress("refined maps", 0);
  auto refined = std::make_shared<const RefinedModel>(
      with_its_maps(std::move(refinement), start, result.dataset, twin, job.hardware.threads()));
  job.record.lap("finish");
  return {std::move(refined), cut_short};
}

/// The refined model may show a twin that the rigid one could not, or another fraction.
Twin twin_to_refine_again(const Result& result, const ModelFit& refined, ThreadPool& threads) {
  const Twin& before = result.fit->twin;
  // In expanded data, whatever refinement makes of the copies' differences would pass for twinning.
  if (!before)
    return result.dataset.data.multiplicity > 1 ? Twin() : find_twin(result.dataset, refined, threads);
  const double change = own_fraction(refined.twin.value().domains) - own_fraction(before->domains);
  return std::fabs(change) > kMostChangeOfFraction ? refined.twin : std::nullopt;
}

/// A placement that is no better than chance would refine to a low R-work and to maps of its own atoms. A
/// search that the time limit stopped has used up the time.
bool is_worth_refining(const Result& result, const JobSettings& settings) {
  if (!wants_refinement(settings) || !result.fit || result.fit->shells.empty()) return false;
  return !result.time_limit_reached &&
         (result.verdict != Verdict::NoSolution || settings.task == Task::Refine);
}

}  // namespace

Result with_refinement(Result result, const Inputs& inputs, const JobContext& job) {
  if (!is_worth_refining(result, inputs.settings)) return result;
  const auto give_up = [&](const std::exception& error) {
    job.record.lap("refine");
    result.remarks.warnings.emplace_back(warnings::NotRefined{error.what()});
  };
  try {
    ThreadPool& threads = job.hardware.threads();
    auto [refined, cut_short] = refine_placement(result, result.fit->twin, inputs, job);
    if (const Twin twin = cut_short ? Twin() : twin_to_refine_again(result, refined->fit, threads)) {
      Result twinned = result.fit->twin ? result : as_twin(result, *twin, threads);
      const RefinementEnd again = refine_placement(twinned, twin, inputs, job);
      cut_short = again.cut_short;
      if (!cut_short) {
        result = std::move(twinned);
        refined = again.refined;
      }
    }
    result.refined = refined;
    result.time_limit_reached = cut_short;
    if (cut_short) result.remarks.warnings.emplace_back(warnings::RefinementCutShort{refined != nullptr});
  } catch (const InputError& error) {
    if (inputs.settings.task == Task::Refine) throw;
    give_up(error);
  } catch (const ResourceError& error) {
    if (inputs.settings.task == Task::Refine) throw;
    give_up(error);
  }
  return result;
}

Result with_maps_and_refinement(RigidResult rigid, const Inputs& inputs, const JobContext& job) {
  // The refined model's difference map takes the place of the rigid one's.
  const DifferenceMap when = wants_refinement(inputs.settings) ? DifferenceMap::Later : DifferenceMap::Now;
  Result result = with_refinement(with_maps(std::move(rigid), job, when), inputs, job);
  if (result.refined || !result.fit) return result;
  result.fit =
      add_difference_map(std::move(*result.fit), *result.model, result.dataset.data, job.hardware.threads());
  job.record.lap("finish");
  return result;
}

SizesOn refinement_sizes(const gemmi::Structure& model, const Dataset& dataset, const Inputs& inputs) {
  return sizes_of(problem_of(model, dataset, {}, inputs));
}

}  // namespace sixfold

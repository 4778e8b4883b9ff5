#include "routes.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <gemmi/model.hpp>

#include "fixed_part.hpp"
#include "present.hpp"
#include "sixfold/mr/rigid_body/job_sizes.hpp"
#include "sixfold/mr/rigid_body/poses.hpp"
#include "sixfold/mr/search/search.hpp"
#include "sixfold/mr/validate/validate.hpp"

namespace sixfold {
namespace {

Body listed_body(const ModelFile& file, AtomChoice choice, const char* role, Result& result,
                 std::optional<BColumn> b_column = {}) {
  std::vector<std::string> notes;
  Body body = make_body(*file.structure, file.name, choice, notes, b_column);
  add_notes(result, role, file.name, notes);
  return body;
}

/// Returns a warning, or nothing. Crystals of short peptides have next to no solvent, so only MTRIX copies
/// well beyond a full cell are refused.
std::string check_room(const Body& placed, bool has_copies, double asu_volume) {
  constexpr double kFullestLikely = 0.92;
  constexpr double kFullestPossible = 1.2;
  const double filled = 1 - solvent_share(placed.mass, asu_volume);
  if (filled < kFullestLikely) return {};
  std::string complaint = fmt::format(
      "{}: its {:.1f} kDa would fill {:.0f}% of the asymmetric unit; look for repeated chains, symmetry "
      "mates "
      "or too many MTRIX copies in it, and check its space group",
      placed.model, placed.mass.total() / 1000, 100 * filled);
  if (has_copies && filled > kFullestPossible) throw InputError(complaint);
  return complaint + ".";
}

}  // namespace

std::optional<Scheduler::Clock::time_point> deadline_of(const JobContext& job) {
  // Time limits beyond a year are no limit, and would overflow the clock.
  constexpr double kLongestTimeLimit = 3e7;
  if (!job.request.time_limit || *job.request.time_limit >= kLongestTimeLimit) return {};
  return job.record.started() + std::chrono::duration_cast<Scheduler::Clock::duration>(
                                    std::chrono::duration<double>(*job.request.time_limit));
}

double resolution_of(const Result& result) {
  return 1 / std::sqrt(std::ranges::max(result.observations.values, {}, &Observation::s2).s2);
}

std::vector<Indexing> indexings_that_fit(const ModelFile& model, const ReflectionData& data) {
  if (model.space_group == nullptr) return {};
  return find_indexings(data.cell, *data.space_group, model.cell, *model.space_group);
}

Pose carried_pose(int body, const Bodies& bodies, const ModelFile& model, const gemmi::UnitCell& cell) {
  return pose_of(body, bodies[body].to_body_frame.inverse(),
                 model.space_group != nullptr ? model.cell : cell);
}

void with_scheduler(const JobContext& job, JobKind kind, const SizesOn& sizes,
                    const std::function<void(Scheduler&)>& work) {
  job.record.lap("search");
  job.monitor.message("device: " + job.hardware.choice());
  {
    Scheduler scheduler(job.hardware, kind, sizes, job.monitor);
    job.record.lap("wait_for_cards");
    try {
      work(scheduler);
    } catch (const ResourceError&) {
      job.record.add_plans(scheduler.plans());
      throw;
    }
    job.record.add_plans(scheduler.plans());
    job.record.lap("search");
  }
  job.record.lap("release_cards");
}

SearchRoute::SearchRoute(const Request& request, const Inputs& inputs, Result& result, ThreadPool& threads) {
  std::vector<Component> components;
  for (std::size_t i = 0; i < inputs.models.size(); ++i) {
    const ModelRequest& wanted = request.models[i];
    Body body = listed_body(inputs.models[i], AtomChoice::Polymer, "model", result, wanted.b_column);
    const double rms = wanted.rms.value_or(estimate_rms(body, wanted.identity));
    components.push_back({bodies_.add(std::move(body), Splitting::ChainsAndDomains, {rms, wanted.identity}),
                          wanted.copies, rms, wanted.rms.has_value()});
  }
  Mass fixed_mass;
  if (inputs.fixed) {
    const int body =
        bodies_.add(listed_body(*inputs.fixed, AtomChoice::All, "fixed", result), Splitting::None);
    adopt_fixed_frame(*inputs.fixed, bodies_[body], result, threads);
    fixed_ = carried_pose(body, bodies_, *inputs.fixed, result.data.cell);
    fixed_mass = bodies_[body].mass;
  }
  contents_ = estimate_contents(std::move(components), bodies_, fixed_mass, inputs.sequence_mass,
                                asymmetric_unit_volume(result.data.cell, *result.data.space_group));
  add_notes(result, "data", "", {assign_free_flags(result.data, inputs)});
  const double d_min = bodies_.refinement_resolution(resolution_of(result), request.resolution);
  bodies_.set_transforms(d_min, request.transform);
  crystal_.emplace(result.data, result.observations,
                   fixed_ ? SpaceGroupChoice::None : request.try_space_groups, d_min, request.resolution);
}

SizesOn SearchRoute::sizes() const {
  return [this](const Device& device) {
    return job_sizes(std::array{&*crystal_}, bodies_, JobKind::MolecularReplacement, device);
  };
}

void SearchRoute::run(const JobContext& job, const Inputs& inputs, const ModelFile* frame, Result& result) {
  const SearchOptions options{job.request.depth, deadline_of(job), job.request.models_tried,
                              job.request.auto_goes_to_full};
  // While the CUDA context is still starting.
  for (const Component& component : contents_.components) bodies_.load(component.body, job.hardware, nullptr);
  JudgedSolution answer;
  with_scheduler(job, JobKind::MolecularReplacement, sizes(), [&](Scheduler& scheduler) {
    const Scorer scorer(*crystal_, bodies_, job.hardware, scheduler, contents_.asu_mass);
    answer = search_crystal(scorer, contents_, fixed_, options, job.monitor);
  });
  for (Alternative& alternative : answer.alternatives) alternative.reindex = result.reindex;
  result.route = Route::MolecularReplacement;
  present(answer, *crystal_, bodies_, {frame, inputs.reference.has_value(), true}, result,
          job.hardware.threads());
}

ValidationRoute::ValidationRoute(const Request& request, const Inputs& inputs,
                                 std::span<const Indexing> indexings, const Result& result) {
  const ModelFile& model = inputs.models.front();
  Body body =
      make_body(*model.structure, model.name, AtomChoice::All, model_notes_, request.models.front().b_column);
  crowding_ = check_room(body, !model.structure->ncs.empty(),
                         asymmetric_unit_volume(indexings.front().cell, *model.space_group));
  bodies_.add(std::move(body), Splitting::Chains);
  const double d_min = bodies_.refinement_resolution(resolution_of(result), request.resolution);
  bodies_.set_transforms(d_min, request.transform);
  for (const Indexing& indexing : indexings) {
    Indexed& one = indexed_.emplace_back(indexing.name(), result.data, result.observations);
    reindex(one.data, one.observations, indexing, *model.space_group);
    one.free_flag_note = assign_free_flags(one.data, inputs);
    one.crystal.emplace(one.data, one.observations, SpaceGroupChoice::All, d_min, request.resolution);
  }
}

SizesOn ValidationRoute::sizes() const {
  return [this](const Device& device) {
    std::vector<const Crystal*> crystals;
    crystals.reserve(indexed_.size());
    for (const Indexed& one : indexed_) crystals.push_back(&*one.crystal);
    return job_sizes(crystals, bodies_, JobKind::Validation, device);
  };
}

void ValidationRoute::run(const JobContext& job, const Inputs& inputs, Result& result) {
  bodies_.load(0, job.hardware, nullptr);
  const ModelRequest& wanted = job.request.models.front();
  Validation validation;
  with_scheduler(job, JobKind::Validation, sizes(), [&](Scheduler& scheduler) {
    std::deque<Scorer> scorers;
    std::vector<Trial> trials;
    for (const Indexed& one : indexed_) {
      const Scorer& scorer = scorers.emplace_back(*one.crystal, bodies_, job.hardware, scheduler,
                                                  usual_asu_mass(one.crystal->asu_volume()));
      Pose start = carried_pose(0, bodies_, inputs.models.front(), one.data.cell);
      start.rms = static_cast<float>(wanted.rms.value_or(estimate_rms(bodies_[0], wanted.identity)));
      scorer.set_scattering_fractions({&start, 1});
      trials.push_back({&scorer, one.name, start});
    }
    validation = validate_model(trials);
  });
  Indexed& best = indexed_[validation.trial];
  result.route = Route::RigidBody;
  result.reindex = best.name;
  result.data = std::move(best.data);
  result.observations = std::move(best.observations);
  add_notes(result, "data", "", {best.free_flag_note});
  add_notes(result, "model", "", model_notes_);
  if (!crowding_.empty()) result.warnings.push_back(crowding_);
  present(validation.judged, *best.crystal, bodies_,
          {inputs.reference ? &*inputs.reference : nullptr, true, false}, result, job.hardware.threads());
}

}  // namespace sixfold

#include "routes.hpp"

#include <array>

#include <fmt/format.h>
#include <gemmi/model.hpp>

#include "anomalous_peak.hpp"
#include "cards.hpp"
#include "fixed_part.hpp"
#include "rigid_result.hpp"
#include "sixfold/core/random.hpp"
#include "sixfold/mr/rigid_body/job_sizes.hpp"
#include "sixfold/mr/rigid_body/poses.hpp"
#include "sixfold/mr/validate/validate.hpp"
#include "symmetry/from_above.hpp"

namespace sixfold {
namespace {

/// Returns a warning, or nothing. Crystals of short peptides have next to no solvent, so only MTRIX copies
/// well beyond a full cell are refused.
std::vector<std::string> check_room(const Body& placed, bool has_copies, double asu_volume) {
  constexpr double kFullestLikely = 0.92;
  constexpr double kFullestPossible = 1.2;
  const double filled = 1 - solvent_share(placed.mass, asu_volume);
  if (filled < kFullestLikely) return {};
  const std::string complaint = fmt::format(
      "{}: its {:.1f} kDa would fill {:.0f}% of the asymmetric unit; look for repeated chains, symmetry "
      "mates or too many MTRIX copies in it, and check its space group",
      placed.model, placed.mass.total() / 1000, 100 * filled);
  if (has_copies && filled > kFullestPossible) throw InputError(complaint);
  return {complaint + "."};
}

/// A placed model's pose in a cell that may differ a little from its own: its centre keeps its fractional
/// place.
Pose carried_pose(int body, const Bodies& bodies, const ModelFile& model, const gemmi::UnitCell& cell) {
  return pose_of(body, bodies[body].to_body_frame.inverse(),
                 model.space_group != nullptr ? model.cell : cell);
}

}  // namespace

SearchRoute::SearchRoute(const Inputs& inputs, const Dataset& dataset, const JobContext& job)
    : inputs_(inputs),
      job_(job),
      models_(prepare_components(inputs.models, inputs.sequences, inputs.remarks,
                                 asymmetric_unit_volume(dataset.data.cell, *dataset.data.space_group))),
      remarks_(models_.remarks),
      dataset_(dataset) {
  if (std::ranges::any_of(models_.components, [](const ModelChoices& c) { return count_usable(c) > 1; }))
    given_dataset_ = dataset;
  set_up(models_.components, std::vector<std::size_t>(models_.components.size()));
}

SearchRoute::SearchRoute(const SearchRoute& parent, std::span<const std::size_t> ranks)
    : inputs_(parent.inputs_),
      job_(parent.job_),
      remarks_(parent.models_.remarks),
      dataset_(parent.given_dataset_.value()) {
  set_up(parent.models_.components, ranks);
}

void SearchRoute::set_up(std::span<const ModelChoices> choices, std::span<const std::size_t> ranks) {
  job_.record.remarks = remarks_;
  std::vector<Component> components;
  for (std::size_t c = 0; c < choices.size(); ++c) {
    const ModelChoice& choice = choices[c][ranks[c]];
    components.emplace_back(choice.component).body =
        bodies_.add(choice.body, Splitting::ChainsAndDomains, choice.weighting);
  }
  Mass fixed_mass;
  if (inputs_.fixed) {
    std::vector<std::string> notes;
    const int body = bodies_.add(
        make_body(*inputs_.fixed->structure, inputs_.fixed->name, AtomChoice::All, notes), Splitting::None);
    remarks_.add_notes("fixed", "", notes);
    dataset_ = in_frame_of_fixed_part(dataset_, *inputs_.fixed, bodies_[body], job_.hardware.threads());
    fixed_ = carried_pose(body, bodies_, *inputs_.fixed, dataset_.data.cell);
    fixed_mass = bodies_[body].mass;
  }
  contents_ = estimate_contents(std::move(components), bodies_, fixed_mass, total_mass(inputs_.sequences),
                                asymmetric_unit_volume(dataset_.data.cell, *dataset_.data.space_group));
  FlaggedDataset flagged = with_free_flags(std::move(dataset_), inputs_);
  dataset_ = std::move(flagged.dataset);
  remarks_.add_notes("data", "", {flagged.note});
  job_.record.remarks = remarks_;

  const JobSettings& settings = inputs_.settings;
  d_min_ = bodies_.refinement_resolution(resolution_of(dataset_), settings.resolution);
  bodies_.set_transforms(d_min_, settings.transform);
  crystal_.emplace(dataset_.data, dataset_.observations,
                   fixed_ ? SpaceGroupChoice::None : settings.try_space_groups, d_min_, settings.resolution);
  cross_validation_.emplace(dataset_.data, dataset_.observations, crystal_->groups());
}

SizesOn sizes_of_search(const Crystal& crystal, const Bodies& bodies,
                        const refine::CrossValidation& cross_validation) {
  return [&](const Device& device) {
    JobSizes sizes = job_sizes(std::array{&crystal}, bodies, JobKind::MolecularReplacement, device);
    sizes.working_set = std::max<Bytes>(sizes.working_set, cross_validation.bytes_on(device));
    return sizes;
  };
}

SizesOn SearchRoute::sizes() const { return sizes_of_search(*crystal_, bodies_, *cross_validation_); }

SearchOptions SearchRoute::with_proof(SearchOptions options) const {
  options.cross_validation = &*cross_validation_;
  options.on_proof = [this](bool begins) { job_.record.lap(begins ? "search" : "proof"); };
  if (!dataset_.data.has_bijvoet_pairs) return options;
  options.anomalous_peak = [this](std::span<const Pose> poses, int group) {
    return highest_anomalous_peak(poses, group, {dataset_, *crystal_, bodies_}, job_.hardware.threads());
  };
  return options;
}

SearchOptions SearchRoute::options() const {
  return {inputs_.settings.depth, deadline_of(inputs_.settings, job_)};
}

JudgedSolution SearchRoute::search_with(const SearchOptions& options) {
  JudgedSolution judged;
  with_scheduler(job_, JobKind::MolecularReplacement, sizes(), [&](Scheduler& scheduler) {
    const Scorer scorer(*crystal_, bodies_, job_.hardware, scheduler, contents_.asu_mass);
    judged = search_crystal(scorer, contents_, fixed_, with_proof(options), job_.monitor);
  });
  return judged;
}

JudgedSolution SearchRoute::search_here_or_above(SearchOptions options) {
  const JobSettings& settings = inputs_.settings;
  const bool keeps_group = fixed_ || !allows_other_point_groups(settings.try_space_groups);
  const std::optional<PointGroupSetting> higher =
      keeps_group ? std::nullopt : higher_group_to_search(dataset_, contents_);
  if (!higher || options.depth == Depth::Full) return search_with(options);
  SearchOptions quick = options;
  quick.depth = Depth::Quick;
  JudgedSolution first = search_with(quick);
  const SearchFinding& finding = std::get<SearchFinding>(first.finding);
  if (is_complete(finding) || first.time_limit_reached) return first;
  if (finding.verdict > Verdict::Partial) {
    options.proposed = copies_found_in(
        *higher, {dataset_, bodies_, contents_, with_proof(options), d_min_, settings.resolution, job_});
  }
  if (options.proposed.empty() && options.depth == Depth::Quick) return first;
  JudgedSolution second = search_with(options);
  if (!second.time_limit_reached || verdict_of(second.finding) < finding.verdict) return second;
  first.time_limit_reached = true;
  return first;
}

RigidResult SearchRoute::search_once(const SearchOptions& options, const ModelFile* frame) {
  // While the CUDA context is still starting.
  for (const Component& component : contents_.components)
    bodies_.load(component.body, job_.hardware, nullptr);
  JudgedSolution judged = search_here_or_above(options);
  for (Alternative& alternative : judged.alternatives) alternative.reindex = dataset_.indexing.name();
  const Framing framing{inputs_.reference ? &*inputs_.reference : frame, inputs_.reference.has_value(), true};
  RigidResult result =
      rigid_result_of(judged, {dataset_, *crystal_, bodies_}, framing, remarks_, job_.hardware.threads());
  result.route = Route::MolecularReplacement;
  return result;
}

std::shared_ptr<const gemmi::Structure> SearchRoute::likely_contents() const {
  const ReflectionData& data = dataset_.data;
  std::vector<PlacedBody> placed;
  Random random(1);
  const auto add = [&](int body) {
    const gemmi::Fractional centre{random.uniform(), random.uniform(), random.uniform()};
    placed.push_back(
        {{&bodies_[body], {{}, data.cell.orthogonalize(centre)}}, static_cast<int>(placed.size())});
  };
  if (fixed_) add(fixed_->body);
  for (const Component& component : contents_.components)
    for (int copy = 0; copy < component.likely_copies; ++copy) add(component.body);
  return assemble(placed, data.cell, *data.space_group).structure;
}

ValidationRoute::ValidationRoute(const Inputs& inputs, InputModel model, const Dataset& dataset,
                                 std::span<const Indexing> indexings, const JobContext& job)
    : inputs_(inputs), job_(job), model_(std::move(model)), remarks_(inputs.remarks) {
  const ModelFile& file = model_.file;
  std::vector<std::string> notes;
  Body body = make_body(*file.structure, file.name, AtomChoice::All, notes, model_.settings.b_column);
  remarks_.add_notes("model", "", notes);
  remarks_.add_warnings(check_room(body, !file.structure->ncs.empty(),
                                   asymmetric_unit_volume(indexings.front().cell, *file.space_group)));
  bodies_.add(std::move(body), Splitting::Chains);

  const JobSettings& settings = inputs.settings;
  const double d_min = bodies_.refinement_resolution(resolution_of(dataset), settings.resolution);
  bodies_.set_transforms(d_min, settings.transform);
  for (const Indexing& indexing : indexings) {
    FlaggedDataset flagged = with_free_flags(reindexed(dataset, indexing, *file.space_group), inputs);
    Crystal crystal(flagged.dataset.data, flagged.dataset.observations, SpaceGroupChoice::All, d_min,
                    settings.resolution);
    indexed_.push_back({std::move(flagged), std::move(crystal)});
  }
}

SizesOn ValidationRoute::sizes() const {
  return [this](const Device& device) {
    std::vector<const Crystal*> crystals;
    crystals.reserve(indexed_.size());
    for (const Indexed& one : indexed_) crystals.push_back(&one.crystal);
    return job_sizes(crystals, bodies_, JobKind::Validation, device);
  };
}

RigidResult ValidationRoute::run() {
  bodies_.load(0, job_.hardware, nullptr);
  Validation validation;
  with_scheduler(job_, JobKind::Validation, sizes(), [&](Scheduler& scheduler) {
    std::deque<Scorer> scorers;
    std::vector<GivenPlacement> trials;
    for (const auto& [flagged, crystal] : indexed_) {
      const Scorer& scorer = scorers.emplace_back(crystal, bodies_, job_.hardware, scheduler,
                                                  usual_asu_mass(crystal.asu_volume()));
      Pose start = carried_pose(0, bodies_, model_.file, flagged.dataset.data.cell);
      start.rms = static_cast<float>(expected_rms(bodies_[0], model_.settings));
      scorer.set_scattering_fractions({&start, 1});
      trials.push_back({&scorer, flagged.dataset.indexing.name(), start});
    }
    validation = validate_model(trials);
  });
  const Indexed& best = indexed_[validation.trial];
  Remarks remarks = remarks_;
  remarks.add_notes("data", "", {best.flagged.note});
  const Framing framing{inputs_.reference ? &*inputs_.reference : nullptr, true, false};
  RigidResult result = rigid_result_of(validation.judged, {best.flagged.dataset, best.crystal, bodies_},
                                       framing, remarks, job_.hardware.threads());
  result.route = Route::RigidBody;
  result.route_reason = why::CellFits{};
  return result;
}

}  // namespace sixfold

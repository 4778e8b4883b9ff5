#include "present.hpp"

#include <algorithm>
#include <utility>

#include "reframe.hpp"
#include "rejoin.hpp"
#include "sixfold/maps/b_levels.hpp"
#include "sixfold/mr/rigid_body/poses.hpp"
#include "sixfold/report/finding_text.hpp"

namespace sixfold {
namespace {

void copy_findings(const JudgedSolution& answer, const Crystal& crystal, Result& result) {
  result.verdict = verdict_of(answer.finding);
  result.next_step = next_step_for(answer.finding);
  result.llg = answer.final_llg;
  if (answer.final_llg) result.expected_llg = evidence_of(answer.finding).expected_llg;
  result.alternatives = answer.alternatives;
  result.null_distribution = answer.null_distribution;
  for (const std::shared_ptr<const SearchStep>& step : answer.solution.steps) result.steps.push_back(*step);
  for (const CopyEvidence& evidence : evidence_of(answer.finding).copies) {
    if (evidence.tfz) result.tfz = std::min(*evidence.tfz, result.tfz.value_or(*evidence.tfz));
  }
  if (answer.final_llg) result.llg_d_min = crystal.table(ReflectionChoice::WorkSet).limits.back().d_min;
  if (answer.time_limit_reached) mark_cut_short(result);
}

void frame(std::vector<Placement>& placements, std::size_t fixed, const Framing& framing, Result& result) {
  // A fixed part is its own frame, unless another is asked for.
  const bool has_reference = framing.reference != nullptr && (fixed == 0 || framing.reference_demanded);
  const gemmi::SpaceGroup* searched_group = result.data.space_group;
  if (has_reference && move_into_frame(*framing.reference, placements, result)) {
    for (Alternative& alternative : result.alternatives) {
      if (alternative.space_group != searched_group->xhm() ||
          alternative.kind == Alternative::Kind::OtherIndexing)
        continue;
      alternative.space_group = result.data.space_group->xhm();
      alternative.reindex = result.reindex;
    }
    return;
  }
  if (has_reference && framing.reference_demanded) {
    result.warnings.push_back(
        framing.reference->name +
        ": the answer lies on this reference under no origin or indexing, and keeps its own frame.");
  }
  if (framing.gather) gather_compactly(placements, fixed, result.data.cell, *result.data.space_group);
}

/// `placed` has each copy's parts in turn, or the copy itself. A pose's own B is no use here: the likelihood
/// works on normalised amplitudes, which have lost every body's level.
void set_b_levels(std::span<PlacedBody> placed, Result& result, ThreadPool& threads) {
  const gemmi::UnitCell& cell = result.data.cell;
  std::vector<std::vector<Site>> sites;
  for (const PlacedBody& one : placed) {
    const Body& body = *one.placement.body;
    const gemmi::Transform move = one.placement.to_crystal.combine(body.to_body_frame);
    for (Site& site : sites.emplace_back(list_sites(*body.atoms, cell)))
      site.position = cell.fractionalize(gemmi::Position(move.apply(site.atom->pos)));
  }
  const std::vector<double> shifts = fit_b_shifts(sites, result.data, result.observations, threads);
  std::size_t next = 0;
  for (PlacedCopy& copy : result.copies) {
    double atoms = 0;
    for (std::size_t part = 0; part < std::max<std::size_t>(copy.parts.size(), 1); ++part, ++next) {
      placed[next].b_shift = shifts[next];
      if (!copy.parts.empty()) copy.parts[part].b_shift = shifts[next];
      copy.b_shift += shifts[next] * static_cast<double>(sites[next].size());
      atoms += static_cast<double>(sites[next].size());
    }
    copy.b_shift /= std::max(atoms, 1.0);
  }
}

}  // namespace

void mark_cut_short(Result& result) {
  if (std::exchange(result.time_limit_reached, true)) return;
  result.warnings.emplace_back(
      "The time limit cut the search short: this is the best so far, and another run may differ.");
}

void present(const JudgedSolution& answer, const Crystal& crystal, const Bodies& bodies,
             const Framing& framing, Result& result, ThreadPool& threads) {
  copy_findings(answer, crystal, result);
  if (answer.solution.copies.empty()) {
    result.reason = reason_for(answer.finding, result.data.space_group->xhm());
    return;
  }
  result.data.space_group = crystal.groups()[answer.solution.group];

  std::vector<ModelCopy> copies;
  copies.reserve(answer.fixed.size() + answer.solution.copies.size());
  for (const Pose& pose : answer.fixed) copies.push_back({pose, {}});
  copies.insert(copies.end(), answer.solution.copies.begin(), answer.solution.copies.end());
  const auto as_searched = [&](const Pose& pose) { return placement_of(pose, bodies, crystal.cell()); };
  std::vector<Placement> placements;
  placements.reserve(copies.size());
  for (const ModelCopy& copy : copies) placements.push_back(as_searched(copy.pose));
  frame(placements, answer.fixed.size(), framing, result);
  // Other axes can give the group another name.
  result.reason = reason_for(answer.finding, result.data.space_group->xhm());
  const std::vector<int> molecules = rejoin_domains(placements, result.data.cell, *result.data.space_group);

  std::vector<PlacedBody> placed;
  Mass mass;
  for (std::size_t i = 0; i < copies.size(); ++i) {
    const Pose& pose = copies[i].pose;
    const Body& body = bodies[pose.body];
    mass = mass + body.mass;
    PlacedCopy& copy =
        result.copies.emplace_back(body.model, placements[i].to_crystal.combine(body.to_body_frame));
    copy.rms = pose.rms;
    copy.fixed = i < answer.fixed.size();
    if (copies[i].parts.empty()) {
      placed.push_back({placements[i], molecules[i]});
      if (!body.part.empty()) copy.parts.push_back({body.part, copy.transform});
    }
    const gemmi::Transform move = placements[i].to_crystal.combine(as_searched(pose).to_crystal.inverse());
    for (const Pose& part : copies[i].parts) {
      const Placement placement{&bodies[part.body], move.combine(as_searched(part).to_crystal)};
      placed.push_back({placement, molecules[i]});
      copy.parts.push_back(
          {placement.body->part, placement.to_crystal.combine(placement.body->to_body_frame)});
    }
  }
  for (const CopyEvidence& evidence : evidence_of(answer.finding).copies) {
    for (PlacedCopy& copy :
         std::span(result.copies).subspan(answer.fixed.size() + evidence.first, evidence.count)) {
      copy.llg = evidence.llg;
      copy.tfz = evidence.tfz;
      copy.clash_share = evidence.clash_share;
    }
  }
  set_b_levels(placed, result, threads);
  Assembly assembly = assemble(placed, result.data.cell, *result.data.space_group);
  for (std::size_t i = 0; i < copies.size(); ++i)
    result.copies[i].chains = assembly.chains_of_copy[molecules[i]];
  result.model = std::move(assembly.structure);
  result.solvent_share = solvent_share(mass, crystal.asu_volume());
}

}  // namespace sixfold

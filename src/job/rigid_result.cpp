#include "rigid_result.hpp"

#include <algorithm>
#include <deque>
#include <utility>

#include "believed.hpp"
#include "reframe.hpp"
#include "rejoin.hpp"
#include "sixfold/maps/b_levels.hpp"
#include "sixfold/mr/rigid_body/poses.hpp"

namespace sixfold {
namespace {

RigidResult figures_of(const JudgedSolution& judged, const Crystal& crystal, const Remarks& remarks) {
  const Evidence& evidence = evidence_of(judged.finding);
  RigidResult result{.verdict = verdict_of(judged.finding),
                     .finding = judged.finding,
                     .llg = judged.final_llg,
                     .alternatives = judged.alternatives,
                     .null_distribution = judged.null_distribution,
                     .remarks = remarks};
  if (judged.final_llg) {
    result.expected_llg = evidence.expected_llg;
    result.llg_d_min = crystal.table(ReflectionChoice::WorkSet).limits.back().d_min;
  }
  for (const std::shared_ptr<const SearchStep>& step : judged.solution.steps) result.steps.push_back(*step);
  for (const CopyEvidence& copy : evidence.copies) {
    if (copy.tfz) result.tfz = std::min(*copy.tfz, result.tfz.value_or(*copy.tfz));
  }
  return judged.time_limit_reached ? as_cut_short(std::move(result)) : result;
}

/// Other axes can give the group another name.
std::vector<Alternative> on_other_axes(std::vector<Alternative> alternatives, const Dataset& before,
                                       const Dataset& after) {
  for (Alternative& alternative : alternatives) {
    if (alternative.space_group != before.data.space_group->xhm() ||
        alternative.kind == Alternative::Kind::OtherIndexing)
      continue;
    alternative.space_group = after.data.space_group->xhm();
    alternative.reindex = after.indexing.name();
  }
  return alternatives;
}

/// The bodies that make up the model, and the copies that they belong to.
struct PlacedBodies {
  std::vector<PlacedCopy> copies;
  std::vector<PlacedBody> bodies;       ///< Each copy's parts in turn, or the copy itself.
  std::vector<int> molecules;           ///< Of each copy.
  std::vector<gemmi::Transform> moves;  ///< Of each copy, from where the search left it.
};

PlacedBodies placed_bodies_of(std::span<const ModelCopy> copies, std::vector<Placement> placements,
                              const ReflectionData& data, const SolutionSpace& space) {
  const auto as_searched = [&](const Pose& pose) {
    return placement_of(pose, space.bodies, space.crystal.cell());
  };
  PlacedBodies placed{.molecules = rejoin_domains(placements, data.cell, *data.space_group)};
  for (std::size_t i = 0; i < copies.size(); ++i) {
    const Pose& pose = copies[i].pose;
    const Body& body = space.bodies[pose.body];
    PlacedCopy& copy =
        placed.copies.emplace_back(body.model, placements[i].to_crystal.combine(body.to_body_frame));
    copy.rms = pose.rms;
    if (copies[i].parts.empty()) {
      placed.bodies.push_back({placements[i], placed.molecules[i]});
      if (!body.part.empty()) copy.parts.push_back({body.part, copy.transform});
    }
    const gemmi::Transform move = placements[i].to_crystal.combine(as_searched(pose).to_crystal.inverse());
    placed.moves.push_back(move);
    for (const Pose& part : copies[i].parts) {
      const Placement placement{&space.bodies[part.body], move.combine(as_searched(part).to_crystal)};
      placed.bodies.push_back({placement, placed.molecules[i]});
      copy.parts.push_back(
          {placement.body->part, placement.to_crystal.combine(placement.body->to_body_frame)});
    }
  }
  return placed;
}

/// A pose's own B is no use here: the likelihood works on normalised amplitudes, which have lost every body's
/// level.
PlacedBodies with_b_levels(PlacedBodies placed, const Dataset& dataset, ThreadPool& threads) {
  const gemmi::UnitCell& cell = dataset.data.cell;
  std::vector<std::vector<Site>> sites;
  for (const PlacedBody& one : placed.bodies) {
    const Body& body = *one.placement.body;
    const gemmi::Transform move = one.placement.to_crystal.combine(body.to_body_frame);
    for (Site& site : sites.emplace_back(list_sites(body.users_atoms(), cell)))
      site.position = cell.fractionalize(gemmi::Position(move.apply(site.atom->pos)));
  }
  const std::vector<double> shifts = fit_b_shifts(sites, dataset.data, dataset.observations, threads);
  std::size_t next = 0;
  for (PlacedCopy& copy : placed.copies) {
    double atoms = 0;
    for (std::size_t part = 0; part < std::max<std::size_t>(copy.parts.size(), 1); ++part, ++next) {
      placed.bodies[next].b_shift = shifts[next];
      if (!copy.parts.empty()) copy.parts[part].b_shift = shifts[next];
      copy.b_shift += shifts[next] * static_cast<double>(sites[next].size());
      atoms += static_cast<double>(sites[next].size());
    }
    copy.b_shift /= std::max(atoms, 1.0);
  }
  return placed;
}

/// The searched atoms of `body`, moved to where they bent, so that the body's frame is the crystal's.
Body bent_body(const Body& body, const BentBody& bent) {
  auto atoms = std::make_shared<gemmi::Structure>(*body.atoms);
  auto next = bent.atoms.begin();
  // Atoms with no occupancy did not bend, and would be left behind.
  for (gemmi::Chain& chain : atoms->first_model().chains) {
    for (gemmi::Residue& residue : chain.residues)
      std::erase_if(residue.atoms, [](const gemmi::Atom& atom) { return !(atom.occ > 0); });
    std::erase_if(chain.residues, [](const gemmi::Residue& residue) { return residue.atoms.empty(); });
  }
  std::erase_if(atoms->first_model().chains,
                [](const gemmi::Chain& chain) { return chain.residues.empty(); });
  for (const gemmi::CRA site : atoms->first_model().all()) {
    site.atom->pos = gemmi::Position(next->position);
    site.atom->b_iso = static_cast<float>(next++->b);
    site.atom->aniso = {};
  }
  return {.model = body.model, .part = body.part, .atoms = std::move(atoms)};
}

/// Where refinement starts from after a proof. Any fixed part stays as it was given.
std::shared_ptr<const gemmi::Structure> bent_model_of(const JudgedSolution& judged, const PlacedBodies& rigid,
                                                      const Dataset& dataset, const Bodies& bodies,
                                                      ThreadPool& threads) {
  const std::size_t fixed = judged.fixed.size();
  PlacedBodies placed{
      .bodies = {rigid.bodies.begin(), rigid.bodies.begin() + static_cast<std::ptrdiff_t>(fixed)}};
  std::deque<Body> bent;
  for (const BentBody& one : judged.bent) {
    bent.push_back(bent_body(bodies[one.body], one));
    placed.bodies.push_back(
        {{&bent.back(), rigid.moves[fixed + one.copy]}, rigid.molecules[fixed + one.copy]});
  }
  placed.copies.resize(placed.bodies.size());
  return assemble(with_b_levels(std::move(placed), dataset, threads).bodies, dataset.data.cell,
                  *dataset.data.space_group, AtomSet::Searched)
      .structure;
}

}  // namespace

RigidResult as_cut_short(RigidResult result) {
  if (!std::exchange(result.time_limit_reached, true))
    result.remarks.warnings.emplace_back(warnings::SearchCutShort{});
  return result;
}

RigidResult rigid_result_of(const JudgedSolution& judged, const SolutionSpace& space, const Framing& framing,
                            const Remarks& remarks, ThreadPool& threads) {
  RigidResult result = figures_of(judged, space.crystal, remarks);
  if (judged.solution.copies.empty()) {
    result.dataset = space.dataset;
    return result;
  }

  const std::vector<ModelCopy> copies = copies_to_write(judged, space.bodies, space.crystal.cell());
  Frame frame{space.dataset, {}};
  frame.dataset.data.space_group = space.crystal.groups()[judged.solution.group];
  Mass mass;
  for (const ModelCopy& copy : copies) {
    frame.placements.push_back(placement_of(copy.pose, space.bodies, space.crystal.cell()));
    mass = mass + space.bodies[copy.pose.body].mass;
  }

  // A fixed part is its own frame, unless another is asked for.
  const bool has_reference =
      framing.reference != nullptr && (judged.fixed.empty() || framing.reference_demanded);
  const ReflectionData& data = frame.dataset.data;
  if (std::optional<Frame> moved = has_reference ? on_reference(frame, *framing.reference) : std::nullopt) {
    result.alternatives = on_other_axes(judged.alternatives, frame.dataset, moved->dataset);
    frame = std::move(*moved);
  } else {
    if (has_reference && framing.reference_demanded)
      result.remarks.warnings.emplace_back(warnings::OffReference{framing.reference->name});
    if (framing.gather) gather_compactly(frame.placements, judged.fixed.size(), data.cell, *data.space_group);
  }

  const PlacedBodies placed =
      with_b_levels(placed_bodies_of(copies, frame.placements, data, space), frame.dataset, threads);
  Assembly assembly = assemble(placed.bodies, data.cell, *data.space_group);
  result.copies = with_evidence(placed.copies, judged);
  for (std::size_t i = 0; i < copies.size(); ++i)
    result.copies[i].chains = assembly.chains_of_copy[placed.molecules[i]];
  result.model = std::move(assembly.structure);
  const auto is_pruned = [](const PlacedBody& one) { return one.placement.body->unpruned != nullptr; };
  if (!judged.bent.empty())
    result.searched_model = bent_model_of(judged, placed, frame.dataset, space.bodies, threads);
  else if (std::ranges::any_of(placed.bodies, is_pruned))
    result.searched_model =
        assemble(placed.bodies, data.cell, *data.space_group, AtomSet::Searched).structure;
  const std::vector<PlacedBody> believed = believed_bodies(result.copies, placed.bodies);
  if (result.verdict == Verdict::Partial && !believed.empty())
    result.sure_model = assemble(believed, data.cell, *data.space_group, AtomSet::Searched).structure;
  result.solvent_share = solvent_share(mass, space.crystal.asu_volume());
  result.dataset = std::move(frame.dataset);
  return result;
}

}  // namespace sixfold

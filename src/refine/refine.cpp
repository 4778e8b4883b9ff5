#include "sixfold/refine/refine.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "protocol.hpp"
#include "restraints/links.hpp"
#include "sixfold/compute/scheduler.hpp"
#include "sixfold/maps/twins.hpp"

namespace sixfold {
namespace {

/// With fewer working reflections to an atom than this, like chains are held alike.
constexpr double kReflectionsPerAtomForNcs = 25;
/// R-free's own error is about itself over the root of this.
constexpr int kFewestFreeToTrust = 50;

/// The first MODEL in the data's crystal. Each B is within the range of refinement, and agrees with its
/// ANISOU, which is dropped if it is not physical.
gemmi::Structure refinable_model(const gemmi::Structure& given, const ReflectionData& data) {
  gemmi::Structure model = given;
  if (model.models.size() > 1) model.models.erase(model.models.begin() + 1, model.models.end());
  model.cell = data.cell;
  model.spacegroup_hm = data.space_group->xhm();
  model.setup_cell_images();
  const float highest_b = refine::StepSettings().highest_b;
  for (const gemmi::CRA site : model.first_model().all()) {
    gemmi::Atom& atom = *site.atom;
    if (atom.aniso.nonzero() && std::ranges::min(atom.aniso.calculate_eigenvalues()) > 0) {
      atom.b_iso = static_cast<float>(atom.b_eq());
    } else {
      atom.aniso = {};
    }
    const float b = atom.b_iso > 1 ? std::min(atom.b_iso, highest_b) : 1;
    if (atom.aniso.nonzero()) atom.aniso = atom.aniso.scaled(b / atom.b_iso);
    atom.b_iso = b;
  }
  return model;
}

std::shared_ptr<const RefinementProblem::Parts> prepare_parts(const gemmi::Structure& given,
                                                              const ReflectionData& data,
                                                              const Observations& observations,
                                                              const RefinementOptions& options) {
  gemmi::Structure model = refinable_model(given, data);
  const double work =
      data.reflections.size() - std::ranges::count(data.reflections, FreeFlag::Free, &Reflection::flag);
  const bool ncs =
      work * independent_share(options.twin) < kReflectionsPerAtomForNcs * refine::sites_of(model).size();
  refine::Restraints restraints = refine::make_restraints(model, {options.dictionaries, ncs});
  refine::DataPlan plan(model, data, observations, options.twin);
  return std::make_shared<RefinementProblem::Parts>(std::move(model), std::move(restraints), std::move(plan),
                                                    options);
}

/// Each ANISOU keeps its shape, and grows with its B. Returns how many there are.
int restore_anisotropy(const gemmi::Model& before, gemmi::Model& after) {
  int count = 0;
  auto old = before.all().begin();
  for (const gemmi::CRA site : after.all()) {
    const gemmi::Atom& atom = *(*old).atom;
    ++old;
    if (atom.is_hydrogen() || !atom.aniso.nonzero()) continue;
    site.atom->aniso = atom.aniso.scaled(site.atom->b_iso / atom.b_iso);
    ++count;
  }
  return count;
}

}  // namespace

RefinementProblem::RefinementProblem(const gemmi::Structure& model, const ReflectionData& data,
                                     const Observations& observations, const RefinementOptions& options)
    : parts_(prepare_parts(model, data, observations, options)) {}

std::size_t RefinementProblem::bytes() const { return refine::Refiner::bytes(*parts_); }

Refinement RefinementProblem::refine(Scheduler& scheduler, const Monitor& monitor) const {
  refine::Course course;
  scheduler.set_step("refinement");
  scheduler.run_tasks(1, bytes(), [&](std::size_t, Engine& engine, const RoundDone& done) {
    refine::Refiner refiner(*parts_, engine);
    course = refine::follow_protocol(*parts_, refiner, [&] { return done(0); });
  });

  Refinement result{std::make_shared<gemmi::Structure>(parts_->model), std::move(course.cycles),
                    parts_->restraints.notes, course.cut_short};
  if (result.cycles.size() == 1) {
    result.notes.emplace_back("No cycle of refinement lowered R-free, so the model is as it was.");
    return result;
  }
  monitor.message(fmt::format("Refinement took R-work from {:.3f} to {:.3f}, by cycle {}",
                              result.cycles.front().r_work, result.cycles.back().r_work,
                              result.cycles.size() - 1));
  refine::move_to_sites(*result.structure, course.sites);
  refine::record_disulfides(*result.structure);
  if (const int free = parts_->data.table.free_reflections; free > 0 && free < kFewestFreeToTrust) {
    result.notes.push_back(fmt::format(
        "R-free may be much too low: the free set chose the cycle to keep, and its size is only {}.", free));
  }
  if (course.rebuilt > 0) {
    result.notes.push_back(fmt::format("Changes of rotamer and peptide flips kept: {}.", course.rebuilt));
  }
  if (const int count = restore_anisotropy(parts_->model.models[0], result.structure->models[0]); count > 0) {
    result.notes.push_back(fmt::format(
        "The anisotropic displacements of {} atoms were refined in size, and keep their shape.", count));
  }
  return result;
}

}  // namespace sixfold

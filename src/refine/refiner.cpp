#include "refiner.hpp"

#include <array>
#include <span>
#include <utility>

#include "sixfold/compute/engine.hpp"
#include "sixfold/compute/launch.hpp"
#include "sixfold/refine/kernels/move_sites.hpp"

namespace sixfold::refine {
namespace {

constexpr int kFirstScaleSteps = 4;

double restraint_value(const GeometryFigures& figures, float b_weight) {
  return figures.value + (b_weight - 1) * figures.b_value;
}

}  // namespace

Refiner::Buffers::Buffers(const RefinementProblem::Parts& problem, MemoryLayout& layout)
    : data(problem.data, layout), geometry(lay_out_geometry(layout, problem.restraints)) {
  for (Site** buffer : {&before, &sites, &trial, &remembered, &gradient, &curvature, &step})
    *buffer = layout.take<Site>(problem.restraints.sites.size());
}

std::size_t Refiner::bytes(const RefinementProblem::Parts& problem) {
  return bytes_of_layout([&](MemoryLayout& layout) { return Buffers(problem, layout); });
}

Refiner::Refiner(const RefinementProblem::Parts& problem, Engine& engine)
    : stream_(engine.stream()),
      count_(static_cast<int>(problem.restraints.sites.size())),
      on_card_(engine.lay_out([&](MemoryLayout& layout) { return Buffers(problem, layout); })),
      data_(on_card_.data),
      geometry_(problem.restraints, stream_, on_card_.geometry) {
  data_.start(stream_);
  move_to(problem.restraints.sites);
}

std::vector<Site> Refiner::sites() const { return download(stream_, on_card_.sites, count_); }

gemmi::Grid<float> Refiner::map(MapKind kind) {
  gemmi::Grid<float> grid = data_.map(kind);
  data_.llg();
  return grid;
}

void Refiner::move_to(const std::vector<Site>& sites) {
  upload(stream_, on_card_.sites, sites);
  start_afresh();
}

void Refiner::absorb_overall_b(double tolerance) {
  const auto b = static_cast<float>(data_.overall_b());
  if (std::fabs(b) <= tolerance) return;
  const StepSettings limits;
  launch(stream_, ShiftB{on_card_.sites, b, limits.lowest_b, limits.highest_b}, count_);
  data_.reduce_overall_b(b);
  data_.move_to(on_card_.sites);
  state_.geometry = geometry_.figures(on_card_.sites);
  fit(false, 2);
}

bool Refiner::cycle(const CycleSettings& settings) {
  Buffers& card = on_card_;
  data_.derivatives(settings.weight, card.gradient, card.curvature);
  geometry_.solve(card.sites, card.gradient, card.curvature, settings.step, card.step);
  const float b_weight = settings.step.b_weight;
  const double target = restraint_value(state_.geometry, b_weight) - settings.weight * work_llg_;

  const std::array<std::pair<float, float>, 5> trials{
      {{1, settings.momentum}, {1, 0}, {0.5F, 0}, {0.25F, 0}, {0.1F, 0}}};
  for (const auto& [fraction, momentum] : std::span(trials).subspan(settings.momentum > 0 ? 0 : 1)) {
    launch(stream_, MoveSites{card.before, card.sites, card.step, fraction, momentum, card.trial}, count_);
    data_.move_to(card.trial);
    const GeometryFigures figures = geometry_.figures(card.trial);
    if (!(restraint_value(figures, b_weight) - settings.weight * data_.llg().work < target)) continue;
    card.before = std::exchange(card.sites, std::exchange(card.trial, card.before));
    state_.kind = settings.step.jelly_sigma > 0 ? CycleKind::Jelly : CycleKind::Restrained;
    state_.weight = settings.weight;
    state_.geometry = figures;
    fit(settings.renew_mask, 1);
    return true;
  }
  data_.move_to(card.sites);
  data_.llg();
  return false;
}

void Refiner::remember() { stream_.copy(on_card_.remembered, on_card_.sites, count_ * sizeof(Site)); }

void Refiner::recall() {
  stream_.copy(on_card_.sites, on_card_.remembered, count_ * sizeof(Site));
  start_afresh();
}

void Refiner::start_afresh() {
  stream_.copy(on_card_.before, on_card_.sites, count_ * sizeof(Site));
  data_.move_to(on_card_.sites);
  state_.geometry = geometry_.figures(on_card_.sites);
  fit(true, kFirstScaleSteps);
}

void Refiner::fit(bool renew_mask, int scale_steps) {
  if (renew_mask) data_.renew_mask();
  const RFactors r = data_.fit_scales(scale_steps);
  data_.fit_sigma_a();
  const LlgSums llg = data_.llg();
  state_.r_work = r.work;
  state_.r_free = r.free;
  state_.free_llg = llg.free;
  work_llg_ = llg.work;
}

}  // namespace sixfold::refine

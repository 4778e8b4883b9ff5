#include "sixfold/refine/bending/cross_validation.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "fold_calls.hpp"
#include "sigma_a_curve.hpp"
#include "sixfold/compute/scheduler.hpp"

namespace sixfold::refine {
namespace {

/// A stage reaches an edge, in Å⁻¹, or a fraction of the data's limit if that is less.
struct StagePlan {
  double edge;
  double fraction;
  int steps;
  /// Bending raises σA, so the target runs ahead of what has been seen by this factor.
  double hope;
};

constexpr std::array<StagePlan, 7> kStagePlans{{{0.28, 0.7, 5, 1.5},
                                                {0.34, 0.8, 5, 1.5},
                                                {0.40, 0.9, 6, 1.4},
                                                {0.44, 1, 8, 1.3},
                                                {0.50, 1, 8, 1.3},
                                                {1, 1, 10, 1.2},
                                                {1, 1, 10, 1.15}}};
constexpr int kFolds = 4;
/// Shells count from this edge on, or from this fraction of the stage's own if that is less.
constexpr double kFirstCountedEdge = 0.24;
constexpr double kFirstCountedFraction = 0.6;
constexpr int kFewestFoldRows = 300;
constexpr int kFewestFoldShells = 4;
/// No protein is denser than an atom to this many Å³.
constexpr double kLeastVolumeOfAnAtom = 16;
constexpr double kMostBentAtoms = 40000;

/// Every placement is given some pull, or the wrong ones would have no chance to pass for right.
kernels::FitSettings settings_of(const BentPlacement& placement, int fold) {
  constexpr SigmaACurve kLeastHoped{0.35, 3};
  constexpr double kMostHoped = 0.85;
  const double hope =
      kStagePlans[std::min<std::size_t>(placement.stages_done(), kStagePlans.size() - 1)].hope;
  kernels::FitSettings settings{placement.group};
  for (int shell = 0; shell < kernels::kMostFoldShells; ++shell) {
    if (shell % kFolds == fold) continue;
    const double hoped = hope * sigma_a_in_shell(placement.sigma_a, shell);
    settings.sigma_a[shell] =
        static_cast<float>(std::clamp(hoped, sigma_a_in_shell(kLeastHoped, shell), kMostHoped));
  }
  return settings;
}

FoldFit fit_of(const BentPlacement& placement, int fold, const AtomsChange& change) {
  const FlexibleModel& model = *placement.model;
  FoldFit fit{.settings = settings_of(placement, fold)};
  fit.values = placement.folds.empty() ? std::vector<float>(model.variables()) : placement.folds[fold];
  fit.starts.reserve(4 * model.atoms.size());
  for (int part = 0; part < model.parts(); ++part) {
    for (int i = model.first_atom[part]; i < model.first_atom[part + 1]; ++i) {
      const FlexibleAtom& atom = model.atoms[i];
      const gemmi::Vec3 place = placement.to_crystal[part].apply(atom.position);
      for (const double value : {place.x, place.y, place.z, atom.b})
        fit.starts.push_back(static_cast<float>(value));
      fit.weights.push_back(static_cast<float>(atom.weight));
    }
  }
  for (const int atom : change.atoms) {
    if (change.left_out) fit.weights[atom] = 0;
    for (int axis = 0; axis < 3; ++axis)
      fit.starts[4 * atom + axis] += static_cast<float>(change.shift.at(axis));
  }
  return fit;
}

/// Each shell was held out by one of the folds.
std::vector<ShellProfile> profiles_of(std::span<const FoldFit> folds, int shells) {
  std::vector<ShellProfile> profiles(shells);
  for (int shell = 0; shell < shells; ++shell) profiles[shell] = folds[shell % folds.size()].held_out[shell];
  return profiles;
}

/// Calls `use` with the placements of each model in turn.
template <typename Item, typename ModelOf, typename Use>
void for_each_model(std::vector<Item> items, ModelOf model_of, Use use) {
  for (auto begin = items.begin(); begin != items.end();) {
    const FlexibleModel* model = model_of(*begin);
    const auto end =
        std::stable_partition(begin, items.end(), [&](const Item& one) { return model_of(one) == model; });
    use(*model, std::span<const Item>(begin, end));
    begin = end;
  }
}

}  // namespace

struct CrossValidation::Parts {
  const ReflectionData& data;
  const Observations& observations;
  std::span<const gemmi::SpaceGroup* const> groups;
  FoldFrame frame;
  std::optional<FoldTable> table;

  int shells_of(int stage) const {
    const double edge = std::min(kStagePlans[stage].edge, kStagePlans[stage].fraction * frame.s_max);
    const int shells = static_cast<int>(std::ceil((edge - kFirstShellEdge) / kFoldShellWidth - 1e-3));
    return std::clamp(shells, kFewestFoldShells, frame.shells);
  }

  /// A measurement that the data hold several times counts once.
  double counted_llg(std::span<const FoldFit> folds, int shells) const {
    const double edge = std::min(kFirstCountedEdge, kFirstCountedFraction * frame.edge_of(shells));
    const auto first = std::max(std::lround((edge - kFirstShellEdge) / kFoldShellWidth), 0L);
    return fit_sigma_a_curve(profiles_of(folds, shells), first).llg / data.multiplicity;
  }

  FoldStage stage_of(const FlexibleModel& model, int shells, int steps) {
    if (!table) table.emplace(frame, data, observations, groups);
    return {frame, *table, model, shells, steps};
  }

  /// Of the largest model that is likely, at the last stage.
  FoldSizes most_sizes() const {
    const double volume = data.cell.volume / data.space_group->operations().order();
    const int atoms = static_cast<int>(std::min(volume / kLeastVolumeOfAnAtom, kMostBentAtoms));
    const int operators = static_cast<int>(groups.size() * data.space_group->operations().sym_ops.size());
    return {frame.shape_for(frame.shells),
            frame.most_rows,
            frame.most_rows / 64 + frame.shells,
            operators,
            atoms,
            8 * atoms + kernels::kProductColumns,
            60 * atoms,
            4 * atoms,
            8 * atoms,
            kernels::kMostSteps};
  }

  /// Of placements of one model.
  void run_stage(std::span<BentPlacement* const> placements, int shells, int steps, Scheduler& scheduler) {
    std::vector<FoldFit> fits;
    for (const BentPlacement* placement : placements) {
      for (int fold = 0; fold < kFolds; ++fold) fits.push_back(fit_of(*placement, fold, {}));
    }
    run_fold_fits(stage_of(*placements.front()->model, shells, steps), fits, scheduler);
    for (std::size_t i = 0; i < placements.size(); ++i) {
      const std::span<FoldFit> own = std::span(fits).subspan(i * kFolds, kFolds);
      placements[i]->sigma_a = fit_sigma_a_curve(profiles_of(own, shells), 0).curve;
      placements[i]->llgs.push_back(counted_llg(own, shells));
      placements[i]->folds.clear();
      for (FoldFit& fit : own) placements[i]->folds.push_back(std::move(fit.values));
    }
  }
};

std::vector<FlexibleAtom> BentPlacement::bent_atoms() const {
  std::vector<float> mean(model->variables());
  for (const std::vector<float>& fold : folds) {
    for (std::size_t i = 0; i < mean.size(); ++i) mean[i] += fold[i] / static_cast<float>(folds.size());
  }
  return model->bent(mean, to_crystal);
}

CrossValidation::CrossValidation(const ReflectionData& data, const Observations& observations,
                                 std::span<const gemmi::SpaceGroup* const> groups)
    : parts_(std::make_shared<Parts>(data, observations, groups, FoldFrame(data, observations))) {}

int CrossValidation::stages() const {
  const FoldFrame& frame = parts_->frame;
  const bool has_data = frame.shells >= kFewestFoldShells &&
                        frame.most_rows >= kFewestFoldRows + kernels::kMostLanes * frame.shells;
  return has_data ? static_cast<int>(kStagePlans.size()) : 0;
}

double CrossValidation::d_min(int stages) const {
  return 1 / parts_->frame.edge_of(parts_->shells_of(stages - 1));
}

int CrossValidation::modulation() const {
  constexpr int kMostModulation = 3;
  // Only a modulation that was not found makes neighbouring intensities so unlike.
  constexpr double kModulatedL = 0.54;
  const auto& statistics = parts_->observations.statistics;
  if (statistics.twinning.mean_abs_l > kModulatedL) return kMostModulation;
  int order = 1;
  for (const TncsSet& set : statistics.tncs ? statistics.tncs->sets : std::vector<TncsSet>())
    order *= set.order();
  return std::min(order, kMostModulation);
}

std::size_t CrossValidation::bytes_on(const Device& device) const {
  return stages() == 0 ? 0 : fold_bytes_wanted(parts_->most_sizes(), device);
}

bool CrossValidation::can_fit(const FlexibleModel& model) const {
  return stages() > 0 &&
         fold_bytes(parts_->stage_of(model, parts_->frame.shells, kernels::kMostSteps).sizes(), 1) <=
             fold_bytes(parts_->most_sizes(), 1);
}

double CrossValidation::cost(const FlexibleModel& model, int stages) const {
  double sum = 0;
  for (int stage = 0; stage < stages; ++stage)
    sum +=
        kFolds * fold_fit_cost(parts_->stage_of(model, parts_->shells_of(stage), kStagePlans[stage].steps));
  return sum;
}

void CrossValidation::advance(std::span<BentPlacement* const> placements, int stages,
                              Scheduler& scheduler) const {
  for (int done = 0; done <= stages; ++done) {
    std::vector<BentPlacement*> due;
    for (BentPlacement* placement : placements) {
      if (static_cast<int>(placement->llgs.size()) == done) due.push_back(placement);
    }
    const int stage = std::max(done - 1, 0);
    for_each_model(
        std::move(due), [](const BentPlacement* one) { return one->model.get(); },
        [&](const FlexibleModel& /*model*/, std::span<BentPlacement* const> alike) {
          parts_->run_stage(alike, parts_->shells_of(stage), done == 0 ? 0 : kStagePlans[stage].steps,
                            scheduler);
        });
  }
}

std::vector<double> CrossValidation::llgs_with(const BentPlacement& placement,
                                               std::span<const AtomsChange> changes,
                                               Scheduler& scheduler) const {
  std::vector<FoldFit> fits;
  for (const AtomsChange& change : changes) {
    for (int fold = 0; fold < kFolds; ++fold) fits.push_back(fit_of(placement, fold, change));
  }
  const int shells = parts_->shells_of(placement.stages_done() - 1);
  run_fold_fits(parts_->stage_of(*placement.model, shells, 0), fits, scheduler);
  std::vector<double> llgs;
  for (std::size_t first = 0; first < fits.size(); first += kFolds)
    llgs.push_back(parts_->counted_llg(std::span(fits).subspan(first, kFolds), shells));
  return llgs;
}

std::vector<double> CrossValidation::unbent_llgs(std::span<const BentPlacement* const> placements, int stages,
                                                 Scheduler& scheduler) const {
  std::vector<double> llgs(placements.size());
  std::vector<std::size_t> all(placements.size());
  std::iota(all.begin(), all.end(), 0);
  const int shells = parts_->shells_of(stages - 1);
  for_each_model(
      std::move(all), [&](std::size_t i) { return placements[i]->model.get(); },
      [&](const FlexibleModel& model, std::span<const std::size_t> alike) {
        std::vector<FoldFit> fits;
        for (const std::size_t i : alike) {
          // Nothing is fitted, so one fit can hold every shell out.
          fits.push_back(fit_of({placements[i]->model, placements[i]->to_crystal}, 0, {}));
          fits.back().settings = {placements[i]->group};
        }
        run_fold_fits(parts_->stage_of(model, shells, 0), fits, scheduler);
        for (std::size_t i = 0; i < fits.size(); ++i)
          llgs[alike[i]] = parts_->counted_llg({&fits[i], 1}, shells);
      });
  return llgs;
}

}  // namespace sixfold::refine

#include "fold_fits.hpp"

#include <algorithm>
#include <cmath>

#include "sixfold/compute/launch.hpp"
#include "sixfold/compute/memory_layout.hpp"
#include "sixfold/maps/card_factors.hpp"

namespace sixfold::refine {
namespace {

/// Over d²: the B that a sharp atom is drawn with. Its nearest alias is then half of its term at the very
/// limit along an axis, and far less almost everywhere.
constexpr double kDrawnB = 6;
constexpr float kStiffness = 1 / (FlexibleModel::kDistanceSigma * FlexibleModel::kDistanceSigma);
/// The height of a sharp carbon in the grid's integers.
constexpr double kCarbonHeight = 1 << 20;

RealFft fft_of(RealFftShape shape, int count, MemoryLayout& layout) {
  shape.copies = count;
  float* grid = layout.take<float>(shape.grid_floats());
  return {shape, grid, layout.take<float>(shape.spectrum_floats()), layout};
}

kernels::LinkRows take_rows(MemoryLayout& layout, int rows, int links) {
  return {layout.take<int>(rows + 1), layout.take<kernels::Link>(links)};
}

void upload_rows(Stream& stream, const kernels::LinkRows& to, const SparseRows& from) {
  upload(stream, to.first, from.first);
  upload(stream, to.links, from.links);
}

kernels::BendAtoms bending_of(const FoldStage& stage) {
  const auto [nu, nv, nw] = stage.frame.shape_for(stage.shells).size;
  const double blur = kDrawnB / gemmi::sq(stage.frame.edge_of(stage.shells)) - FlexibleModel::kLeastB / 2;
  const double least_b = blur + FlexibleModel::kLeastB;
  kernels::BendAtoms bending{.atoms = static_cast<int>(stage.model.atoms.size()),
                             .variables = stage.model.variables(),
                             .blur = static_cast<float>(blur),
                             .least_b = static_cast<float>(least_b),
                             .size = {nu, nv, nw},
                             .fractional = in_floats(stage.frame.orthogonal.inverse())};
  const kernels::Gaussian carbon{
      .weight = static_cast<float>(kCarbonHeight * std::pow(least_b / (4 * gemmi::pi()), 1.5)),
      .depth = 1,
      .shape = {1, 1, 1, 0, 0, 0}};
  const float site[4] = {0, 0, 0, 1};
  const gemmi::Mat33 steps = stage.frame.orthogonal.multiply_by_diagonal({1.0 / nu, 1.0 / nv, 1.0 / nw});
  kernels::PlaceGaussians{
      &carbon, site, {nu, nv, nw}, bending.fractional, in_floats(steps), &bending.unit}(0);
  return bending;
}

template <typename T>
void upload_each(Stream& stream, T* to, std::span<const FoldFit> fits, std::vector<T> FoldFit::* member) {
  std::vector<T> all;
  all.reserve(fits.size() * (fits.front().*member).size());
  for (const FoldFit& fit : fits) all.insert(all.end(), (fit.*member).begin(), (fit.*member).end());
  upload(stream, to, all);
}

}  // namespace

FoldSizes FoldStage::sizes() const {
  return {frame.shape_for(shells),
          table.first_row[shells],
          table.first_patch[shells],
          static_cast<int>(table.operators.size()),
          static_cast<int>(model.atoms.size()),
          model.variables(),
          static_cast<int>(model.nodes_of_atom.links.size()),
          model.atoms_of_piece.rows(),
          static_cast<int>(model.neighbours.links.size()),
          steps};
}

FoldInputs::FoldInputs(const FoldSizes& sizes, MemoryLayout& layout)
    : rows{sizes.rows,
           sizes.patches,
           layout.take<float>(sizes.rows),
           layout.take<float>(sizes.rows),
           layout.take<float>(sizes.rows),
           layout.take<float>(sizes.rows),
           layout.take<int>(sizes.rows),
           layout.take<kernels::Patch>(sizes.patches),
           layout.take<int>(sizes.rows)},
      spectrum_rows{.hkl = layout.take<int>(std::size_t{3} * sizes.rows),
                    .factors = layout.take<float>(sizes.rows),
                    .operators = layout.take<kernels::IndexOperator>(sizes.operators),
                    .phases = layout.take<kernels::Complex<float>>(kernels::kTranslationSteps)},
      nodes_of_atom(take_rows(layout, sizes.atoms, sizes.links)),
      atoms_of_piece(take_rows(layout, sizes.pieces, sizes.links)),
      neighbours(take_rows(layout, sizes.atoms, sizes.neighbours)),
      first_piece(layout.take<int>(sizes.variables / 4 + 1)),
      scales(layout.take<float>(sizes.variables)),
      priors(layout.take<float>(sizes.variables)) {}

void FoldInputs::upload_stage(Stream& stream, const FoldStage& stage) {
  const FoldTable& table = stage.table;
  bending = bending_of(stage);
  bending.nodes_of_atom = nodes_of_atom;
  rows.twin_fraction = table.twin_fraction;
  spectrum_rows.operator_count = table.operator_count;

  const auto upload_start = [&](const auto* to, const auto& from, int count) {
    upload(stream, to, std::span(from).first(count));
  };
  upload_start(rows.e2, table.e2, rows.count);
  upload_start(rows.d2, table.d2, rows.count);
  upload_start(rows.working, table.working, rows.count);
  upload_start(rows.inv_w, table.inv_w, rows.count);
  upload_start(rows.patch_of_row, table.patch_of_row, rows.count);
  upload_start(rows.patches, table.patches, rows.patch_count);
  if (rows.twin_fraction > 0) upload_start(rows.twin_mate, table.twin_mate, rows.count);
  upload_start(spectrum_rows.hkl, table.hkl, 3 * rows.count);
  // Patches are normalised, so these need only level each shell.
  const auto level = static_cast<float>((bending.least_b + FlexibleModel::kLeastB / 2) * kernels::kLog2E / 4);
  std::vector<float> factors(rows.count);
  for (int row = 0; row < rows.count; ++row)
    factors[row] = table.inv_root_epsilon[row] * kernels::power_of_two(level * table.s2[row] - 20);
  upload(stream, spectrum_rows.factors, factors);
  upload(stream, spectrum_rows.operators, table.operators);
  upload(stream, spectrum_rows.phases, translation_phases());
  upload_rows(stream, nodes_of_atom, stage.model.nodes_of_atom);
  upload_rows(stream, atoms_of_piece, stage.model.atoms_of_piece);
  upload(stream, first_piece, stage.model.first_piece);
  upload_rows(stream, neighbours, stage.model.neighbours);
  upload(stream, scales, stage.model.scales);
  upload(stream, priors, stage.model.priors);
}

FoldFits::FoldFits(const FoldSizes& sizes, int count, MemoryLayout& layout)
    : sizes_(sizes), count_(count), fft_(fft_of(sizes.grid, count, layout)) {
  const auto each = [&](std::size_t floats) { return layout.take<float>(floats * count); };
  const std::size_t atoms = sizes.atoms;
  settings_ = layout.take<kernels::FitSettings>(count);
  starts_ = each(4 * atoms);
  weights_ = each(atoms);
  sites_ = each(4 * atoms);
  gathered_ = each(4 * atoms * kernels::kMostLanes);
  pulls_ = each(4 * atoms);
  piece_pulls_ = each(std::size_t{4} * sizes.pieces);
  placed_ = layout.take<kernels::PlacedGaussian>(atoms * count);
  values_ = each(sizes.variables);
  fields_ = each(sizes.variables);
  columns_ = each(std::size_t{kernels::kMostSteps} * kernels::kProductColumns);
  gradients_ = {each(std::size_t{1} * std::max(sizes.steps, 1) * sizes.variables), count, sizes.variables};
  histories_ = layout.take<kernels::StepHistory>(count);
  for (float** column :
       {&factors_.re, &factors_.im, &intensities_, &mixed_, &model_scales_, &variances_, &slopes_})
    *column = each(sizes.rows);
  powers_ = each(sizes.patches);
  llgs_ = each(std::size_t{kernels::kRungs} * sizes.patches);
}

kernels::FitSpectra FoldFits::spectra(const FoldInputs& inputs) const {
  kernels::FitSpectra all{inputs.spectrum_rows, sizes_.rows, settings_, factors_};
  all.rows.spectrum = fft_.spectrum();
  return all;
}

const float* FoldFits::calculate(Stream& stream, const FoldInputs& inputs, int steps_taken) const {
  const int atoms = count_ * sizes_.atoms;
  launch(stream, kernels::TakeStep{{}, gradients_, steps_taken, histories_, inputs.scales, values_, fields_},
         count_ * sizes_.variables);
  kernels::BendAtoms bending = inputs.bending;
  bending.starts = starts_;
  bending.weights = weights_;
  bending.fields = fields_;
  bending.sites = sites_;
  bending.placed = placed_;
  launch(stream, bending, atoms);
  fft_.clear_grid(stream);
  launch(stream, kernels::DrawFits{placed_, fft_.grid(), sizes_.atoms}, atoms * kernels::kMostLanes);
  launch(stream, kernels::FoldRows{fft_.grid()}, fft_.rows() * kernels::kMostLanes);
  fft_.analyse(stream);
  launch(stream, kernels::CollectFits{spectra(inputs), intensities_}, count_ * sizes_.rows);
  if (inputs.rows.twin_fraction == 0) return intensities_;
  launch(stream, kernels::MixTwins{inputs.rows, intensities_, mixed_}, count_ * sizes_.rows);
  return mixed_;
}

void FoldFits::differentiate(Stream& stream, const FoldInputs& inputs, const float* intensities,
                             int step) const {
  const int atoms = count_ * sizes_.atoms;
  const int rows = count_ * sizes_.rows;
  launch(stream, kernels::RowSlopes{{}, inputs.rows, intensities, model_scales_, variances_, slopes_}, rows);
  const bool is_twinned = inputs.rows.twin_fraction > 0;
  if (is_twinned) launch(stream, kernels::MixTwins{inputs.rows, slopes_, mixed_}, rows);
  fft_.clear_spectrum(stream);
  launch(stream, kernels::DealFits{spectra(inputs), is_twinned ? mixed_ : slopes_}, rows);
  fft_.synthesise(stream);
  launch(stream, kernels::ExtendRows{fft_.grid()}, fft_.rows() * kernels::kMostLanes);
  launch(stream, kernels::GatherFits{{}, placed_, fft_.grid(), sizes_.atoms, gathered_},
         atoms * kernels::kMostLanes);
  launch(stream, kernels::PullAtoms{inputs.neighbours, sizes_.atoms, kStiffness, sites_, gathered_, pulls_},
         atoms);
  launch(stream,
         kernels::PullPieces{inputs.atoms_of_piece, sizes_.atoms, sizes_.pieces, pulls_, piece_pulls_},
         count_ * sizes_.pieces);
  const int nodes = sizes_.variables / 4;
  launch(stream,
         kernels::PullNodes{inputs.first_piece, sizes_.pieces, nodes, piece_pulls_, inputs.scales,
                            inputs.priors, values_, gradients_.of(step, 0)},
         count_ * nodes);
}

void FoldFits::choose_step(Stream& stream, int step) const {
  // Each variable has a curvature of about one, but several fields move each atom.
  constexpr double kFirstSize = 0.4;
  constexpr double kLongestMeanSquare = 0.05;
  const int pairs = count_ * (step + 1);
  launch(stream, kernels::MultiplyGradients{{}, gradients_, step, columns_},
         pairs * kernels::kProductColumns);
  launch(stream, kernels::SumProducts{columns_, step, histories_}, pairs);
  launch(stream, kernels::ChooseStep{step, kFirstSize, kLongestMeanSquare * sizes_.variables, histories_},
         count_);
}

void FoldFits::run(Stream& stream, const FoldInputs& inputs, std::span<FoldFit> fits) const {
  fft_.upload_tables(stream);
  std::vector<kernels::FitSettings> settings(fits.size());
  std::ranges::transform(fits, settings.begin(), &FoldFit::settings);
  upload(stream, settings_, settings);
  upload_each(stream, starts_, fits, &FoldFit::starts);
  upload_each(stream, weights_, fits, &FoldFit::weights);
  upload_each(stream, values_, fits, &FoldFit::values);
  for (int step = 0; step < sizes_.steps; ++step) {
    const float* intensities = calculate(stream, inputs, step);
    if (step == 0) {
      launch(stream, kernels::PatchPowers{inputs.rows, intensities, powers_}, count_ * sizes_.patches);
      launch(stream, kernels::WeighRows{inputs.rows, settings_, powers_, model_scales_, variances_},
             count_ * sizes_.rows);
    }
    differentiate(stream, inputs, intensities, step);
    choose_step(stream, step);
  }
  predict(stream, inputs, fits);
}

void FoldFits::predict(Stream& stream, const FoldInputs& inputs, std::span<FoldFit> fits) const {
  const float* intensities = calculate(stream, inputs, sizes_.steps);
  const int patches = count_ * sizes_.patches;
  launch(stream, kernels::PatchPowers{inputs.rows, intensities, powers_}, patches);
  launch(stream, kernels::HeldOutLlgs{{}, inputs.rows, settings_, intensities, powers_, llgs_},
         patches * kernels::kRungs);
  const std::vector<float> llgs = download(stream, llgs_, std::size_t{kernels::kRungs} * patches);
  const std::vector<kernels::Patch> places = download(stream, inputs.rows.patches, sizes_.patches);
  for (int fit = 0; fit < count_; ++fit) {
    fits[fit].held_out.assign(kernels::kMostFoldShells, {});
    for (int patch = 0; patch < sizes_.patches; ++patch) {
      for (int rung = 0; rung < kernels::kRungs; ++rung)
        fits[fit].held_out[places[patch].shell][rung] +=
            llgs[(fit * sizes_.patches + patch) * kernels::kRungs + rung];
    }
  }
  if (sizes_.steps == 0) return;
  const std::vector<float> values = download(stream, values_, std::size_t{1} * count_ * sizes_.variables);
  for (int fit = 0; fit < count_; ++fit)
    std::copy_n(values.begin() + 1L * fit * sizes_.variables, sizes_.variables, fits[fit].values.begin());
}

std::vector<float> FoldFits::first_gradients(Stream& stream) const {
  return download(stream, gradients_.values, std::size_t{1} * count_ * sizes_.variables);
}

}  // namespace sixfold::refine

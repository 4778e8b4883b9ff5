#include "sixfold/refine/geometry.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "sixfold/compute/launch.hpp"
#include "sixfold/compute/memory_layout.hpp"
#include "sixfold/refine/kernels/conjugate_gradients.hpp"
#include "sixfold/refine/kernels/normal_equations.hpp"
#include "sixfold/refine/kernels/residuals.hpp"
#include "sixfold/refine/restraint_tables.hpp"

namespace sixfold::refine {
namespace {

/// Larger cells get larger boxes.
constexpr int kMostBoxesAlongEdge = 256;

/// Calls `visit(pointer in the view, its table)` for each table.
template <typename View, typename Visit>
void for_restraint_tables(View& view, const RestraintTables& tables, const Visit& visit) {
  visit(view.types, tables.types);
  visit(view.terms, tables.terms);
  visit(view.planes, tables.planes);
  visit(view.plane_atoms, tables.plane_atoms);
  visit(view.term_starts, tables.term_memberships.starts);
  visit(view.term_memberships, tables.term_memberships.items);
  visit(view.plane_starts, tables.plane_memberships.starts);
  visit(view.plane_memberships, tables.plane_memberships.items);
  visit(view.relative_starts, tables.relatives.starts);
  visit(view.relatives, tables.relatives.items);
  visit(view.link_images, tables.link_images);
  visit(view.site_projectors, tables.site_projectors);
  visit(view.to_mates, tables.to_mates);
  visit(view.rotations, tables.rotations);
}

RestraintView lay_out_restraints(MemoryLayout& layout, const RestraintTables& tables) {
  RestraintView view{.atoms = static_cast<int>(tables.types.size()),
                     .term_count = static_cast<int>(tables.terms.size()),
                     .plane_count = static_cast<int>(tables.planes.size()),
                     .operators = static_cast<int>(tables.to_mates.size()),
                     .orthogonalise = tables.orthogonalise};
  for (int k = 0; k < 3; ++k) {
    view.boxes[k] =
        std::clamp(static_cast<int>(tables.cell_widths[k] / (kContactReach + 0.01)), 1, kMostBoxesAlongEdge);
  }
  for_restraint_tables(view, tables, [&]<typename T>(const T*& pointer, const std::vector<T>& table) {
    pointer = layout.take<T>(table.size());
  });
  return view;
}

std::size_t contact_boxes(const RestraintView& view) {
  return static_cast<std::size_t>(view.boxes[0]) * view.boxes[1] * view.boxes[2];
}

int count_from_dictionary(const RestraintTables& tables, TermKind kind) {
  return static_cast<int>(std::ranges::count_if(
      tables.terms, [&](const Term& term) { return term.kind == kind && term.from_dictionary; }));
}

PairFinder pairs_at(const GeometryBuffers& buffers, const Site* sites, float b_weight) {
  return {buffers.restraints, buffers.measured, sites, std::sqrt(b_weight)};
}

}  // namespace

void SolveEquations::on_cpu(CpuStream& stream, int atoms) const {
  *vectors.iterations = iterate(atoms, [&](const SolverPass& pass) { launch_threads(stream, pass, atoms); });
}

GeometryBuffers lay_out_geometry(MemoryLayout& layout, const Restraints& restraints) {
  const RestraintTables& tables = *restraints.tables;
  const RestraintView view = lay_out_restraints(layout, tables);
  const std::size_t atoms = tables.types.size();
  const std::size_t blocks = tables.relatives.items.size() + atoms * kMostContacts;
  return {.restraints = view,
          .measured = {.residuals = layout.take<Residual>(tables.terms.size()),
                       .plane_fits = layout.take<PlaneFit>(tables.planes.size()),
                       .box_heads = layout.take<std::int32_t>(contact_boxes(view)),
                       .boxed = layout.take<BoxedAtom>(atoms * view.operators),
                       .contacts = layout.take<Contact>(atoms * kMostContacts),
                       .contact_counts = layout.take<std::int32_t>(atoms),
                       .reaches_sq = layout.take<float>(atoms)},
          .equations = {.relative_starts = view.relative_starts,
                        .row_lengths = layout.take<std::int32_t>(atoms),
                        .columns = layout.take<std::int32_t>(blocks),
                        .blocks = layout.take<Block>(blocks),
                        .preconditioner = layout.take<Block>(atoms),
                        .gradient = layout.take<Site>(atoms)},
          .vectors = {.residual = layout.take<Site>(atoms),
                      .preconditioned = layout.take<Site>(atoms),
                      .direction = layout.take<Site>(atoms),
                      .product = layout.take<Site>(atoms),
                      .sums = layout.take<kernels::Sum>(SolveEquations::sums_needed(kMostSolverIterations)),
                      .iterations = layout.take<std::int32_t>(1)},
          .tallies = layout.take<kernels::Sum>(kTallies)};
}

Geometry::Geometry(const Restraints& restraints, Stream& stream, const GeometryBuffers& buffers)
    : stream_(stream),
      buffers_(buffers),
      bonds_(count_from_dictionary(*restraints.tables, TermKind::Bond)),
      angles_(count_from_dictionary(*restraints.tables, TermKind::Angle)) {
  for_restraint_tables(buffers.restraints, *restraints.tables,
                       [&](const auto* pointer, const auto& table) { upload(stream, pointer, table); });
}

void Geometry::measure(const Site* sites) {
  const RestraintView& view = buffers_.restraints;
  stream_.clear(buffers_.tallies, kTallies * sizeof(kernels::Sum));
  stream_.clear(buffers_.measured.box_heads, contact_boxes(view) * sizeof(std::int32_t));
  launch(stream_, MeasureTerms{view, buffers_.measured, sites, buffers_.tallies},
         view.term_count + view.plane_count);
  launch(stream_, FillBoxes{view, buffers_.measured, sites}, view.atoms * view.operators);
  launch(stream_, FindContacts{view, buffers_.measured, sites}, view.atoms);
}

GeometryFigures Geometry::figures(const Site* sites, float b_weight) {
  measure(sites);
  launch(stream_, TallyPairs{pairs_at(buffers_, sites, b_weight), buffers_.tallies},
         buffers_.restraints.atoms);
  const std::vector<kernels::Sum> tallies = download(stream_, buffers_.tallies, kTallies);
  const auto total = [&](Tally tally) { return static_cast<double>(tallies[tally]) / kTallyScale; };
  const auto rms = [&](Tally tally, int count) { return std::sqrt(total(tally) / std::max(count, 1)); };
  return {.value = total(kValue) + total(kBValue),
          .b_value = total(kBValue),
          .bond_rmsd = rms(kBondSq, bonds_),
          .bond_rms_z = rms(kBondZSq, bonds_),
          .angle_rmsd_deg = rms(kAngleSq, angles_) * 180 / std::numbers::pi,
          .angle_rms_z = rms(kAngleZSq, angles_),
          .clashes = static_cast<int>((tallies[kClashEnds] + 1) / 2)};
}

void Geometry::solve(const Site* sites, const Site* data_gradient, const Site* data_curvature,
                     const StepSettings& settings, Site* step) {
  const int atoms = buffers_.restraints.atoms;
  const int most_iterations = std::min(settings.most_iterations, kMostSolverIterations);
  measure(sites);
  launch(stream_,
         BuildEquations{pairs_at(buffers_, sites, settings.b_weight), buffers_.equations, data_gradient,
                        data_curvature, settings},
         atoms);
  stream_.clear(buffers_.vectors.sums, SolveEquations::sums_needed(most_iterations) * sizeof(kernels::Sum));
  launch(stream_,
         SolveEquations{buffers_.equations, buffers_.vectors, step, settings.tolerance, most_iterations},
         atoms);
  launch(stream_, ClipStep{sites, step, settings}, atoms);
}

int Geometry::iterations() { return download(stream_, buffers_.vectors.iterations, 1)[0]; }

void Geometry::gradient(const Site* sites, float b_weight, Site* gradient) {
  const int atoms = buffers_.restraints.atoms;
  measure(sites);
  launch(stream_, BuildEquations{pairs_at(buffers_, sites, b_weight), buffers_.equations}, atoms);
  stream_.copy(gradient, buffers_.equations.gradient, atoms * sizeof(Site));
}

}  // namespace sixfold::refine

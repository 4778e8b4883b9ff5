#include "sixfold/refine/xray/data_term.hpp"

#include <algorithm>

#include "fit_scales.hpp"
#include "sixfold/compute/launch.hpp"
#include "sixfold/compute/memory_layout.hpp"

namespace sixfold::refine {
namespace {

/// Each shell has its own k_mask, so this shapes the solvent only within a shell.
constexpr double kSolventB = 46;
constexpr int kMostSums = std::max(ScaleProducts::kCount, SigmaAProfile::kCount);
/// With fewer, the working set gives σA.
constexpr int kFewestFree = 20;

ComplexColumn take_column(MemoryLayout& layout, int rows) {
  return {layout.take<float>(rows), layout.take<float>(rows)};
}

}  // namespace

DataPlan::DataPlan(const gemmi::Structure& structure, const ReflectionData& data,
                   const Observations& observations, std::span<const TwinDomain> twin)
    : table(data, observations, twin), factors(structure, table.hkl, kSolventB) {}

DataTerm::DataTerm(const DataPlan& plan, MemoryLayout& layout)
    : plan_(plan),
      factors_(plan.factors, layout),
      view_{.table = layout.take<float>(plan.table.values.size()),
            .rows = plan.table.rows(),
            .shell_of_block = layout.take<int>(plan.table.shell_of_block.size()),
            .atoms = take_column(layout, plan.table.rows()),
            .mask = take_column(layout, plan.table.rows()),
            .sums = layout.take<float>(std::size_t{kMostSums} * plan.table.rows() / kColumnRows),
            .scales = first_scales()},
      slopes_(take_column(layout, plan.table.rows())),
      first_column_(layout.take<int>(plan.table.first_column.size())),
      totals_(layout.take<double>(2 * kMostShells * kMostSums)),
      twin_{.domains = static_cast<int>(plan.table.twin.fractions.size()),
            .mates = layout.take<int>(plan.table.twin.mates.size()),
            .shares = layout.take<float>(plan.table.twin.shares.size())},
      pulls_(layout.take<float>(plan.table.twin.mates.size())),
      first_pull_(layout.take<int>(plan.table.twin.first_pull.size())),
      pulls_on_(layout.take<int>(plan.table.twin.pulls_on.size())) {
  std::ranges::copy(plan.table.twin.fractions, twin_.fractions);
}

void DataTerm::start(Stream& stream) {
  stream_ = &stream;
  factors_.upload_plan(stream);
  upload(stream, view_.table, plan_.table.values);
  upload(stream, view_.shell_of_block, plan_.table.shell_of_block);
  upload(stream, first_column_, plan_.table.first_column);
  if (!is_twinned()) return;
  upload(stream, twin_.mates, plan_.table.twin.mates);
  upload(stream, twin_.shares, plan_.table.twin.shares);
  upload(stream, first_pull_, plan_.table.twin.first_pull);
  upload(stream, pulls_on_, plan_.table.twin.pulls_on);
}

template <typename Kernel>
std::vector<double> DataTerm::sums_of(const Kernel& kernel, int first_group, int groups) {
  const std::vector<int>& first = plan_.table.first_column;
  const int count = Kernel::kCount;
  launch(*stream_, kernel, first[first_group + groups] - first[first_group]);
  launch(*stream_,
         SumColumns{view_.sums, view_.rows / kColumnRows, first_column_, first_group, count, totals_},
         groups * count);
  return download(*stream_, totals_, groups * count);
}

void DataTerm::move_to(const Site* sites) {
  sites_ = sites;
  factors_.atoms(*stream_, reinterpret_cast<const float*>(sites), view_.atoms);
}

void DataTerm::renew_mask() { factors_.mask(*stream_, reinterpret_cast<const float*>(sites_), view_.mask); }

RFactors DataTerm::fit_scales(int steps) {
  const std::vector<DataShell>& shells = plan_.table.shells;
  const int count = plan_.table.shell_count();
  const auto products = [&] {
    return is_twinned() ? sums_of(TwinScaleProducts{as_twin()}, 0, count)
                        : sums_of(ScaleProducts{{}, view_}, 0, count);
  };
  if (!std::exchange(is_scaled_, true)) fit_levels(shells, products(), view_.scales);
  for (int step = 0; step < steps; ++step) improve_scales(plan_, products(), view_.scales);

  const std::vector<double> sums = is_twinned() ? sums_of(TwinAgreement{as_twin()}, 0, 2 * count)
                                                : sums_of(ModelAgreement{{}, view_}, 0, 2 * count);
  DataShell errors, amplitudes;
  for (int n = 0; n < count; ++n) {
    const double* work = &sums[n * ModelAgreement::kCount];
    const double power = work[ModelAgreement::kPower];
    view_.scales.normaliser[n] = power > 0 ? std::sqrt(shells[n].power / power) : 0;
    errors.work_f += work[ModelAgreement::kError];
    errors.free_f += sums[(count + n) * ModelAgreement::kCount + ModelAgreement::kError];
    amplitudes.work_f += shells[n].work_f;
    amplitudes.free_f += shells[n].free_f;
  }
  return {amplitudes.work_f > 0 ? errors.work_f / amplitudes.work_f : 0,
          amplitudes.free_f > 0 ? std::optional(errors.free_f / amplitudes.free_f) : std::nullopt};
}

void DataTerm::fit_sigma_a() {
  const int count = plan_.table.shell_count();
  const int first_group = plan_.table.free_reflections >= kFewestFree ? count : 0;
  const int first = plan_.table.first_column[first_group];
  const auto fit_by = [&](auto profile) {
    for (int rung = 0; rung < SigmaAProfile::kCount; ++rung) profile.ladder[rung] = sigma_a_at(rung);
    smooth_sigma_a(plan_.table.shells, sums_of(profile, first_group, count), view_.scales);
  };
  is_twinned() ? fit_by(TwinSigmaAProfile{as_twin(), first}) : fit_by(SigmaAProfile{{}, view_, first});
}

LlgSums DataTerm::llg() {
  const int count = plan_.table.shell_count();
  const std::vector<double> sums = is_twinned() ? sums_of(TwinLikelihood{as_twin(), pulls_}, 0, 2 * count)
                                                : sums_of(Likelihood{{}, view_, slopes_}, 0, 2 * count);
  if (is_twinned())
    launch(*stream_, TwinSlopes{as_twin(), pulls_, first_pull_, pulls_on_, slopes_}, plan_.table.work_rows());
  LlgSums total;
  shell_curvatures_.resize(count);
  for (int n = 0; n < count; ++n) {
    total.work += sums[n * Likelihood::kCount + Likelihood::kLlg];
    total.free += sums[(count + n) * Likelihood::kCount + Likelihood::kLlg];
    shell_curvatures_[n] = sums[n * Likelihood::kCount + Likelihood::kCurvature];
  }
  return total;
}

void DataTerm::derivatives(float weight, Site* gradient, Site* curvature) {
  factors_.gradient(*stream_, slopes_, plan_.table.work_rows(), weight, reinterpret_cast<float*>(gradient));
  const Scatterers& scatterers = plan_.factors.scatterers;
  SiteCurvatures kernel{.gaussians = factors_.gaussians(),
                        .first_gaussian = factors_.first_gaussian(),
                        .sites = sites_,
                        .blur = static_cast<float>(scatterers.blur),
                        .per_unit = static_cast<float>(1 / scatterers.unit),
                        .shells = plan_.table.shell_count(),
                        .curvatures = curvature};
  // Centred copies add in phase, and the other copies at random.
  const gemmi::GroupOps operations = plan_.factors.space_group->operations();
  const double copies = operations.order() * operations.cen_ops.size();
  for (int n = 0; n < kernel.shells; ++n) {
    kernel.s2[n] = plan_.table.shells[n].s2;
    kernel.curvature[n] =
        weight * copies * std::max(shell_curvatures_[n], 0.0) * gemmi::sq(carbon_form_factor(kernel.s2[n]));
  }
  launch(*stream_, kernel, scatterers.sites());
}

gemmi::Grid<float> DataTerm::map(MapKind kind) {
  const auto per_volume = static_cast<float>(1 / plan_.factors.cell.volume);
  const MapCoefficients plain{view_, kind == MapKind::Weighted, per_volume, slopes_};
  if (is_twinned()) {
    launch(*stream_, TwinMapCoefficients{as_twin(), plain}, plan_.table.work_rows());
  } else {
    launch(*stream_, plain, plan_.table.work_rows());
  }
  return factors_.map(*stream_, slopes_, plan_.table.work_rows());
}

double DataTerm::overall_b() const { return isotropic_b(view_.scales); }

void DataTerm::reduce_overall_b(double b) { add_isotropic_b(-b, view_.scales); }

}  // namespace sixfold::refine

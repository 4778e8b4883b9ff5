// The kernels that `mr` runs, by themselves.
#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "rig.hpp"
#include "sixfold/core/stopwatch.hpp"
#include "sixfold/mr/rigid_body/crystal.hpp"
#include "sixfold/mr/rotation/fast_rotation.hpp"

namespace sixfold::bench {
namespace {

struct Data {
  ReflectionData data;
  Observations observations;
};

/// The unique reflections of a cubic cell, nearest first, with Wilson's distribution of E.
Data wilson_data(const char* group, double edge, double d_min, std::size_t most = SIZE_MAX) {
  Data made{{gemmi::UnitCell(edge, edge, edge, 90, 90, 90), gemmi::find_spacegroup_by_name(group)}, {}};
  const gemmi::GroupOps ops = made.data.space_group->operations();
  const gemmi::ReciprocalAsu asu(made.data.space_group);
  const int reach = static_cast<int>(edge / d_min) + 1;
  std::vector<std::pair<double, gemmi::Miller>> indices;
  for (int i = 1; i < reach * reach * reach; ++i) {
    const gemmi::Miller hkl{i % reach, i / reach % reach, i / reach / reach};
    const double s2 = made.data.cell.calculate_1_d2(hkl);
    if (asu.is_in(hkl) && s2 * d_min * d_min <= 1) indices.emplace_back(s2, hkl);
  }
  std::ranges::sort(indices);
  indices.resize(std::min(indices.size(), most));
  Random random(3);
  for (const auto& [s2, hkl] : indices) {
    made.data.reflections.push_back({hkl, {}, {}, {}, FreeFlag::Work});
    made.observations.values.push_back(
        {.s2 = static_cast<float>(s2),
         .e = static_cast<float>(std::sqrt(-std::log(1 - random.uniform()))),
         .weight = 1,
         .epsilon = static_cast<std::uint8_t>(ops.epsilon_factor_without_centering(hkl)),
         .centric = ops.is_reflection_centric(hkl)});
  }
  return made;
}

LikelihoodTarget target_of(const Crystal& crystal, BodyTable table) {
  LikelihoodTarget target = crystal.full_target(ReflectionChoice::All);
  target.bodies = {std::move(table)};
  return target;
}

Pose model_pose() { return {{}, {}, 0.8F, 0, 0.5F}; }

/// A cubic lattice of rotation vectors, in the order that the search's own grids have.
std::vector<Quaternion> lattice_of_orientations(int side, double step_rad) {
  std::vector<Quaternion> all;
  const unsigned padded = std::bit_ceil(static_cast<unsigned>(side));
  for (unsigned code = 0; code < padded * padded * padded; ++code) {
    int cell[3] = {};
    for (unsigned bit = 0; bit < 30; ++bit)
      cell[bit % 3] |= static_cast<int>((code >> bit & 1U) << (bit / 3));
    if (std::ranges::max(cell) >= side) continue;
    const gemmi::Vec3 turn =
        (gemmi::Vec3(cell[0], cell[1], cell[2]) - gemmi::Vec3(1, 1, 1) * (0.5 * side - 0.5)) * step_rad;
    const gemmi::Vec3 v = turn * (std::sin(turn.length() / 2) / turn.length());
    all.push_back({static_cast<float>(std::cos(turn.length() / 2)), static_cast<float>(v.x),
                   static_cast<float>(v.y), static_cast<float>(v.z)});
  }
  return all;
}

/// P222, with reflections `spacing` table steps apart out to the edge of a table of `points`³, and 40³
/// orientations a step apart that moves the edge by four table steps. The time includes packing the table and
/// all transfers.
void time_rotation_kernel(Context& context, int points, double spacing, std::size_t reflections) {
  constexpr double kResolution = 3;
  const double box = 0.5 * points * kResolution;
  const Data made = wilson_data("P 2 2 2", box / spacing, kResolution, reflections);
  const Crystal crystal(made.data, made.observations, SpaceGroupChoice::None, kResolution, {});
  const auto transform = std::make_shared<MolecularTransform>();
  transform->grid = {{box, box, box}, {points / 2 + 2, points / 2 + 2, points / 2 + 2}, kResolution};
  transform->values.resize(transform->grid.samples());
  Random random(5);
  for (std::complex<float>& value : transform->values)
    value = {static_cast<float>(random.uniform(-1.2, 1.2)), static_cast<float>(random.uniform(-1.2, 1.2))};
  const LikelihoodTarget target = target_of(crystal, {transform, {10, 10, 10}});

  constexpr std::array<std::pair<TableAccess, const char*>, 4> kRungs{
      {{TableAccess::Direct, "packed table, as `mr` runs it"},
       {TableAccess::Staged, "staged in shared memory"},
       {TableAccess::StagedAsync, "staged by cp.async"},
       {TableAccess::StagedBulk, "staged by TMA"}}};
  for (const auto& [access, name] : kRungs) {
    Rig rig(context, access);
    const std::vector<Quaternion> orientations =
        lattice_of_orientations(rig.is_gpu() && !context.small ? 40 : 8, 8.0 / points);
    std::vector<double> scores(orientations.size());
    const double seconds =
        best_time(3, [&] { rig.engine().score_orientations(target, model_pose(), orientations, scores); });
    context.report(fmt::format("{}-point grid, {} reflections: {}", points, target.limit.reflections, name),
                   4e-9 * static_cast<double>(orientations.size()) * target.limit.reflections / seconds,
                   "10⁹ look-ups/s");
    if (!rig.is_gpu()) return;
  }
}

void rotation_kernel(Context& context) {
  time_rotation_kernel(context, 136, 2.4, 11821);
  if (!context.small) time_rotation_kernel(context, 300, 3.2, 54375);
}

/// Makes each E that of `truth`, with as much noise again.
void observe(Data& made, const MolecularTransform& transform, const gemmi::Mat33& truth) {
  const gemmi::Vec3 centre(0.13, 0.21, 0.34);
  const std::vector<gemmi::Op> ops = primitive_operators(*made.data.space_group);
  Random random(4);
  for (std::size_t i = 0; i < made.data.reflections.size(); ++i) {
    const gemmi::Miller& hkl = made.data.reflections[i].hkl;
    std::complex<double> sum;
    for (const gemmi::Op& op : ops) {
      const gemmi::Vec3 mate(op.apply_to_hkl(hkl));
      const gemmi::Vec3 q = truth.left_multiply(made.data.cell.frac.mat.left_multiply(mate));
      sum += interpolate(transform, {q.x, q.y, q.z}) *
             std::polar(1.0, 2 * gemmi::pi() * mate.dot(centre) - op.phase_shift(hkl));
    }
    Observation& observation = made.observations.values[i];
    const std::complex<double> noise{random.normal() / 2, random.normal() / 2};
    observation.e = static_cast<float>(
        std::abs(sum / std::sqrt(2.0 * static_cast<double>(ops.size()) * observation.epsilon) + noise));
  }
}

void giant_rotation(Context& context) {
  constexpr double kResolution = 5;
  Rig rig(context);
  const double scale = context.small ? 0.25 : 1;
  const Body body = random_body(gemmi::Vec3(88, 77, 66) * scale);
  const BodyTable table = table_of(body, kResolution, rig.threads());
  Random random(6);
  const Quaternion truth = random_orientation(random);
  Data made = wilson_data("P 21 3", 400 * scale, kResolution);
  observe(made, *table.transform, rotation_of(truth));
  const Crystal crystal(made.data, made.observations, SpaceGroupChoice::None, kResolution, {});
  const LikelihoodTarget target = target_of(crystal, table);
  const double step = kResolution / (2 * body.spread.length());
  const auto report_rank = [&](const char* method, std::span<const Quaternion> orientations,
                               std::span<const double> scores) {
    const std::vector<std::size_t> order = best_first(scores, scores.size());
    const auto found = std::ranges::find_if(
        order, [&](std::size_t i) { return crystal.point_group().are_near(orientations[i], truth, step); });
    context.report(fmt::format("{}: rank of the true orientation", method),
                   static_cast<double>(found - order.begin() + 1), "");
  };
  context.report("rms radius", body.spread.length(), "Å");
  context.report("reflections", target.limit.reflections, "");

  std::vector<Quaternion> orientations;
  std::vector<double> scores;
  const auto rescore = [&] {
    scores.resize(orientations.size());
    rig.engine().score_orientations(target, model_pose(), orientations, scores);
  };
  context.report("fast rotation function, and its 200 peaks rescored",
                 best_time(2,
                           [&] {
                             const ModelExpansion expansion(*table.transform, 2 * body.half_extent.length(),
                                                            body.spread.length(), kResolution, rig.threads());
                             const FastRotationFunction function(
                                 expansion, patterson_weights(crystal, model_pose(), target.limit),
                                 crystal.point_group().rotations(), rig.threads());
                             orientations.clear();
                             for (const FastRotationPeak& peak : function.peaks(200, rig.threads()))
                               orientations.push_back(peak.rotation);
                             rescore();
                           }),
                 "s");
  report_rank("fast rotation function", orientations, scores);
  if (!rig.is_gpu() && !context.small) return;
  context.report("exact rotation function on the whole grid",
                 best_time(2,
                           [&] {
                             orientations = crystal.point_group().grid(step, rig.threads());
                             rescore();
                           }),
                 "s");
  context.report("orientations", static_cast<double>(orientations.size()), "");
  report_rank("exact rotation function", orientations, scores);
}

struct Cost {
  double seconds;
  Bytes bytes;
};

/// Of the rotation, translation and fit kernels, in a cell of that edge.
std::array<Cost, 3> kernel_costs(Rig& rig, const BodyTable& table, double edge, std::size_t scale) {
  constexpr double kResolution = 3;
  const Data made = wilson_data("P 21 21 21", edge, kResolution);
  const Crystal crystal(made.data, made.observations, SpaceGroupChoice::None, kResolution, {});
  const LikelihoodTarget target = target_of(crystal, table);
  const SceneShape shape = shape_of(target);
  std::vector<Quaternion> orientations = crystal.point_group().grid(0.07, rig.threads());
  orientations.resize(std::min(orientations.size(), 512 * scale));
  std::vector<double> scores(orientations.size());
  std::vector<Pose> items(16 * scale, model_pose());
  std::vector<Fit> starts;
  for (std::size_t i = 0; i < items.size(); ++i) {
    items[i].rotation = orientations[i];
    starts.push_back({{items[i]}});
  }
  const TranslationSearch search{crystal.map_grid(false, target.limit), 1, 4};
  std::vector<TranslationPeakFound> peaks(items.size() * search.peaks);
  kernels::FitOptions options;
  options.evaluations = 8;
  options.tolerance = 0;
  LikelihoodEngine& engine = rig.engine();
  const kernels::PackedTable packed = packed_shape(table.transform->grid, table.spread, kResolution);
  return {{{best_time(3, [&] { engine.score_orientations(target, model_pose(), orientations, scores); }),
            bytes_of_call(shape, rotation_shape(shape, packed, orientations.size()))},
           {best_time(3, [&] { engine.translate(target, search, items, peaks); }),
            bytes_of_call(shape, translation_shape(rig.device(), shape, search, 1, items.size()))},
           {best_time(3,
                      [&] {
                        std::vector<Fit> fits = starts;
                        engine.fit(target, options, fits);
                      }),
            bytes_of_call(shape, fit_shape(1, starts.size()))}}};
}

void growth(Context& context) {
  Rig rig(context);
  const BodyTable table = table_of(random_body({26, 21, 18}), 3, rig.threads());
  const std::size_t scale = rig.is_gpu() && !context.small ? 128 : 1;
  const double edge = context.small ? 30 : 75;
  const std::array<Cost, 3> small = kernel_costs(rig, table, edge, scale);
  const std::array<Cost, 3> large = kernel_costs(rig, table, edge * std::cbrt(10.0), scale);
  constexpr std::array kNames{"rotation", "translation", "fit"};
  for (std::size_t i = 0; i < kNames.size(); ++i) {
    context.report(fmt::format("{}: time in the smaller cell", kNames[i]), small[i].seconds, "s");
    context.report(fmt::format("{}: growth of time", kNames[i]), large[i].seconds / small[i].seconds,
                   "times");
    context.report(fmt::format("{}: growth of memory", kNames[i]),
                   static_cast<double>(large[i].bytes) / static_cast<double>(small[i].bytes), "times");
  }
}

const Registration rotation("rotation", "The rotation kernel, by each way of reaching its table",
                            rotation_kernel);
const Registration giant("giant", "The rotation function in P2₁3, a = 400 Å, with all data to 5 Å",
                         giant_rotation);
const Registration scaling("growth", "Each kernel in a cell of ten times the volume, and so the reflections",
                           growth);

}  // namespace
}  // namespace sixfold::bench

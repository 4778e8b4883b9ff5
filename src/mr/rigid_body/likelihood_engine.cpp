#include "sixfold/mr/rigid_body/likelihood_engine.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "sixfold/compute/launch.hpp"
#include "sixfold/mr/rigid_body/kernels/steps.hpp"

namespace sixfold {
namespace {

using kernels::Sum;

double llg_of(Sum sum) { return kernels::from_fixed_point(sum); }

bool any_b(std::span<const Pose> poses) {
  return std::ranges::any_of(poses, [](const Pose& pose) { return pose.b != 0; });
}

kernels::Reflections view_of(const float* values, int rows, int count) {
  const auto column = [&](ReflectionTable::Column which) {
    return values + static_cast<std::size_t>(which) * rows;
  };
  using T = ReflectionTable;
  return {{column(T::kH), column(T::kK), column(T::kL)},
          column(T::kS2),
          column(T::kE),
          column(T::kD),
          column(T::kNorm),
          column(T::kPair),
          column(T::kInvW),
          count};
}

}  // namespace

void launch_rotations(Stream& stream, const kernels::Rotations& work) {
  launch(stream, kernels::Rotate{work}, work.count);
}

const float* LikelihoodEngine::copy_of(const std::shared_ptr<const void>& owner, const void* values,
                                       Bytes bytes) {
  return static_cast<const float*>(engine_.allowance().copy_of(owner, values, bytes, stream()));
}

kernels::TransformView LikelihoodEngine::table_of(const BodyTable& body) {
  const TransformGrid& grid = body.transform->grid;
  kernels::TransformView table{};
  table.centre =
      copy_of(body.transform, body.transform->values.data(), bytes_of(grid)) + 2 * grid.index(0, 0, 0);
  table.stride_y = grid.size(0);
  table.stride_z = grid.size(0) * grid.size(1);
  for (int axis = 0; axis < 3; ++axis) {
    table.box[axis] = static_cast<float>(grid.box[axis]);
    table.step[axis] = static_cast<float>(1 / grid.box[axis]);
    const double lever = std::hypot(body.spread[(axis + 1) % 3], body.spread[(axis + 2) % 3]);
    table.per_lever[axis] = static_cast<float>(1 / std::max(lever, 2.0));
  }
  return table;
}

template <typename Work>
kernels::Scene LikelihoodEngine::begin_call(const LikelihoodTarget& target, std::span<const Pose> moving,
                                            Work& work) {
  const SceneShape shape = shape_of(target);
  const SceneBuffers buffers =
      engine_.lay_out([&](MemoryLayout& layout) { return lay_out_call(layout, shape, work); });

  std::vector<kernels::TransformView> tables(target.bodies.size());
  for (const std::span<const Pose> poses : {moving, std::span<const Pose>(target.fixed)}) {
    for (const Pose& pose : poses) {
      if (tables.at(pose.body).centre != nullptr) continue;
      const BodyTable& body = target.bodies[pose.body];
      if (!body.transform || body.transform->grid.d_min > target.limit.d_min) {
        throw std::logic_error("a pose's transform does not reach the reflections");
      }
      tables[pose.body] = table_of(body);
    }
  }
  const ReflectionTable& reflections = *target.reflections;
  const float* values = copy_of(target.reflections, reflections.values.data(), bytes_of(reflections));
  const kernels::Scene scene{view_of(values, reflections.rows, shape.rows), buffers.tables, buffers.symmetry,
                             shape.operators, buffers.fixed_sums};
  upload(stream(), buffers.symmetry, std::span(&target.symmetry, 1));
  upload(stream(), buffers.tables, tables);
  upload(stream(), buffers.fixed, target.fixed);
  launch(stream(),
         kernels::SumFixedPart{scene, buffers.fixed, buffers.fixed_mates, shape.fixed, any_b(target.fixed)},
         shape.rows);
  return scene;
}

void LikelihoodEngine::score_orientations(const LikelihoodTarget& target, const Pose& model,
                                          std::span<const Quaternion> orientations, std::span<double> scores,
                                          const RoundDone& done) {
  if (orientations.empty()) return;
  const SceneShape shape = shape_of(target);
  const BodyTable& body = target.bodies.at(model.body);
  kernels::Rotations work = rotation_shape(
      shape, packed_shape(body.transform->grid, body.spread, target.limit.d_min), orientations.size());
  work.model = model;
  const kernels::Scene scene = begin_call(target, {&model, 1}, work);
  launch(stream(), kernels::PrepareRotations{scene, table_of(body), work}, shape.rows);

  const std::size_t round =
      engine_.round_size(static_cast<double>(shape.rows) * shape.operators, 1, 1024, work.count);
  for (std::size_t begin = 0; begin < orientations.size(); begin += round) {
    const std::size_t count = std::min(round, orientations.size() - begin);
    work.count = static_cast<int>(count);
    upload(stream(), work.orientations, orientations.subspan(begin, count));
    stream().clear(work.sums, count * sizeof(Sum));
    rotate_(stream(), work);
    std::ranges::transform(download(stream(), work.sums, count), scores.begin() + begin, llg_of);
    if (done && !done(count)) return;
  }
}

void LikelihoodEngine::translate(const LikelihoodTarget& target, const TranslationSearch& search,
                                 std::span<const Pose> items, std::span<TranslationPeakFound> peaks,
                                 const RoundDone& done) {
  const std::size_t total = items.size() / search.poses_per_item;
  if (total == 0) return;
  if (search.peaks > kernels::kMostPeaks)
    throw std::logic_error("more peaks were asked for than a map gives");
  const SceneShape shape = shape_of(target);
  kernels::Translations work = translation_shape(engine_.device(), shape, search, target.groups, total);
  const kernels::Scene scene = begin_call(target, items, work);
  if (work.with_map) launch(stream(), kernels::PrepareTranslations{scene, work}, shape.rows);

  const std::size_t round =
      engine_.round_size(translation_cost(shape, search, target.groups), work.slots, 4, kMostItemsPerRound);
  const std::size_t per_item = static_cast<std::size_t>(work.groups) * work.peaks;
  for (std::size_t begin = 0; begin < total; begin += round) {
    const std::size_t count = std::min(round, total - begin);
    work.count = static_cast<int>(count);
    upload(stream(), work.items, items.subspan(begin * search.poses_per_item, count * search.poses_per_item));
    if (!work.with_map) {
      std::vector<Shift> origins(count * per_item, {{kernels::kNoPeak, 0, 0}});
      for (std::size_t i = 0; i < origins.size(); i += work.peaks) origins[i] = {};
      upload(stream(), work.shifts, origins);
    }
    stream().clear(work.sums, count * per_item * sizeof(Sum));
    launch(stream(), kernels::Translate{scene, work}, work.count);
    const std::vector<Shift> shifts = download(stream(), work.shifts, count * per_item);
    const std::vector<Sum> sums = download(stream(), work.sums, count * per_item);
    for (std::size_t i = 0; i < sums.size(); ++i) {
      peaks[begin * per_item + i] = {shifts[i], kernels::from_fixed_point(sums[i])};
    }
    if (done && !done(count)) return;
  }
}

std::vector<double> LikelihoodEngine::score_shifts(const LikelihoodTarget& target, std::span<const Pose> item,
                                                   std::span<const Shift> shifts) {
  if (shifts.empty()) return {};
  kernels::Translations work = shift_shape(static_cast<int>(item.size()), shifts.size());
  const kernels::Scene scene = begin_call(target, item, work);
  upload(stream(), work.items, item);
  upload(stream(), work.shifts, shifts);
  stream().clear(work.sums, shifts.size() * sizeof(Sum));
  launch(stream(), kernels::Translate{scene, work}, work.count);
  std::vector<double> llgs(shifts.size());
  std::ranges::transform(download(stream(), work.sums, shifts.size()), llgs.begin(), llg_of);
  return llgs;
}

void LikelihoodEngine::fit(const LikelihoodTarget& target, const kernels::FitOptions& options,
                           std::span<Fit> fits, const RoundDone& done) {
  if (fits.empty()) return;
  const std::size_t per_fit = fits.front().poses.size();
  std::vector<Pose> poses;
  std::vector<std::int32_t> groups;
  for (const Fit& fit : fits) {
    if (fit.poses.size() != per_fit || per_fit == 0 || per_fit > kMostPosesPerFit) {
      throw std::logic_error("fits of one call differ in size, or pass the limit on poses");
    }
    poses.insert(poses.end(), fit.poses.begin(), fit.poses.end());
    groups.push_back(fit.group);
  }
  kernels::Fits work = fit_shape(static_cast<int>(per_fit), fits.size());
  work.options = options;
  work.with_b = options.with_b || options.refine_b;
  const kernels::Scene scene = begin_call(target, poses, work);

  const std::size_t round = engine_.round_size(
      fit_cost(shape_of(target), work.poses_per_fit, options.evaluations), 1, 64, work.count);
  for (std::size_t begin = 0; begin < fits.size(); begin += round) {
    const std::size_t count = std::min(round, fits.size() - begin);
    work.count = static_cast<int>(count);
    upload(stream(), work.groups, std::span(groups).subspan(begin, count));
    upload(stream(), work.trial, std::span(poses).subspan(begin * per_fit, count * per_fit));
    stream().clear(work.states, count * sizeof(kernels::FitState));
    launch(stream(), kernels::RunFits{scene, work}, work.count);
    const std::vector<Pose> best = download(stream(), work.best, count * per_fit);
    const std::vector<kernels::FitState> states = download(stream(), work.states, count);
    for (std::size_t i = 0; i < count; ++i) {
      std::copy_n(best.begin() + i * per_fit, per_fit, fits[begin + i].poses.begin());
      fits[begin + i].llg = states[i].llg;
    }
    if (done && !done(count)) return;
  }
}

}  // namespace sixfold

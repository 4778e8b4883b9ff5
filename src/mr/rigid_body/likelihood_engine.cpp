#include "sixfold/compute/engine.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include <fmt/format.h>

namespace sixfold {
namespace {

using kernels::Sum;

constexpr double kSecondsPerRound = 0.1;
constexpr double kMostSecondsPerRound = 0.7;
/// Freeing a GPU's memory waits for all of its streams, so an engine grows seldom.
constexpr Bytes kLeastAllocation = 256'000'000;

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

std::unique_ptr<Buffer> Room::allocate(std::size_t bytes) {
  return std::make_unique<Buffer>(card_, bytes_, limit_, bytes);
}

const float* Room::copy_of(const std::shared_ptr<const void>& owner, const void* values, std::size_t bytes,
                           Stream& stream) {
  card_.require_current();
  if (!card_.device().is_gpu() && !card_.is_virtual()) return static_cast<const float*>(values);
  const std::lock_guard lock(mutex_);
  auto known = copies_.find(values);
  if (known == copies_.end()) {
    std::unique_ptr<Buffer> buffer = allocate(bytes);
    stream.upload(buffer->data(), values, bytes);
    stream.wait();  // Other streams will read it.
    ++uploads_;
    known = copies_.emplace(values, Copy{owner, std::move(buffer)}).first;
  }
  return static_cast<const float*>(known->second.buffer->data());
}

SceneShape shape_of(const LikelihoodTarget& target) {
  return {target.limit.rows, target.symmetry.operators, static_cast<int>(target.bodies.size()),
          static_cast<int>(target.fixed.size())};
}

kernels::Rotations rotation_shape(const SceneShape& scene, const kernels::PackedTable& packed,
                                  std::size_t count) {
  kernels::Rotations work{};
  work.packed = packed;
  work.with_fixed = scene.fixed > 0;
  work.reflections = scene.rows;
  work.operators = scene.operators;
  work.count = static_cast<int>(std::min<std::size_t>(count, kMostOrientationsPerRound));
  return work;
}

kernels::Translations translation_shape(const Device& device, const SceneShape& scene,
                                        const TranslationSearch& search, int groups, std::size_t count) {
  kernels::Translations work{};
  work.grid = search.grid;
  work.with_fixed = scene.fixed > 0;
  work.with_map = search.grid.points() > 1;
  work.poses_per_item = search.poses_per_item;
  work.groups = groups;
  work.peaks = search.peaks;
  work.count = static_cast<int>(std::min<std::size_t>(count, kMostItemsPerRound));
  size_for_device(device, scene, work);
  return work;
}

kernels::Translations shift_shape(int poses_per_item, std::size_t shifts) {
  kernels::Translations work{};
  work.poses_per_item = poses_per_item;
  work.groups = work.slots = work.count = 1;
  work.peaks = static_cast<int>(shifts);
  return work;
}

kernels::Fits fit_shape(int poses_per_fit, std::size_t count) {
  kernels::Fits work{};
  work.poses_per_fit = poses_per_fit;
  work.count = static_cast<int>(std::min<std::size_t>(count, kMostPosesPerRound / poses_per_fit));
  return work;
}

double translation_cost(const SceneShape& scene, const TranslationSearch& search, int groups) {
  const double per_group =
      2.0 * search.grid.points() + scene.rows * (kernels::term_count(scene.operators, scene.fixed > 0) +
                                                 0.3 * search.peaks * (scene.operators + 4));
  return 3.0 * scene.rows * scene.operators * search.poses_per_item + groups * per_group;
}

double fit_cost(const SceneShape& scene, int poses_per_fit, int evaluations) {
  return 4.0 * scene.rows * (scene.operators * (2 * poses_per_fit - 1) + 1) * evaluations;
}

Engine::~Engine() {
  memory_.reset();
  if (stream_) room_.card().return_stream(std::move(stream_));
}

Stream& Engine::stream() {
  room_.card().require_current();
  if (!stream_) stream_ = room_.card().take_stream();
  return *stream_;
}

void* Engine::memory(Bytes bytes) {
  if (bytes > capacity_) {
    throw std::logic_error(
        fmt::format("a call needs {} bytes of an engine planned for {}", bytes, capacity_));
  }
  if (!memory_ || memory_->size() < bytes) {
    const Bytes generous = std::max({bytes, kLeastAllocation, memory_ ? 2 * memory_->size() : 0});
    memory_.reset();
    memory_ = room_.allocate(std::min(generous, capacity_));
  }
  return memory_->data();
}

/// A whole number of `batch`es. Multiples of `busy` batches keep the card busy, but give way where a round
/// would then be slow to notice a cancellation or a deadline.
std::size_t Engine::round_size(double look_ups_per_item, std::size_t batch, std::size_t busy,
                               std::size_t most) const {
  const auto batches_in = [&](double seconds) {
    const double items = seconds * room_.card().device().look_ups_per_second() / look_ups_per_item;
    return static_cast<std::size_t>(std::min(items, 1e9)) / batch;
  };
  const std::size_t unit = std::min(busy, batches_in(kMostSecondsPerRound) + 1);
  const std::size_t batches = (batches_in(kSecondsPerRound) / unit + 1) * unit;
  return std::min(batches, most / batch) * batch;
}

template <typename T>
void Engine::upload(const T* to, std::span<const T> from) {
  // Kernels see their inputs as constant; only this writes them.
  if (!from.empty()) stream().upload(const_cast<T*>(to), from.data(), from.size_bytes());
}

template <typename T>
std::vector<T> Engine::download(const T* from, std::size_t count) {
  std::vector<T> values(count);
  stream().download(values.data(), from, count * sizeof(T));
  return values;
}

kernels::TransformView Engine::table_of(const BodyTable& body) {
  const TransformGrid& grid = body.transform->grid;
  kernels::TransformView table{};
  table.centre = room_.copy_of(body.transform, body.transform->values.data(), bytes_of(grid), stream()) +
                 2 * grid.index(0, 0, 0);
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
kernels::Scene Engine::begin_call(const LikelihoodTarget& target, std::span<const Pose> moving, Work& work) {
  const SceneShape shape = shape_of(target);
  Carver carver(memory(bytes_of_call(shape, work)));
  const SceneBuffers buffers = lay_out_scene(carver, shape);
  lay_out(carver, shape, work);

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
  const float* values =
      room_.copy_of(target.reflections, reflections.values.data(), bytes_of(reflections), stream());
  const kernels::Scene scene{view_of(values, reflections.rows, shape.rows), buffers.tables, buffers.symmetry,
                             shape.operators, buffers.fixed_sums};
  upload<kernels::Symmetry>(buffers.symmetry, {&target.symmetry, 1});
  upload<kernels::TransformView>(buffers.tables, tables);
  upload<Pose>(buffers.fixed, target.fixed);
  stream().write_fixed_sums(scene, buffers.fixed, buffers.fixed_mates, shape.fixed, any_b(target.fixed));
  return scene;
}

void Engine::score_orientations(const LikelihoodTarget& target, const Pose& model,
                                std::span<const Quaternion> orientations, std::span<double> scores,
                                const RoundDone& done) {
  if (orientations.empty()) return;
  const SceneShape shape = shape_of(target);
  const BodyTable& body = target.bodies.at(model.body);
  kernels::Rotations work = rotation_shape(
      shape, packed_shape(body.transform->grid, body.spread, target.limit.d_min), orientations.size());
  work.model = model;
  const kernels::Scene scene = begin_call(target, {&model, 1}, work);
  stream().prepare_rotations(scene, table_of(body), work);

  const std::size_t round =
      round_size(static_cast<double>(shape.rows) * shape.operators, 1, 1024, work.count);
  for (std::size_t begin = 0; begin < orientations.size(); begin += round) {
    const std::size_t count = std::min(round, orientations.size() - begin);
    work.count = static_cast<int>(count);
    upload(work.orientations, orientations.subspan(begin, count));
    stream().clear(work.sums, count * sizeof(Sum));
    stream().rotate(work);
    std::ranges::transform(download(work.sums, count), scores.begin() + begin, llg_of);
    if (done && !done(count)) return;
  }
}

void Engine::translate(const LikelihoodTarget& target, const TranslationSearch& search,
                       std::span<const Pose> items, std::span<TranslationPeakFound> peaks,
                       const RoundDone& done) {
  const std::size_t total = items.size() / search.poses_per_item;
  if (total == 0) return;
  if (search.peaks > kernels::kMostPeaks)
    throw std::logic_error("more peaks were asked for than a map gives");
  const SceneShape shape = shape_of(target);
  kernels::Translations work = translation_shape(room_.card().device(), shape, search, target.groups, total);
  const kernels::Scene scene = begin_call(target, items, work);
  if (work.with_map) stream().prepare_translations(scene, work);

  // Rounds are whole batches, so that each map's fellows depend on its place in the list alone.
  const std::size_t round =
      round_size(translation_cost(shape, search, target.groups), work.slots, 4, kMostItemsPerRound);
  const std::size_t per_item = static_cast<std::size_t>(work.groups) * work.peaks;
  for (std::size_t begin = 0; begin < total; begin += round) {
    const std::size_t count = std::min(round, total - begin);
    work.count = static_cast<int>(count);
    upload(work.items, items.subspan(begin * search.poses_per_item, count * search.poses_per_item));
    if (!work.with_map) {
      std::vector<Shift> origins(count * per_item, {{kernels::kNoPeak, 0, 0}});
      for (std::size_t i = 0; i < origins.size(); i += work.peaks) origins[i] = {};
      upload<Shift>(work.shifts, origins);
    }
    stream().clear(work.sums, count * per_item * sizeof(Sum));
    stream().translate(scene, work);
    const std::vector<Shift> shifts = download(work.shifts, count * per_item);
    const std::vector<Sum> sums = download(work.sums, count * per_item);
    for (std::size_t i = 0; i < sums.size(); ++i) {
      peaks[begin * per_item + i] = {shifts[i], kernels::from_fixed_point(sums[i])};
    }
    if (done && !done(count)) return;
  }
}

std::vector<double> Engine::score_shifts(const LikelihoodTarget& target, std::span<const Pose> item,
                                         std::span<const Shift> shifts) {
  if (shifts.empty()) return {};
  kernels::Translations work = shift_shape(static_cast<int>(item.size()), shifts.size());
  const kernels::Scene scene = begin_call(target, item, work);
  upload(work.items, item);
  upload(work.shifts, shifts);
  stream().clear(work.sums, shifts.size() * sizeof(Sum));
  stream().translate(scene, work);
  std::vector<double> llgs(shifts.size());
  std::ranges::transform(download(work.sums, shifts.size()), llgs.begin(), llg_of);
  return llgs;
}

void Engine::fit(const LikelihoodTarget& target, const kernels::FitOptions& options, std::span<Fit> fits,
                 const RoundDone& done) {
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

  const std::size_t round =
      round_size(fit_cost(shape_of(target), work.poses_per_fit, options.evaluations), 1, 64, work.count);
  for (std::size_t begin = 0; begin < fits.size(); begin += round) {
    const std::size_t count = std::min(round, fits.size() - begin);
    work.count = static_cast<int>(count);
    upload<std::int32_t>(work.groups, std::span(groups).subspan(begin, count));
    upload<Pose>(work.trial, std::span(poses).subspan(begin * per_fit, count * per_fit));
    stream().clear(work.states, count * sizeof(kernels::FitState));
    stream().fit(scene, work);
    const std::vector<Pose> best = download(work.best, count * per_fit);
    const std::vector<kernels::FitState> states = download(work.states, count);
    for (std::size_t i = 0; i < count; ++i) {
      std::copy_n(best.begin() + i * per_fit, per_fit, fits[begin + i].poses.begin());
      fits[begin + i].llg = states[i].llg;
    }
    if (done && !done(count)) return;
  }
}

}  // namespace sixfold

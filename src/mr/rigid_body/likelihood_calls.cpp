#include "sixfold/mr/rigid_body/likelihood_calls.hpp"

#include <algorithm>
#include <limits>

#include "sixfold/mr/rigid_body/likelihood_engine.hpp"

namespace sixfold {

std::vector<double> LikelihoodCalls::score_orientations(const LikelihoodTarget& target, const Pose& model,
                                                        std::span<const Quaternion> orientations) {
  std::vector<double> scores(orientations.size(), -std::numeric_limits<double>::infinity());
  const SceneShape shape = shape_of(target);
  const BodyTable& body = target.bodies.at(model.body);
  const kernels::PackedTable packed = packed_shape(body.transform->grid, body.spread, target.limit.d_min);
  const auto bytes_on = [&](const Device& /*any*/) {
    return bytes_of_call(shape, rotation_shape(shape, packed, orientations.size()));
  };
  // A slice should be worth packing the table for.
  const auto batch_on = [&](const Device& device) {
    return static_cast<std::size_t>(1e-3 * device.look_ups_per_second() / (shape.rows * shape.operators)) + 1;
  };
  const auto run = [&](Engine& engine, std::size_t begin, std::size_t end, const RoundDone& done) {
    LikelihoodEngine(engine).score_orientations(target, model, orientations.subspan(begin, end - begin),
                                                std::span(scores).subspan(begin, end - begin), done);
  };
  scheduler_.run_sliced("rotation", {orientations.size(), static_cast<double>(shape.rows) * shape.operators,
                                     bytes_on, batch_on, run});
  return scores;
}

std::vector<TranslationPeakFound> LikelihoodCalls::translate(const LikelihoodTarget& target,
                                                             const TranslationSearch& search,
                                                             std::span<const Pose> items) {
  const std::size_t poses = search.poses_per_item;
  const std::size_t count = items.size() / poses;
  const std::size_t per_item = static_cast<std::size_t>(target.groups) * search.peaks;
  std::vector<TranslationPeakFound> peaks(count * per_item, {{{kernels::kNoPeak, 0, 0}}});
  const SceneShape shape = shape_of(target);
  const auto call_on = [&](const Device& device) {
    return translation_shape(device, shape, search, target.groups, count);
  };
  const auto bytes_on = [&](const Device& device) { return bytes_of_call(shape, call_on(device)); };
  // Whole batches, and enough of them to be worth setting another card up.
  const auto batch_on = [&](const Device& device) {
    const auto slots = static_cast<std::size_t>(call_on(device).slots);
    const double worthwhile = (device.is_gpu() ? 5e-3 : 0) * device.look_ups_per_second();
    return slots *
           (static_cast<std::size_t>(worthwhile / translation_cost(shape, search, target.groups)) / slots +
            1);
  };
  const auto run = [&](Engine& engine, std::size_t begin, std::size_t end, const RoundDone& done) {
    LikelihoodEngine(engine).translate(target, search, items.subspan(begin * poses, (end - begin) * poses),
                                       std::span(peaks).subspan(begin * per_item, (end - begin) * per_item),
                                       done);
  };
  scheduler_.run_sliced("translation",
                        {count, translation_cost(shape, search, target.groups), bytes_on, batch_on, run});
  return peaks;
}

std::vector<double> LikelihoodCalls::score_shifts(const LikelihoodTarget& target, std::span<const Pose> item,
                                                  std::span<const Shift> shifts) {
  std::vector<double> llgs(shifts.size());
  const auto bytes_on = [&](const Device& /*any*/) {
    return bytes_of_call(shape_of(target), shift_shape(static_cast<int>(item.size()), shifts.size()));
  };
  // A GPU scores them all in the time that it takes to set another card up.
  const auto batch_on = [&](const Device& device) { return device.is_gpu() ? shifts.size() : 32; };
  const auto run = [&](Engine& engine, std::size_t begin, std::size_t end, const RoundDone& done) {
    std::ranges::copy(LikelihoodEngine(engine).score_shifts(target, item, shifts.subspan(begin, end - begin)),
                      llgs.begin() + begin);
    done(end - begin);
  };
  scheduler_.run_sliced(
      "shifts", {shifts.size(), static_cast<double>(target.limit.rows) * target.symmetry.operators, bytes_on,
                 batch_on, run});
  return llgs;
}

void LikelihoodCalls::fit(const LikelihoodTarget& target, const kernels::FitOptions& options,
                          std::span<Fit> fits) {
  if (fits.empty()) return;
  const SceneShape shape = shape_of(target);
  const int poses = static_cast<int>(fits.front().poses.size());
  const auto run = [&](Engine& engine, std::span<const std::size_t> items, const RoundDone& done) {
    // On a copy, so that a piece that fails part of the way can start again.
    std::vector<Fit> piece(items.size());
    std::ranges::transform(items, piece.begin(), [&](std::size_t item) { return fits[item]; });
    LikelihoodEngine(engine).fit(target, options, piece, done);
    for (std::size_t i = 0; i < items.size(); ++i) fits[items[i]] = std::move(piece[i]);
  };
  scheduler_.run_pooled("fits", {fits.size(), bytes_of_call(shape, fit_shape(poses, fits.size())),
                                 fit_cost(shape, poses, options.evaluations), run});
}

}  // namespace sixfold

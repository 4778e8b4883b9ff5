#include "rig.hpp"

#include <numbers>

#include "sixfold/compute/cpu_device.hpp"
#include "sixfold/core/random.hpp"

namespace sixfold::bench {
namespace {

std::shared_ptr<Device> choose_device(const Context& context, std::shared_ptr<ThreadPool> threads) {
  const HardwareOptions& options = context.hardware;
  if (options.device == DeviceChoice::Cpu ||
      (options.device == DeviceChoice::Auto && count_gpus().count == 0)) {
    return make_cpu_device(std::move(threads));
  }
  return make_gpu_device(options.cards.empty() ? 0 : options.cards.front());
}

}  // namespace

Rig::Rig(const Context& context, TableAccess access)
    : threads_(std::make_shared<ThreadPool>(context.hardware.threads > 0 ? context.hardware.threads
                                                                         : available_threads())),
      card_(0, choose_device(context, threads_)),
      current_(card_),
      allowance_(card_, budget_of(card_.description())),
      engine_(allowance_, allowance_.limit() / 2),
      likelihood_(engine_, RotateBy{access}) {}

Body random_body(const gemmi::Vec3& half_axes) {
  constexpr double kVolumePerAtom = 20;
  const double volume = 4 * std::numbers::pi / 3 * half_axes.x * half_axes.y * half_axes.z;
  Body body;
  std::vector<Scatterer>& atoms = body.members.emplace_back();
  for (Random random(7); static_cast<double>(atoms.size()) < volume / kVolumePerAtom;) {
    const gemmi::Vec3 unit{random.uniform(-1, 1), random.uniform(-1, 1), random.uniform(-1, 1)};
    if (unit.length_sq() <= 1)
      atoms.push_back(
          {{unit.x * half_axes.x, unit.y * half_axes.y, unit.z * half_axes.z}, gemmi::El::C, 1, 20});
  }
  body.half_extent = half_axes;
  body.spread = half_axes / std::sqrt(5.0);
  return body;
}

BodyTable table_of(const Body& body, double d_min, ThreadPool& threads) {
  return {std::make_shared<MolecularTransform>(
              transform_by_fft(body, transform_grid(body, d_min - 0.001), threads)),
          {body.spread.x, body.spread.y, body.spread.z}};
}

}  // namespace sixfold::bench

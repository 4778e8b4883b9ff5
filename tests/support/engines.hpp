// Every back end, and an engine on each.
#pragma once

#include <catch2/catch_test_macros.hpp>

#include "sixfold/compute/cpu_device.hpp"
#include "sixfold/compute/engine.hpp"
#include "sixfold/compute/gpu_device.hpp"

namespace sixfold::test {

using Devices = std::vector<std::shared_ptr<Device>>;

/// Each list starts with the scalar CPU on one thread, whose bits the others must give.
inline Devices cpus() {
  Devices devices{make_cpu_device(std::make_shared<ThreadPool>(1), "scalar")};
  for (const std::string& set : instruction_sets())
    devices.push_back(make_cpu_device(std::make_shared<ThreadPool>(3), set));
  return devices;
}

/// Skips the test without a GPU.
inline Devices gpus() {
  if (count_gpus().count == 0) SKIP("no GPU: " << count_gpus().why_none);
  return {make_cpu_device(std::make_shared<ThreadPool>(1), "scalar"), make_gpu_device(0)};
}

/// Its card is current while it lasts.
struct EngineOn {
  explicit EngineOn(const std::shared_ptr<Device>& device, Bytes capacity = 2'000'000'000)
      : card(0, device), allowance(card, 2 * capacity), engine(allowance, capacity) {}

  Card card;
  CurrentCard current{card};
  CardAllowance allowance;
  Engine engine;
};

}  // namespace sixfold::test

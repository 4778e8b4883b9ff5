// Kernels on every back end, and long tasks on every card.
#include <cmath>
#include <numbers>
#include <set>

#include "sixfold/compute/scheduler.hpp"
#include "support/engines.hpp"
#include "test_kernels.hpp"

namespace sixfold::test {
namespace {

constexpr int kCount = 100'003;

struct Buffers {
  float* from;
  float* to;
  Sum* totals;
  Tally* tally;
};

Buffers lay_out_buffers(MemoryLayout& layout) {
  return {layout.take<float>(kCount), layout.take<float>(kCount), layout.take<Sum>(2), layout.take<Tally>(1)};
}

std::vector<float> ramp(float step) {
  std::vector<float> values(kCount);
  for (int i = 0; i < kCount; ++i) values[i] = step * static_cast<float>(i);
  return values;
}

void check_waves(const Devices& devices) {
  std::vector<float> first;
  for (const std::shared_ptr<Device>& device : devices) {
    INFO(device->name());
    EngineOn on(device);
    Stream& stream = on.engine.stream();
    const Buffers at = on.engine.lay_out(lay_out_buffers);
    upload(stream, at.from, ramp(1e-4F));
    launch(stream, Wave{at.from, at.to}, kCount);
    const std::vector<float> waves = download(stream, at.to, kCount);
    for (const int i : {0, 1234, kCount - 1})
      CHECK(std::abs(waves[i] - std::log(2 + std::cos(2e-4 * std::numbers::pi * i))) < 1e-5);
    if (first.empty()) first = waves;
    CHECK((waves == first));

    stream.clear(at.to, kCount * sizeof(float));
    launch(stream, WaveInLanes{{at.from, at.to}}, kCount);
    stream.copy(at.from, at.to, kCount * sizeof(float));
    CHECK((download(stream, at.from, kCount) == first));
  }
}

void check_sums(const Devices& devices) {
  for (const std::shared_ptr<Device>& device : devices) {
    for (const Sum n : {0, 1, 33, kCount}) {
      INFO(device->name() << ", " << n << " indices");
      EngineOn on(device);
      Stream& stream = on.engine.stream();
      const Buffers at = on.engine.lay_out(lay_out_buffers);
      upload(stream, at.totals, std::vector<Sum>{7, 0});
      stream.clear(at.tally, sizeof(Tally));
      launch(stream, Moments{at.totals}, static_cast<int>(n));
      launch(stream, Count{at.tally}, static_cast<int>(n));
      CHECK(download(stream, at.totals, 2) ==
            std::vector<Sum>{7 + n * (n - 1) / 2, -n * (n - 1) * (2 * n - 1) / 6});
      const Tally tally = download(stream, at.tally, 1)[0];
      CHECK(tally.sum == 500'000 * n * (n - 1));
      CHECK(tally.count == n);
      CHECK(tally.highest == std::clamp<Sum>(n - 1, 0, 999));
      CHECK(tally.bits == (1U << std::min<Sum>(n, 5)) - 1);
    }
  }
}

struct TaskRun {
  static constexpr int kTasks = 7;

  explicit TaskRun(HardwareOptions options) {
    Hardware hardware(std::move(options));
    const Monitor monitor;
    const Bytes bytes = bytes_of_layout(lay_out_buffers);
    Scheduler scheduler(
        hardware, JobKind::Tasks,
        [&](const Device& /*any*/) { return JobSizes{.engine = bytes, .fits = kTasks}; }, monitor);
    scheduler.run_tasks(kTasks, bytes, [&](std::size_t task, Engine& engine, const RoundDone& done) {
      const Buffers at = engine.lay_out(lay_out_buffers);
      upload(engine.stream(), at.from, ramp(1e-3F * static_cast<float>(task + 1)));
      for (int cycle = 0; cycle < 3; ++cycle) {
        launch(engine.stream(), Wave{at.from, at.from}, kCount);
        done(0);
      }
      results[task] = download(engine.stream(), at.from, kCount);
    });
    plan = scheduler.plans().back();
  }

  std::vector<std::vector<float>> results{kTasks};
  JobPlan plan;
};

void check_tasks(DeviceChoice device) {
  const TaskRun alone({.device = DeviceChoice::Cpu, .threads = 1});
  CHECK(std::set(alone.results.begin(), alone.results.end()).size() == TaskRun::kTasks);
  CHECK((TaskRun({.device = device, .threads = 4}).results == alone.results));
  const TaskRun troubled({.device = device,
                          .threads = 3,
                          .virtual_cards = std::vector<std::uint64_t>(3, 1'000'000'000),
                          .faults = "fail:0@2,delay:1@20,delay:2@20"});
  CHECK((troubled.results == alone.results));
  CHECK_FALSE(troubled.plan.cards[0].fault.empty());
  CHECK(troubled.plan.cards[0].items + troubled.plan.cards[1].items + troubled.plan.cards[2].items ==
        TaskRun::kTasks);
  for (const CardUse& card : troubled.plan.cards) CHECK(card.peak_bytes <= card.plan.planned_bytes);
}

TEST_CASE("a kernel gives the same bits on every CPU") { check_waves(cpus()); }
TEST_CASE("sums and atomics lose no term on the CPU") { check_sums(cpus()); }
TEST_CASE("a task whose CPU card fails is done again on another") { check_tasks(DeviceChoice::Cpu); }
TEST_CASE("a kernel gives the CPU's bits on the GPU", "[gpu]") { check_waves(gpus()); }
TEST_CASE("sums and atomics lose no term on the GPU", "[gpu]") { check_sums(gpus()); }
TEST_CASE("a task whose GPU card fails is done again on another", "[gpu]") {
  gpus();
  check_tasks(DeviceChoice::Gpu);
}

}  // namespace
}  // namespace sixfold::test

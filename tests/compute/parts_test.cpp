// The pool, admissions, the choice of cards, injected faults and the transform cache.
#include <latch>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "sixfold/compute/gpu_device.hpp"
#include "sixfold/model/body.hpp"
#include "sixfold/compute/job_cards.hpp"
#include "sixfold/compute/hardware_state.hpp"
#include "support/toy_crystal.hpp"
#include "support/watched_device.hpp"

namespace sixfold::test {
namespace {

using Catch::Matchers::ContainsSubstring;

/// Real cards, each on a device of its own, with those budgets.
struct WatchedCards : CardSet {
  explicit WatchedCards(const std::vector<Bytes>& budgets) {
    for (const Bytes budget : budgets) {
      devices.push_back(std::make_shared<WatchedDevice>());
      devices.back()->description = {5 * budget, 3 * budget};
      cards.push_back(std::make_shared<Card>(static_cast<int>(cards.size()), devices.back()));
    }
  }

  std::vector<std::shared_ptr<WatchedDevice>> devices;
};

TEST_CASE("the pool uses the engines reserved, and returns fits in the order asked") {
  constexpr Bytes kEngine = 1'000'000;
  const ToyCrystal crystal({"P 1 21 1"}, 25);
  std::vector<Fit> asked;
  for (const Quaternion& turn : random_quaternions(61, 1)) {
    asked.push_back({{crystal.truth[0]}});
    asked.back().poses[0].rotation = turn;
  }
  const std::vector<Bytes> limits(3, 2 * kEngine);
  const WatchedCards set(limits);
  for (const auto& device : set.devices) device->rate = 1e6;
  const auto llgs_of = [](const std::vector<Fit>& fits) {
    std::vector<double> llgs(fits.size());
    std::ranges::transform(fits, llgs.begin(), &Fit::llg);
    return llgs;
  };
  std::vector<Fit> one_by_one = asked;
  {
    Room room(*set.cards[0], kEngine);
    Engine engine(room, kEngine);
    const CurrentCard current(*set.cards[0]);
    for (Fit& fit : one_by_one) engine.fit(crystal.target, {.evaluations = 5}, {&fit, 1});
  }

  std::atomic<int> faults = 0;
  const auto run = [&](const std::string& injected, std::size_t left) {
    Rooms rooms(set.cards, limits, injected, [&](int /*card*/, const std::string& /*what*/) { ++faults; });
    RigidBodyGPUPool pool(rooms);
    pool.reserve(std::array{1, 0, 2}, kEngine);
    std::vector<Fit> fits = asked;
    CHECK(pool.run(crystal.target, {.evaluations = 5}, fits, {}).size() == left);
    CHECK(rooms[1].peak_bytes() == 0);
    return llgs_of(fits);
  };
  CHECK(same_bits(run("delay:0@7", 0), llgs_of(one_by_one)));
  CHECK(faults == 0);
  CHECK(same_bits(run("fail:0@2,delay:2@2,oom:1", 0), llgs_of(one_by_one)));
  CHECK(same_bits(run("fail:0@1,oom:2", asked.size()), llgs_of(asked)));
  for (const auto& device : set.devices) {
    CHECK(device->allocations == 0);
    CHECK(device->calls_while_not_current == 0);
  }
}

class Queue {
 public:
  explicit Queue(const std::vector<Bytes>& budgets) : set(budgets) {}

  /// For a job that holds `bytes` on the own card.
  Admissions::Ticket admit(Bytes bytes, const std::atomic<bool>* cancel = nullptr) {
    Plan plan;
    return admissions_.admit(
        set, [&](auto cards) { return plan_model_validation(cards, {bytes, 0, 0, 1}); }, {.cancel = cancel},
        plan);
  }

  /// Returns once the job has either started or had to wait.
  std::future<Admissions::Ticket> ask(Bytes bytes, bool& waits, const std::atomic<bool>* cancel = nullptr) {
    const std::size_t before = admissions_.waiting();
    auto asked = std::async(std::launch::async, [=, this] { return admit(bytes, cancel); });
    do {
      waits = admissions_.waiting() > before;
    } while (!waits && asked.wait_for(std::chrono::milliseconds(1)) != std::future_status::ready);
    return asked;
  }

  /// Whether a job of `bytes` would start at once.
  bool starts(Bytes bytes) {
    std::atomic<bool> cancel = false;
    bool waits = false;
    std::future<Admissions::Ticket> asked = ask(bytes, waits, &cancel);
    cancel = waits;
    if (waits) CHECK_THROWS_AS(asked.get(), Cancelled);
    return !waits && asked.get() != nullptr;
  }

  WatchedCards set;

 private:
  Admissions admissions_;
};

TEST_CASE("a second job starts exactly when twice its bytes fit every card") {
  Queue queue({5000, 1000, 3000});
  Admissions::Ticket first = queue.admit(500);
  CHECK(queue.starts(500));
  CHECK_FALSE(queue.starts(501));
  {
    const Admissions::Ticket second = queue.admit(300);
    CHECK(queue.starts(200));
    CHECK_FALSE(queue.starts(201));
  }
  first.reset();
  first = queue.admit(501);
  CHECK_FALSE(queue.starts(1));
  // One that can never fit is refused at once.
  CHECK(queue.admit(5001) == nullptr);
}

TEST_CASE("small jobs do not overtake a large one that waits") {
  Queue queue({1000});
  Admissions::Ticket small = queue.admit(10);
  bool waits = false;
  std::future<Admissions::Ticket> large = queue.ask(900, waits);
  CHECK(waits);
  CHECK_FALSE(queue.starts(10));
  small.reset();
  CHECK(large.get() != nullptr);
}

TEST_CASE("cards are measured again between jobs, and a lost one stops no job from starting") {
  Queue queue({1000, 1000});
  CHECK(queue.starts(1000));
  queue.set.devices[0]->description.resident_bytes += 1;
  CHECK_FALSE(queue.starts(1000));
  queue.set.devices[0]->description.resident_bytes -= 1;
  queue.set.devices[1]->broken = true;
  CHECK(queue.starts(1000));
}

TEST_CASE("the hardware says which cards it took") {
  Hardware hardware({.device = DeviceChoice::Cpu, .threads = 5, .virtual_cards = {1000, 2000}});
  const std::vector<CardInfo> cards = hardware.cards();
  REQUIRE(cards.size() == 2);
  CHECK_THAT(cards[0].name, ContainsSubstring("3 threads"));
  CHECK_THAT(cards[1].name, ContainsSubstring("2 threads"));
  CHECK(cards[1].budget_bytes == 1600);
  CHECK_THAT(hardware.choice(), ContainsSubstring("2 virtual cards on CPU"));
  CHECK_THROWS_AS(Hardware({.device = DeviceChoice::Cpu, .instruction_set = "mmx"}).cards(), InputError);

  const GpuCensus census = count_gpus();
  CHECK(Hardware().cards().front().is_gpu == (census.count > 0));
  if (census.count > 0) {
    CHECK_THROWS_AS(Hardware({.cards = {census.count}}).cards(), InputError);
    CHECK_THROWS_AS(Hardware({.cards = {0, 0}}).cards(), InputError);
  } else {
    CHECK_THAT(Hardware().choice(), ContainsSubstring(census.why_none));
    CHECK_THROWS_AS(Hardware({.device = DeviceChoice::Gpu}).cards(), ResourceError);
  }
}

TEST_CASE("a list of faults is read strictly") {
  const std::string list = "fail:1@3,delay:1@20,oom:2";
  CHECK(faults_for_card(list, 1).fail_in_round == 3);
  CHECK(faults_for_card(list, 1).delay_ms == 20);
  CHECK_FALSE(faults_for_card(list, 1).out_of_memory);
  CHECK(faults_for_card(list, 2).out_of_memory);
  CHECK(faults_for_card(list, 0).fail_in_round == 0);
  for (const char* wrong : {"fail", "fail:1", "fail:1@0", "fail:1@2x", "fail@1:2", "oom:-1", "oom:1@2",
                            "melt:1", "oom:0,,oom:1"}) {
    INFO(wrong);
    CHECK_THROWS_AS(faults_for_card(wrong, 0), InputError);
  }
}

struct CountedCache {
  TransformCache::Shared get(double x, const TransformGrid& grid = {{9, 9, 9}, {3, 3, 3}, 4},
                             TransformMethod method = {}) {
    Body body;
    body.members = {{{{x, 0, 0}}}};
    return cache.get(body, grid, method, [&] {
      ++computed;
      if (during) during();
      return MolecularTransform{grid};
    });
  }

  TransformCache cache;
  std::atomic<int> computed = 0;
  std::function<void()> during;
};

TEST_CASE("the cache tells atoms, grids and methods apart") {
  CountedCache cache;
  const TransformCache::Shared first = cache.get(1);
  CHECK(cache.get(1.001) != first);
  CHECK(cache.get(1, {first->grid.box, first->grid.reach, 3.9}) != first);
  CHECK(cache.get(1, first->grid, {TransformMethod::Kind::Fp64}) != first);
  CHECK(cache.get(1) == first);
  CHECK(cache.computed == 4);
}

TEST_CASE("the cache drops the least recently used, and keeps no failure") {
  CountedCache cache;
  const TransformCache::Shared often = cache.get(-1);
  const TransformCache::Shared once = cache.get(-2);
  for (int i = 0; i < 100; ++i) {
    cache.get(i);
    cache.get(-1);
  }
  cache.get(0, {{999, 999, 999}, {400, 400, 400}, 2.5});
  CHECK(cache.get(-1) == often);
  CHECK(cache.get(-2) != once);

  cache.during = [] { throw Cancelled(); };
  CHECK_THROWS_AS(cache.get(-3), Cancelled);
  cache.during = {};
  CHECK(cache.get(-3) == cache.get(-3));
}

TEST_CASE("jobs that ask together share one transform") {
  CountedCache cache;
  std::latch all_ask(4);
  cache.during = [&] { all_ask.wait(); };
  std::vector<TransformCache::Shared> got(4);
  run_side_by_side(got.size(), [&](std::size_t i) {
    all_ask.count_down();
    got[i] = cache.get(1);
  });
  CHECK(cache.computed == 1);
  CHECK(std::ranges::count(got, got.front()) == 4);
}

}  // namespace
}  // namespace sixfold::test

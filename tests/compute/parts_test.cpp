// The pool, admissions, the choice of cards and injected faults.
#include <array>
#include <numeric>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "sixfold/compute/gpu_device.hpp"
#include "sixfold/compute/hardware_state.hpp"
#include "sixfold/compute/pool.hpp"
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

TEST_CASE("the pool uses the engines reserved, and does each item or hands it back") {
  constexpr Bytes kEngine = 1'000'000;
  const WatchedCards set(std::vector<Bytes>(3, 2 * kEngine));
  const Plan plan{.cards = std::vector<CardPlan>(3, {.planned_bytes = 2 * kEngine})};
  std::vector<std::size_t> asked(61);
  std::iota(asked.begin(), asked.end(), 0);

  std::atomic<int> faults = 0;
  const auto run = [&](const std::string& injected, const std::vector<std::size_t>& left) {
    JobCards cards(set.cards, plan, {.faults = injected},
                   [&](int /*card*/, const std::string& /*what*/) { ++faults; });
    RigidBodyGPUPool pool(cards);
    pool.reserve(std::array{1, 0, 2}, kEngine);
    std::vector<int> times_done(asked.size());
    const auto piece = [&](Engine& engine, std::span<const std::size_t> items, const RoundDone& done) {
      engine.lay_out([](MemoryLayout& layout) { layout.take<int>(1); });
      done(items.size());
      for (const std::size_t item : items) ++times_done[item];
    };
    CHECK(pool.run("fits", {asked.size(), kEngine, 1e6, piece}, asked, {}) == left);
    CHECK(cards[1].peak_bytes() == 0);
    return times_done;
  };
  CHECK(run("delay:0@7", {}) == std::vector(asked.size(), 1));
  CHECK(faults == 0);
  CHECK(run("fail:0@2,delay:2@2,oom:1", {}) == std::vector(asked.size(), 1));
  CHECK(run("fail:0@1,oom:2", asked) == std::vector(asked.size(), 0));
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
    Hardware::OwnCard first;
    const auto plan_on = [&](auto cards, int own) {
      return plan_job(JobKind::Validation, cards, {bytes, 0, 0, 1}, own);
    };
    return admissions_.admit(set, plan_on, first, {.cancel = cancel}, plan);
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
  const std::string list = "fail:1@3,delay:1@20,oom:2,lose:0@4";
  CHECK(faults_for_card(list, 0).lose_in_round == 4);
  CHECK(faults_for_card(list, 1).fail_in_round == 3);
  CHECK(faults_for_card(list, 1).delay_ms == 20);
  CHECK_FALSE(faults_for_card(list, 1).out_of_memory);
  CHECK(faults_for_card(list, 2).out_of_memory);
  CHECK(faults_for_card(list, 0).fail_in_round == 0);
  for (const char* wrong : {"fail", "fail:1", "fail:1@0", "fail:1@2x", "fail@1:2", "oom:-1", "oom:1@2",
                            "melt:1", "lose:1", "oom:0,,oom:1"}) {
    INFO(wrong);
    CHECK_THROWS_AS(faults_for_card(wrong, 0), InputError);
  }
}

}  // namespace
}  // namespace sixfold::test

// Cards, their counted memory, and engines, on a CPU that keeps records.
#include <future>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "sixfold/compute/engine.hpp"
#include "sixfold/compute/cpu_device.hpp"
#include "support/toy_crystal.hpp"
#include "support/watched_device.hpp"

namespace sixfold::test {
namespace {

using Catch::Matchers::ContainsSubstring;

constexpr Bytes kPlenty = 50'000'000;

TEST_CASE("a counter keeps to its limit, from any number of threads") {
  ByteCounter counter;
  CHECK(counter.take(60, 100));
  CHECK_FALSE(counter.take(41, 100));
  CHECK_FALSE(counter.take(UINT64_MAX - 10, 100));
  counter.give_back(60);
  CHECK(counter.held() == 0);
  CHECK(counter.peak() == 60);

  std::atomic<int> taken = 0;
  ThreadPool(4).for_each(5000, [&](std::size_t /*i*/) { taken += counter.take(3, 3000) ? 1 : 0; });
  CHECK(taken == 1000);
  CHECK(counter.peak() == 3000);
}

TEST_CASE("a buffer counts against its job's limit and its card's budget") {
  const auto device = std::make_shared<WatchedDevice>();
  Card card(0, device, 1000);
  const CurrentCard current(card);
  Room first(card, 600);
  Room second(card, 600);
  std::unique_ptr<Buffer> held = first.allocate(500);

  CHECK_THROWS_WITH(first.allocate(101), "101 bytes more would pass the job's plan of 600 bytes");
  CHECK_THROWS_WITH(second.allocate(301), "301 bytes more would pass its budget of 800 bytes");
  device->broken = true;
  CHECK_THROWS_AS(second.allocate(300), CardFault);
  device->broken = false;
  // No refusal has left anything counted.
  CHECK(second.allocate(300)->size() == 300);
  held.reset();
  CHECK(second.allocate(600)->size() == 600);
  CHECK(first.peak_bytes() == 500);
  CHECK(device->allocations == 0);
}

TEST_CASE("a real card's budget follows what is resident") {
  const auto device = std::make_shared<WatchedDevice>();
  device->description = {1000, 300};
  Card card(0, device);
  CHECK(budget_of(card.description()) == 500);
  device->description = {1000, 900};
  card.measure();
  const CurrentCard current(card);
  CHECK_THROWS_AS(Room(card, 100).allocate(1), CardFault);
}

TEST_CASE("buffers, streams and engines refuse to work unless their own card is current") {
  const ToyCrystal crystal({"P 1 21 1"}, 22);
  const auto device = std::make_shared<WatchedDevice>();
  Card own(0, device, 2 * kPlenty);
  Card other(1, device, 2 * kPlenty);
  Room room(own, kPlenty + 1'000'000);
  Engine engine(room, kPlenty / 2);
  const CurrentCard current(own);
  const std::unique_ptr<Buffer> buffer = room.allocate(64);
  const std::unique_ptr<Stream> stream = own.take_stream();
  std::vector<Fit> fits{{crystal.truth}};
  const std::vector<std::function<void()>> uses{
      [&] { buffer->data(); }, [&] { room.allocate(1); }, [&] { own.take_stream(); },
      [&] { stream->wait(); }, [&] { engine.memory(1); }, [&] { engine.fit(crystal.target, {}, fits); }};

  for (const std::function<void()>& use : uses) {
    CHECK_NOTHROW(use());
    CHECK_THROWS_WITH(std::async(std::launch::async, use).get(), "card 0 was used while none was current");
    {
      const CurrentCard elsewhere(other);
      CHECK_THROWS_WITH(use(), "card 0 was used while card 1 was current");
    }
    CHECK_NOTHROW(use());
  }
}

TEST_CASE("a buffer is freed on its own device, and the current one is then restored") {
  const auto own_device = std::make_shared<WatchedDevice>();
  const auto other_device = std::make_shared<WatchedDevice>();
  Card own(0, own_device, 1000);
  Card other(1, other_device, 1000);
  Room room(own, 100);
  const CurrentCard outer(other);
  std::unique_ptr<Buffer> buffer;
  {
    const CurrentCard inner(own);
    buffer = room.allocate(10);
  }
  buffer.reset();
  CHECK(own_device->allocations == 0);
  CHECK(own_device->calls_while_not_current == 0);
  CHECK(other_device->is_current());
}

struct Bench {
  explicit Bench(Bytes capacity = kPlenty) : engine(room, capacity) {}

  ToyCrystal crystal{{"P 21 21 21", "P 2 2 2"}, 27};
  std::shared_ptr<WatchedDevice> device = std::make_shared<WatchedDevice>();
  Card card{0, device, 4 * kPlenty};
  CurrentCard current{card};
  Room room{card, 3 * kPlenty};
  Engine engine;
};

TEST_CASE("the engines of a room share one copy of what they read") {
  Bench bench;
  Engine second(bench.room, kPlenty);
  const LikelihoodTarget& target = bench.crystal.target;
  std::vector<Fit> fits{{{bench.crystal.truth[0]}}};
  bench.engine.fit(target, {}, fits);
  CHECK(bench.room.uploads() == 2);
  fits = {{bench.crystal.truth}};
  for (Engine* engine : {&second, &bench.engine}) engine->fit(target, {}, fits);
  CHECK(bench.room.uploads() == 3);
  CHECK(bench.room.peak_bytes() == 2 * kPlenty + bytes_of(*target.reflections) +
                                       bytes_of(target.bodies[0].transform->grid) +
                                       bytes_of(target.bodies[1].transform->grid));
}

TEST_CASE("a call fits exactly the bytes that its layout gives") {
  const Bytes bytes = bytes_of_call(shape_of(Bench().crystal.target), fit_shape(3, 2));
  Bench enough(bytes);
  std::vector<Fit> fits(2, {enough.crystal.truth});
  CHECK_NOTHROW(enough.engine.fit(enough.crystal.target, {.evaluations = 9}, fits));
  Bench short_of_it(bytes - 1);
  CHECK_THROWS_AS(short_of_it.engine.fit(enough.crystal.target, {}, fits), std::logic_error);
  CHECK(short_of_it.room.uploads() == 0);
}

TEST_CASE("an engine refuses calls that would read or write out of bounds") {
  Bench bench;
  LikelihoodTarget target = bench.crystal.target;
  std::vector<Fit> unequal{{bench.crystal.truth}, {{bench.crystal.truth[0]}}};
  CHECK_THROWS_WITH(bench.engine.fit(target, {}, unequal), ContainsSubstring("differ in size"));
  std::vector<TranslationPeakFound> peaks(100);
  CHECK_THROWS_WITH(bench.engine.translate(target, {{{1, 1, 1}, {}}, 1, kernels::kMostPeaks + 1},
                                           bench.crystal.truth, peaks),
                    ContainsSubstring("more peaks"));
  target.limit.d_min -= 0.1;
  CHECK_THROWS_WITH(bench.engine.fit(target, {}, std::span(unequal).first(1)),
                    ContainsSubstring("does not reach"));
}

TEST_CASE("results depend neither on the size of rounds nor on what the engine did before") {
  const auto results_at = [](Bench& bench, double look_ups_per_second, std::size_t& rounds) {
    bench.device->rate = look_ups_per_second;
    const ToyCrystal& crystal = bench.crystal;
    const RoundDone count = [&](std::size_t /*items*/) { return ++rounds > 0; };
    const std::vector<Quaternion> orientations = random_quaternions(23, 1);
    std::vector<double> results(orientations.size());
    bench.engine.score_orientations(crystal.target, crystal.truth[0], orientations, results, count);
    std::vector<TranslationPeakFound> peaks(crystal.truth.size() * crystal.target.groups * 2);
    bench.engine.translate(crystal.target, {{{8, 10, 12}, {1, 0, 0, 0, 1, 0, 0, 0, 1}}, 1, 2}, crystal.truth,
                           peaks, count);
    for (const TranslationPeakFound& peak : peaks) results.push_back(peak.llg);
    std::vector<Fit> fits;
    fits.reserve(crystal.truth.size());
    for (const Pose& pose : crystal.truth) fits.push_back({{pose}});
    bench.engine.fit(crystal.target, {.evaluations = 12}, fits, count);
    for (const Fit& fit : fits) results.push_back(fit.llg);
    return results;
  };
  Bench bench;
  std::size_t few = 0;
  std::size_t many = 0;
  const std::vector<double> expected = results_at(bench, 1e12, few);
  std::ranges::fill(std::span(static_cast<char*>(bench.engine.memory(0)), kPlenty), '\x7F');
  CHECK(same_bits(results_at(bench, 1, many), expected));
  CHECK(few == 3);
  CHECK(many == 23 + 3 + 3);
}

TEST_CASE("a call that is told to stop leaves the remaining results untouched") {
  Bench bench;
  bench.device->rate = 1;
  std::vector<double> scores(5, -1e9);
  int rounds = 0;
  bench.engine.score_orientations(bench.crystal.target, bench.crystal.truth[0], random_quaternions(5, 1),
                                  scores, [&](std::size_t /*items*/) { return ++rounds < 2; });
  CHECK(std::ranges::count(scores, -1e9) == 3);
}

}  // namespace
}  // namespace sixfold::test

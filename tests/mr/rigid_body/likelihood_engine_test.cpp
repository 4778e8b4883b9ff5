// The likelihood's calls on one engine: their memory, their rounds and what they refuse.
#include "sixfold/mr/rigid_body/likelihood_engine.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "support/toy_crystal.hpp"
#include "support/watched_device.hpp"

namespace sixfold::test {
namespace {

using Catch::Matchers::ContainsSubstring;

constexpr Bytes kPlenty = 50'000'000;

struct Bench {
  explicit Bench(Bytes capacity = kPlenty) : memory(allowance, capacity) {}

  ToyCrystal crystal{{"P 21 21 21", "P 2 2 2"}, 27};
  std::shared_ptr<WatchedDevice> device = std::make_shared<WatchedDevice>();
  Card card{0, device, 4 * kPlenty};
  CurrentCard current{card};
  CardAllowance allowance{card, 3 * kPlenty};
  Engine memory;
  LikelihoodEngine engine{memory};
};

TEST_CASE("the engines on a card share one copy of what they read") {
  Bench bench;
  Engine second(bench.allowance, kPlenty);
  const LikelihoodTarget& target = bench.crystal.target;
  std::vector<Fit> fits{{{bench.crystal.truth[0]}}};
  bench.engine.fit(target, {}, fits);
  CHECK(bench.allowance.uploads() == 2);
  fits = {{bench.crystal.truth}};
  for (Engine* engine : {&second, &bench.memory}) LikelihoodEngine(*engine).fit(target, {}, fits);
  CHECK(bench.allowance.uploads() == 3);
  CHECK(bench.allowance.peak_bytes() == 2 * kPlenty + bytes_of(*target.reflections) +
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
  CHECK(short_of_it.allowance.uploads() == 0);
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
  std::ranges::fill(
      std::span(bench.memory.lay_out([](MemoryLayout& all) { return all.take<char>(kPlenty / 2); }),
                kPlenty / 2),
      '\x7F');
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

TEST_CASE("a fit's result does not depend on the others in its call") {
  Bench bench;
  std::vector<Fit> together;
  for (const Quaternion& turn : random_quaternions(61, 1)) {
    together.push_back({{bench.crystal.truth[0]}});
    together.back().poses[0].rotation = turn;
  }
  std::vector<Fit> alone = together;
  bench.engine.fit(bench.crystal.target, {.evaluations = 5}, together);
  for (std::size_t i = 0; i < alone.size(); ++i) {
    bench.engine.fit(bench.crystal.target, {.evaluations = 5}, {&alone[i], 1});
    CHECK(alone[i].llg == together[i].llg);
  }
}

}  // namespace
}  // namespace sixfold::test

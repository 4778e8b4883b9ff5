#include "sixfold/mr/transform/transform_cache.hpp"

#include <latch>

#include <catch2/catch_test_macros.hpp>

#include "sixfold/compute/job_cards.hpp"
#include "sixfold/model/body.hpp"

namespace sixfold::test {
namespace {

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

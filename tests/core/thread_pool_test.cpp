#include "sixfold/core/thread_pool.hpp"

#include <atomic>
#include <stdexcept>
#include <string>
#include <vector>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers.hpp>

using sixfold::ThreadPool;

TEST_CASE("nested loops visit every item once") {
  for (const int threads : {1, 2, 5}) {
    ThreadPool pool(threads);
    std::vector<int> visits(37 * 101);
    pool.for_each(37, [&](std::size_t row) {
      pool.for_ranges(101, 8, [&](std::size_t begin, std::size_t end) {
        for (std::size_t i = begin; i < end; ++i) ++visits[row * 101 + i];
      });
    });
    CHECK(visits == std::vector<int>(visits.size(), 1));
  }
}

TEST_CASE("the first failure in item order reaches the caller") {
  ThreadPool pool(4);
  const auto fail_from_40 = [](std::size_t i) {
    if (i >= 40) throw std::runtime_error(std::to_string(i));
  };
  CHECK_THROWS_WITH(pool.for_each(100, fail_from_40), "40");
}

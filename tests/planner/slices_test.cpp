#include "sixfold/planner/slices.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include <catch2/catch_test_macros.hpp>

#include "sixfold/core/random.hpp"

using namespace sixfold;

TEST_CASE("slices cover the list exactly once and end on batch boundaries") {
  for (int item = 0; item < 3000; ++item) {
    CAPTURE(item);
    Random random(2, item);
    const std::size_t count = random.below(item % 2 == 0 ? 10 : 5000);
    const std::size_t batch = 1 + random.below(64);
    std::vector<CardRate> cards(1 + random.below(8));
    for (std::size_t i = 0; i < cards.size(); ++i) cards[i].card = 3 + static_cast<int>(i);

    const std::vector<Slice> slices = cut_slices(count, batch, cards);
    REQUIRE(slices.size() == std::min(cards.size(), (count + batch - 1) / batch));
    std::size_t next = 0;
    for (std::size_t i = 0; i < slices.size(); ++i) {
      const Slice& slice = slices[i];
      REQUIRE((slice.card == cards[i].card && slice.begin == next && slice.end > next && next % batch == 0));
      for (const Slice& other : slices) REQUIRE(slice.end - slice.begin <= other.end - other.begin + batch);
      next = slice.end;
    }
    REQUIRE(next == count);
  }
  CHECK_THROWS_AS(cut_slices(5, 1, {}), std::invalid_argument);
}

TEST_CASE("no batch could be finished sooner by another card") {
  for (int item = 0; item < 3000; ++item) {
    CAPTURE(item);
    Random random(3, item);
    std::vector<CardRate> cards(1 + random.below(8));
    for (std::size_t i = 0; i < cards.size(); ++i)
      cards[i] = {static_cast<int>(i), std::exp(random.uniform(0, 5))};
    const std::size_t batch = 1 + random.below(64);
    const std::size_t count = batch * (cards.size() + random.below(200));

    std::vector<double> items(cards.size());
    double last_to_finish = 0;
    std::size_t next = 0;
    for (const Slice& slice : cut_slices(count, batch, cards)) {
      REQUIRE((slice.begin == next && slice.end > next && slice.end % batch == 0));
      items[slice.card] = static_cast<double>(slice.end - slice.begin);
      last_to_finish = std::max(last_to_finish, items[slice.card] / cards[slice.card].rate);
      next = slice.end;
    }
    REQUIRE(next == count);
    for (const auto& [card, rate] : cards)
      REQUIRE((items[card] + static_cast<double>(batch)) / rate >= last_to_finish * (1 - 1e-12));
  }
}

TEST_CASE("rates follow long lists, and hardly notice short ones") {
  const std::vector<double> after_long = revised_rates(std::vector<TimedSlice>{{2, 100, 30}, {2, 100, 10}});
  CHECK(std::abs(after_long[0] - 1) < 0.01);
  CHECK(std::abs(after_long[1] - 3) < 0.01);
  CHECK(revised_rates(std::vector<TimedSlice>{{2, 100, 3e-3}, {2, 100, 1e-3}})[0] > 1.95);
}

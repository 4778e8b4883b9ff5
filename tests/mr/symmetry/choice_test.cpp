#include "sixfold/mr/symmetry/choice.hpp"

#include <catch2/catch_test_macros.hpp>

using namespace sixfold;

namespace {

constexpr double kLlgOfOwnGroup = 1000;

GroupScore group_scoring(int order, double llg, bool may_be_chosen = true) {
  constexpr std::size_t kRows = 100;
  return {order, may_be_chosen, std::vector<double>(kRows, llg / kRows), {llg - kLlgOfOwnGroup, 1}};
}

std::pair<std::size_t, int> chosen_and_rival(const std::vector<GroupScore>& scores) {
  const GroupChoice choice = choose_group(scores);
  return {choice.chosen, choice.rival ? static_cast<int>(*choice.rival) : -1};
}

}  // namespace

TEST_CASE("the higher point group wins a tie, a clear lead wins, and anything between is open") {
  using Outcome = std::pair<std::size_t, int>;
  CHECK(chosen_and_rival({group_scoring(8, 1000), group_scoring(4, 1010)}) == Outcome{0, -1});
  CHECK(chosen_and_rival({group_scoring(8, 1000), group_scoring(4, 1025)}) == Outcome{0, 1});
  CHECK(chosen_and_rival({group_scoring(8, 1000), group_scoring(4, 1200)}) == Outcome{1, -1});
  CHECK(chosen_and_rival({group_scoring(8, 300), group_scoring(4, 1200), group_scoring(1, 1215)}) ==
        Outcome{1, -1});
  CHECK(chosen_and_rival({group_scoring(8, 300), group_scoring(4, 1200), group_scoring(4, 1205)}) ==
        Outcome{2, 1});
  CHECK(chosen_and_rival({group_scoring(8, 300), group_scoring(4, 1200, false)}) == Outcome{0, 1});
}

TEST_CASE("a subgroup that fits better is not chosen unless the intensities are a twin's") {
  GroupScore untwinned = group_scoring(4, 1500);
  untwinned.as_twin.llg = -100;
  CHECK(chosen_and_rival({group_scoring(8, 1000), untwinned}) == std::pair<std::size_t, int>{0, -1});
}

TEST_CASE("further twin domains must add a share of what the first ones brought") {
  using Outcome = std::pair<std::size_t, int>;
  const GroupScore own = group_scoring(12, 1000);
  CHECK(chosen_and_rival({own, group_scoring(6, 2000), group_scoring(3, 2100)}) == Outcome{1, -1});
  CHECK(chosen_and_rival({own, group_scoring(6, 2000), group_scoring(3, 2300)}) == Outcome{2, -1});
}

TEST_CASE("a lead that rests on a few reflections is none") {
  const std::vector<double> level(100, 1);
  std::vector<double> lucky = level;
  lucky[0] += 80;
  CHECK(lead_of(lucky, level) == Lead::None);
  CHECK(lead_of(std::vector<double>(100, 1.8), level) == Lead::Clear);
}

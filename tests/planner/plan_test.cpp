#include "sixfold/planner/plan.hpp"

#include <algorithm>
#include <limits>

#include <catch2/catch_test_macros.hpp>

#include "sixfold/core/random.hpp"

using namespace sixfold;

namespace {

constexpr Bytes kTenthGb = 100'000'000;
constexpr JobSizes kExample{25 * kTenthGb, 10 * kTenthGb, 19 * kTenthGb, 10};
const std::vector<CardDescription> kFourCards(4, {156 * kTenthGb, 3 * kTenthGb});

/// Like "T+1/3/3".
std::string layout(const Plan& plan) {
  std::string text;
  for (const CardPlan& card : plan.cards) {
    if (!text.empty()) text += '/';
    if (card.transform) text += "T+";
    text += std::to_string(card.engines);
  }
  return text;
}

/// Small numbers, so that sizes often meet a budget exactly.
struct RandomJob {
  std::vector<CardDescription> cards;
  JobSizes sizes;

  explicit RandomJob(std::uint64_t item) {
    Random random(1, item);
    cards.resize(1 + random.below(8));
    for (CardDescription& card : cards) card = {random.below(300), random.below(40)};
    sizes = {random.below(50), random.below(30), random.below(25), 1 + static_cast<int>(random.below(20))};
  }
};

void check_other_cards(const Plan& plan, const JobSizes& sizes, bool copies, bool all_dealt) {
  int most = 0;
  for (std::size_t i = 1; i < plan.cards.size(); ++i) most = std::max(most, plan.cards[i].engines);
  for (std::size_t i = 1; i < plan.cards.size(); ++i) {
    const CardPlan& card = plan.cards[i];
    REQUIRE(card.transform == (copies && 2 * sizes.transform <= card.budget_bytes));
    REQUIRE(card.standing_bytes == (card.transform ? sizes.transform : 0) + card.engines * sizes.engine);
    REQUIRE(2 * card.standing_bytes <= card.budget_bytes);
    if (copies && !card.transform) {
      REQUIRE((card.engines == 0 && card.left_out));
    } else if (!all_dealt || card.engines < most - 1) {
      REQUIRE(2 * (card.standing_bytes + sizes.engine) > card.budget_bytes);
      REQUIRE(card.left_out);
    }
  }
}

void check_plan(const Plan& plan, const JobSizes& sizes, bool copies) {
  const CardPlan& own = plan.cards.at(0);
  REQUIRE(plan.fits == (sizes.working_set + sizes.transform + sizes.engine <= own.budget_bytes));
  int engines = 0;
  Bytes most = 0;
  for (const CardPlan& card : plan.cards) {
    engines += card.engines;
    most = std::max(most, card.planned_bytes);
    REQUIRE(card.standing_bytes <= card.planned_bytes);
    REQUIRE(card.planned_bytes <= card.budget_bytes);
    if (card.slice_bytes > 0) REQUIRE(sizes.transform + card.slice_bytes <= card.planned_bytes);
  }
  REQUIRE(plan.gpu_bytes == most);
  REQUIRE(engines <= sizes.fits);
  if (!plan.fits) {
    REQUIRE((most == 0 && engines == 0 && !plan.beside));
    return;
  }
  REQUIRE(own.standing_bytes == sizes.working_set + sizes.transform + own.engines * sizes.engine);
  REQUIRE((own.engines == 1 ? 1 : 2) * own.standing_bytes <= own.budget_bytes);
  if (own.engines < sizes.fits) REQUIRE(2 * (own.standing_bytes + sizes.engine) > own.budget_bytes);
  check_other_cards(plan, sizes, copies, engines == sizes.fits);
}

}  // namespace

TEST_CASE("a budget is four fifths of a card less what is resident") {
  CHECK(budget_of(kFourCards[0]) == 12'180'000'000);
  CHECK(budget_of({9, 0}) == 7);
  CHECK(budget_of({100, 81}) == 0);
  CHECK(budget_of({std::numeric_limits<Bytes>::max(), 0}) == std::numeric_limits<Bytes>::max() / 5 * 4);
}

TEST_CASE("four equal cards share ten fits or five") {
  const Plan validation = plan_model_validation(kFourCards, kExample);
  CHECK(layout(validation) == "T+1/3/3/3");
  CHECK(validation.gpu_bytes == 57 * kTenthGb);
  CHECK(validation.beside);
  const Plan search = plan_molecular_replacement(kFourCards, kExample);
  CHECK(layout(search) == "T+1/T+2/T+2/T+2");
  CHECK(search.cards[1].left_out.what == LeftOut::What::Engine);
  CHECK(search.cards[1].slice_bytes == kExample.working_set);
  CHECK(search.cards[1].planned_bytes == search.gpu_bytes);
  CHECK(search.cards[1].takes_turns);
  CHECK_FALSE(search.cards[0].takes_turns);

  JobSizes five = kExample;
  five.fits = 5;
  CHECK(layout(plan_model_validation(kFourCards, five)) == "T+1/2/1/1");
}

TEST_CASE("each card gets engines for its part of the tasks") {
  CHECK(layout(plan_job(JobKind::Tasks, kFourCards, {.engine = kTenthGb, .fits = 8})) == "T+8/T+2/T+2/T+2");
  CHECK(layout(plan_job(JobKind::Tasks, kFourCards, {.engine = kTenthGb, .fits = 1})) == "T+1/T+1/T+1/T+1");
  CHECK(layout(plan_job(JobKind::Tasks, kFourCards, {.engine = 70 * kTenthGb, .fits = 8})) ==
        "T+1/T+0/T+0/T+0");
}

TEST_CASE("a job too large for its own card is turned away with both sizes") {
  std::vector<CardDescription> cards = kFourCards;
  cards[0] = {50 * kTenthGb, 0};
  const Plan plan = plan_molecular_replacement(cards, kExample);
  CHECK_FALSE(plan.fits);
  CHECK(plan.needed_bytes == 54 * kTenthGb);
  CHECK(plan.available_bytes == 40 * kTenthGb);
  CHECK(layout(plan) == "0/0/0/0");
  CHECK_FALSE(plan_molecular_replacement({}, kExample).fits);
  CHECK_FALSE(plan_molecular_replacement(kFourCards, {std::numeric_limits<Bytes>::max(), 1, 1, 1}).fits);
}

TEST_CASE("random plans pass no budget and leave no room unused") {
  for (int item = 0; item < 3000; ++item) {
    CAPTURE(item);
    const RandomJob job(item);
    check_plan(plan_molecular_replacement(job.cards, job.sizes), job.sizes, true);
    check_plan(plan_model_validation(job.cards, job.sizes), job.sizes, false);
  }
}

TEST_CASE("the own card is planned as if it were alone") {
  for (int item = 0; item < 3000; ++item) {
    CAPTURE(item);
    const RandomJob job(item);
    for (const auto make_plan : {plan_molecular_replacement, plan_model_validation}) {
      const Plan together = make_plan(job.cards, job.sizes);
      const Plan alone = make_plan({job.cards.data(), 1}, job.sizes);
      REQUIRE(together.fits == alone.fits);
      REQUIRE(together.cards[0].engines == alone.cards[0].engines);
      REQUIRE(together.cards[0].standing_bytes == alone.cards[0].standing_bytes);
    }
  }
}

TEST_CASE("a second job starts exactly when twice the first fits every card") {
  int started = 0;
  for (int item = 0; item < 3000; ++item) {
    CAPTURE(item);
    const RandomJob job(item);
    const Plan plan = plan_model_validation(job.cards, job.sizes);
    const bool twice_fits = std::ranges::all_of(
        plan.cards, [&](const CardPlan& card) { return 2 * plan.gpu_bytes <= card.budget_bytes; });
    REQUIRE(fits_beside(plan.gpu_bytes, job.cards) == twice_fits);
    REQUIRE(plan.beside == (plan.fits && twice_fits));
    started += plan.beside ? 1 : 0;
  }
  CHECK(started > 100);
}

TEST_CASE("any card is planned as the own one by the same rules") {
  for (int item = 0; item < 3000; ++item) {
    CAPTURE(item);
    RandomJob job(item);
    const int own = item % static_cast<int>(job.cards.size());
    Plan plan = plan_job(JobKind::MolecularReplacement, job.cards, job.sizes, own);
    REQUIRE(plan.own_card == own);
    for (std::size_t i = 0; i < job.cards.size(); ++i)
      REQUIRE(plan.cards[i].budget_bytes == budget_of(job.cards[i]));
    std::ranges::rotate(plan.cards, plan.cards.begin() + own);
    check_plan(plan, job.sizes, true);
  }
}

TEST_CASE("a job's own card is the least loaded of those that admit it") {
  const auto choice = [](const std::vector<CardLoad>& cards) { return choose_own_card(cards); };
  CHECK(choice({{true, 2}, {true, 1}, {false, 0}}) == 1);
  CHECK(choice({{true, 1, 1}, {true, 3, 4}}) == 1);
  CHECK(choice({{true, 0, 1, 7}, {true, 0, 1, 5}, {true, 0, 1, 6}}) == 1);
  CHECK(choice({{true}, {true}}) == 0);
  CHECK_FALSE(choice({{false}, {false}}));
}

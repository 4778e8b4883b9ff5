// Each row of the rules in docs/verdicts.md and docs/validation.md, on both sides of its threshold.
#include "sixfold/mr/verdict/finding.hpp"

#include <catch2/catch_test_macros.hpp>

#include "sixfold/mr/verdict/thresholds.hpp"

using namespace sixfold;

namespace {

/// A copy then needs a net LLG of 42, and is of interest from 30.
constexpr double kChance = 22;

CopyEvidence copy_with(double llg, std::optional<double> tfz, double clash_share = 0) {
  return {.llg = llg, .net_llg = llg, .tfz = tfz, .clash_share = clash_share};
}

/// Of one component, whose copies were all asked for. The first `believed` are believed.
SearchEvidence search_with(const std::vector<CopyEvidence>& copies, std::size_t believed) {
  SearchEvidence e;
  e.copies = copies;
  e.chance_llg = kChance;
  e.believed = {believed, believed};
  for (std::size_t i = 0; i < copies.size(); ++i) {
    e.llg += copies[i].llg;
    if (i < believed) e.believed.llg += copies[i].llg;
  }
  if (believed > 0) e.believed.llg_per_copy = e.believed.llg / static_cast<double>(believed);
  e.penalised_llg = e.expected_llg = e.llg;
  e.scattering_fraction = 0.9;
  const auto placed = static_cast<int>(copies.size());
  e.components = {{"model.pdb", placed, placed, static_cast<int>(believed)}};
  return e;
}

/// Its lead must be 15.
SearchEvidence solved_search() { return search_with({copy_with(100, 12)}, 1); }

/// Its lead must be 30.
ValidationEvidence valid_model(double llg = 200, double tfz = 15) {
  ValidationEvidence e;
  e.copies = {copy_with(llg, tfz)};
  e.llg = e.rigid_llg = llg;
  e.chance_llg = kChance;
  e.best_null_llg = 5;
  return e;
}

template <typename Evidence, typename Rule>
bool gives(const Evidence& evidence, Rule rule, Verdict verdict) {
  const auto finding = judge(evidence);
  UNSCOPED_INFO("rule " << static_cast<int>(finding.rule) << ", verdict "
                        << static_cast<int>(finding.verdict));
  return finding.rule == rule && finding.verdict == verdict;
}

bool is_solved(const SearchEvidence& e) { return gives(e, SearchRule::Solved, Verdict::Solved); }
bool is_solved(const ValidationEvidence& e) { return gives(e, ValidationRule::Solved, Verdict::Solved); }

}  // namespace

TEST_CASE("rule: a copy needs its LLG, a TFZ that suits the LLG and the trials, and room") {
  CHECK(is_believed(copy_with(60, 9), 22));
  CHECK_FALSE(is_believed(copy_with(40, 12), 22));
  CHECK_FALSE(is_believed(copy_with(66, 8.2), 22));
  CHECK_FALSE(is_believed(copy_with(60, 9), 31));
  CHECK(is_believed(copy_with(400, 7.5), 22));
  CHECK_FALSE(is_believed(copy_with(400, 6), 22));
  CHECK_FALSE(is_believed(copy_with(400, 20, 0.2), 22));
  CHECK_FALSE(is_believed(copy_with(60, {}), 22));
  CHECK(is_believed(copy_with(100, {}), 22));
}

TEST_CASE("rule: the lead is 15% of the LLG, from 12 to 40") {
  CHECK(lead_to_believe(50) == 12);
  CHECK(lead_to_believe(200) == 30);
  CHECK(lead_to_believe(5000) == 40);
}

TEST_CASE("rule: with no copy believed, a search has no solution or an uncertain one") {
  CHECK(gives(SearchEvidence{}, SearchRule::NothingPlaced, Verdict::NoSolution));
  SearchEvidence late;
  late.out_of_time = true;
  CHECK(gives(late, SearchRule::NothingPlaced, Verdict::NoSolution));
  late.has_placement = true;
  CHECK(gives(late, SearchRule::NotWeighed, Verdict::Uncertain));
  CHECK(gives(search_with({copy_with(29, 7)}, 0), SearchRule::Chance, Verdict::NoSolution));
  CHECK(gives(search_with({copy_with(30, 7)}, 0), SearchRule::Weak, Verdict::Uncertain));
  CHECK(gives(search_with({copy_with(35, 7), copy_with(24, 5)}, 0), SearchRule::Chance, Verdict::NoSolution));
  CHECK(gives(search_with({copy_with(35, 7), copy_with(25, 5)}, 0), SearchRule::Weak, Verdict::Uncertain));
  CHECK(gives(search_with({copy_with(100, 12, 0.2)}, 0), SearchRule::Clashes, Verdict::Uncertain));
  CHECK(gives(search_with({copy_with(100, 6, 0.2)}, 0), SearchRule::Weak, Verdict::Uncertain));
}

TEST_CASE("rule: a space group that was not searched must not lead") {
  SearchEvidence e = solved_search();
  e.untried_group = {"P 43", 114, 100};
  CHECK(is_solved(e));
  e.untried_group->llg = 115;
  CHECK(gives(e, SearchRule::UntriedGroup, Verdict::Uncertain));
  e.rival = {100, 100};
  CHECK(gives(e, SearchRule::UntriedGroup, Verdict::Uncertain));
}

TEST_CASE("rule: believed copies need their LLG in all, beyond the fixed part's") {
  SearchEvidence e = search_with({copy_with(60, 10), copy_with(60, 10)}, 2);
  e.believed.llg = 84;
  CHECK(is_solved(e));
  e.fixed_llg = 1;
  CHECK(gives(e, SearchRule::Weak, Verdict::Uncertain));
  e.believed.independent = 1;
  CHECK(is_solved(e));
}

TEST_CASE("rule: a rival must trail by the lead, once clashes are charged") {
  SearchEvidence e = solved_search();
  e.rival = {120, 85};
  CHECK(is_solved(e));
  e.rival->penalised_llg = 86;
  CHECK(gives(e, SearchRule::Rival, Verdict::Uncertain));
}

TEST_CASE("rule: a rival of a doubtful copy counts only in another space group") {
  SearchEvidence e = search_with({copy_with(100, 12), copy_with(20, 5)}, 1);
  e.rival = {119, 119};
  CHECK(gives(e, SearchRule::CopiesDoubtful, Verdict::Partial));
  e.rival->other_group = "P 43";
  CHECK(gives(e, SearchRule::Rival, Verdict::Uncertain));
}

TEST_CASE("rule: the chain that improves most by moving is named, if it would be believed there") {
  SearchEvidence e = solved_search();
  e.moved_chains = {{"A", 41, kChance}};
  CHECK(is_solved(e));
  CHECK_FALSE(judge(e).misplaced_chain);
  e.moved_chains = {{"A", 42, kChance}, {"B", 50, kChance}, {"C", 55, 40}, {"D", 45, kChance}};
  CHECK(gives(e, SearchRule::ChainMisplaced, Verdict::Partial));
  CHECK(judge(e).misplaced_chain == "B");
  e.rival = {100, 100};
  CHECK(gives(e, SearchRule::Rival, Verdict::Uncertain));
  CHECK(judge(e).misplaced_chain == "B");
}

TEST_CASE("rule: data twinned with no law need half of the expected LLG") {
  SearchEvidence e = solved_search();
  e.expected_llg = 201;
  CHECK(is_solved(e));
  e.twinned_without_a_law = true;
  CHECK(gives(e, SearchRule::SymmetryTooHigh, Verdict::Uncertain));
  e.expected_llg = 200;
  CHECK(is_solved(e));
}

TEST_CASE("rule: beside doubtful copies, one that barely passes must lead its own rival") {
  SearchEvidence e = search_with({copy_with(62, 10), copy_with(20, 5)}, 1);
  CHECK(gives(e, SearchRule::CopiesDoubtful, Verdict::Partial));
  e.believed.lead = 12;
  CHECK(gives(e, SearchRule::CopiesDoubtful, Verdict::Partial));
  e.believed.lead = 11;
  CHECK(gives(e, SearchRule::Weak, Verdict::Uncertain));
  e.believed.llg_per_copy = 63;
  CHECK(gives(e, SearchRule::CopiesDoubtful, Verdict::Partial));
}

TEST_CASE("rule: every copy that was asked for must be placed") {
  SearchEvidence e = solved_search();
  e.components.push_back({"other.pdb", 1, 0, 0});
  CHECK(gives(e, SearchRule::CopiesMissing, Verdict::Partial));
}

TEST_CASE("rule: room for another copy matters until a deep search with strong copies finds none") {
  SearchEvidence e = solved_search();
  e.log_odds_of_another_copy = -1;
  CHECK(is_solved(e));
  e.log_odds_of_another_copy = -0.5;
  CHECK(gives(e, SearchRule::MayHoldMore, Verdict::Partial));
  e.searched_deeply = true;
  CHECK(is_solved(e));
  e.log_odds_of_another_copy = 0.5;
  CHECK(gives(e, SearchRule::MayHoldMore, Verdict::Partial));
  e.copies[0].net_llg = 126;
  CHECK(is_solved(e));
}

TEST_CASE("rule: a small fragment needs an LLG of 120") {
  SearchEvidence e = solved_search();
  e.scattering_fraction = 0.2;
  CHECK(is_solved(e));
  e.scattering_fraction = 0.19;
  CHECK(gives(e, SearchRule::SmallFragment, Verdict::Partial));
  e.copies[0].net_llg = 120;
  CHECK(is_solved(e));
}

TEST_CASE("rule: a fixed part can lower a verdict, and never raises one") {
  SearchEvidence e = solved_search();
  FixedPartEvidence& fixed = e.fixed_part.emplace("fixed.pdb", copy_with(12, 4), 200, kChance, Rival{230});
  CHECK(is_solved(e));
  SECTION("it fits better elsewhere") {
    fixed.top_peak->llg = 231;
    CHECK(judge(e).fixed_part_rule == FixedPartRule::BetterElsewhere);
    CHECK(judge(e).verdict == Verdict::Uncertain);
  }
  SECTION("its other place is too weak to believe") {
    fixed.refined_llg = 0;
    fixed.top_peak->llg = 42;
    CHECK(is_solved(e));
  }
  SECTION("its TFZ is low") {
    fixed.as_copy.tfz = 3.9;
    CHECK(judge(e).fixed_part_rule == FixedPartRule::Unsupported);
    CHECK(judge(e).verdict == Verdict::Partial);
  }
  SECTION("it adds too little") {
    fixed.as_copy.net_llg = 11;
    CHECK(judge(e).verdict == Verdict::Partial);
    e.rival = {100, 100};
    CHECK(judge(e).verdict == Verdict::Uncertain);
  }
}

TEST_CASE("rule: a search goes deeper only where that could change the verdict") {
  using enum SearchRule;
  for (const SearchRule rule : {Solved, UntriedGroup, SymmetryTooHigh, SmallFragment})
    CHECK_FALSE(is_open(rule));
  for (const SearchRule rule : {NothingPlaced, Clashes, Chance, Weak, Rival, ChainMisplaced, CopiesDoubtful,
                                CopiesMissing, MayHoldMore})
    CHECK(is_open(rule));
}

TEST_CASE("rule: a validated model must lead every other position and space group") {
  ValidationEvidence e = valid_model();
  CHECK(is_solved(e));
  e.rival = {170};
  CHECK(is_solved(e));
  e.rival = {171};
  CHECK(gives(e, ValidationRule::Rival, Verdict::Uncertain));
  e.rival = {230};
  CHECK(gives(e, ValidationRule::Rival, Verdict::Uncertain));
  e.rival = {231};
  CHECK(gives(e, ValidationRule::BetterElsewhere, Verdict::NoSolution));
  e = valid_model(5, 2);
  e.rival = {42};
  CHECK(gives(e, ValidationRule::DoesNotFit, Verdict::NoSolution));
}

TEST_CASE("rule: a validated model must pass chance and the fits from wrong positions") {
  CHECK(gives(valid_model(21, 9), ValidationRule::DoesNotFit, Verdict::NoSolution));
  CHECK(gives(valid_model(22, 9), ValidationRule::Weak, Verdict::Uncertain));
  CHECK(is_solved(valid_model(42, 9)));
  CHECK(gives(valid_model(42, 8), ValidationRule::Weak, Verdict::Uncertain));
  ValidationEvidence e = valid_model();
  e.best_null_llg = 170;
  CHECK(is_solved(e));
  e.best_null_llg = 188;
  CHECK(gives(e, ValidationRule::Weak, Verdict::Uncertain));
  e.best_null_llg = 189;
  CHECK(gives(e, ValidationRule::DoesNotFit, Verdict::NoSolution));
}

TEST_CASE("rule: a validated model must pack") {
  ValidationEvidence e = valid_model();
  e.copies[0].clash_share = 0.12;
  CHECK(is_solved(e));
  e.copies[0].clash_share = 0.13;
  CHECK(gives(e, ValidationRule::Clashes, Verdict::Uncertain));
}

TEST_CASE("rule: each large chain of a validated model must add to the LLG, and top its own search") {
  ValidationEvidence e = valid_model();
  e.chains = {{"A", 150}, {"B", 12}};
  e.moved_chains = {{"B", 41, kChance}};
  CHECK(is_solved(e));
  e.moved_chains = {{"B", 42, kChance}};
  CHECK(gives(e, ValidationRule::ChainMisplaced, Verdict::Partial));
  CHECK(judge(e).chains == std::vector<std::string>{"B"});
  e.chains = {{"A", 150}, {"C", 11}, {"D", -3}};
  CHECK(gives(e, ValidationRule::ChainUnsupported, Verdict::Partial));
  CHECK(judge(e).chains == std::vector<std::string>{"C", "D"});
}

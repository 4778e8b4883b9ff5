// The sentences that are made from a finding.
#include "sixfold/report/finding_text.hpp"

#include <set>

#include <catch2/catch_test_macros.hpp>

using namespace sixfold;

namespace {

SearchFinding two_copies(SearchRule rule) {
  SearchFinding finding{.rule = rule, .misplaced_chain = "B"};
  SearchEvidence& e = finding.evidence;
  e.copies = {{.net_llg = 310, .tfz = 18}, {.first = 1, .net_llg = 25.4, .tfz = 5.26}};
  e.llg = 400;
  e.chance_llg = 22;
  e.believed.count = 1;
  e.components = {{"fab.pdb", 3, 2, 1}};
  e.rival = {395};
  e.untried_group = {"P 43"};
  return finding;
}

}  // namespace

TEST_CASE("a reason gives the rule's figures, and the space group as it is written") {
  CHECK(reason_for(two_copies(SearchRule::CopiesDoubtful), "P 21 21 2") ==
        "Placed 1 copy in P 21 21 2 with confidence, but is unsure of 2 copies of fab.pdb: the weakest has a "
        "net LLG of 25 with a TFZ of 5.3, and 0% clashing; chance gives about 22, and a solution needs 42 "
        "with a TFZ of 8.5.");
  SearchFinding rivalled = two_copies(SearchRule::Rival);
  CHECK(reason_for(rivalled, "P 41").ends_with("400 in P 41, but a different one has 395 in P 41."));
  rivalled.evidence.rival->other_group = "P 43";
  CHECK(reason_for(rivalled, "P 41").ends_with("400 in P 41, but a different one has 395 in P 43."));
}

TEST_CASE("every rule has a reason of its own, and a next step") {
  std::vector<Finding> findings;
  for (int rule = 0; rule <= static_cast<int>(SearchRule::Solved); ++rule) {
    SearchFinding finding = two_copies(static_cast<SearchRule>(rule));
    finding.evidence.proof = Proof{.displaced_llg = 30, .decoys = {{.space_group = "P 1"}}};
    for (CopyEvidence& copy : finding.evidence.copies) copy.bent.emplace();
    finding.evidence.copies.front().believed_as_rigid = true;
    findings.emplace_back(finding);
  }
  for (const FixedPartRule rule : {FixedPartRule::BetterElsewhere, FixedPartRule::Unsupported}) {
    SearchFinding finding = two_copies(SearchRule::Solved);
    finding.fixed_part_rule = rule;
    finding.evidence.fixed_part = {.name = "fixed.pdb", .top_peak = Rival{90}};
    findings.emplace_back(finding);
  }
  for (int rule = 0; rule <= static_cast<int>(ValidationRule::Solved); ++rule) {
    ValidationFinding finding{.rule = static_cast<ValidationRule>(rule), .chains = {"B"}};
    finding.evidence.copies.emplace_back();
    findings.emplace_back(finding);
  }
  std::set<std::string> reasons;
  for (const Finding& finding : findings) {
    CHECK(reasons.insert(reason_for(finding, "P 1")).first->ends_with('.'));
    CHECK(next_step_for(finding).ends_with('.'));
  }
  CHECK(reasons.size() == findings.size());
}

TEST_CASE("a deeper search is advised only if there is one") {
  SearchFinding finding = two_copies(SearchRule::Weak);
  CHECK(next_step_for(finding).starts_with("Run again with --depth full."));
  finding.evidence.searched_fully = true;
  CHECK(next_step_for(finding).find("--depth") == std::string::npos);
}

TEST_CASE("an alternative says why it lost") {
  CHECK(description_of(
            {.kind = Alternative::Kind::BestInSpaceGroup, .given_up_after = 2, .lost_by_clashes = true}) ==
        "best in this space group, given up after copy 2, but with more clashes");
}

// The rules of docs/proof.md, on both sides of their thresholds.
#include <catch2/catch_test_macros.hpp>

#include "sixfold/mr/verdict/finding.hpp"

using namespace sixfold;

namespace {

/// Too weak to believe as a rigid body. With a chance of 20, proof needs 70 and confirmation 28.
CopyEvidence bent_copy(double llg, double lead, bool believed_as_rigid = false) {
  const double rigid = believed_as_rigid ? 60 : 24;
  return {.llg = rigid,
          .net_llg = rigid,
          .tfz = believed_as_rigid ? 10 : 5,
          .believed_as_rigid = believed_as_rigid,
          .bent = BentEvidence{llg, lead, 0.7 * llg}};
}

SearchEvidence proof_of(const std::vector<CopyEvidence>& copies) {
  SearchEvidence e;
  e.copies = copies;
  e.chance_llg = 20;
  e.scattering_fraction = 0.9;
  e.proof = Proof{.operators = 4, .displaced_llg = 0, .decoys = {{}}};
  for (const CopyEvidence& copy : copies) {
    e.llg += copy.llg;
    e.proof->llg += copy.bent.value().net_llg;
  }
  e.components = {{"model.pdb", static_cast<int>(copies.size()), static_cast<int>(copies.size())}};
  return e;
}

SearchRule rule_for(const SearchEvidence& evidence) { return judge(evidence).rule; }

}  // namespace

TEST_CASE("proof: a weak copy is solved by its cross-validated LLG and its lead over the decoys") {
  const SearchFinding proved = judge(proof_of({bent_copy(71, 60)}));
  CHECK(proved.verdict == Verdict::Solved);
  CHECK(proved.beliefs.front().grounds == Grounds::Proved);
  CHECK(rule_for(proof_of({bent_copy(69, 60)})) == SearchRule::Weak);
  CHECK(rule_for(proof_of({bent_copy(30, 20)})) == SearchRule::Chance);
  CHECK(rule_for(proof_of({bent_copy(80, 49)})) == SearchRule::DecoyAsGood);
  CHECK(rule_for(proof_of({bent_copy(1000, 360)})) == SearchRule::Solved);
  CHECK(rule_for(proof_of({bent_copy(1000, 340)})) == SearchRule::DecoyAsGood);
}

TEST_CASE("proof: an LLG that comes from an eighth of the model proves nothing") {
  SearchEvidence e = proof_of({bent_copy(300, 280)});
  e.copies.front().bent.value().spread_llg = 41;
  CHECK(rule_for(e) == SearchRule::Solved);
  e.copies.front().bent.value().spread_llg = 39;
  CHECK(rule_for(e) == SearchRule::Weak);
}

TEST_CASE("proof: the margin grows with the modulation of translational NCS") {
  for (const double llg : {169, 171}) {
    SearchEvidence e = proof_of({bent_copy(llg, 150)});
    e.modulation = 3;
    CHECK(rule_for(e) == (llg > 170 ? SearchRule::Solved : SearchRule::Weak));
  }
}

TEST_CASE("proof: under translational NCS, a copy that passes as a rigid body needs the LLG of a proof") {
  SearchEvidence e = proof_of({bent_copy(110, 24, true)});
  CopyEvidence& copy = e.copies.front();
  copy.unbent = BentEvidence{90, 24};
  CHECK(rule_for(e) == SearchRule::Solved);
  e.modulation = 3;
  CHECK(judge(e).verdict == Verdict::Uncertain);
  copy.bent.value().lead = 60;
  CHECK(rule_for(e) == SearchRule::Unconfirmed);
  copy.bent.value().lead = 24;
  copy.bent.value().net_llg = 171;
  CHECK(rule_for(e) == SearchRule::Solved);

  copy.bent.value().net_llg = 110;
  for (const double rigid : {219, 221}) {
    copy.llg = copy.net_llg = e.llg = rigid;
    CHECK(needs_proof(judge(e)) == (rigid < 220));
    CHECK(judge(e).verdict == (rigid < 220 ? Verdict::Uncertain : Verdict::Solved));
  }
}

TEST_CASE("proof: where there can be none, rigid bodies bear the margin of translational NCS") {
  SearchEvidence e = proof_of({bent_copy(0, 0, true)});
  e.proof.reset();
  e.copies.front().bent.reset();
  e.believed.count = 1;
  CHECK(judge_without_proof(e).rule == SearchRule::Solved);
  e.modulation = 2;
  for (const double rigid : {89, 91}) {
    e.copies.front().net_llg = rigid;
    CHECK(judge_without_proof(e).rule == (rigid < 90 ? SearchRule::Weak : SearchRule::Solved));
  }
}

TEST_CASE("proof: a lone helix is not proved by bending") {
  SearchEvidence e = proof_of({bent_copy(300, 280)});
  e.copies.front().bent.value().is_motif = true;
  CHECK(judge(e).verdict == Verdict::Uncertain);
}

TEST_CASE("proof: a further copy that fits far worse may lie on a repeat, unless its count was given") {
  SearchEvidence e = proof_of({bent_copy(300, 280), bent_copy(180, 170)});
  e.copies.front().llg = 2.1 * e.copies.back().llg;
  CHECK(rule_for(e) == SearchRule::Solved);
  e.components.front().wanted = 1;
  CHECK(rule_for(e) == SearchRule::CopiesDoubtful);
  e.copies.front().llg = 1.9 * e.copies.back().llg;
  CHECK(rule_for(e) == SearchRule::Solved);
}

TEST_CASE("proof: a proved copy may clash more, but not without limit") {
  SearchEvidence e = proof_of({bent_copy(300, 280)});
  e.copies.front().clash_share = 0.29;
  CHECK(rule_for(e) == SearchRule::Solved);
  e.copies.front().clash_share = 0.31;
  CHECK(rule_for(e) == SearchRule::Clashes);
}

TEST_CASE("proof: a placement in which half of the symmetry mates agree is not believed") {
  SearchEvidence e = proof_of({bent_copy(800, 700, true)});
  e.proof.value().displaced_llg = 800 / 16;
  CHECK(rule_for(e) == SearchRule::Solved);
  e.proof.value().displaced_llg = 800 / 4;
  CHECK(rule_for(e) == SearchRule::HalfRight);
  CHECK(judge(e).verdict == Verdict::Uncertain);
}

TEST_CASE("proof: belief in a rigid body is withdrawn if it predicts nothing, or no more than a decoy") {
  CHECK(judge(proof_of({bent_copy(29, 13, true)})).beliefs.front().grounds == Grounds::Rigid);
  CHECK(rule_for(proof_of({bent_copy(27, 13, true)})) == SearchRule::Unconfirmed);
  CHECK(rule_for(proof_of({bent_copy(30, 11, true)})) == SearchRule::DecoyAsGood);
  SearchEvidence e = proof_of({bent_copy(14, 0, true)});
  e.copies.front().unbent = {29, 13};
  CHECK(rule_for(e) == SearchRule::Solved);
  e.copies.front().unbent = {27, 13};
  CHECK(rule_for(e) == SearchRule::Unconfirmed);
}

TEST_CASE("proof: a copy that adds far less than its fellow is doubtful") {
  CHECK(rule_for(proof_of({bent_copy(1000, 900), bent_copy(410, 400)})) == SearchRule::Solved);
  const SearchFinding finding = judge(proof_of({bent_copy(1000, 900), bent_copy(390, 380)}));
  CHECK(finding.rule == SearchRule::CopiesDoubtful);
  CHECK(finding.beliefs[0]);
  CHECK_FALSE(finding.beliefs[1]);
  CHECK(finding.evidence.components.front().believed == 1);
}

TEST_CASE("proof: a large domain that the data do not support makes the verdict partial") {
  SearchEvidence e = proof_of({bent_copy(600, 550)});
  e.copies.front().parts = {{{"A 1-60", 0.6, 20, 600}, {"A 61-100", 0.4, 1, 135}}};
  CHECK(rule_for(e) == SearchRule::Solved);
  e.copies.front().parts[0][1].cross_validated_llg = 130;
  CHECK(rule_for(e) == SearchRule::PartUnsupported);
  CHECK(judge(e).beliefs.front().parts.front() == std::vector{true, false});
  e.copies.front().parts = {{{"A 1-90", 0.9, 20, 600}, {"A 91-100", 0.1, 1, -5}}};
  CHECK(rule_for(e) == SearchRule::Solved);
}

TEST_CASE("proof: a mobile domain is supported, and a disordered one is forgiven among many copies") {
  SearchEvidence e = proof_of({bent_copy(6000, 5500)});
  e.copies.front().parts = {{{"A 1-70", 0.7, 5000, 5000}, {"A 71-100", 0.3, 121, 100}}};
  CHECK(rule_for(e) == SearchRule::Solved);
  e.copies.front().parts[0][1].llg = 119;
  CHECK(rule_for(e) == SearchRule::PartUnsupported);
  for (const std::size_t copies : {4, 5}) {
    SearchEvidence many = proof_of(std::vector(copies, bent_copy(6000, 5500)));
    many.copies.front().parts = e.copies.front().parts;
    CHECK(rule_for(many) == (copies == 4 ? SearchRule::PartUnsupported : SearchRule::Solved));
  }
}

TEST_CASE("proof: an anomalous peak speaks for a lone copy, if no decoy shows it as well") {
  SearchEvidence e = proof_of({bent_copy(12, 3)});
  e.anomalous = {8.1, 6.4};
  CHECK(judge(e).beliefs.front().grounds == Grounds::AnomalousPeak);
  CHECK(rule_for(e) == SearchRule::Solved);
  e.anomalous = {7.9, 0};
  CHECK(rule_for(e) == SearchRule::Chance);
  e.anomalous = {12, 10};
  CHECK(rule_for(e) == SearchRule::Chance);
  e = proof_of({bent_copy(12, 3), bent_copy(12, 3)});
  e.anomalous = {20, 0};
  CHECK(rule_for(e) == SearchRule::Chance);
}

TEST_CASE("proof: only a strong copy, with no rival and no unsupported domain, goes without") {
  SearchEvidence e = proof_of({bent_copy(0, 0, true)});
  e.proof.reset();
  CopyEvidence& copy = e.copies.front();
  copy.bent.reset();
  e.believed = {1, 1, 60, 60};
  CHECK(judge(e).verdict == Verdict::Solved);
  CHECK(needs_proof(judge(e)));
  copy.net_llg = 121;
  CHECK_FALSE(needs_proof(judge(e)));
  copy.parts = {{{"A 1-60", 0.6, 120}, {"A 61-100", 0.4, -20}}};
  CHECK(needs_proof(judge(e)));
}

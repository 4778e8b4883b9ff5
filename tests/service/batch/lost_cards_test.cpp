// Workers that lose a card's context, and cards that keep doing so.
#include "scripted_batch.hpp"
#include "sixfold/service/batch/card_rests.hpp"

namespace sixfold::testing {
namespace {

TEST_CASE("a card rests from its third failure, twice as long each time, and is forgiven") {
  CardRests rests(60);
  CHECK(rests.note_loss(2, 0) == 0);
  CHECK(rests.note_loss(2, 1) == 0);
  CHECK(rests.note_loss(0, 1) == 0);
  CHECK(rests.resting(1).empty());
  CHECK(rests.note_loss(2, 10) == 60);
  CHECK(rests.resting(69) == std::vector{2});
  CHECK(rests.resting(70).empty());
  double now = 70;
  for (const double rest : {120, 240, 480, 960, 1920, 3840, 3840}) {
    CHECK(rests.note_loss(2, now) == rest);
    now += rest;
  }
  CHECK(rests.note_loss(2, now + 3841) == 0);
  CHECK(rests.note_failed_start(1, now) == 60);
}

TEST_CASE("a job whose worker loses a context starts again in a new one") {
  const ScriptedBatch batch({{"hit", "lose 0 await never again solved 1"}});
  CHECK(batch.run().tally == "1 job: 1 solved");
  CHECK(batch.starts_of({"hit"}) == Counts{2});
}

TEST_CASE("a job that loses a context again is left to finish") {
  const ScriptedBatch batch({{"bad", "lose 0 await never again lose 0 solved 1"}, {"next", "solved 1"}});
  CHECK(batch.run().tally == "2 jobs: 2 solved");
  CHECK(batch.starts_of({"bad"}) == Counts{2});
}

}  // namespace
}  // namespace sixfold::testing

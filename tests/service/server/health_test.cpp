// What the server says of its cards.
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "test_server.hpp"

namespace sixfold::testing {
namespace {

using Catch::Matchers::ContainsSubstring;

void lose_card_one_three_times(const TestServer& server) {
  for (const char* name : {"a", "b", "c"}) server.submit(name, "lose 1 await never again solved 1");
  wait_until([&] { return server.client().jobs({.state = JobState::Done}).size() == 3; });
}

nlohmann::json health_of(const TestServer& server) {
  return nlohmann::json::parse(server.get("/health").body);
}

TEST_CASE("health and metrics show lost contexts and resting cards") {
  TestServer server;
  server.options.worker.first_rest_seconds = 1000;
  server.start();
  CHECK(health_of(server) == nlohmann::json{{"status", "ok"}});
  lose_card_one_three_times(server);
  CHECK(health_of(server) ==
        nlohmann::json{
            {"status", "degraded"}, {"contexts_lost", 3}, {"workers_replaced", 3}, {"resting_cards", {1}}});
  CHECK_THAT(server.get("/metrics").body,
             ContainsSubstring("\nsixfold_contexts_lost_total{card=\"1\"} 3\n") &&
                 ContainsSubstring("\nsixfold_workers_replaced_total 3\n") &&
                 ContainsSubstring("\nsixfold_resting_cards 1\n"));
}

TEST_CASE("a card comes back after its rest, in a new worker") {
  TestServer server;
  server.options.worker.first_rest_seconds = 1.5;
  server.start();
  lose_card_one_three_times(server);
  wait_until([&] { return health_of(server)["status"] == "ok"; });
  server.submit("d", "solved 1");
  wait_until([&] { return server.client().jobs({.state = JobState::Done}).size() == 4; });
  CHECK(health_of(server)["resting_cards"].empty());
}

}  // namespace
}  // namespace sixfold::testing

// How jobs and their work are shared between cards.
#include <list>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "sixfold/compute/hardware_state.hpp"
#include "sixfold/compute/scheduler.hpp"

namespace sixfold::test {
namespace {

using Catch::Matchers::ContainsSubstring;
using Counts = std::vector<std::size_t>;

constexpr Bytes kRoomy = 1'000'000;

HardwareOptions cpu_cards(std::vector<std::uint64_t> bytes) {
  return {.device = DeviceChoice::Cpu,
          .threads = static_cast<int>(bytes.size()),
          .virtual_cards = std::move(bytes)};
}

/// A job that holds its place for as long as it lasts.
struct Job {
  explicit Job(Hardware& shared, Bytes bytes = 1000) : hardware(shared.for_job()) { start(bytes); }

  void start(Bytes bytes) {
    scheduler.emplace(
        hardware, JobKind::MolecularReplacement,
        [=](const Device& /*any*/) { return JobSizes{bytes, 0, 0, 1}; }, monitor);
  }
  int own_card() const { return scheduler->plans().back().own_card(); }

  /// The items that each card does of a list of 800.
  Counts share(double look_ups = 1) {
    Counts items(scheduler->plans().back().cards.size());
    const auto run = [&](Engine& engine, std::size_t begin, std::size_t end, const RoundDone& done) {
      done(end - begin);
      items.at(engine.card().index()) += end - begin;
    };
    scheduler->run_sliced("test", {800, look_ups, [](const Device& /*any*/) { return 1; },
                                   [](const Device& /*any*/) { return 4; }, run});
    return items;
  }

  Hardware hardware;
  Monitor monitor;
  std::optional<Scheduler> scheduler;
};

Card& card_of(Hardware& hardware, int place) { return *hardware.state().chosen_cards().cards[place]; }

TEST_CASE("jobs that follow each other take the cards in turn") {
  Hardware hardware(cpu_cards({kRoomy, kRoomy, kRoomy, kRoomy}));
  for (int job = 0; job < 9; ++job) CHECK(Job(hardware).own_card() == job % 4);
}

TEST_CASE("a job takes the card with the fewest jobs, and keeps it for its later steps") {
  Hardware hardware(cpu_cards({kRoomy, kRoomy, kRoomy}));
  std::list<Job> jobs;
  for (int job = 0; job < 6; ++job) CHECK(jobs.emplace_back(hardware).own_card() == job % 3);
  jobs.remove_if([](const Job& job) { return job.own_card() == 1; });
  CHECK(jobs.emplace_back(hardware).own_card() == 1);
  jobs.front().start(2000);
  CHECK(jobs.front().own_card() == 0);
  CHECK(jobs.emplace_back(hardware).own_card() == 1);
}

TEST_CASE("a card that is too small for a job is not its own") {
  Hardware hardware(cpu_cards({1000, kRoomy, 1000}));
  for (int job = 0; job < 3; ++job) CHECK(Job(hardware, 900).own_card() == 1);
  Job growing(hardware, 100);
  CHECK(growing.own_card() == 0);
  growing.start(900);
  CHECK(growing.own_card() == 1);
  growing.scheduler.reset();
  CHECK_THROWS_WITH(Job(hardware, kRoomy), ContainsSubstring("card 1 has"));
}

TEST_CASE("a lone job spreads over all cards, and only long work goes to another job's") {
  Hardware hardware(cpu_cards({kRoomy, kRoomy}));
  Job first(hardware);
  CHECK(first.share() == Counts{400, 400});
  Job second(hardware);
  CHECK(first.share() == Counts{800, 0});
  CHECK(second.share() == Counts{0, 800});
  CHECK(first.share(1e9)[1] > 0);
}

TEST_CASE("slices follow the cards' rates") {
  HardwareOptions options = cpu_cards({kRoomy, kRoomy});
  options.card_threads = {1, 3};
  Hardware hardware(options);
  Job job(hardware);
  CHECK(job.share() == Counts{200, 600});
  card_of(hardware, 0).set_rate("test", 7e9);
  card_of(hardware, 1).set_rate("test", 1e9);
  CHECK(job.share() == Counts{700, 100});
}

TEST_CASE("a card that is found to be slow gets less") {
  HardwareOptions options = cpu_cards({kRoomy, kRoomy});
  options.faults = "delay:1@400";
  Hardware hardware(options);
  // A long list is timed on its first eighth.
  const Counts items = Job(hardware).share(1e9);
  CHECK(items[0] + items[1] == 800);
  CHECK(items[1] < items[0]);
}

TEST_CASE("a lost context is reported once, and not lost again by the next process") {
  std::vector<int> reported;
  HardwareOptions options = cpu_cards({kRoomy, kRoomy, kRoomy});
  options.faults = "lose:1@1,fail:2@1";
  options.on_lost_context = [&](int card, const std::string& /*what*/) { reported.push_back(card); };
  {
    Hardware hardware(options);
    for (int job = 0; job < 3; ++job) CHECK(Job(hardware).share() == Counts{800, 0, 0});
  }
  options.lost_cards = {1};
  Hardware next(options);
  CHECK(Job(next).share()[1] > 0);
  CHECK(reported == std::vector{1});
}

TEST_CASE("a resting card is left out, and the others keep their numbers") {
  HardwareOptions options = cpu_cards({kRoomy, kRoomy, kRoomy});
  options.resting_cards = {0};
  Hardware hardware(options);
  CHECK_THAT(hardware.choice(), ContainsSubstring("card 0 is resting"));
  for (const int card : {1, 2, 1}) CHECK(Job(hardware).own_card() == card);
  // With nowhere else for the work to go, none rests.
  options.resting_cards = {0, 1, 2};
  CHECK(Hardware(options).cards().size() == 3);
}

}  // namespace
}  // namespace sixfold::test

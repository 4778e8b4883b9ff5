// One answer from any cards, whatever befalls them.
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_exception.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "sixfold/compute/gpu_device.hpp"
#include "sixfold/mr/rigid_body/likelihood_calls.hpp"
#include "support/toy_crystal.hpp"

namespace sixfold::test {
namespace {

using Catch::Matchers::ContainsSubstring;
using Catch::Matchers::MessageMatches;
using Cards = std::vector<std::uint64_t>;

constexpr Bytes kRoomy = 4'000'000'000;

DeviceChoice gpu() {
  if (count_gpus().count == 0) SKIP("no GPU: " << count_gpus().why_none);
  return DeviceChoice::Gpu;
}

struct Answers {
  std::vector<double> scores;
  std::vector<std::array<double, 4>> peaks;  ///< Shift and gain, with no padding between.
  std::vector<double> shifted;
  std::vector<double> llgs;
  std::vector<Pose> poses;

  /// All but the peaks, which depend on the device's FFT.
  bool exact_parts_match(const Answers& other) const {
    return same_bits(scores, other.scores) && same_bits(shifted, other.shifted) &&
           same_bits(llgs, other.llgs) && same_bits(poses, other.poses);
  }
  bool match(const Answers& other) const { return exact_parts_match(other) && same_bits(peaks, other.peaks); }
};

/// Every kind of call, on prime numbers of items.
struct Workload {
  /// Enough for seven cards of that device to be given a slice each.
  static Workload on(DeviceChoice device) {
    return device == DeviceChoice::Gpu ? Workload{2'000'003, 300'007, 300'007} : Workload{2999, 29, 401};
  }

  std::size_t orientations;
  std::size_t translations;
  std::size_t fit_count;
  ToyCrystal crystal{{"P 21 21 21", "P 2 2 2"}, 33};
  TranslationSearch search{{{10, 12, 16}, {0.5F, 0, 0, 0, 0.5F, 0, 0, 0, 0.5F}}, 1, 2};
  std::vector<Quaternion> turns = random_quaternions(std::max({orientations, translations, fit_count}), 2);

  JobSizes sizes(const Device& device) const {
    const LikelihoodTarget& target = crystal.target;
    const SceneShape scene = shape_of(target);
    const TransformGrid& grid = target.bodies[0].transform->grid;
    // As in job_sizes: a card with no engine of its own fits in the room for its slices.
    const Bytes engine = bytes_of_call(scene, fit_shape(1, fit_count));
    return {std::max({engine,
                      bytes_of_call(scene, rotation_shape(scene, packed_shape(grid, {}, target.limit.d_min),
                                                          orientations)),
                      bytes_of_call(scene,
                                    translation_shape(device, scene, search, target.groups, translations))}),
            bytes_of(grid) + bytes_of(*target.reflections), engine, 10};
  }
  SizesOn sizes() const {
    return [this](const Device& device) { return sizes(device); };
  }

  std::vector<Pose> poses(std::size_t count) const {
    std::vector<Pose> all(count, crystal.truth[0]);
    for (std::size_t i = 0; i < count; ++i) all[i].rotation = turns[i];
    return all;
  }
  std::vector<double> rotate(Scheduler& scheduler) const {
    return LikelihoodCalls(scheduler).score_orientations(crystal.target, crystal.truth[0],
                                                         std::span(turns).first(orientations));
  }
  std::vector<Fit> fit(Scheduler& scheduler) const {
    std::vector<Fit> fits;
    for (const Pose& pose : poses(fit_count)) fits.push_back({{pose}, static_cast<int>(fits.size() % 2)});
    LikelihoodCalls(scheduler).fit(crystal.target, {.evaluations = 8}, fits);
    return fits;
  }

  Answers answers(Scheduler& scheduler) const {
    Answers all{rotate(scheduler)};
    for (const Fit& fitted : fit(scheduler)) {
      all.llgs.push_back(fitted.llg);
      all.poses.push_back(fitted.poses.front());
    }
    for (const auto& [shift, llg] :
         LikelihoodCalls(scheduler).translate(crystal.target, search, poses(translations))) {
      all.peaks.push_back({shift.by[0], shift.by[1], shift.by[2], llg});
    }
    std::vector<Shift> shifts;
    for (const Quaternion& q : random_quaternions(251, 3)) shifts.push_back({{q.x, q.y, q.z}});
    all.shifted = LikelihoodCalls(scheduler).score_shifts(crystal.target, poses(1), shifts);
    return all;
  }
};

struct Run {
  Run(const Workload& work, DeviceChoice device, const Cards& virtual_cards, const std::string& faults = {},
      JobKind kind = JobKind::MolecularReplacement) {
    Hardware hardware({.device = device, .threads = 1, .virtual_cards = virtual_cards, .faults = faults});
    const Monitor monitor{.on_warning = [&](std::string_view line) { warnings.emplace_back(line); }};
    Scheduler scheduler(hardware, kind, work.sizes(), monitor);
    answers = work.answers(scheduler);
    plans = scheduler.plans();
    for (const CardUse& card : cards()) {
      CAPTURE(card.info.index);
      CHECK(card.peak_bytes <= card.plan.planned_bytes);
      CHECK(card.plan.planned_bytes <= std::min(card.info.budget_bytes, plans.front().plan.gpu_bytes));
      // The transform and the reflections.
      if (card.info.is_virtual) CHECK(card.uploads == (card.peak_bytes > 0 ? 2 : 0));
    }
  }

  const std::vector<CardUse>& cards() const { return plans.front().cards; }

  Answers answers;
  std::vector<JobPlan> plans;
  std::vector<std::string> warnings;
};

/// The total of a virtual card with that budget, or one byte more.
Bytes with_budget(Bytes budget) { return (budget * 5 + 3) / 4; }

void check_card_counts(DeviceChoice device) {
  for (const Workload& work : {Workload::on(device), Workload{3, 2, 1}}) {
    const Run alone(work, device, {});
    for (const std::size_t count : {1, 2, 3, 4, 7}) {
      CAPTURE(count, work.orientations);
      const Run run(work, device, Cards(count, kRoomy));
      CHECK(run.answers.match(alone.answers));
      CHECK(run.warnings.empty());
      std::size_t items = 0;
      for (const CardUse& card : run.cards()) {
        items += card.items;
        if (work.orientations > count * 100) CHECK(card.items > work.orientations / count / 2);
      }
      CHECK(items == work.orientations + work.translations + work.fit_count + alone.answers.shifted.size());
    }
  }
}

void check_unequal_budgets(DeviceChoice device) {
  const Workload work = Workload::on(device);
  const Run alone(work, device, {kRoomy});
  const JobSizes sizes = alone.plans.front().sizes;
  const Bytes least = sizes.working_set + sizes.transform + sizes.engine;
  for (const JobKind kind : {JobKind::MolecularReplacement, JobKind::Validation}) {
    CAPTURE(kind);
    // The own card has no byte to spare, and card 2 has no room for a copy.
    const Run run(
        work, device,
        {with_budget(least), kRoomy, sizes.transform, with_budget(2 * sizes.transform + 1000), 3 * least}, {},
        kind);
    CHECK(run.answers.match(alone.answers));
    CHECK(run.warnings.empty());
    CHECK(run.cards()[0].plan.engines == 1);
    CHECK(run.cards()[1].plan.engines > 1);
    // Its many engines leave it room for a slice of every call.
    CHECK(run.cards()[1].plan.slice_bytes == sizes.working_set);
    CHECK(run.cards()[1].items > work.orientations / 5);
    CHECK(run.cards()[2].peak_bytes == 0);
    CHECK_THAT(why_left_out(run.cards()[2].plan), ContainsSubstring("would pass half of its budget"));
  }
}

void check_faults(DeviceChoice device) {
  const Workload work = Workload::on(device);
  const Run alone(work, device, {});
  const Cards cards(3, kRoomy);
  const Run delayed(work, device, cards, "delay:0@12,delay:2@3");
  CHECK(delayed.answers.match(alone.answers));
  CHECK(delayed.warnings.empty());

  const std::vector<std::pair<std::string, std::vector<int>>> cases{
      {"fail:1@1", {1}}, {"fail:0@1", {0}}, {"fail:0@2", {0}},          {"fail:2@2,delay:1@5", {2}},
      {"fail:0@3", {0}}, {"oom:0", {0}},    {"oom:2,fail:0@2", {0, 2}}, {"fail:0@1,fail:1@1", {0, 1}}};
  for (const auto& [faults, failed] : cases) {
    INFO(faults);
    const Run run(work, device, cards, faults);
    CHECK(run.answers.match(alone.answers));
    CHECK(run.plans.size() == 1);
    CHECK(run.warnings.size() == failed.size());
    for (const int card : failed) CHECK_FALSE(run.cards()[card].fault.empty());
  }
  // The work of an own card that only just held the job moves too.
  const Bytes least = alone.plans.front().plan.needed_bytes;
  CHECK(Run(work, device, {with_budget(least), kRoomy}, "fail:0@1").answers.match(alone.answers));

  CHECK_THROWS_MATCHES(Run(work, device, {kRoomy, kRoomy}, "oom:0,fail:1@2"), ResourceError,
                       MessageMatches(ContainsSubstring("no card is left")));
}

void check_refusal(DeviceChoice device) {
  const Workload work{100, 5, 5};
  const Bytes least = Run(work, device, {kRoomy}).plans.front().plan.needed_bytes;
  const Bytes total = with_budget(least) - 2;
  Hardware hardware({.device = device, .threads = 1, .virtual_cards = {total, kRoomy}});
  const Monitor monitor;
  // A scheduler that was never made has been given nothing to upload.
  CHECK_THROWS_MATCHES(Scheduler(hardware, JobKind::MolecularReplacement, work.sizes(), monitor),
                       ResourceError,
                       MessageMatches(ContainsSubstring(std::to_string(least) + " bytes") &&
                                      ContainsSubstring(std::to_string(budget_of({total, 0})) + " bytes")));
  CHECK_FALSE(plan_on_hardware(hardware, JobKind::MolecularReplacement, work.sizes()).plan.fits);
}

TEST_CASE("any number of CPU cards gives the bytes of one") { check_card_counts(DeviceChoice::Cpu); }
TEST_CASE("unequal CPU cards give the bytes of one") { check_unequal_budgets(DeviceChoice::Cpu); }
TEST_CASE("slow and failing CPU cards give the bytes of one") { check_faults(DeviceChoice::Cpu); }
TEST_CASE("fits that are the largest call move to a card with no engine") {
  const Workload work{3, 2, 1201};
  const Run run(work, DeviceChoice::Cpu, {kRoomy, kRoomy}, "oom:0");
  CHECK(run.plans.front().sizes.engine == run.plans.front().sizes.working_set);
  CHECK(run.cards()[1].plan.engines == 0);
  CHECK(run.answers.match(Run(work, DeviceChoice::Cpu, {}).answers));
}
TEST_CASE("a job too large for its CPU card is refused") { check_refusal(DeviceChoice::Cpu); }
TEST_CASE("any number of GPU cards gives the bytes of one", "[gpu]") { check_card_counts(gpu()); }
TEST_CASE("unequal GPU cards give the bytes of one", "[gpu]") { check_unequal_budgets(gpu()); }
TEST_CASE("slow and failing GPU cards give the bytes of one", "[gpu]") { check_faults(gpu()); }
TEST_CASE("a job too large for its GPU card is refused", "[gpu]") { check_refusal(gpu()); }

TEST_CASE("with no card left, auto goes on with the CPU") {
  const Workload work = Workload::on(DeviceChoice::Cpu);
  const Run on_cpu(work, DeviceChoice::Cpu, {});
  const std::vector<std::pair<Cards, std::string>> cases{{{kRoomy, kRoomy}, "oom:0,oom:1"},
                                                         {{kRoomy}, "fail:0@2"},
                                                         {{kRoomy, kRoomy}, "fail:0@2,fail:1@1"},
                                                         {{1000}, ""}};
  for (const auto& [cards, faults] : cases) {
    INFO(faults);
    const Run run(work, DeviceChoice::Auto, cards, faults);
    CHECK(run.answers.match(on_cpu.answers));
    REQUIRE(run.plans.size() == 2);
    CHECK_THAT(run.plans.back().device, ContainsSubstring("CPU"));
    CHECK_THAT(run.warnings.back(), ContainsSubstring("going on with the CPU"));
  }
}

TEST_CASE("a GPU gives the CPU's scores, LLGs and fits", "[gpu]") {
  const Workload work = Workload::on(DeviceChoice::Cpu);
  const DeviceChoice device = gpu();
  CHECK(Run(work, device, {}).answers.exact_parts_match(Run(work, DeviceChoice::Cpu, {}).answers));
}

TEST_CASE("a cancelled call throws, and the cards serve the next job") {
  const Workload work = Workload::on(DeviceChoice::Cpu);
  Hardware hardware({.device = DeviceChoice::Cpu, .threads = 3, .virtual_cards = Cards(3, kRoomy)});
  for (const bool fitting : {false, true}) {
    std::atomic<bool> cancel = false;
    const Monitor monitor{.on_progress = [&](std::string_view /*step*/, double /*done*/) { cancel = true; },
                          .cancel = &cancel};
    Scheduler scheduler(hardware, JobKind::MolecularReplacement, work.sizes(), monitor);
    CHECK_THROWS_AS(fitting ? work.fit(scheduler).size() : work.answers(scheduler).scores.size(), Cancelled);
    CHECK_THROWS_AS(scheduler.run_on_own_card("none", 1, [](Engine& /*engine*/) {}), Cancelled);
  }
  double progress = 0;
  const Monitor monitor{.on_progress = [&](std::string_view /*step*/, double done) { progress = done; }};
  Scheduler scheduler(hardware, JobKind::MolecularReplacement, work.sizes(), monitor);
  CHECK(work.answers(scheduler).match(Run(work, DeviceChoice::Cpu, {}).answers));
  CHECK(progress == 1);
}

TEST_CASE("past the deadline, a call ends with the scores that it has") {
  const Workload work{100'003, 1, 1};
  Hardware hardware({.device = DeviceChoice::Cpu, .threads = 1});
  const Monitor monitor;
  Scheduler scheduler(hardware, JobKind::MolecularReplacement, work.sizes(), monitor);
  scheduler.set_deadline(Scheduler::Clock::now());
  const std::vector<double> scores = work.rotate(scheduler);
  CHECK(std::isfinite(scores.front()));
  CHECK(scores.back() == -HUGE_VAL);
}

TEST_CASE("four cards share out ten engines, and all have room for slices") {
  Hardware hardware(
      {.device = DeviceChoice::Cpu, .threads = 1, .virtual_cards = Cards(4, with_budget(12'180'000'000))});
  const auto engines = [&](JobKind kind, JobSizes sizes) {
    std::vector<int> counts;
    for (const CardUse& card :
         plan_on_hardware(hardware, kind, [&](const Device& /*any*/) { return sizes; }).cards) {
      counts.push_back(card.plan.engines);
      CHECK(card.plan.slice_bytes == sizes.working_set);
    }
    return counts;
  };
  CHECK(engines(JobKind::MolecularReplacement, {2'500'000'000, 1'000'000'000, 1'900'000'000, 10}) ==
        std::vector{1, 2, 2, 2});
  // A validation's engine is planned with its copy: 1.9 GB in all.
  CHECK(engines(JobKind::Validation, {2'500'000'000, 1'000'000'000, 900'000'000, 10}) ==
        std::vector{1, 3, 3, 3});
}

}  // namespace
}  // namespace sixfold::test

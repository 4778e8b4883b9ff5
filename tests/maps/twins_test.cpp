#include "sixfold/maps/twins.hpp"

#include <map>

#include <catch2/catch_approx.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "sixfold/crystal/free_flags.hpp"
#include "support/twinned_crystal.hpp"

namespace sixfold {
namespace {

using Catch::Approx;

struct Judged {
  Judged(const ReflectionData& data, const gemmi::Structure& model, int thread_count = 1)
      : threads(thread_count),
        dataset(prepare_dataset(data, threads)),
        plain(scale_model(model, dataset.data, dataset.observations, threads)) {
    if (const std::optional<TwinFit> twin = find_twin(dataset, plain, threads))
      twinned = scale_twinned_model(model, dataset, *twin, threads);
  }
  explicit Judged(const SimulatedCrystal& crystal) : Judged(crystal.data, *crystal.placed_model) {}

  const std::vector<TwinDomain>& domains() const {
    REQUIRE(twinned.twin);
    return twinned.twin->domains;
  }
  bool has_law(const char* law) const {
    const TwinMates mates(dataset.data);
    return std::ranges::any_of(domains(), [&](const TwinDomain& domain) {
      return mates.index({1, 3, 7}, domain.law) == mates.index({1, 3, 7}, gemmi::parse_triplet(law));
    });
  }

  ThreadPool threads;
  Dataset dataset;
  ModelFit plain;
  ModelFit twinned;
};

TEST_CASE("twin fractions are found within 0.03, with good models and poor ones") {
  const double fraction = GENERATE(0.1, 0.3, 0.5);
  const double error = GENERATE(0.3, 1.2);
  CAPTURE(fraction, error);
  const Judged judged(simulate_crystal(
      {.space_group = "P 41", .components = {{.model_error = error}}, .twin_fraction = fraction}));
  REQUIRE(judged.domains().size() == 1);
  CHECK(judged.has_law("k,h,-l"));
  CHECK(judged.domains()[0].fraction == Approx(fraction).margin(0.03));
  CHECK(judged.twinned.twin->r_free < judged.twinned.r_free);
  CHECK(*judged.twinned.r_work == Approx(*judged.plain.r_work).margin(1e-4));
}

TEST_CASE("the laws of a twin are picked from those of its lattice") {
  SimulationRecipe recipe{.space_group = "P 31", .components = {{.residues = 60}}, .twin_fraction = 0.2};
  SECTION("one of three") { recipe.twin_laws = {"-h,-k,l"}; }
  SECTION("all three") { recipe.twin_laws = {"-h,-k,l", "k,h,-l", "-k,-h,-l"}; }
  SECTION("pseudo-merohedral, and anisotropic") {
    recipe.space_group = "P 1 21 1";
    recipe.cell = {30, 33, 41, 90, 90.4, 90};
    recipe.anisotropic_b = 15;
    recipe.twin_laws = {"h,-k,-l"};
  }
  SECTION("three-fold") {
    recipe.space_group = "P 1 1 21";
    recipe.cell = {38, 38.1, 33, 90, 90, 120.2};
    recipe.twin_laws = {"k,-h-k,l", "-h-k,h,l"};
  }
  const Judged judged(simulate_crystal(recipe));
  CHECK(judged.domains().size() == recipe.twin_laws.size());
  for (const std::string& law : recipe.twin_laws) CHECK(judged.has_law(law.c_str()));
  for (const TwinDomain& domain : judged.domains()) CHECK(domain.fraction == Approx(0.2).margin(0.03));
}

TEST_CASE("an untwinned crystal is not called a twin") {
  const SimulationRecipe recipe{.space_group = "P 31 2 1",
                                .components = {{.residues = 40, .model_error = 0}}};
  SECTION("with a poor model") {
    SimulatedCrystal crystal = simulate_crystal(recipe);
    test::shake(*crystal.placed_model, 1.5, 1);
    CHECK_FALSE(Judged(crystal).twinned.twin);
  }
  SECTION("with NCS near a twin axis, though the model's twin mates then help") {
    const SimulatedCrystal crystal = test::with_ncs_near_axes(recipe, "P 31", GENERATE(0, 2), 0.1);
    gemmi::Structure model = *crystal.placed_model;
    test::shake(model, 0.2, 9);
    CHECK_FALSE(Judged(crystal.data, model).twinned.twin);
    model.models[0].chains.pop_back();
    CHECK_FALSE(Judged(crystal.data, model).twinned.twin);
  }
}

TEST_CASE("a twin with NCS near its axis is found") {
  const Judged judged(test::with_ncs_near_axes({.space_group = "P 31 2 1",
                                                .components = {{.residues = 40}},
                                                .twin_fraction = 0.5,
                                                .twin_laws = {"k,h,-l"}},
                                               "P 31", 6, 0.3));
  CHECK(judged.has_law("k,h,-l"));
  CHECK(judged.domains()[0].fraction == Approx(0.5).margin(0.03));
}

TEST_CASE(
    "the true model fits a twin as it would a single crystal, though a third of the mates are missing") {
  SimulatedCrystal crystal = simulate_crystal(
      {.space_group = "P 61", .components = {{.residues = 60}}, .noise = 0.02, .twin_fraction = 0.35});
  Random random(5);
  std::erase_if(crystal.data.reflections, [&](const Reflection&) { return random.below(3) == 0; });
  const Judged judged(crystal.data, *crystal.structure);
  CHECK(judged.domains()[0].fraction == Approx(0.35).margin(0.005));
  CHECK(judged.twinned.twin->r_work < 0.04);
  CHECK(judged.twinned.r_work > 0.15);
  CHECK(std::ranges::equal(judged.twinned.terms, judged.plain.terms, {}, &MapTerm::hkl, &MapTerm::hkl));

  const Judged on_three(crystal.data, *crystal.structure, 3);
  CHECK(on_three.twinned.twin->llg == judged.twinned.twin->llg);
  CHECK(std::ranges::equal(on_three.twinned.terms, judged.twinned.terms, {}, &MapTerm::weighted,
                           &MapTerm::weighted));
}

double difference_correlation(const ModelFit& first, const ModelFit& second) {
  double cross = 0, first_power = 0, second_power = 0;
  for (std::size_t i = 0; i < first.terms.size(); ++i) {
    cross += (first.terms[i].difference * std::conj(second.terms.at(i).difference)).real();
    first_power += std::norm(first.terms[i].difference);
    second_power += std::norm(second.terms[i].difference);
  }
  return cross / std::sqrt(first_power * second_power);
}

TEST_CASE("a twin's difference map is nearly that of the single crystal") {
  const auto [fraction, least] = GENERATE(std::pair{0.25, 0.85}, std::pair{0.5, 0.55});
  SimulationRecipe recipe{
      .space_group = "P 41", .components = {{.residues = 60, .model_error = 0.2}}, .ligand = true};
  const Judged single(simulate_crystal(recipe));
  recipe.twin_fraction = fraction;
  const Judged twin(simulate_crystal(recipe));
  REQUIRE(twin.twinned.twin);
  CHECK(difference_correlation(twin.twinned, single.plain) > least);
  CHECK(difference_correlation(twin.twinned, single.plain) >
        difference_correlation(twin.plain, single.plain) + 0.2);
}

/// `data` in another group of the same cell: each intensity is the mean of those that `higher` relates.
ReflectionData merged_as(const ReflectionData& data, const gemmi::SpaceGroup& higher,
                         const gemmi::SpaceGroup& group) {
  const TwinMates in_data(data);
  ReflectionData merged{data.cell, &group};
  const TwinMates in_group(merged);
  std::map<gemmi::Miller, Reflection> rows;
  for (const Reflection& reflection : data.reflections) {
    Reflection mean{.mean = {0, 0}, .flag = FreeFlag::Work};
    const std::vector<gemmi::Op> operators = higher.operations().sym_ops;
    for (const gemmi::Op& op : operators) {
      const Measurement& one =
          std::ranges::lower_bound(data.reflections, in_data.index(reflection.hkl, op), {}, &Reflection::hkl)
              ->mean;
      mean.mean.value += one.value / operators.size();
      mean.mean.sigma += one.sigma / operators.size();
    }
    for (const gemmi::Op& op : operators) rows.emplace(mean.hkl = in_group.index(reflection.hkl, op), mean);
  }
  for (auto [hkl, row] : rows) merged.reflections.emplace_back(row).hkl = hkl;
  return merged;
}

TEST_CASE("a subgroup wins only if the crystal is a twin that mimics the group") {
  const auto [group, subgroup] = GENERATE(std::pair{"P 31 2 1", "P 31"}, std::pair{"P 61", "P 1 1 21"});
  const double turn_deg = GENERATE(0, 5);
  CAPTURE(group, turn_deg);
  const SimulationRecipe recipe{.space_group = group, .components = {{.residues = 40}}};
  const SimulatedCrystal whole = simulate_crystal(recipe);
  const SimulatedCrystal truth = test::with_ncs_near_axes(recipe, subgroup, turn_deg, 0);
  const gemmi::SpaceGroup& higher = *whole.data.space_group;
  Judged high(merged_as(truth.data, higher, higher), *whole.placed_model);
  const Judged low(merged_as(truth.data, higher, *truth.data.space_group), *truth.placed_model);
  const LlgDifference lead = llg_of_subgroup(high.dataset, high.plain, low.dataset, low.plain, high.threads);
  CHECK((turn_deg > 0 ? lead.llg > 5 * lead.error : lead.llg < 10));
}

TEST_CASE("twin mates are brought together in the free set") {
  ReflectionData data = simulate_crystal({.space_group = "P 41", .components = {{.residues = 30}}}).data;
  const gemmi::Op law = gemmi::parse_triplet("k,h,-l");
  const int one_in = GENERATE(20, 4);
  Random random(6);
  for (Reflection& one : data.reflections)
    one.flag = random.below(one_in) == 0 ? FreeFlag::Free : FreeFlag::Work;
  const ReflectionData before = data;
  CHECK_FALSE(keep_twin_mates_together(data, {law}).empty());
  const TwinMates mates(data);
  int parted = 0, lost = 0;
  for (std::size_t i = 0; i < data.reflections.size(); ++i) {
    const Reflection& one = data.reflections[i];
    parted +=
        std::ranges::lower_bound(data.reflections, mates.index(one.hkl, law), {}, &Reflection::hkl)->flag !=
        one.flag;
    lost += before.reflections[i].flag == FreeFlag::Free && one.flag == FreeFlag::Work;
  }
  CHECK(parted == 0);
  CHECK((lost == 0) == (one_in == 20));
  CHECK(std::ranges::count(data.reflections, FreeFlag::Free, &Reflection::flag) <
        0.3 * data.reflections.size());
  CHECK(keep_twin_mates_together(data, {law}).empty());
}

}  // namespace
}  // namespace sixfold

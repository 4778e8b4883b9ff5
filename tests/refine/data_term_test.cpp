#include "sixfold/refine/xray/data_term.hpp"

#include <catch2/catch_approx.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "sixfold/core/random.hpp"
#include "sixfold/refine/restraints.hpp"
#include "sixfold/simulate/simulate.hpp"
#include "support/engines.hpp"

namespace sixfold::refine {
namespace {

using Catch::Approx;

constexpr std::array kParameters{&Site::x, &Site::y, &Site::z, &Site::b};

struct Crystal {
  explicit Crystal(const char* group, double model_error = 0.3, double twin_fraction = 0)
      : simulated(simulate_crystal({.space_group = group,
                                    .components = {{.residues = 30, .model_error = model_error}},
                                    .d_min = 2.2,
                                    .anisotropic_b = 10,
                                    .twin_fraction = twin_fraction})) {
    // Some of a twin's mates are unobserved.
    Random random(4);
    std::erase_if(simulated.data.reflections,
                  [&](const Reflection&) { return twin_fraction > 0 && random.below(5) == 0; });
    observations = prepare_observations(simulated.data, threads);
    if (twin_fraction > 0) twin = {{observations.statistics.twinning.laws.at(0), twin_fraction}};
  }

  ThreadPool threads{1};
  SimulatedCrystal simulated;
  Observations observations;
  std::vector<TwinDomain> twin;
};

/// A model's data term, with its scales and σA fitted.
class FittedTerm {
 public:
  FittedTerm(const gemmi::Structure& model, const ReflectionData& data, const Observations& observations,
             std::span<const TwinDomain> twin = {},
             const std::shared_ptr<Device>& device = test::cpus().at(1))
      : sites(sites_of(model)),
        plan_(model, data, observations, twin),
        on_(device),
        term(on_.engine.lay_out([&](MemoryLayout& layout) {
          for (Site*& buffer : buffers_) buffer = layout.take<Site>(sites.size());
          return DataTerm(plan_, layout);
        })) {
    term.start(on_.engine.stream());
    move_to(sites);
    term.renew_mask();
    r = term.fit_scales(4);
    term.fit_sigma_a();
  }

  void move_to(const std::vector<Site>& moved) {
    upload(on_.engine.stream(), buffers_[0], moved);
    term.move_to(buffers_[0]);
  }

  double value_with(std::size_t atom, float Site::* parameter, float shift) {
    std::vector<Site> moved = sites;
    moved[atom].*parameter += shift;
    move_to(moved);
    return -term.llg().work;
  }

  /// The gradient, and then the curvature.
  std::array<std::vector<Site>, 2> derivatives() {
    move_to(sites);
    term.llg();
    term.derivatives(1, buffers_[1], buffers_[2]);
    return {download(on_.engine.stream(), buffers_[1], sites.size()),
            download(on_.engine.stream(), buffers_[2], sites.size())};
  }

  std::vector<Site> sites;
  RFactors r;

 private:
  DataPlan plan_;
  test::EngineOn on_;
  std::array<Site*, 3> buffers_;

 public:
  DataTerm term;
};

bool same_bytes(const std::vector<Site>& a, const std::vector<Site>& b) {
  return std::ranges::equal(std::as_bytes(std::span(a)), std::as_bytes(std::span(b)));
}

TEST_CASE("the data's gradient agrees with finite differences") {
  const auto [group, twin_fraction] = GENERATE(table<const char*, double>(
      {{"P 1", 0}, {"C 1 2 1", 0}, {"P 21 21 21", 0}, {"P 32 2 1", 0}, {"P 41", 0.3}, {"R 3:H", 0.5}}));
  CAPTURE(group);
  const Crystal crystal(group, 0.3, twin_fraction);
  gemmi::Structure model = *crystal.simulated.placed_model;
  // The first atom is anisotropic, and carries a hydrogen.
  std::vector<gemmi::Atom>& atoms = model.models[0].chains[0].residues[0].atoms;
  atoms[0].aniso = {0.2F, 0.5F, 0.3F, 0.1F, -0.05F, 0.12F};
  gemmi::Atom hydrogen{
      .name = "H", .element = gemmi::El::H, .pos = atoms[0].pos + gemmi::Position(0.3, 0.3, 0.3)};
  atoms.push_back(hydrogen);

  FittedTerm fitted(model, crystal.simulated.data, crystal.observations, crystal.twin);
  const std::vector<Site> gradient = fitted.derivatives()[0];
  for (const auto parameter : kParameters) {
    const float step = parameter == &Site::b ? 1 : 0.02F;
    double rms = 0;
    for (const Site& site : gradient) rms = std::hypot(rms, site.*parameter / std::sqrt(gradient.size()));
    for (const std::size_t atom : {0, 41, 102, 163}) {
      const double slope =
          (fitted.value_with(atom, parameter, step) - fitted.value_with(atom, parameter, -step)) / (2 * step);
      CHECK(gradient[atom].*parameter == Approx(slope).margin(0.02 * rms));
    }
  }
}

TEST_CASE("the data's curvature agrees with second differences, on average") {
  const auto [group, twin_fraction] =
      GENERATE(table<const char*, double>({{"C 1 2 1", 0}, {"P 21 21 21", 0}, {"P 41", 0.3}}));
  const Crystal crystal(group, 0.1, twin_fraction);
  FittedTerm fitted(*crystal.simulated.placed_model, crystal.simulated.data, crystal.observations,
                    crystal.twin);
  const std::vector<Site> curvature = fitted.derivatives()[1];
  const double middle = fitted.value_with(0, &Site::x, 0);
  std::array<double, 2> analytic{}, numeric{};
  for (std::size_t atom = 0; atom < fitted.sites.size(); atom += 12) {
    for (const auto parameter : kParameters) {
      const int kind = parameter == &Site::b ? 1 : 0;
      const float step = kind == 1 ? 3 : 0.05F;
      analytic[kind] += curvature[atom].*parameter;
      numeric[kind] += (fitted.value_with(atom, parameter, step) + fitted.value_with(atom, parameter, -step) -
                        2 * middle) /
                       (step * step);
    }
  }
  CHECK(analytic[0] == Approx(numeric[0]).epsilon(0.2));
  CHECK(analytic[1] == Approx(numeric[1]).epsilon(0.2));
}

TEST_CASE("the free reflections do not enter the gradient, or the maps") {
  const bool twinned = GENERATE(false, true);
  const Crystal crystal(twinned ? "P 41" : "P 21 21 21", 0.3, twinned ? 0.3 : 0);
  const ReflectionData& data = crystal.simulated.data;
  Observations changed = crystal.observations;
  Random random(3);
  for (std::size_t i = 0; i < data.reflections.size(); ++i) {
    if (data.reflections[i].flag != FreeFlag::Free) continue;
    const auto factor = static_cast<float>(random.uniform(0.2, 3));
    changed.values[i].f *= factor;
    changed.values[i].e *= factor;
  }
  FittedTerm first(*crystal.simulated.placed_model, data, crystal.observations, crystal.twin);
  const auto gradient = first.derivatives()[0];
  const auto map = first.term.map(MapKind::Weighted);
  FittedTerm second(*crystal.simulated.placed_model, data, changed, crystal.twin);
  CHECK(*second.r.free > *first.r.free + 0.1);
  CHECK_FALSE(same_bytes(second.derivatives()[0], gradient));

  std::ranges::copy(first.term.scales().sigma_a, second.term.scales().sigma_a);
  CHECK(same_bytes(second.derivatives()[0], gradient));
  CHECK(second.term.map(MapKind::Weighted).data == map.data);
}

TEST_CASE("the scales fit the true model, whatever the data's scale and the model's overall B") {
  Crystal crystal("P 1 21 1");
  const double scale = GENERATE(1e-8, 1e8);
  for (Reflection& reflection : crystal.simulated.data.reflections) {
    reflection.mean.value *= scale;
    reflection.mean.sigma *= scale;
  }
  const Observations observations = prepare_observations(crystal.simulated.data, crystal.threads);
  gemmi::Structure model = *crystal.simulated.structure;
  const FittedTerm exact(model, crystal.simulated.data, observations);
  for (const gemmi::CRA site : model.models[0].all()) site.atom->b_iso += 30;
  FittedTerm blurred(model, crystal.simulated.data, observations);
  CHECK(exact.r.work < 0.06);
  CHECK(blurred.r.work < exact.r.work + 0.02);
  CHECK(blurred.term.overall_b() == Approx(exact.term.overall_b() - 30).margin(2));
  CHECK(blurred.term.scales().sigma_a[3] > 0.95);
}

TEST_CASE("the difference map shows a missing atom") {
  const bool twinned = GENERATE(false, true);
  const Crystal crystal(twinned ? "P 41" : "P 41 21 2", 0.3, twinned ? 0.5 : 0);
  gemmi::Structure model = *crystal.simulated.structure;
  gemmi::Atom& missing = model.models[0].chains[0].residues[10].atoms[3];
  missing.occ = 0;
  FittedTerm fitted(model, crystal.simulated.data, crystal.observations, crystal.twin);
  const gemmi::Grid<float> map = fitted.term.map(MapKind::Difference);
  CHECK(map.tricubic_interpolation(missing.pos) > 0.9 * std::ranges::max(map.data));
}

void check_same_bits(const test::Devices& devices) {
  const Crystal crystal("P 32 2 1", 0.3, GENERATE(0.0, 0.3));
  std::optional<std::array<std::vector<Site>, 2>> expected;
  std::vector<float> expected_map;
  for (const auto& device : devices) {
    CAPTURE(device->name());
    FittedTerm fitted(*crystal.simulated.placed_model, crystal.simulated.data, crystal.observations,
                      crystal.twin, device);
    const auto found = fitted.derivatives();
    const std::vector<float> map = fitted.term.map(MapKind::Weighted).data;
    if (!expected) std::tie(expected, expected_map) = std::pair(found, map);
    CHECK((map == expected_map));
    CHECK(same_bytes(found[0], (*expected)[0]));
    CHECK(same_bytes(found[1], (*expected)[1]));
  }
}

TEST_CASE("the data's derivatives have the same bits on every CPU") { check_same_bits(test::cpus()); }
TEST_CASE("the data's derivatives have the same bits on a GPU", "[gpu]") { check_same_bits(test::gpus()); }

}  // namespace
}  // namespace sixfold::refine

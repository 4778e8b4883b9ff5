#include "sixfold/refine/rebuild.hpp"

#include <algorithm>

#include <catch2/generators/catch_generators.hpp>
#include <gemmi/calculate.hpp>
#include <gemmi/dencalc.hpp>
#include <gemmi/it92.hpp>

#include "geometry_rig.hpp"

namespace sixfold::test {
namespace {

gemmi::Grid<float> density_of(const gemmi::Structure& model) {
  gemmi::DensityCalculator<gemmi::IT92<float>, float> calculator;
  calculator.d_min = 2;
  calculator.blur = 20;
  calculator.grid.setup_from(model);
  calculator.put_model_density_on_grid(model.models[0]);
  return calculator.grid;
}

/// As with perfect phases: the truth, and half of what the model lacks.
struct IdealMaps {
  IdealMaps(const gemmi::Structure& truth, const gemmi::Structure& model)
      : density(density_of(truth)), difference(density_of(model)) {
    for (std::size_t i = 0; i < density.data.size(); ++i) {
      difference.data[i] = (density.data[i] - difference.data[i]) / 2;
    }
  }
  refine::ModelMaps maps() const { return {density, difference}; }

  gemmi::Grid<float> density;
  gemmi::Grid<float> difference;
};

gemmi::Structure true_model() {
  gemmi::Structure truth = simulated_model("P 1 21 1", {.residues = 30});
  for (const gemmi::CRA place : truth.models[0].all()) place.atom->b_iso = 15;
  return truth;
}

void turn(gemmi::Atom& atom, const gemmi::Position& from, const gemmi::Position& to, double angle_deg) {
  atom.pos = from + gemmi::Position(gemmi::rotate_about_axis(atom.pos - from, (to - from).normalized(),
                                                             gemmi::rad(angle_deg)));
}

double largest_error(const std::vector<Site>& sites, const gemmi::Structure& truth) {
  double largest = 0;
  for (const Site& site : refine::sites_of(truth)) {
    // To the nearest atom, since the two halves of a ring are alike.
    double nearest = 99;
    for (const Site& other : sites)
      nearest = std::min<double>(nearest, length(position(site) - position(other)));
    largest = std::max(largest, nearest);
  }
  return largest;
}

TEST_CASE("a wrong rotamer or peptide is listed, rebuilt and kept") {
  const gemmi::Structure truth = true_model();
  gemmi::Structure model = truth;
  std::vector<gemmi::Residue>& residues = model.models[0].chains[0].residues;
  const auto wrong =
      std::ranges::find_if(residues, [](const gemmi::Residue& r) { return r.atoms.size() >= 8; });
  REQUIRE(wrong + 1 < residues.end());
  const gemmi::Position ca = wrong->get_ca()->pos;
  const bool peptide = GENERATE(false, true);
  if (peptide) {
    for (gemmi::Atom* atom : {&wrong->atoms[2], &wrong->atoms[3], wrong[1].atoms.data()}) {
      turn(*atom, ca, wrong[1].get_ca()->pos, 170);
    }
  } else {
    for (std::size_t i = 5; i < wrong->atoms.size(); ++i) turn(wrong->atoms[i], ca, wrong->atoms[4].pos, 120);
  }
  const IdealMaps before(truth, model);
  const std::vector<refine::ResidueFit> worst = refine::worst_residues(model, before.maps(), 5);
  REQUIRE(worst.size() == 5);
  CHECK(worst[0].residue == "A/" + wrong->name + " " + wrong->seqid.str());
  CHECK(worst[0].correlation < 0.9);
  CHECK(worst[4].correlation > 0.95);

  const refine::Restraints restraints = refine::make_restraints(model, {});
  std::vector<Site> sites = restraints.sites;
  REQUIRE(largest_error(sites, truth) > 1.4);
  const std::vector<refine::Rebuilt> changes = refine::rebuild(model, restraints, before.maps(), sites);
  CHECK(changes.size() == 1);
  CHECK(largest_error(sites, truth) < 0.7);

  CHECK(refine::keep_supported(changes, IdealMaps(truth, truth).maps(), sites) == 1);
  CHECK(largest_error(sites, truth) < 0.7);
  // Had the later maps shown the first model, the change would go.
  CHECK(refine::keep_supported(changes, IdealMaps(model, truth).maps(), sites) == 0);
  CHECK(largest_error(sites, model) < 1e-4);
}

TEST_CASE("a right model is not rebuilt") {
  const gemmi::Structure truth = true_model();
  const refine::Restraints restraints = refine::make_restraints(truth, {});
  std::vector<Site> sites = shaken(restraints.sites, 0.15, 0);
  CHECK(refine::rebuild(truth, restraints, IdealMaps(truth, truth).maps(), sites).empty());
}

}  // namespace
}  // namespace sixfold::test

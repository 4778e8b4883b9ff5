// Evidence, as the cards measure it.
#include "sixfold/mr/verdict/gather.hpp"

#include <cmath>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <gemmi/model.hpp>

#include "sixfold/mr/rigid_body/fits.hpp"
#include "sixfold/mr/rigid_body/job_sizes.hpp"
#include "sixfold/mr/verdict/thresholds.hpp"
#include "sixfold/simulate/simulate.hpp"

using namespace sixfold;

namespace {

/// As if the Patterson peak had been too low to notice. Returns its vector.
gemmi::Fractional forget_tncs(Observations& observations) {
  for (Observation& observation : observations.values) {
    observation.e *= std::sqrt(observation.tau);
    observation.tau = 1;
  }
  return std::exchange(observations.statistics.tncs, std::nullopt).value().shift();
}

/// By the twofold screw axis of P 1 21 1.
Pose screw_mate(Pose pose) {
  pose.rotation = kernels::product({0, 0, 1, 0}, pose.rotation);
  pose.centre[0] = -pose.centre[0];
  pose.centre[1] += 0.5F;
  pose.centre[2] = -pose.centre[2];
  return pose;
}

}  // namespace

TEST_CASE("wrong copies that only fit a Patterson peak have a high LLG, and are not believed") {
  const SimulatedCrystal simulated =
      simulate_crystal({.space_group = "P 1 21 1",
                        .components = {{.residues = 90, .copies = 2, .unrelated = true}},
                        .d_min = 3,
                        .tncs = true});
  Hardware hardware({.device = DeviceChoice::Cpu, .threads = 1});
  Observations observations = prepare_observations(simulated.data, hardware.threads());
  const gemmi::Fractional apart = forget_tncs(observations);
  const Crystal crystal(simulated.data, observations, SpaceGroupChoice::None, 3, {});
  Bodies bodies;
  std::vector<std::string> notes;
  bodies.add(make_body(*simulated.search_models[0], "wrong.pdb", AtomChoice::Polymer, notes),
             Splitting::None);
  bodies.set_transforms(3, {});
  const Monitor monitor;
  Scheduler scheduler(
      hardware, JobKind::MolecularReplacement,
      [&](const Device& device) {
        return job_sizes(std::array{&crystal}, bodies, JobKind::MolecularReplacement, device);
      },
      monitor);
  const Scorer scorer(crystal, bodies, hardware, scheduler, 2 * bodies[0].mass.total());

  std::vector<Pose> poses(2);
  for (int axis = 0; axis < 3; ++axis) {
    poses[0].centre[axis] = 0.2F;
    poses[1].centre[axis] = static_cast<float>(0.2 + apart.at(axis));
  }
  if (GENERATE(false, true)) poses[1] = screw_mate(poses[1]);
  scorer.set_scattering_fractions(poses);
  Solution pair{{{poses[0], {}}, {poses[1], {}}}, 0};
  refine_with_all_reflections(scorer, {&pair, 1}, 20);

  const double chance = chance_llg(scorer, 0, 1);
  for (const CopyEvidence& evidence : weigh_copies(scorer, pair)) {
    CHECK(evidence.llg > llg_to_believe(chance));
    CHECK(evidence.tfz.value() < 5);
  }
}

#include "ranking.hpp"

#include <array>

#include "sixfold/mr/rigid_body/job_sizes.hpp"

namespace sixfold {

bool score_choice(const RankingSetup& setup, ModelChoice& choice) {
  const Crystal& crystal = setup.crystal;
  Hardware& hardware = setup.job.hardware;
  Bodies bodies;
  bodies.add(choice.body, Splitting::None, choice.weighting);
  if (solvent_share(bodies[0].mass, crystal.asu_volume()) < kLeastLikelySolvent / 2)
    throw InputError("too large for the cell");
  if (bodies.refinement_resolution(setup.d_min, setup.d_min) > setup.d_min)
    throw InputError("too large to screen: use `sixfold mr`");
  std::optional<Pose> fixed = setup.fixed;
  if (fixed) fixed->body = bodies.add(*setup.fixed_body, Splitting::None);
  // The search allows for an unknown error, so every model starts from the same.
  const Contents contents =
      estimate_contents({{0, {}, estimate_rms(bodies[0], 1)}}, bodies,
                        fixed ? setup.fixed_body->mass : Mass(), {}, crystal.asu_volume());
  bodies.set_transforms(setup.d_min, setup.settings.transform);
  bodies.load(0, hardware, nullptr);
  const Monitor quiet{{}, {}, {}, setup.job.monitor.cancel};
  Hardware own = hardware.for_job();
  Scheduler scheduler(
      own, JobKind::MolecularReplacement,
      [&](const Device& device) {
        return job_sizes(std::array{&crystal}, bodies, JobKind::MolecularReplacement, device);
      },
      quiet);
  const std::optional<ModelScore> score =
      score_model(Scorer(crystal, bodies, hardware, scheduler, contents.asu_mass), contents, fixed);
  if (!score) throw InputError("no placement of it packs in the cell");
  choice.row.llg = score->llg;
  choice.row.tfz = score->tfz;
  choice.row.space_group = crystal.groups()[score->group]->xhm();
  return score->stands_out;
}

}  // namespace sixfold

#include "sixfold/mr/rigid_body/scorer.hpp"

#include <algorithm>

namespace sixfold {

Scorer::Scorer(const Crystal& crystal, Bodies& bodies, Hardware& hardware, Scheduler& scheduler,
               double asu_mass)
    : crystal_(crystal),
      bodies_(bodies),
      hardware_(hardware),
      scheduler_(scheduler),
      asu_mass_(asu_mass),
      packing_(crystal, bodies) {}

Scorer Scorer::with_fixed(const Pose& fixed) const {
  Scorer scorer = *this;
  scorer.fixed_.push_back(fixed);
  scorer.packing_.add_fixed(fixed);
  scorer.fixed_llg_ = scorer.llg_of({}, 0);
  return scorer;
}

void Scorer::set_scattering_fractions(std::span<Pose> poses) const {
  double room = kMostScatteringFraction;
  for (const Pose& pose : fixed_) room -= pose.scattering_fraction;
  double mass = 0;
  for (const Pose& pose : poses) mass += bodies_[pose.body].scattering_mass();
  const double total = std::max(asu_mass_, mass / std::max(room, 0.05));
  for (Pose& pose : poses)
    pose.scattering_fraction =
        static_cast<float>(bodies_.core_share(pose.body) * bodies_[pose.body].scattering_mass() / total);
}

double Scorer::share_of_contents(const Pose& pose) const {
  return pose.scattering_fraction / bodies_.core_share(pose.body);
}

LikelihoodTarget Scorer::target(LikelihoodTarget base, int group, std::span<const Pose> fixed,
                                std::span<const Pose> moving) const {
  base.fixed = fixed_;
  base.fixed.insert(base.fixed.end(), fixed.begin(), fixed.end());
  for (const std::span<const Pose> poses : {std::span<const Pose>(base.fixed), moving}) {
    for (const Pose& pose : poses) bodies_.load(pose.body, hardware_, &scheduler_);
  }
  base.bodies = bodies_.tables();
  return group == Solution::kAnyGroup ? base : base.in_group(group);
}

void Scorer::refine(std::span<Solution> solutions, const LikelihoodTarget& base,
                    const kernels::FitOptions& options) const {
  std::vector<Fit> fits;
  std::vector<Pose> every_pose;
  for (const Solution& solution : solutions) {
    const Fit& fit = fits.emplace_back(solution.poses(), solution.group);
    every_pose.insert(every_pose.end(), fit.poses.begin(), fit.poses.end());
  }
  LikelihoodCalls(scheduler_).fit(target(base, Solution::kAnyGroup, {}, every_pose), options, fits);
  for (std::size_t i = 0; i < fits.size(); ++i) {
    solutions[i].set_poses(fits[i].poses);
    solutions[i].llg = fits[i].llg;
  }
}

double Scorer::llg_of(std::span<const Pose> poses, int group) const {
  Fit fit{fixed_, group};
  fit.poses.insert(fit.poses.end(), poses.begin(), poses.end());
  if (fit.poses.empty()) return 0;
  LikelihoodTarget all = target(crystal_.full_target(ReflectionChoice::All), Solution::kAnyGroup, {}, poses);
  all.fixed.clear();
  LikelihoodCalls(scheduler_).fit(all, {}, {&fit, 1});
  return fit.llg;
}

}  // namespace sixfold

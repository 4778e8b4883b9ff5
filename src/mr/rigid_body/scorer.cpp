#include "sixfold/mr/rigid_body/scorer.hpp"

#include <algorithm>
#include <cmath>

namespace sixfold {
namespace {

constexpr double kSameWithin = 2.5;

/// A free parameter gains ½ by chance. Each further part has seven, and must gain three times what they
/// would.
constexpr double kLlgForAPart = 10;

}  // namespace

Placement placement_of(const Pose& pose, const Bodies& bodies, const gemmi::UnitCell& cell) {
  return {&bodies[pose.body],
          {rotation_of(pose.rotation),
           cell.orth.mat.multiply(gemmi::Vec3(pose.centre[0], pose.centre[1], pose.centre[2]))}};
}

Pose pose_of(int body, const gemmi::Transform& to_crystal, const gemmi::UnitCell& cell) {
  Pose pose;
  pose.body = body;
  pose.rotation = quaternion_of(to_crystal.mat);
  const gemmi::Vec3 centre = cell.frac.mat.multiply(to_crystal.vec);
  for (int axis = 0; axis < 3; ++axis) pose.centre[axis] = static_cast<float>(centre.at(axis));
  return pose;
}

Scorer::Scorer(const Crystal& crystal, Bodies& bodies, Hardware& hardware, Scheduler& scheduler,
               double asu_mass)
    : crystal_(crystal),
      bodies_(bodies),
      hardware_(hardware),
      scheduler_(scheduler),
      asu_mass_(asu_mass),
      all_bodies_(bodies.all()),
      packing_(all_bodies_, crystal.cell()) {}

void Scorer::set_scattering_fractions(std::span<Pose> poses) const {
  double room = kMostScatteringFraction;
  for (const Pose& pose : fixed_) room -= pose.scattering_fraction;
  double mass = 0;
  for (const Pose& pose : poses) mass += bodies_[pose.body].mass.total();
  const double total = std::max(asu_mass_, mass / std::max(room, 0.05));
  for (Pose& pose : poses)
    pose.scattering_fraction = static_cast<float>(bodies_[pose.body].mass.total() / total);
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

kernels::FitOptions Scorer::fit_options(const ResolutionCut& limit, int evaluations) {
  kernels::FitOptions options;
  options.evaluations = evaluations;
  options.longest_step = static_cast<float>(0.2 * limit.d_min);
  // Interpolation makes the LLG rough on a scale that grows with the number of reflections.
  options.tolerance = 0.02F + 2e-6F * static_cast<float>(limit.reflections);
  return options;
}

void Scorer::refine(std::span<Solution> solutions, const LikelihoodTarget& base,
                    const kernels::FitOptions& options) const {
  std::vector<Fit> fits;
  std::vector<Pose> every_pose;
  for (const Solution& solution : solutions) {
    const Fit& fit = fits.emplace_back(solution.poses(), solution.group);
    every_pose.insert(every_pose.end(), fit.poses.begin(), fit.poses.end());
  }
  scheduler_.fit(target(base, Solution::kAnyGroup, {}, every_pose), options, fits);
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
  scheduler_.fit(all, {}, {&fit, 1});
  return fit.llg;
}

std::vector<Pose> Scorer::parts_of(const Pose& whole) const {
  const gemmi::Transform from_file =
      placement_of(whole, bodies_, crystal_.cell()).to_crystal.combine(bodies_[whole.body].to_body_frame);
  double mass = 0;
  for (const int body : bodies_.parts_of(whole.body)) mass += bodies_[body].mass.total();
  std::vector<Pose> parts;
  for (const int body : bodies_.parts_of(whole.body)) {
    Pose& part = parts.emplace_back(
        pose_of(body, from_file.combine(bodies_[body].to_body_frame.inverse()), crystal_.cell()));
    part.rms = whole.rms;
    part.paired = whole.paired;
    part.scattering_fraction =
        whole.scattering_fraction * static_cast<float>(bodies_[body].mass.total() / mass);
  }
  return parts;
}

bool Scorer::bend_hinges(Solution& solution) const {
  Solution bent = solution;
  for (ModelCopy& copy : bent.copies) copy.parts = parts_of(copy.pose);
  const std::size_t poses = bent.poses().size();
  if (poses == solution.copies.size() || poses + fixed_.size() > kMostPosesPerFit) return false;

  // Low resolution pulls a part in from further away, but its noise can also lead one astray; so both are
  // tried.
  std::array<Solution, 2> tries{bent, bent};
  for (const double d_min : {7.0, 4.5}) {
    const ResolutionCut limit = crystal_.limit_reaching(d_min);
    kernels::FitOptions options = fit_options(limit, 20);
    options.refine_rms = false;
    refine(std::span(tries).first(d_min > 5 ? 1 : 2), crystal_.target(limit), options);
  }
  const LikelihoodTarget all = crystal_.full_target(ReflectionChoice::All);
  Solution& best = tries[tries[0].llg > tries[1].llg ? 0 : 1];
  refine({&best, 1}, all, fit_options(all.limit, 24));
  if (best.llg < solution.llg + kLlgForAPart * static_cast<double>(poses - solution.copies.size()))
    return false;
  solution = best;
  return true;
}

double Scorer::final_fit(Solution& solution) const {
  const LikelihoodTarget work = crystal_.full_target(ReflectionChoice::WorkSet);
  kernels::FitOptions options = fit_options(work.limit, 30);
  options.longest_step = 0.1F;
  options.refine_b = true;
  const double with_all = solution.llg;
  refine({&solution, 1}, work, options);
  return std::exchange(solution.llg, with_all);
}

std::vector<Placement> Scorer::placements_with_fixed(std::span<const Pose> poses) const {
  std::vector<Placement> placements;
  placements.reserve(fixed_.size() + poses.size());
  for (const std::span<const Pose> some : {std::span<const Pose>(fixed_), poses}) {
    for (const Pose& pose : some) placements.push_back(placement_of(pose, bodies_, crystal_.cell()));
  }
  return placements;
}

double Scorer::clash_share(std::span<const Pose> poses, std::size_t first, std::size_t count,
                           int group) const {
  const std::vector<Placement> placements = placements_with_fixed(poses);
  double clashing = 0;
  double atoms = 0;
  for (std::size_t i = fixed_.size() + first; i < fixed_.size() + first + count; ++i) {
    const auto trace = static_cast<double>(placements[i].body->trace.size());
    clashing += trace * packing_.clash_share(placements, i, *crystal_.groups()[group]);
    atoms += trace;
  }
  return clashing / atoms;
}

bool Scorer::are_same(std::span<const Pose> first, std::span<const Pose> second, int group) const {
  return first.size() == second.size() &&
         same_solution(placements_with_fixed(first), placements_with_fixed(second), crystal_.cell(),
                       *crystal_.groups()[group], kSameWithin);
}

}  // namespace sixfold

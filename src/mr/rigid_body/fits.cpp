#include "sixfold/mr/rigid_body/fits.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "sixfold/mr/rigid_body/poses.hpp"

namespace sixfold {
namespace {

/// A free parameter adds ½ to the LLG by chance. Each further part has seven, and must add three times what
/// they would.
constexpr double kLlgForAPart = 10;

}  // namespace

kernels::FitOptions fit_options(const ResolutionCut& limit, int evaluations) {
  kernels::FitOptions options;
  options.evaluations = evaluations;
  options.longest_step = static_cast<float>(0.2 * limit.d_min);
  // Interpolation makes the LLG rough on a scale that grows with the number of reflections.
  options.tolerance = 0.02F + 2e-6F * static_cast<float>(limit.reflections);
  return options;
}

std::vector<std::size_t> best_first(std::span<const Fit> fits, std::size_t count) {
  std::vector<double> llgs(fits.size());
  std::ranges::transform(fits, llgs.begin(), &Fit::llg);
  return best_first(llgs, count);
}

void fit_in_heats(Scheduler& scheduler, const LikelihoodTarget& target, const Heats& heats,
                  std::span<Fit> fits) {
  constexpr std::size_t kFewestGoingOn = 16;
  LikelihoodCalls calls(scheduler);
  if (fits.size() <= 2 * kFewestGoingOn)
    return calls.fit(target, fit_options(target.limit, heats.first + heats.second), fits);
  calls.fit(target, fit_options(target.limit, heats.first), fits);
  const std::size_t count = std::max(kFewestGoingOn, fits.size() / heats.one_in);
  std::vector<std::size_t> places;
  std::vector<Fit> best;
  for (const std::size_t i : best_first(fits, fits.size())) {
    if (best.size() >= count && std::ranges::count(best, fits[i].group, &Fit::group) > 0) continue;
    places.push_back(i);
    best.push_back(fits[i]);
  }
  calls.fit(target, fit_options(target.limit, heats.second), best);
  for (std::size_t i = 0; i < best.size(); ++i) fits[places[i]] = std::move(best[i]);
}

void refine_with_all_reflections(const Scorer& scorer, std::span<Solution> solutions, int evaluations) {
  const LikelihoodTarget all = scorer.crystal().full_target(ReflectionChoice::All);
  scorer.refine(solutions, all, fit_options(all.limit, evaluations));
}

Pose refine_error(const Scorer& scorer, Pose pose) {
  scorer.set_scattering_fractions({&pose, 1});
  Solution alone = Solution::of(pose);
  const LikelihoodTarget all = scorer.crystal().full_target(ReflectionChoice::All);
  kernels::FitOptions options = fit_options(all.limit, 12);
  options.refine_position = false;
  scorer.refine({&alone, 1}, all, options);
  return alone.copies.front().pose;
}

bool bend_hinges(const Scorer& scorer, Solution& solution) {
  Solution bent = solution;
  for (ModelCopy& copy : bent.copies)
    copy.parts = parts_of(copy.pose, scorer.bodies(), scorer.crystal().cell());
  const std::size_t poses = bent.poses().size();
  if (poses == solution.copies.size() || poses + scorer.fixed().size() > kMostPosesPerFit) return false;

  // Low resolution pulls a part in from further away, but its noise can also lead one astray; so both are
  // tried.
  std::array<Solution, 2> tries{bent, bent};
  for (const double d_min : {7.0, 4.5}) {
    const ResolutionCut limit = scorer.crystal().limit_reaching(d_min);
    kernels::FitOptions options = fit_options(limit, 20);
    options.refine_rms = false;
    scorer.refine(std::span(tries).first(d_min > 5 ? 1 : 2), scorer.crystal().target(limit), options);
  }
  Solution& best = tries[tries[0].llg > tries[1].llg ? 0 : 1];
  refine_with_all_reflections(scorer, {&best, 1}, 24);
  if (best.llg < solution.llg + kLlgForAPart * static_cast<double>(poses - solution.copies.size()))
    return false;
  solution = best;
  return true;
}

double final_fit(const Scorer& scorer, Solution& solution) {
  const LikelihoodTarget work = scorer.crystal().full_target(ReflectionChoice::WorkSet);
  kernels::FitOptions options = fit_options(work.limit, 30);
  options.longest_step = 0.1F;
  options.refine_b = true;
  const double with_all = solution.llg;
  scorer.refine({&solution, 1}, work, options);
  return std::exchange(solution.llg, with_all);
}

}  // namespace sixfold

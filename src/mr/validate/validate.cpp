#include "sixfold/mr/validate/validate.hpp"

#include <algorithm>
#include <utility>

#include "sixfold/mr/rigid_body/fits.hpp"
#include "sixfold/mr/rigid_body/poses.hpp"
#include "sixfold/mr/verdict/gather.hpp"

namespace sixfold {
namespace {

constexpr int kNullFits = 9;

/// The model's own fit comes first. In P1 every position is as good as any other, so there the orientation is
/// wrong.
std::vector<Solution> ten_starts(const GivenPlacement& trial) {
  std::vector<Solution> starts{Solution::of(trial.start)};
  for (int i = 0; i < kNullFits; ++i) {
    Random random(2, i);
    Pose pose = trial.start;
    for (float& x : pose.centre) x = static_cast<float>(random.uniform());
    if (trial.scorer->crystal().operators() == 1) pose.rotation = random_orientation(random);
    starts.push_back(Solution::of(pose));
  }
  return starts;
}

void fit_from_low_resolution(const Scorer& scorer, std::span<Solution> solutions) {
  const Crystal& crystal = scorer.crystal();
  for (const double d_min : {7.0, 4.5, 3.0}) {
    const ResolutionCut limit = crystal.limit_reaching(d_min);
    // The model is taken to be as far off as each stage can pull it in from.
    kernels::FitOptions options = fit_options(limit, 12);
    options.refine_rms = false;
    for (Solution& solution : solutions) solution.copies[0].pose.rms = static_cast<float>(0.2 * limit.d_min);
    scorer.refine(solutions, crystal.target(limit), options);
  }
  refine_with_all_reflections(scorer, solutions, 14);
}

std::shared_ptr<const SearchStep> record_of(const Scorer& scorer, const Solution& own,
                                            std::span<const Solution> peaks) {
  const ResolutionCut& limit = scorer.crystal().table().limits.back();
  SearchStep step{scorer.bodies()[own.copies[0].pose.body].model, "validation", limit.d_min,
                  static_cast<std::size_t>(limit.reflections), 1};
  for (const Solution& peak : peaks)
    step.translation_peaks.push_back(describe_peak(peak.copies[0].pose, scorer.bodies(),
                                                   *scorer.crystal().groups()[peak.group], peak.llg));
  return std::make_shared<const SearchStep>(std::move(step));
}

bool is_same_place(const Scorer& scorer, const Solution& own, const Solution& other) {
  return other.group == own.group &&
         scorer.packing().are_same(other.whole_poses(), own.whole_poses(), own.group);
}

/// Of `peaks`, which are best first: the best in each space group, other than the model's own place.
std::vector<Solution> rivals_among(const Scorer& scorer, const Solution& own,
                                   std::span<const Solution> peaks) {
  std::vector<Solution> rivals;
  for (const Solution& peak : peaks) {
    if (std::ranges::count(rivals, peak.group, &Solution::group) == 0 && !is_same_place(scorer, own, peak))
      rivals.push_back(peak);
  }
  return rivals;
}

/// Each test of the chains is dear, and is made only if the model as a whole is believed.
ValidationFinding judge_with_chains(const Scorer& scorer, const Solution& own, ValidationEvidence evidence) {
  if (judge(evidence).verdict == Verdict::Solved) evidence.chains = weigh_chains(scorer, own);
  if (judge(evidence).verdict <= Verdict::Partial) evidence.moved_chains = move_chains(scorer, own);
  return judge(std::move(evidence));
}

JudgedSolution validate_in_one_indexing(const GivenPlacement& trial) {
  const Scorer& scorer = *trial.scorer;
  const Crystal& crystal = scorer.crystal();
  std::vector<Solution> fits = ten_starts(trial);
  fit_from_low_resolution(scorer, fits);
  JudgedSolution judged{.solution = fits.front()};
  Solution& own = judged.solution;
  ValidationEvidence evidence;
  evidence.rigid_llg = own.llg;
  for (const Solution& null : std::span(fits).subspan(1)) {
    if (is_same_place(scorer, own, null)) continue;  // In a small cell, a wrong start can slide home.
    judged.null_distribution.refined_fits.push_back(null.llg);
    evidence.best_null_llg = std::max(evidence.best_null_llg, null.llg);
  }
  const std::vector<Solution> peaks = peaks_in_every_group(scorer, own.whole_poses());
  own.steps = {record_of(scorer, own, peaks)};
  const std::vector<Solution> rivals = rivals_among(scorer, own, peaks);
  if (!rivals.empty()) evidence.rival = as_rival(crystal, rivals.front(), own.group);

  bend_hinges(scorer, own);
  evidence.copies = weigh_copies(scorer, own);
  evidence.llg = own.llg;
  evidence.chance_llg = chance_llg(scorer, trial.start.body, 1);
  evidence.expected_llg = crystal.expected_llg({}, {&trial.start, 1}, crystal.table().limits.back());
  judged.null_distribution.llg = own.llg;
  judged.null_distribution.random_translations = evidence.copies.front().null_llgs;
  judged.finding = judge_with_chains(scorer, own, std::move(evidence));

  using enum Alternative::Kind;
  judged.alternatives.push_back({AsGiven, crystal.groups()[own.group]->xhm(), trial.indexing, own.llg, true});
  for (const Solution& rival : rivals) {
    judged.alternatives.push_back({rival.group == own.group ? NextPosition : BestInSpaceGroup,
                                   crystal.groups()[rival.group]->xhm(), trial.indexing, rival.llg});
  }
  judged.final_llg = final_fit(scorer, own);
  return judged;
}

}  // namespace

Validation validate_model(std::span<const GivenPlacement> trials) {
  trials.front().scorer->scheduler().set_step("rigid-body fits");
  std::vector<double> llg_of_trial(trials.size());
  for (std::size_t i = 0; i < trials.size() && trials.size() > 1; ++i) {
    Solution own = Solution::of(trials[i].start);
    fit_from_low_resolution(*trials[i].scorer, {&own, 1});
    llg_of_trial[i] = own.llg;
  }
  const std::size_t best = best_first(llg_of_trial, 1).front();
  Validation validation{validate_in_one_indexing(trials[best]), best};
  std::vector<Alternative>& alternatives = validation.judged.alternatives;
  const std::string group = trials[best].scorer->crystal().groups().front()->xhm();
  for (std::size_t i = 0; i < trials.size(); ++i) {
    if (i != best)
      alternatives.push_back({Alternative::Kind::OtherIndexing, group, trials[i].indexing, llg_of_trial[i]});
  }
  std::ranges::stable_sort(alternatives, std::greater(), &Alternative::llg);
  return validation;
}

}  // namespace sixfold

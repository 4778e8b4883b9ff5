#include "sixfold/mr/validate/validate.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/ranges.h>

#include "sixfold/mr/verdict/gather.hpp"

namespace sixfold {
namespace {

constexpr int kNullFits = 9;

Solution alone(const Pose& pose) { return {{{pose, {}}}, 0}; }

/// The model's own fit comes first. In P1 every position is as good as any other, so there the orientation is
/// wrong.
std::vector<Solution> ten_starts(const Trial& trial) {
  std::vector<Solution> starts{alone(trial.start)};
  for (int i = 0; i < kNullFits; ++i) {
    Random random(2, i);
    Pose pose = trial.start;
    for (float& x : pose.centre) x = static_cast<float>(random.uniform());
    if (trial.scorer->crystal().operators() == 1) pose.rotation = random_orientation(random);
    starts.push_back(alone(pose));
  }
  return starts;
}

void fit_from_low_resolution(const Scorer& scorer, std::span<Solution> solutions) {
  const Crystal& crystal = scorer.crystal();
  for (const double d_min : {7.0, 4.5, 3.0}) {
    const ResolutionCut limit = crystal.limit_reaching(d_min);
    // The model is taken to be as far off as each stage can pull it in from.
    kernels::FitOptions options = Scorer::fit_options(limit, 12);
    options.refine_rms = false;
    for (Solution& solution : solutions) solution.copies[0].pose.rms = static_cast<float>(0.2 * limit.d_min);
    scorer.refine(solutions, crystal.target(limit), options);
  }
  const LikelihoodTarget all = crystal.full_target(ReflectionChoice::All);
  scorer.refine(solutions, all, Scorer::fit_options(all.limit, 14));
}

/// Those that add nothing to the LLG of the others.
std::vector<std::string> idle_chains(const Scorer& scorer, const Solution& solution) {
  const ModelCopy& model = solution.copies.front();
  std::vector<std::string> idle;
  for (std::size_t i = 0; i < model.parts.size(); ++i) {
    if (model.parts[i].scattering_fraction < kShareOfALargeChain * model.pose.scattering_fraction) continue;
    std::vector<Pose> others = model.parts;
    others.erase(others.begin() + static_cast<std::ptrdiff_t>(i));
    if (solution.llg - scorer.llg_of(others, 0) < lead_to_believe(0))
      idle.push_back(scorer.bodies()[model.parts[i].body].part);
  }
  return idle;
}

std::shared_ptr<const SearchStep> record_of(const Scorer& scorer, const Solution& own,
                                            std::span<const Solution> peaks) {
  const ResolutionCut& limit = scorer.crystal().table().limits.back();
  SearchStep step{scorer.bodies()[own.copies[0].pose.body].model, "validation", limit.d_min,
                  static_cast<std::size_t>(limit.reflections), 1};
  for (const Solution& peak : peaks)
    step.translation_peaks.push_back(describe_peak(scorer, peak.copies[0].pose, peak.group, peak.llg));
  return std::make_shared<const SearchStep>(std::move(step));
}

struct Findings {
  double rigid_llg;
  double best_null;
  std::optional<Solution> rival;
};

void give_verdict(const Scorer& scorer, const Findings& findings, Answer& answer) {
  const CopyEvidence& evidence = answer.evidence.front();
  const double chance = chance_llg(scorer, answer.solution.copies[0].pose.body, 1);
  const double lead = lead_to_believe(findings.rigid_llg);
  const std::string llgs =
      fmt::format("{:.0f}{}", answer.solution.llg,
                  evidence.tfz ? fmt::format(" with a TFZ of {:.1f}", *evidence.tfz) : "");
  const Solution* rival = findings.rival ? &*findings.rival : nullptr;
  const std::string where = rival == nullptr    ? ""
                            : rival->group == 0 ? "at another position"
                                                : "in " + scorer.crystal().groups()[rival->group]->xhm();
  const auto say = [&](Verdict verdict, std::string reason, const char* next_step) {
    answer.verdict = verdict;
    answer.reason = std::move(reason);
    answer.next_step = next_step;
  };
  const char* const search = "Place the model by molecular replacement, with `sixfold mr` or `sixfold run`.";

  if (rival != nullptr && rival->llg > std::max(findings.rigid_llg + lead, llg_to_believe(chance))) {
    say(Verdict::NoSolution,
        fmt::format("The model gains {:.0f} where it stands, but {:.0f} {}.", findings.rigid_llg, rival->llg,
                    where),
        search);
  } else if (evidence.net_llg < chance || findings.rigid_llg < findings.best_null + lead_to_believe(0)) {
    say(Verdict::NoSolution,
        fmt::format("The model does not fit these data: it gains {:.0f} where it stands, and up to {:.0f} in "
                    "wrong positions.",
                    answer.solution.llg, findings.best_null),
        search);
  } else if (rival != nullptr && rival->llg > findings.rigid_llg - lead) {
    say(Verdict::Uncertain,
        fmt::format("The model gains {:.0f} where it stands, and about as much, {:.0f}, {}.",
                    findings.rigid_llg, rival->llg, where),
        search);
  } else if (evidence.clash_share > kMostClashOfASolution) {
    say(Verdict::Uncertain,
        fmt::format("The model gains {}, but {:.0f}% of its trace clashes with its neighbours.", llgs,
                    100 * evidence.clash_share),
        search);
  } else if (!is_believed(evidence, chance) || findings.rigid_llg < findings.best_null + lead) {
    say(Verdict::Uncertain,
        fmt::format("The model's gain of {} is too weak to believe; wrong positions gain up to {:.0f}.", llgs,
                    findings.best_null),
        search);
  } else if (const auto idle = idle_chains(scorer, answer.solution); !idle.empty()) {
    say(Verdict::Partial,
        fmt::format("The model gains {}, but the data do not support chain {}.", llgs, fmt::join(idle, ", ")),
        "Give the other chains as --fixed to `sixfold mr`, and search for that one.");
  } else if (const auto misplaced = find_misplaced_chain(scorer, answer.solution)) {
    say(Verdict::Partial,
        fmt::format("The model gains {}, but chain {} fits better apart from the rest.", llgs, *misplaced),
        search);
  } else {
    say(Verdict::Solved,
        fmt::format(
            "The model fits: it gains {}, against at most {:.0f} in any other position or space group.", llgs,
            std::max(findings.best_null, rival != nullptr ? rival->llg : 0)),
        "Look at the difference map, and refine the model.");
  }
}

}  // namespace

Validation validate_model(std::span<const Trial> trials) {
  Validation validation;
  Answer& answer = validation.answer;
  trials.front().scorer->scheduler().set_step("rigid-body fits");
  std::vector<double> llg_of_trial(trials.size());
  for (std::size_t i = 0; i < trials.size() && trials.size() > 1; ++i) {
    Solution own = alone(trials[i].start);
    fit_from_low_resolution(*trials[i].scorer, {&own, 1});
    llg_of_trial[i] = own.llg;
  }
  validation.trial = best_first(llg_of_trial, 1).front();
  const Trial& trial = trials[validation.trial];
  const Scorer& scorer = *trial.scorer;
  const auto group_name = [&](int group) { return scorer.crystal().groups()[group]->xhm(); };

  std::vector<Solution> fits = ten_starts(trial);
  fit_from_low_resolution(scorer, fits);
  Solution& own = answer.solution = fits.front();
  const auto is_own = [&](const Solution& other) {
    return other.group == 0 && scorer.are_same(other.whole_poses(), own.whole_poses(), 0);
  };
  Findings findings{own.llg, 0, {}};
  for (const Solution& null : std::span(fits).subspan(1)) {
    if (is_own(null)) continue;  // In a small cell, a wrong start can slide home.
    answer.null_distribution.refined_fits.push_back(null.llg);
    findings.best_null = std::max(findings.best_null, null.llg);
  }

  std::vector<Alternative> others;
  std::vector<bool> listed(scorer.crystal().groups().size());
  const std::vector<Solution> peaks = peaks_in_every_group(scorer, own.whole_poses());
  own.steps = {record_of(scorer, own, peaks)};
  for (const Solution& peak : peaks) {
    if (is_own(peak) || listed[peak.group]) continue;
    listed[peak.group] = true;
    if (!findings.rival) findings.rival = peak;
    others.push_back({peak.group == 0 ? "next position" : "best in this space group", group_name(peak.group),
                      trial.indexing, peak.llg});
  }
  for (std::size_t i = 0; i < trials.size(); ++i) {
    if (i != validation.trial)
      others.push_back({"other indexing", group_name(0), trials[i].indexing, llg_of_trial[i]});
  }
  scorer.bend_hinges(own);
  answer.evidence = scorer.weigh(own);
  give_verdict(scorer, findings, answer);

  answer.alternatives = {{"the model as it stands", group_name(0), trial.indexing, own.llg, true}};
  answer.alternatives.insert(answer.alternatives.end(), others.begin(), others.end());
  std::ranges::stable_sort(answer.alternatives, std::greater(), &Alternative::llg);
  answer.null_distribution.llg = own.llg;
  answer.null_distribution.random_translations = answer.evidence.front().null_llgs;
  answer.expected_llg =
      scorer.crystal().expected_llg({}, {&trial.start, 1}, scorer.crystal().table().limits.back());
  answer.final_llg = scorer.final_fit(own);
  return validation;
}

}  // namespace sixfold

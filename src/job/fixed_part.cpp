#include "fixed_part.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "routes.hpp"
#include "sixfold/mr/verdict/gather.hpp"

namespace sixfold {
namespace {

/// With nothing refined, the indexing in which a placed model has the lowest R.
const Indexing& indexing_of_lowest_r(std::span<const Indexing> indexings, const ModelFile& file,
                                     const Body& body, const Result& result, ThreadPool& threads) {
  if (indexings.size() == 1) return indexings.front();
  std::vector<double> r_work;
  for (const Indexing& indexing : indexings) {
    ReflectionData data = result.data;
    Observations observations = result.observations;
    reindex(data, observations, indexing, *file.space_group);
    for (Reflection& reflection : data.reflections) reflection.flag = FreeFlag::Work;
    gemmi::Transform to_crystal = body.to_body_frame.inverse();
    to_crystal.vec = data.cell.orth.mat.multiply(file.cell.frac.mat.multiply(to_crystal.vec));
    const PlacedBody placed{{&body, to_crystal}};
    const Assembly model = assemble({&placed, 1}, data.cell, *file.space_group);
    r_work.push_back(scale_model(*model.structure, data, observations, threads).r_work.value_or(1));
  }
  return indexings[std::ranges::min_element(r_work) - r_work.begin()];
}

/// In the wrong hand, or on a wrong position, a part still gains from its orientation and from half of the
/// operators.
std::optional<Solution> find_better_place(const Scorer& scorer, const Pose& fixed) {
  Solution own{{{fixed, {}}}, 0};
  const LikelihoodTarget all = scorer.crystal().full_target(ReflectionChoice::All);
  scorer.refine({&own, 1}, all, Scorer::fit_options(all.limit, 12));
  const std::vector<Solution> peaks = peaks_in_every_group(scorer, own.whole_poses());
  const double bar =
      std::max(own.llg + lead_to_believe(own.llg), llg_to_believe(chance_llg(scorer, fixed.body, 1)));
  return !peaks.empty() && peaks.front().llg > bar ? std::optional(peaks.front()) : std::nullopt;
}

}  // namespace

void adopt_fixed_frame(const ModelFile& fixed, const Body& body, Result& result, ThreadPool& threads) {
  if (fixed.space_group == nullptr) return;
  const std::vector<Indexing> indexings = indexings_that_fit(fixed, result.data);
  if (indexings.empty()) {
    const auto describe = [](const gemmi::UnitCell& c, const gemmi::SpaceGroup& group) {
      return fmt::format("{:.1f} {:.1f} {:.1f} {:.0f} {:.0f} {:.0f}, {}", c.a, c.b, c.c, c.alpha, c.beta,
                         c.gamma, group.xhm());
    };
    throw InputError(fmt::format(
        "{}: the --fixed part is in another cell ({}) than the data ({}); give it as a --model instead",
        fixed.name, describe(fixed.cell, *fixed.space_group),
        describe(result.data.cell, *result.data.space_group)));
  }
  const Indexing& indexing = indexing_of_lowest_r(indexings, fixed, body, result, threads);
  reindex(result.data, result.observations, indexing, *fixed.space_group);
  result.reindex = indexing.name();
}

Pose refine_error(const Scorer& scorer, Pose fixed) {
  scorer.set_scattering_fractions({&fixed, 1});
  Solution alone{{{fixed, {}}}, 0};
  const LikelihoodTarget all = scorer.crystal().full_target(ReflectionChoice::All);
  kernels::FitOptions options = Scorer::fit_options(all.limit, 12);
  options.refine_position = false;
  scorer.refine({&alone, 1}, all, options);
  return alone.copies.front().pose;
}

void doubt_fixed_part(Scorer& scorer, Answer& answer) {
  // Its place was given and not searched for, so it need not beat the best of many trials.
  constexpr double kLeastFixedTfz = 4;
  if (answer.solution.copies.empty()) return;
  const Pose fixed = scorer.fixed().front();
  scorer.set_fixed({});
  Solution all = answer.solution;
  all.copies.insert(all.copies.begin(), {fixed, {}});
  all.llg = scorer.llg_of(all.poses(), all.group);
  const CopyEvidence evidence = scorer.weigh(all).front();
  const std::optional<Solution> better = find_better_place(scorer, fixed);
  scorer.set_fixed({fixed});
  if (better) {
    answer.verdict = std::max(answer.verdict, Verdict::Uncertain);
    answer.reason = fmt::format("The --fixed part, {}, fits better {} {} than where it was given.",
                                scorer.bodies()[fixed.body].model, better->group == 0 ? "elsewhere in" : "in",
                                scorer.crystal().groups()[better->group]->xhm());
    answer.next_step = "Give the fixed part as a --model instead.";
    return;
  }
  if (evidence.net_llg >= lead_to_believe(0) && evidence.tfz.value_or(kLeastFixedTfz) >= kLeastFixedTfz)
    return;

  answer.verdict = std::max(answer.verdict, Verdict::Partial);
  answer.reason += fmt::format(" The data do not support the --fixed part, {}: it adds {:.0f} to the gain.",
                               scorer.bodies()[fixed.body].model, evidence.net_llg);
  answer.next_step = "Give the fixed part as a --model instead, or leave it out.";
}

}  // namespace sixfold

#include "fixed_part.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "routes.hpp"
#include "sixfold/mr/verdict/evidence.hpp"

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
std::optional<Solution> find_better_place(const Workbench& bench, const Pose& fixed) {
  Solution own{{{fixed, {}}}, 0};
  const LikelihoodTarget all = bench.crystal().full_target(ReflectionChoice::All);
  bench.refine({&own, 1}, all, Workbench::fit_options(all.limit, 12));
  const std::vector<Solution> peaks = peaks_in_every_group(bench, own.whole_poses());
  const double bar =
      std::max(own.llg + lead_to_believe(own.llg), llg_to_believe(chance_llg(bench, fixed.body, 1)));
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

Pose refine_error(const Workbench& bench, Pose fixed) {
  bench.set_scattering_fractions({&fixed, 1});
  Solution alone{{{fixed, {}}}, 0};
  const LikelihoodTarget all = bench.crystal().full_target(ReflectionChoice::All);
  kernels::FitOptions options = Workbench::fit_options(all.limit, 12);
  options.refine_position = false;
  bench.refine({&alone, 1}, all, options);
  return alone.copies.front().pose;
}

void doubt_fixed_part(Workbench& bench, Answer& answer) {
  // Its place was given and not searched for, so it need not beat the best of many trials.
  constexpr double kLeastFixedTfz = 4;
  if (answer.solution.copies.empty()) return;
  const Pose fixed = bench.fixed().front();
  bench.set_fixed({});
  Solution all = answer.solution;
  all.copies.insert(all.copies.begin(), {fixed, {}});
  all.llg = bench.llg_of(all.poses(), all.group);
  const CopyEvidence evidence = bench.weigh(all).front();
  const std::optional<Solution> better = find_better_place(bench, fixed);
  bench.set_fixed({fixed});
  if (better) {
    answer.verdict = std::max(answer.verdict, Verdict::Uncertain);
    answer.reason = fmt::format("The --fixed part, {}, fits better {} {} than where it was given.",
                                bench.bodies()[fixed.body].model, better->group == 0 ? "elsewhere in" : "in",
                                bench.crystal().groups()[better->group]->xhm());
    answer.next_step = "Give the fixed part as a --model instead.";
    return;
  }
  if (evidence.excess >= lead_to_believe(0) && evidence.tfz.value_or(kLeastFixedTfz) >= kLeastFixedTfz)
    return;

  answer.verdict = std::max(answer.verdict, Verdict::Partial);
  answer.reason += fmt::format(" The data do not support the --fixed part, {}: it adds {:.0f} to the gain.",
                               bench.bodies()[fixed.body].model, evidence.excess);
  answer.next_step = "Give the fixed part as a --model instead, or leave it out.";
}

}  // namespace sixfold

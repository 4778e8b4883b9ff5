#include "placer.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "sixfold/mr/rigid_body/fits.hpp"
#include "sixfold/mr/rigid_body/poses.hpp"
#include "sixfold/mr/search/ncs.hpp"
#include "tncs_patterns.hpp"

namespace sixfold {
namespace {

constexpr int kPeaksPerMap = 4;
/// Loops of a right model may clash, and it is only marked down for that; past the last figure it is dropped.
constexpr double kFreeClash = 0.05;
constexpr double kMostClash = 0.35;
/// A grid point misses a pose by about this share of the resolution, which adds to the model's error.
constexpr double kGridErrorPerResolution = 0.2;
constexpr double kSecondsWorthAWarning = 2;
constexpr std::size_t kTranslationsReported = 20;
constexpr std::size_t kOrientationsRemembered = 8;
constexpr std::size_t kMostProposedByNcs = 8;
/// Copies of a model have much the same error, and one that adds this much has measured it.
constexpr double kLlgThatMeasuresRms = 60;
/// The expected LLG of a rotation function whose right peak is 6 deviations high.
constexpr double kClearRotationLlg = 18;

constexpr Heats kCandidateHeats{3, 7, 5};
constexpr Heats kFinalistHeats{2, 12, 8};

/// The error of a copy of `body` among `placed`, if they are strong enough to tell; or else `estimate`.
double measured_rms(const Solution& placed, int body, double estimate) {
  for (const ModelCopy& copy : placed.copies) {
    if (copy.pose.body == body && placed.last_llg > kLlgThatMeasuresRms) estimate = copy.pose.rms;
  }
  return estimate;
}

}  // namespace

double penalised_llg_of(double added_llg, double clash_share) {
  return added_llg - std::max(added_llg, 0.0) *
                         std::clamp((clash_share - kFreeClash) / (kMostClash - kFreeClash), 0.0, 1.0);
}

double expected_llg_of(const Scorer& scorer, int body, double rms) {
  std::vector<Pose> poses{{.rms = static_cast<float>(rms), .body = body}};
  scorer.set_scattering_fractions(poses);
  return scorer.crystal().expected_llg({}, poses, scorer.crystal().table().limits.back());
}

bool is_faint(const Scorer& scorer, const Solution& placed, const Component& component) {
  const double rms = measured_rms(placed, component.body, component.rms);
  // A model with no known error is taken to be good, and a weak copy shows that it is not.
  const double alone = std::min(expected_llg_of(scorer, component.body, rms), placed.last_llg);
  return alone < kClearRotationLlg * scorer.crystal().operators();
}

struct Placer::Step {
  const Effort& effort;
  int group;
  std::vector<Pose> fixed;  ///< The copies placed so far, without the scorer's fixed part.
  std::vector<Pose> moving;
  std::vector<TncsPattern> patterns;  ///< Of the moving copies.
  LikelihoodTarget target;
  bool by_ncs = false;  ///< Whether the fixed copies propose orientations and poses too.

  int group_of(const Fit& fit) const { return group == Solution::kAnyGroup ? fit.group : group; }
  std::vector<Pose> with_fixed(const Fit& fit) const {
    std::vector<Pose> poses = fixed;
    poses.insert(poses.end(), fit.poses.begin(), fit.poses.end());
    return poses;
  }
};

ResolutionCut Placer::choose_limit(const Step& step) const {
  const Crystal& crystal = scorer_.crystal();
  ResolutionCut limit = crystal.search_limit(step.target.fixed, step.moving, step.effort.llg_wanted);
  if (!step.effort.every_orientation || !step.fixed.empty()) return limit;
  const std::span<const ResolutionCut> limits = crystal.search_limits();
  for (auto lower = limits.rbegin(); lower != limits.rend(); ++lower) {
    if (lower->rows > limit.rows) continue;
    limit = *lower;
    SceneShape scene = shape_of(step.target);
    scene.rows = limit.rows;
    const double maps =
        crystal.point_group().grid_size(rotation_step(scorer_.bodies()[step.moving[0].body], limit.d_min)) *
        static_cast<double>(step.patterns.size());
    const TranslationSearch search{crystal.map_grid(scene.fixed > 0, limit),
                                   static_cast<int>(step.moving.size()), kPeaksPerMap};
    if (maps * translation_cost(scene, search, step.target.groups) <= kFullSearchBudget) break;
  }
  return limit;
}

std::vector<Pose> Placer::items_of(const Step& step, std::span<const Quaternion> orientations) const {
  Pose pose = step.moving.front();
  pose.rms = static_cast<float>(std::hypot(pose.rms, kGridErrorPerResolution * step.target.limit.d_min));
  std::vector<Pose> items;
  items.reserve(orientations.size() * step.patterns.size() * step.moving.size());
  for (const Quaternion& orientation : orientations) {
    pose.rotation = orientation;
    for (const TncsPattern& pattern : step.patterns) {
      for (const gemmi::Vec3& offset : pattern) {
        for (int axis = 0; axis < 3; ++axis) pose.centre[axis] = static_cast<float>(offset.at(axis));
        items.push_back(pose);
      }
    }
  }
  return items;
}

double Placer::clash_share(const Step& step, const Fit& fit) const {
  return scorer_.packing().clash_share(step.with_fixed(fit), step.fixed.size(), fit.poses.size(),
                                       step.group_of(fit));
}

std::vector<Fit> Placer::best_that_pack(const Step& step, std::span<const Pose> items,
                                        std::span<const TranslationPeakFound> peaks,
                                        std::size_t count) const {
  constexpr std::size_t kMostTriedForEach = 40;
  std::vector<double> llgs(peaks.size());
  std::ranges::transform(peaks, llgs.begin(),
                         [](const auto& peak) { return peak.found() ? peak.llg : -INFINITY; });
  std::vector<std::size_t> order = best_first(llgs, count * kMostTriedForEach);
  std::erase_if(order, [&](std::size_t i) { return !peaks[i].found(); });
  const auto fit_of = [&](std::size_t peak) {
    const std::size_t map = peak / kPeaksPerMap;
    Fit fit{step.moving, static_cast<int>(map % step.target.groups), peaks[peak].llg};
    for (std::size_t p = 0; p < fit.poses.size(); ++p) {
      const Pose& item = items[map / step.target.groups * fit.poses.size() + p];
      fit.poses[p].rotation = item.rotation;
      for (int axis = 0; axis < 3; ++axis)
        fit.poses[p].centre[axis] = item.centre[axis] + peaks[peak].shift.by[axis];
    }
    return fit;
  };

  std::vector<Fit> kept;
  for (std::size_t begin = 0; begin < order.size() && kept.size() < count; begin += 2 * count) {
    std::vector<Fit> fits(std::min(2 * count, order.size() - begin));
    scorer_.threads().for_ranges(fits.size(), 4, [&](std::size_t first, std::size_t end) {
      for (std::size_t i = first; i < end; ++i) {
        Fit fit = fit_of(order[begin + i]);
        if (clash_share(step, fit) < kMostClash) fits[i] = std::move(fit);
      }
    });
    for (Fit& fit : fits) {
      if (!fit.poses.empty() && kept.size() < count) kept.push_back(std::move(fit));
    }
  }
  // Every space group is given a candidate, so that all can be ranked.
  for (int group = 0; group < step.target.groups && !kept.empty(); ++group) {
    if (std::ranges::count(kept, group, &Fit::group) > 0) continue;
    std::vector<double> in_group = llgs;
    for (std::size_t peak = 0; peak < llgs.size(); ++peak) {
      if (static_cast<int>(peak / kPeaksPerMap % step.target.groups) != group) in_group[peak] = -INFINITY;
    }
    std::vector<std::size_t> best = best_first(in_group, kMostTriedForEach);
    std::erase_if(best, [&](std::size_t peak) { return std::isinf(in_group[peak]); });
    const auto packs = std::ranges::find_if(
        best, [&](std::size_t peak) { return clash_share(step, fit_of(peak)) < kMostClash; });
    if (!best.empty()) kept.push_back(fit_of(packs != best.end() ? *packs : best.front()));
  }
  // The best placement is written whatever the verdict, so a first copy is placed even if nothing packs.
  if (kept.empty() && !order.empty() && step.fixed.empty()) kept.push_back(fit_of(order.front()));
  return kept;
}

std::vector<Fit> Placer::find_candidates(const Step& step, SearchStep& record) {
  Scheduler& scheduler = scorer_.scheduler();
  const LikelihoodTarget& target = step.target;
  const SceneShape scene = shape_of(target);
  const Body& body = scorer_.bodies()[step.moving[0].body];
  const TranslationSearch search{scorer_.crystal().map_grid(scene.fixed > 0, target.limit),
                                 static_cast<int>(step.moving.size()), kPeaksPerMap};
  const double cost =
      translation_cost(scene, search, target.groups) * static_cast<double>(step.patterns.size());
  const double grid_size = scorer_.crystal().point_group().grid_size(rotation_step(body, target.limit.d_min));
  std::size_t wanted = step.effort.orientations.at(cost);
  if (step.effort.every_orientation && step.fixed.empty()) {
    wanted = std::max(kDeep.orientations.most,
                      static_cast<std::size_t>(grid_size * share_worth_translating(scene.operators)));
  }
  const double fit_work = fit_cost(scene, search.poses_per_item, 10);
  const std::size_t candidates = step.effort.candidates.at(fit_work);
  const double seconds = scheduler.seconds_for(
      std::min(static_cast<double>(wanted), grid_size) * cost + static_cast<double>(candidates) * fit_work +
      (step.effort.fast_rotation ? 0 : grid_size * scene.rows * scene.operators));
  if (seconds > kSecondsWorthAWarning) {
    monitor_.message(fmt::format("{} search for copy {} at {:.1f} Å: about {:.0f} s", step.effort.name,
                                 step.fixed.size() + 1, target.limit.d_min, seconds));
  }

  // To the rotation function, parallel copies are one body with all their scattering.
  Pose model = items_of(step, std::array<Quaternion, 1>{}).front();
  model.scattering_fraction *= static_cast<float>(step.moving.size());
  scheduler.set_step("rotation function");
  std::vector<Quaternion> orientations = nominator_.nominate(target, model, step.effort, wanted, record);
  if (step.by_ncs)
    std::ranges::copy(nominator_.nominate_by_ncs(target, model, step.fixed),
                      std::back_inserter(orientations));
  record.orientations_translated = orientations.size();
  const std::vector<Pose> items = items_of(step, orientations);
  scheduler.set_step("translation function");
  const std::vector<TranslationPeakFound> peaks = LikelihoodCalls(scheduler).translate(target, search, items);
  std::vector<Fit> fits =
      best_that_pack(step, items, peaks, out_of_time() ? kQuick.candidates.least : candidates);

  for (const Fit& fit : std::span(fits).first(std::min(fits.size(), kTranslationsReported)))
    record.translation_peaks.push_back(describe_peak(
        fit.poses[0], scorer_.bodies(), *scorer_.crystal().groups()[step.group_of(fit)], fit.llg));
  return fits;
}

/// The best that pack, of the poses that repeat a contact among the fixed copies.
std::vector<Fit> Placer::proposed_by_ncs(const Step& step) const {
  const Pose blurred = items_of(step, std::array<Quaternion, 1>{}).front();
  std::vector<Fit> fits;
  for (const Pose& pose : poses_by_ncs(scorer_.crystal(), scorer_.bodies(), step.group, step.fixed, blurred))
    fits.push_back({{pose}, 0, -INFINITY});
  LikelihoodCalls(scorer_.scheduler()).fit(step.target, {}, fits);
  std::vector<Fit> kept;
  for (const std::size_t i : best_first(fits, 4 * kMostProposedByNcs)) {
    fits[i].poses[0].rms = step.moving[0].rms;
    if (kept.size() < kMostProposedByNcs && std::isfinite(fits[i].llg) &&
        clash_share(step, fits[i]) < kMostClash)
      kept.push_back(std::move(fits[i]));
  }
  return kept;
}

std::vector<Fit> Placer::distinct_best(const Step& step, std::span<const Fit> fits, std::size_t count) const {
  const Body& body = scorer_.bodies()[step.moving[0].body];
  const double angle = 4 / std::max(body.spread.length(), 4.0);
  std::vector<Fit> kept;
  for (const std::size_t i : best_first(fits, fits.size())) {
    if (kept.size() >= count && std::ranges::count(kept, fits[i].group, &Fit::group) > 0) continue;
    const auto is_same = [&](const Fit& better) {
      return better.group == fits[i].group &&
             (!body.symmetries.empty() || scorer_.crystal().point_group().are_near(
                                              better.poses[0].rotation, fits[i].poses[0].rotation, angle)) &&
             scorer_.packing().are_same(step.with_fixed(better), step.with_fixed(fits[i]),
                                        step.group_of(better));
    };
    if (std::ranges::none_of(kept, is_same)) kept.push_back(fits[i]);
  }
  return kept;
}

/// `fits` are best first. Behind a clear winner, the also-rans get only enough refinement to be ranked.
void Placer::refine_finalists(const LikelihoodTarget& all, std::span<Fit> fits) const {
  constexpr double kClearLead = 80;
  if (fits.empty()) return;
  const double median = fits[fits.size() / 2].llg;
  const double lead = fits.front().llg - median;
  const auto is_close = [&](const Fit& fit) { return lead < kClearLead || fit.llg > median + lead / 3; };
  const auto close = static_cast<std::size_t>(std::ranges::count_if(fits, is_close));
  fit_in_heats(scorer_.scheduler(), all, kFinalistHeats, fits.first(close));
  LikelihoodCalls(scorer_.scheduler()).fit(all, fit_options(all.limit, 2), fits.subspan(close));
}

Placer::Step Placer::make_step(const Solution& parent, const Component& component, int order,
                               const Effort& effort) const {
  Pose added;
  added.body = component.body;
  added.tncs_order = order;
  const bool trusts_rms = component.rms_given && effort.every_orientation;
  added.rms = static_cast<float>(
      measured_rms(parent, component.body, std::hypot(component.rms, trusts_rms ? 0 : effort.extra_rms)));
  std::vector<Pose> poses = parent.whole_poses();
  poses.insert(poses.end(), order, added);
  scorer_.set_scattering_fractions(poses);
  const auto first_moving = poses.begin() + static_cast<std::ptrdiff_t>(parent.copies.size());
  Step step{effort,
            parent.group,
            {poses.begin(), first_moving},
            {first_moving, poses.end()},
            tncs_patterns(scorer_.crystal(), order),
            {}};
  step.target = scorer_.target(scorer_.crystal().full_target(ReflectionChoice::All), step.group, step.fixed,
                               step.moving);
  step.by_ncs = parent.copies_of(component.body) > 0 && is_faint(scorer_, parent, component);
  step.target.limit = choose_limit(step);
  return step;
}

std::vector<double> Placer::best_llgs_beside(std::span<const Solution> first_copies,
                                             const Component& component, const Effort::Count& count) {
  Scheduler& scheduler = scorer_.scheduler();
  Step step = make_step(first_copies.front(), component, 1, kSieve);
  // A weak copy's refined error is fitted to noise.
  const auto beside = [&](const Solution& first) {
    Pose fixed = first.copies.front().pose;
    fixed.rms = step.moving.front().rms;
    step.group = first.group;
    step.fixed = {fixed};
    step.target =
        scorer_.target(scorer_.crystal().target(step.target.limit), step.group, step.fixed, step.moving);
  };
  beside(first_copies.front());
  step.target.limit = choose_limit(step);
  SearchStep unrecorded;
  const std::vector<Pose> items = items_of(step, nominator_.nominate(step.target, step.moving.front(), kSieve,
                                                                     kSieve.orientations.least, unrecorded));
  const TranslationSearch search{scorer_.crystal().map_grid(true, step.target.limit), 1, kPeaksPerMap};
  const double cost = translation_cost(shape_of(step.target), search, 1) * static_cast<double>(items.size());
  first_copies = first_copies.first(std::min(first_copies.size(), count.at(cost)));
  if (const double seconds = scheduler.seconds_for(cost * static_cast<double>(first_copies.size()));
      seconds > kSecondsWorthAWarning) {
    monitor_.message(fmt::format("search for a second copy beside each of {} first copies: about {:.0f} s",
                                 first_copies.size(), seconds));
  }
  scheduler.set_step("translation function");
  std::vector<double> llgs;
  for (const Solution& first : first_copies) {
    if (out_of_time()) break;
    beside(first);
    const std::vector<Fit> best =
        best_that_pack(step, items, LikelihoodCalls(scheduler).translate(step.target, search, items), 1);
    llgs.push_back(best.empty() ? -INFINITY
                                : penalised_llg_of(best.front().llg, clash_share(step, best.front())));
  }
  return llgs;
}

std::vector<Solution> Placer::extend(const Solution& parent, const Component& component, int order,
                                     const Effort& effort) {
  const Step step = make_step(parent, component, order, effort);
  LikelihoodTarget all = step.target;
  all.limit = scorer_.crystal().table().limits.back();
  const Body& body = scorer_.bodies()[component.body];
  const auto record =
      std::make_shared<SearchStep>(SearchStep{name_with_part(body), effort.name, step.target.limit.d_min,
                                              static_cast<std::size_t>(step.target.limit.reflections)});
  Scheduler& scheduler = scorer_.scheduler();
  scheduler.set_deadline(deadline_);
  std::vector<Fit> fits = find_candidates(step, *record);
  scheduler.set_step("refinement");
  if (step.by_ncs && order == 1) std::ranges::move(proposed_by_ncs(step), std::back_inserter(fits));
  fit_in_heats(scheduler, step.target, kCandidateHeats, fits);
  scheduler.set_deadline({});
  const std::size_t finalists =
      effort.finalists.at(fit_cost(shape_of(all), static_cast<int>(step.moving.size()), 12));
  fits = distinct_best(step, fits, out_of_time() ? 2 : finalists);
  refine_finalists(all, fits);

  const auto child_of = [&](const Fit& fit) {
    Solution child{{}, step.group_of(fit), fit.llg, 0, fit.llg - parent.llg, parent.steps};
    for (const Pose& pose : step.with_fixed(fit)) child.copies.push_back({pose, {}});
    child.penalised_llg = parent.penalised_llg + penalised_llg_of(child.last_llg, clash_share(step, fit));
    child.steps.push_back(record);
    return child;
  };
  std::ranges::transform(fits, std::back_inserter(finalists_), child_of);
  fits = distinct_best(step, fits, 4 * effort.beam);
  std::vector<Solution> children;
  std::ranges::transform(fits, std::back_inserter(children), child_of);
  for (std::size_t i = std::min(fits.size(), kOrientationsRemembered); i-- > 0;)
    nominator_.remember(fits[i].poses[0]);
  std::ranges::stable_sort(children, std::greater(), &Solution::penalised_llg);
  return children;
}

}  // namespace sixfold

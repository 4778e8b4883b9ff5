#include "sixfold/mr/search/search.hpp"

#include <algorithm>
#include <cmath>

#include "candidate.hpp"
#include "sixfold/mr/verdict/gather.hpp"
#include "tree.hpp"

namespace sixfold {
namespace {

class Search {
 public:
  Search(const Scorer& scorer, const Contents& contents, const SearchOptions& options, const Monitor& monitor)
      : scorer_(scorer),
        whole_(contents),
        split_(split_contents(contents, scorer.bodies())),
        options_(options),
        monitor_(monitor),
        placer_(scorer, options.deadline, monitor) {
    for (const Component& component : contents.components) {
      chance_ = std::max(chance_, chance_llg(scorer, component.body, options.models_tried));
    }
    if (!scorer.fixed().empty()) {
      root_.group = 0;
      root_.llg = root_.penalised_llg = scorer.llg_of({}, 0);
    }
  }

  Answer run() {
    const bool is_auto = options_.depth == Depth::Auto;
    if (options_.depth != Depth::Full) try_with(whole_, kQuick);
    if (split_ && best_.misplaced_chain) try_with(*split_, kQuick);
    if (is_auto) try_with(whole_, kDeep);
    if (is_auto && split_) try_with(*split_, kDeep);
    if (options_.depth == Depth::Quick || (is_auto && !options_.auto_goes_to_full)) return conclude();
    if (!is_auto && coarse_pass_is_cheaper()) try_with(whole_, kCoarseFull);
    try_with(whole_, kFull);
    // Parts are weaker than the whole, so the dearest search is spent on them only where they promise more.
    if (split_ && (!is_auto || best_.contents == &*split_ || is_predicted())) try_with(*split_, kFull);
    return conclude();
  }

 private:
  bool should_go_on() {
    if (!best_.is_open()) return false;
    cut_short_ = cut_short_ || (placer_.out_of_time() && !best_.solution.copies.empty());
    return !cut_short_;
  }

  /// A pass costs about the square of its reflections.
  bool coarse_pass_is_cheaper() const {
    return std::ranges::any_of(whole_.components, [&](const Component& component) {
      Pose pose;
      pose.body = component.body;
      pose.rms = static_cast<float>(std::hypot(component.rms, kFull.extra_rms));
      scorer_.set_scattering_fractions({&pose, 1});
      const auto reflections = [&](const Effort& effort) {
        return scorer_.crystal().search_limit(scorer_.fixed(), {&pose, 1}, effort.llg_wanted).reflections;
      };
      return reflections(kCoarseFull) < 0.7 * reflections(kFull);
    });
  }

  /// Predictions get the domains right far more often than the angles between them.
  bool is_predicted() const {
    return std::ranges::any_of(whole_.components,
                               [&](const Component& c) { return scorer_.bodies()[c.body].predicted; });
  }

  Circumstances circumstances() const {
    return {chance_, searched_deeply_ || options_.depth == Depth::Quick, seen_};
  }

  /// Builds on what is believed so far. If that leads nowhere it may itself be at fault, so the search starts
  /// again.
  void try_with(const Contents& contents, const Effort& effort) {
    const bool may_pair =
        scorer_.crystal().tncs() &&
        std::ranges::any_of(contents.components, [](const Component& c) { return c.most_copies >= 2; });
    const Solution core = core_in(contents);
    for (const bool from_core : {true, false}) {
      if (from_core && (core.copies.empty() || best_.doubt == Doubt::Rival)) continue;
      if (!from_core && !core.copies.empty() && is_beyond_doubt(core)) continue;
      for (const bool paired : {true, false}) {
        if ((may_pair || !paired) && should_go_on()) {
          run_pass({contents, effort, paired, chance_}, from_core ? core : root_);
        }
      }
    }
  }

  /// The believed copies, if they are of these components.
  Solution core_in(const Contents& contents) const {
    return best_.contents == &contents ? best_.core : Solution{};
  }

  bool is_beyond_doubt(const Solution& core) const {
    const auto rivals_it = [&](const Solution& other) {
      return other.group != core.group && other.copies.size() <= core.copies.size() &&
             other.penalised_llg > 0.75 * core.penalised_llg;
    };
    return best_.doubt != Doubt::Rival && !scorer_.crystal().tncs() &&
           core.last_llg > 2 * llg_to_believe(chance_) && std::ranges::none_of(seen_, rivals_it);
  }

  void run_pass(const Pass& pass, const Solution& start) {
    Solution grown = grow(scorer_, placer_, pass, start, seen_, monitor_);
    cut_short_ = placer_.out_of_time();
    searched_deeply_ = searched_deeply_ || !pass.effort.fast_rotation;
    searched_fully_ = searched_fully_ || (pass.effort.every_orientation && !cut_short_);
    Judgement judgement = judge(scorer_, pass.contents, std::move(grown), circumstances());
    reconsider(scorer_, best_, circumstances());
    if (judgement.is_better_than(best_)) best_ = std::move(judgement);
  }

  std::vector<Alternative> alternatives() const {
    const Crystal& crystal = scorer_.crystal();
    const Solution& chosen = best_.solution;
    std::vector<Alternative> all{
        {"best placement", crystal.groups()[chosen.group]->xhm(), "h,k,l", chosen.llg, true}};
    if (best_.rival && (best_.rival->group == chosen.group || best_.doubt == Doubt::UntriedGroup)) {
      all.push_back({"runner-up", crystal.groups()[best_.rival->group]->xhm(), "h,k,l", best_.rival->llg});
    }
    for (int group = 0; group < crystal.groups_tried(); ++group) {
      const Solution* best = nullptr;
      for (const Solution& other : seen_) {
        const bool counts =
            other.group == group && group != chosen.group && other.copies.size() <= chosen.copies.size();
        if (counts && (best == nullptr || other.llg > best->llg)) best = &other;
      }
      if (best == nullptr) continue;
      std::string description = "best in this space group";
      if (best->copies.size() < chosen.copies.size())
        description += ", given up after copy " + std::to_string(best->copies.size());
      if (best->llg > chosen.llg && best->penalised_llg < chosen.penalised_llg)
        description += ", but with more clashes";
      all.push_back({description, crystal.groups()[group]->xhm(), "h,k,l", best->llg});
    }
    std::ranges::stable_sort(all, std::greater(), &Alternative::llg);
    return all;
  }

  Answer conclude() {
    Answer answer;
    answer.fixed = scorer_.fixed();
    answer.time_limit_reached = cut_short_;
    explain(scorer_, best_, searched_fully_, answer);
    if (best_.solution.copies.empty()) return answer;
    answer.alternatives = alternatives();
    answer.evidence = best_.evidence;
    answer.null_distribution.llg = best_.solution.llg;
    answer.null_distribution.random_translations =
        std::ranges::min(best_.evidence, {}, &CopyEvidence::net_llg).null_llgs;
    answer.expected_llg = expected_llg(scorer_, best_);
    answer.solution = best_.solution;
    scorer_.scheduler().set_step("final refinement");
    answer.final_llg = scorer_.final_fit(answer.solution);
    return answer;
  }

  const Scorer& scorer_;
  const Contents& whole_;
  const std::optional<Contents> split_;
  const SearchOptions& options_;
  const Monitor& monitor_;
  Placer placer_;
  double chance_ = 0;
  Solution root_;
  std::vector<Solution> seen_;
  Judgement best_;
  bool searched_deeply_ = false;
  bool searched_fully_ = false;
  bool cut_short_ = false;
};

}  // namespace

Answer search_crystal(const Scorer& scorer, const Contents& contents, const SearchOptions& options,
                      const Monitor& monitor) {
  return Search(scorer, contents, options, monitor).run();
}

std::optional<Glance> glance_at(const Scorer& scorer, const Contents& contents) {
  const Monitor silent;
  Placer placer(scorer, {}, silent);
  const Component& component = contents.components.front();
  std::optional<Glance> best;
  for (const bool paired : {false, true}) {
    if (paired && (!scorer.crystal().tncs() || component.most_copies < 2)) break;
    const std::vector<Solution> found = placer.extend({}, component, paired, kGlance);
    if (found.empty() || (best && found.front().penalised_llg <= best->llg)) continue;
    const CopyEvidence evidence = scorer.weigh(found.front()).front();
    best = {found.front().penalised_llg, evidence.tfz, found.front().group,
            evidence.net_llg >= chance_llg(scorer, component.body, 1) + kMarginOfInterest &&
                evidence.tfz.value_or(kLeastTfz) >= kLeastTfz};
  }
  return best;
}

}  // namespace sixfold

#include "sixfold/mr/search/search.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "candidate.hpp"
#include "prover.hpp"
#include "sixfold/mr/rigid_body/fits.hpp"
#include "sixfold/mr/rigid_body/layout.hpp"
#include "sixfold/mr/verdict/gather.hpp"
#include "tncs_patterns.hpp"
#include "tree.hpp"

namespace sixfold {
namespace {

/// Past its deadline a search only finishes and weighs the best that it has. Where that would take long, it
/// is cut off this much later.
constexpr std::chrono::milliseconds kTimeToFinish{250};
/// Of the best LLG. A placement that is only half right seldom reaches it.
constexpr double kNearRival = 0.75;

bool is_slow_to_finish(const Scorer& scorer, const Contents& contents) {
  // Most of it is the random translations of each copy.
  constexpr int kEvaluationsPerCopy = 300;
  int copies = 0;
  for (const Component& component : contents.components) copies += component.likely_copies;
  const SceneShape all = shape_of(scorer.crystal().full_target(ReflectionChoice::All));
  return std::chrono::duration<double>(
             scorer.scheduler().seconds_for(fit_cost(all, copies, kEvaluationsPerCopy))) > kTimeToFinish;
}

JudgedSolution cut_off(JudgedSolution judged) {
  SearchEvidence evidence = std::get<SearchFinding>(judged.finding).evidence;
  evidence.out_of_time = judged.time_limit_reached = true;
  evidence.has_placement = !judged.solution.copies.empty();
  judged.finding = judge(std::move(evidence));
  return judged;
}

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
    if (options.cross_validation != nullptr && options.cross_validation->stages() > 0) {
      std::vector all{&whole_};
      if (split_) all.push_back(&*split_);
      prover_.emplace(scorer, *options.cross_validation, std::move(all), chance_, options.deadline);
    }
    if (!scorer.fixed().empty()) {
      root_.group = 0;
      root_.llg = root_.penalised_llg = scorer.fixed_llg();
    }
  }

  JudgedSolution run() {
    try {
      run_passes();
      weigh_anomalous_peak();
    } catch (const TimeIsUp&) {
      cut_short_ = true;
      scorer_.scheduler().set_deadline({});
      set_proving(false);
      if (best_.solution.copies.empty()) return best_unweighed();
    }
    return conclude();
  }

 private:
  void run_passes() {
    const bool is_auto = options_.depth == Depth::Auto;
    if (!options_.proposed.empty()) try_proposed();
    if (options_.depth != Depth::Full) try_with(whole_, kQuick);
    if (split_ && (best_.finding.misplaced_chain || best_.finding.rule == SearchRule::PartUnsupported))
      try_with(*split_, kQuick);
    test_the_register();
    if (!is_auto || best_.finding.rule != SearchRule::Chance) prove(kQuickProof, kQuick);
    if (is_auto) try_with(whole_, kDeep);
    if (is_auto && split_) try_with(*split_, kDeep);
    prove(kDeepProof, kDeep);
    if (test_the_register()) prove(kQuickProof, kQuick);
    if (options_.depth == Depth::Quick || (is_auto && !options_.auto_goes_to_full)) return;
    if (!is_auto && coarse_pass_is_cheaper()) try_with(whole_, kCoarseFull);
    try_with(whole_, kFull);
    // Parts are weaker than the whole, so the dearest search is spent on them only where they promise more.
    if (split_ && (!is_auto || best_.contents == &*split_ || is_predicted())) try_with(*split_, kFull);
    prove(kFullProof, kFull);
  }

  void try_proposed() {
    std::vector<Pose> poses = options_.proposed;
    scorer_.set_scattering_fractions(poses);
    std::vector<Solution> peaks = peaks_in_every_group(scorer_, poses);
    std::erase_if(peaks,
                  [&](const Solution& peak) { return peak.group >= scorer_.crystal().groups_tried(); });
    if (peaks.empty()) return;
    for (Solution& peak : peaks) {
      peak.penalised_llg = peak.llg;
      peak.last_llg = peak.llg / static_cast<double>(poses.size());
    }
    seen_ = peaks;
    best_ = examine(scorer_, whole_, peaks.front(), so_far(), Surplus::Keep);
    prove(kQuickProof, kQuick);
  }

  /// Each copy that the proof adds to those believed may show the way to another.
  void prove(const ProofEffort& proof, const Effort& search) {
    for (std::size_t before = best_.believed.copies.size(); prove_once(proof);) {
      const bool has_room =
          is_open(best_.finding.rule) || is_another_copy_worth_a_search(best_.finding.evidence);
      if (!has_room || !has_a_proved_copy(best_.finding) || best_.believed.copies.size() <= before) return;
      before = best_.believed.copies.size();
      const Solution believed = best_.believed;
      run_pass({*best_.contents, search, scorer_.crystal().tncs().has_value(), chance_}, believed);
    }
  }

  /// Returns whether there was anything new, and any doubt, to put to the proof.
  bool prove_once(const ProofEffort& effort) {
    if (!prover_ || best_.solution.copies.empty() || !needs_proof(best_.finding)) return false;
    std::vector<Solution> others = placer_.take_finalists();
    if (others.empty() && best_.trial != nullptr) return false;
    if (placer_.out_of_time()) throw TimeIsUp();
    // A solution that lacks strong copies has nothing to offer.
    if (!has_a_proved_copy(best_.finding) && is_strong(best_.believed.last_llg, chance_))
      std::erase_if(
          others, [&](const Solution& other) { return other.copies.size() < best_.believed.copies.size(); });
    scorer_.scheduler().set_step("proof");
    set_proving(true);
    best_ = prover_->prove(best_, others, effort, so_far());
    set_proving(false);
    if (const std::optional<Proof>& proof = best_.finding.evidence.proof) {
      monitor_.message(fmt::format(
          "proof: {} placements bent; cross-validated LLG {:.0f} in {}, from {:.0f}", proof->placements,
          proof->llg, scorer_.crystal().groups()[best_.solution.group]->xhm(), proof->rigid_llg));
    }
    return true;
  }

  void set_proving(bool is_proving) {
    if (std::exchange(is_proving_, is_proving) != is_proving && options_.on_proof)
      options_.on_proof(is_proving);
  }

  void weigh_anomalous_peak() {
    if (!options_.anomalous_peak || cut_short_ || best_.finding.evidence.copies.size() != 1 ||
        best_.finding.beliefs.front() || !scorer_.fixed().empty())
      return;
    SearchEvidence evidence = best_.finding.evidence;
    evidence.anomalous = weigh_anomalous_peaks(scorer_, best_.solution, options_.anomalous_peak);
    best_.finding = judge(std::move(evidence));
  }

  bool should_go_on() {
    if (!is_open(best_.finding.rule)) return false;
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

  /// The helices of a bundle can all slip to suit one another, so that none gains by moving alone. Another
  /// register then comes near.
  bool may_be_out_of_register() const {
    const SearchEvidence& evidence = best_.finding.evidence;
    const auto is_a_bundle = [&](const Component& c) { return scorer_.bodies().has_several_chains(c.body); };
    return best_.contents == &whole_ && std::ranges::any_of(whole_.components, is_a_bundle) &&
           evidence.believed.count > 0 && evidence.rival && !placer_.out_of_time() &&
           evidence.rival->penalised_llg > kNearRival * evidence.penalised_llg;
  }

  /// Returns whether it did so now.
  bool test_the_register() {
    if (!split_ || !may_be_out_of_register() || std::exchange(tested_register_, true)) return false;
    run_pass({*split_, kQuick, false, chance_}, root_);
    return true;
  }

  /// Predictions get the domains right far more often than the angles between them.
  bool is_predicted() const {
    return std::ranges::any_of(whole_.components,
                               [&](const Component& c) { return scorer_.bodies()[c.body].predicted; });
  }

  SearchSoFar so_far() const {
    return {chance_, searched_deeply_ || options_.depth == Depth::Quick, seen_, options_.tests_untried_groups,
            options_.cross_validation != nullptr ? options_.cross_validation->modulation() : 1};
  }

  /// Builds on what is believed so far. If that leads nowhere it may itself be at fault, so the search starts
  /// again.
  void try_with(const Contents& contents, const Effort& effort) {
    const bool may_pair = std::ranges::any_of(contents.components, [&](const Component& c) {
      return !tncs_orders(scorer_.crystal(), c.most_copies).empty();
    });
    const Solution believed = believed_in(contents);
    for (const bool from_believed : {true, false}) {
      if (from_believed && (believed.copies.empty() || best_.finding.rule == SearchRule::Rival)) continue;
      if (!from_believed && !believed.copies.empty() && is_sure_of(believed)) continue;
      for (const bool paired : {true, false}) {
        if ((may_pair || !paired) && should_go_on()) {
          run_pass({contents, effort, paired, chance_}, from_believed ? believed : root_);
        }
      }
    }
  }

  /// The believed copies, if they are of these components.
  Solution believed_in(const Contents& contents) const {
    return best_.contents == &contents ? best_.believed : Solution{};
  }

  bool is_sure_of(const Solution& believed) const {
    const auto rivals_it = [&](const Solution& other) {
      return other.group != believed.group && other.copies.size() <= believed.copies.size() &&
             other.penalised_llg > kNearRival * believed.penalised_llg;
    };
    return best_.finding.rule != SearchRule::Rival && !scorer_.crystal().tncs() &&
           believed.last_llg > 2 * llg_to_believe(chance_) && std::ranges::none_of(seen_, rivals_it);
  }

  void run_pass(const Pass& pass, const Solution& start) {
    Solution grown = grow(scorer_, placer_, pass, start, seen_, monitor_);
    cut_short_ = placer_.out_of_time();
    searched_deeply_ = searched_deeply_ || !pass.effort.fast_rotation;
    searched_fully_ = searched_fully_ || (pass.effort.every_orientation && !cut_short_);
    Candidate candidate = examine(scorer_, pass.contents, std::move(grown), so_far());
    reconsider(scorer_, best_, so_far());
    if (candidate.is_better_than(best_)) best_ = std::move(candidate);
  }

  JudgedSolution conclude() {
    SearchEvidence evidence = best_.finding.evidence;
    evidence.searched_fully = searched_fully_;
    // The proof might have refused it.
    if (cut_short_ && prover_ && !evidence.proof && best_.finding.verdict <= Verdict::Partial &&
        needs_proof(best_.finding))
      evidence.out_of_time = evidence.has_placement = true;
    JudgedSolution judged{.fixed = scorer_.fixed(),
                          .finding = evidence.proof ? judge(evidence) : judge_without_proof(evidence),
                          .time_limit_reached = cut_short_};
    if (best_.solution.copies.empty()) return judged;
    judged.alternatives = alternatives_to(best_, seen_, scorer_.crystal());
    judged.null_distribution = {evidence.llg, weakest(evidence.copies).null_llgs};
    judged.solution = best_.solution;
    if (prover_) judged.bent = prover_->bent_bodies(best_);
    scorer_.scheduler().set_step("final refinement");
    try {
      judged.final_llg = final_fit(scorer_, judged.solution);
    } catch (const TimeIsUp&) {
      judged.time_limit_reached = true;
    }
    return judged;
  }

  JudgedSolution best_unweighed() const {
    JudgedSolution judged{.fixed = scorer_.fixed()};
    if (!seen_.empty()) judged.solution = std::ranges::max(seen_, {}, &Solution::penalised_llg);
    return cut_off(std::move(judged));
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
  Candidate best_;
  std::optional<Prover> prover_;
  bool searched_deeply_ = false;
  bool searched_fully_ = false;
  bool cut_short_ = false;
  bool is_proving_ = false;
  bool tested_register_ = false;
};

}  // namespace

JudgedSolution search_crystal(const Scorer& scorer, const Contents& contents,
                              const std::optional<Pose>& fixed, const SearchOptions& options,
                              const Monitor& monitor) {
  if (options.deadline && is_slow_to_finish(scorer, contents))
    scorer.scheduler().set_cutoff(*options.deadline + kTimeToFinish);
  if (!fixed) return Search(scorer, contents, options, monitor).run();
  JudgedSolution judged;
  try {
    const Scorer with_fixed = scorer.with_fixed(refine_error(scorer, *fixed));
    judged = Search(with_fixed, contents, options, monitor).run();
    if (judged.solution.copies.empty()) return judged;
    SearchEvidence evidence = std::get<SearchFinding>(judged.finding).evidence;
    evidence.fixed_part = weigh_fixed_part(scorer, judged.fixed.front(), judged.solution);
    judged.finding = judge(std::move(evidence));
    return judged;
  } catch (const TimeIsUp&) {
    return cut_off(std::move(judged));
  }
}

std::optional<ModelScore> score_model(const Scorer& scorer, const Contents& contents,
                                      const std::optional<Pose>& fixed) {
  if (fixed) return score_model(scorer.with_fixed(refine_error(scorer, *fixed)), contents);
  Solution root;
  if (!scorer.fixed().empty())
    root = {.group = 0, .llg = scorer.fixed_llg(), .penalised_llg = scorer.fixed_llg()};
  const Monitor silent;
  Placer placer(scorer, {}, silent);
  const Component& component = contents.components.front();
  std::optional<ModelScore> best;
  std::vector<int> orders = tncs_orders(scorer.crystal(), component.most_copies);
  orders.insert(orders.begin(), 1);
  for (const int order : orders) {
    const std::vector<Solution> found = placer.extend(root, component, order, kRanking);
    if (found.empty() || (best && found.front().penalised_llg <= best->llg)) continue;
    const CopyEvidence evidence = weigh_copies(scorer, found.front()).front();
    best = {found.front().penalised_llg, evidence.tfz, found.front().group,
            stands_out(evidence, chance_llg(scorer, component.body, 1), threshold::kTfzOfAStrongCopy)};
  }
  return best;
}

}  // namespace sixfold

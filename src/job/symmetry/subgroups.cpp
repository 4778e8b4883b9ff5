#include "subgroups.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "../cards.hpp"
#include "../prepare.hpp"
#include "../rigid_result.hpp"
#include "comparison.hpp"
#include "side_by_side.hpp"
#include "signs.hpp"
#include "sixfold/mr/rigid_body/contents.hpp"
#include "sixfold/mr/verdict/thresholds.hpp"

namespace sixfold {
namespace {

/// Twins of more domains are not looked for unasked.
constexpr int kMostLikelyDomains = 4;
/// Of an LLG.
constexpr double kShareThatComesNear = 0.8;

/// Whether a deeper search would leave it as it is.
bool is_settled(const RigidResult& result) {
  const SearchFinding* search = search_finding_of(result);
  return result.verdict == Verdict::Solved && (search == nullptr || is_complete(*search));
}

RigidResult in_doubt(RigidResult result) {
  result.verdict = std::max(result.verdict, Verdict::Uncertain);
  result.sure_model.reset();
  for (PlacedCopy& copy : result.copies) {
    copy.believed = false;
    for (PlacedPart& part : copy.parts) part.believed = false;
  }
  return result;
}

class PointGroupSearch {
 public:
  PointGroupSearch(const Inputs& inputs, const Dataset& dataset, const JobContext& job,
                   const PlaceInOwnGroup& place, bool may_search)
      : inputs_(inputs),
        dataset_(dataset),
        job_(job),
        place_(place),
        twinning_(unexplained_twinning(dataset)),
        may_search_(may_search) {
    if (twinning_ >= TwinLikeness::Plain) sign_ = SymmetrySign::TwinLike;
    if (is_asked_for()) sign_ = SymmetrySign::AskedFor;
  }

  RigidResult run() {
    const Depth depth = inputs_.settings.depth;
    const Depth first = depth == Depth::Auto ? Depth::Quick : depth;
    // A long search in a group that is already in doubt can wait until the others have had a short one.
    const bool own_waits = sign_ && may_search_ && depth == Depth::Auto;
    std::optional<RigidResult> own = place_in_own_group(own_waits ? first : depth);
    if (!sign_ && may_search_) sign_ = own ? sign_in(*own) : SymmetrySign::NoRoom;
    // Most poor fits are of poor models. With untwinned statistics, one is only a reason to look.
    const std::optional<SymmetrySign> hint = sign_ == SymmetrySign::PoorFit && twinning_ == TwinLikeness::None
                                                 ? std::exchange(sign_, {})
                                                 : std::nullopt;
    const bool is_in_doubt =
        sign_ || hint || twinning_ > TwinLikeness::None || (own && has_ncs_for_a_twin_law(*own));
    if (!is_in_doubt) return own ? std::move(*own) : throw *no_room_;

    comparison_.emplace(flagged(), job_.hardware.threads());
    comparison_->record(0, own, own.has_value());
    if (!sign_ && !probe(hint.value_or(SymmetrySign::TwinLike)))
      return own ? std::move(*own) : throw *no_room_;
    if (may_search_) job_.monitor.message("Searching the subgroups of the point group.");
    explore(is_asked_for() ? every_subgroup() : comparison_->next_below(0), first);
    if (depth == Depth::Auto && may_search_) deepen(own_waits && own && !is_settled(*own));
    job_.record.lap("subgroups");
    return conclude();
  }

 private:
  bool is_asked_for() const { return inputs_.settings.try_space_groups == SpaceGroupChoice::Subgroups; }
  const GroupComparison::Entry& entry(std::size_t i) const { return comparison_->entries()[i]; }

  const Dataset& flagged() {
    if (!flagged_) flagged_ = with_free_flags(dataset_, inputs_).dataset;
    return *flagged_;
  }

  std::optional<RigidResult> place_in_own_group(Depth depth) {
    try {
      if (depth == inputs_.settings.depth) return with_best_screw_axes(place_(inputs_));
      Inputs shallow = inputs_;
      shallow.settings.depth = depth;
      return with_best_screw_axes(place_(shallow));
    } catch (const CellTooSmall& error) {
      no_room_ = error;
      return {};
    }
  }

  RigidResult with_best_screw_axes(RigidResult own) {
    if (!may_search_ || !may_hide_copies(own)) return own;
    const gemmi::SpaceGroup& group = *dataset_.data.space_group;
    const PointGroupSetting setting{rotations_in(group), {gemmi::Op::identity(), dataset_.data.cell}, &group};
    const double llg = own.llg.value_or(0);
    std::optional<RigidResult> better = search_other_screw_axes({inputs_, flagged(), job_, 1, true, false},
                                                                setting, own, llg + lead_to_believe(llg));
    job_.record.lap("subgroups");
    if (!better) return own;
    better->route_reason = reason_for_search();
    return std::move(*better);
  }

  why::NotValidated reason_for_search() const {
    using enum why::NotValidated;
    return inputs_.settings.task == Task::MolecularReplacement ? SearchAskedFor : OtherCell;
  }

  static std::optional<SymmetrySign> sign_in(const RigidResult& own) {
    if (std::holds_alternative<why::SearchImpossible>(own.route_reason)) return SymmetrySign::NoRoom;
    return own.time_limit_reached ? std::nullopt : sign_in_placement(own);
  }

  /// A hint, such as faint twinning, counts as a sign only if the placement gains by being a twin. That needs
  /// no search.
  bool probe(SymmetrySign hint) {
    if (!entry(0).result || !is_nearly_believed(*entry(0).result)) return false;
    choose();
    job_.record.lap("subgroups");
    if (finding_ && finding_->rival) sign_ = hint;
    return sign_.has_value();
  }

  std::vector<std::size_t> every_subgroup() const {
    std::vector<std::size_t> all(comparison_->entries().size() - 1);
    std::iota(all.begin(), all.end(), 1);
    return all;
  }

  void choose() {
    job_.monitor.check_cancelled();
    out_of_time_ = out_of_time_ || (may_search_ && is_past_deadline(inputs_.settings, job_));
    finding_ = comparison_->choose(out_of_time_);
  }

  SubgroupSearches searches() {
    const bool has_room = entry(0).has_room;
    const auto groups = static_cast<int>(comparison_->entries().size());
    return {inputs_, flagged(), job_, groups, !has_room, !has_room || is_asked_for()};
  }

  void search(std::span<const std::size_t> wanted, Depth depth) {
    if (!may_search_ || wanted.empty()) return;
    std::vector<SubgroupTask> tasks;
    for (const std::size_t i : wanted) tasks.push_back({entry(i).setting, entry(i).needed_copies});
    std::vector<SubgroupOutcome> outcomes = search_side_by_side(searches(), tasks, depth);
    for (std::size_t n = 0; n < wanted.size(); ++n)
      comparison_->record(wanted[n], std::move(outcomes[n].result), outcomes[n].has_room);
  }

  /// Goes down for as long as there is a reason to.
  void explore(std::vector<std::size_t> wanted, Depth depth) {
    do {
      search(wanted, depth);
      choose();
      if (leader_may_hide_copies()) try_other_screw_axes(wanted);
      std::erase_if(wanted, [&](std::size_t i) { return entry(i).needed_copies.empty(); });
      if (may_search_ && !wanted.empty()) {
        search(wanted, depth);
        choose();
      }
      wanted = lower_groups_in_question();
    } while (may_search_ && !out_of_time_ && !wanted.empty());
  }

  bool leader_may_hide_copies() const {
    return may_search_ && finding_ && may_hide_copies(*entry(finding_->chosen).result);
  }

  void try_other_screw_axes(std::span<const std::size_t> searched) {
    for (const std::size_t i : searched) {
      const std::optional<RigidResult>& known = entry(i).result;
      if (!known || !may_hide_copies(*known)) continue;
      // The search's LLG knows of no twinning, so the comparison decides among those that come near.
      const double to_beat = kShareThatComesNear * known->llg.value_or(0);
      if (auto other = search_other_screw_axes(searches(), entry(i).setting, *known, to_beat))
        comparison_->record(i, std::move(other), true);
    }
    choose();
  }

  /// Whether the data or the placement in that group point to a lower one.
  bool points_lower(std::size_t i) const {
    if (twinning_ == TwinLikeness::ManyDomains) return true;
    if (!entry(i).has_room) return !leader_is_believed();
    if (leader_may_hide_copies() && entry(i).result && may_hide_copies(*entry(i).result)) return true;
    return finding_ && finding_->chosen == i &&
           sign_in_placement(*entry(i).result) == SymmetrySign::ClashAcrossAxis;
  }

  std::vector<std::size_t> lower_groups_in_question() const {
    std::vector<std::size_t> wanted;
    for (std::size_t i = 0; i < comparison_->entries().size(); ++i) {
      const std::vector<std::size_t> below = comparison_->next_below(i);
      if (below.empty() || !points_lower(i)) continue;
      for (const std::size_t low : below) {
        if (!entry(low).searched && comparison_->index_of(low) <= kMostLikelyDomains &&
            std::ranges::count(wanted, low) == 0)
          wanted.push_back(low);
      }
    }
    return wanted;
  }

  bool leader_is_believed() const {
    return finding_ && entry(finding_->chosen).result->verdict <= Verdict::Partial;
  }

  bool is_decided() const {
    return out_of_time_ || (finding_ && !finding_->rival && is_settled(*entry(finding_->chosen).result));
  }

  /// After quick searches: the leader, or with none that is clear and believed, all that were searched.
  void deepen(bool own_is_shallow) {
    if (own_is_shallow && !is_decided() && !(leader_is_believed() && finding_->chosen > 0)) {
      comparison_->record(0, place_in_own_group(Depth::Auto), true);
      choose();
    }
    if (is_decided()) return;
    std::vector<std::size_t> wanted;
    for (const std::size_t i : every_subgroup()) {
      const bool is_leading = finding_ && (finding_->chosen == i || finding_->rival == i);
      const bool is_hopeful =
          (!leader_is_believed() || finding_->rival) && comparison_->index_of(i) <= kMostLikelyDomains;
      if (entry(i).result && !is_settled(*entry(i).result) && (is_leading || is_hopeful)) wanted.push_back(i);
    }
    search(wanted, Depth::Auto);
    choose();
  }

  /// The data's own group cannot give such statistics, though no subgroup fits better.
  std::optional<std::size_t> rival_by_statistics() const {
    if (finding_->chosen > 0 || twinning_ < TwinLikeness::Strong || !is_nearly_believed(*entry(0).result))
      return {};
    return std::ranges::max(comparison_->next_below(0), {},
                            [&](std::size_t i) { return finding_->trials[i].llg; });
  }

  /// The leader may be only those copies that obey the twin law, if another group holds many more.
  std::optional<std::size_t> rival_by_contents() const {
    constexpr double kManyMore = 1.4;
    const RigidResult& leader = *entry(finding_->chosen).result;
    if (!may_hide_copies(leader) || !has_ncs_for_a_twin_law(leader)) return {};
    const auto filled = [](const RigidResult& result) { return 1 - result.solvent_share.value_or(1); };
    std::optional<std::size_t> rival;
    double to_beat = kShareThatComesNear * finding_->trials[finding_->chosen].llg.value_or(0);
    for (const std::size_t i : every_subgroup()) {
      const std::optional<RigidResult>& other = entry(i).result;
      const double llg = finding_->trials[i].llg.value_or(0);
      if (other && other->verdict <= Verdict::Partial && filled(*other) > kManyMore * filled(leader) &&
          llg > to_beat) {
        rival = i;
        to_beat = llg;
      }
    }
    return rival;
  }

  RigidResult conclude() {
    if (!finding_ && out_of_time_)
      throw ResourceError("the time limit came before any subgroup with room for the model was searched");
    if (!finding_) throw CellTooSmall(no_room_->what());
    SubgroupFinding finding = *finding_;
    finding.sign = *sign_;
    finding.out_of_time = out_of_time_;
    if (!finding.rival && !out_of_time_) finding.rival = rival_by_statistics();
    if (!finding.rival && !out_of_time_) finding.rival = rival_by_contents();
    RigidResult result = comparison_->result_of(finding.chosen);
    // With untwinned statistics, a request that no subgroup solves is likelier to be a mistake.
    if (no_room_ && twinning_ == TwinLikeness::None && !is_asked_for() && !out_of_time_ &&
        result.verdict != Verdict::Solved)
      throw CellTooSmall(no_room_->what());
    if (finding.chosen > 0) result.route_reason = reason_for_search();
    if (finding.rival || out_of_time_) result = in_doubt(std::move(result));
    result.symmetry = std::make_shared<SymmetryFinding>(SymmetryFinding{std::move(finding)});
    return out_of_time_ ? as_cut_short(std::move(result)) : result;
  }

  const Inputs& inputs_;
  const Dataset& dataset_;
  const JobContext& job_;
  const PlaceInOwnGroup& place_;
  const TwinLikeness twinning_;
  const bool may_search_;  ///< Otherwise a placement can only be described in the subgroups.
  std::optional<SymmetrySign> sign_;
  std::optional<CellTooSmall> no_room_;
  std::optional<Dataset> flagged_;
  std::optional<GroupComparison> comparison_;
  std::optional<SubgroupFinding> finding_;
  bool out_of_time_ = false;
};

bool keeps_its_point_group(const Inputs& inputs) {
  return !allows_other_point_groups(inputs.settings.try_space_groups) || inputs.data.space_group->number == 1;
}

}  // namespace

RigidResult place_in_best_point_group(const Inputs& inputs, const Dataset& dataset, const JobContext& job,
                                      const PlaceInOwnGroup& place) {
  if (keeps_its_point_group(inputs)) return place(inputs);
  return PointGroupSearch(inputs, dataset, job, place, true).run();
}

RigidResult checked_in_subgroups(RigidResult result, const Inputs& inputs, const Dataset& dataset,
                                 const JobContext& job) {
  if (keeps_its_point_group(inputs) || !is_nearly_believed(result) || result.time_limit_reached)
    return result;
  const PlaceInOwnGroup as_it_is = [&](const Inputs& /*same*/) { return std::move(result); };
  return PointGroupSearch(inputs, dataset, job, as_it_is, false).run();
}

}  // namespace sixfold

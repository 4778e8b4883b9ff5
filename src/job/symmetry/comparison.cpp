#include "comparison.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include <gemmi/model.hpp>

#include "pieces.hpp"
#include "signs.hpp"

namespace sixfold {
namespace {

/// A twin's likelihood is not known for more.
constexpr int kMostTwinDomains = 8;

/// A search has seen every reflection, so a placement that chance could give would pass any cross-validation.
bool has_a_believed_copy(const RigidResult& result) {
  const SearchFinding* search = search_finding_of(result);
  return result.model &&
         (result.verdict <= Verdict::Partial || (search != nullptr && (search->evidence.believed.count > 0 ||
                                                                       search->rule == SearchRule::Clashes)));
}

/// Whether the descent says more than the search in that group did.
bool has_a_better_descent(const GroupComparison::Entry& entry) {
  return entry.descent &&
         (!entry.account || lead_of(entry.descent->score.llgs, entry.account->score.llgs) == Lead::Clear);
}

/// A placement that explains nothing, where a group has none of its own to be compared with.
gemmi::Structure one_residue_of(gemmi::Structure atoms) {
  std::vector<gemmi::Chain>& chains = atoms.models.front().chains;
  chains.erase(chains.begin() + 1, chains.end());
  chains.front().residues.resize(1);
  return atoms;
}

/// Finer data add time, and more errors that narrow the intensities than signs of twinning.
double limit_for_twins(const Dataset& dataset) {
  constexpr double kFinest = 2;
  constexpr double kCoarsest = 3;
  constexpr double kMostReflections = 10000;
  const double enough = std::cbrt(std::ssize(dataset.data.reflections) / kMostReflections);
  return std::clamp(enough * resolution_of(dataset), kFinest, kCoarsest);
}

Dataset cut_at(double d_min, const Dataset& dataset) {
  Dataset cut = dataset;
  cut.data.reflections.clear();
  cut.observations.values.clear();
  for (std::size_t i = 0; i < dataset.data.reflections.size(); ++i) {
    if (dataset.observations.values[i].s2 * d_min * d_min > 1) continue;
    cut.data.reflections.push_back(dataset.data.reflections[i]);
    cut.observations.values.push_back(dataset.observations.values[i]);
  }
  return cut;
}

}  // namespace

GroupComparison::GroupComparison(const Dataset& dataset, ThreadPool& threads)
    : dataset_(dataset), threads_(threads) {
  const ReflectionData& data = dataset.data;
  entries_.push_back({{rotations_in(*data.space_group), dataset.indexing, data.space_group}});
  for (PointGroupSetting& subgroup : subgroups_of(data.cell, *data.space_group))
    entries_.push_back({std::move(subgroup)});
  sample_ = sample_reflections(dataset, entries_[0].setting.rotations);
}

std::vector<std::size_t> GroupComparison::next_below(std::size_t entry) const {
  const auto is_below = [&](std::size_t low, std::size_t high) {
    return low != high && lies_within(entries_[low].setting.rotations, entries_[high].setting.rotations,
                                      entries_[0].setting.rotations);
  };
  std::vector<std::size_t> below;
  for (std::size_t i = entry + 1; i < entries_.size(); ++i) {
    if (is_below(i, entry) &&
        std::ranges::none_of(below, [&](std::size_t higher) { return is_below(i, higher); }))
      below.push_back(i);
  }
  return below;
}

void GroupComparison::record(std::size_t entry, std::optional<RigidResult> result, bool has_room) {
  Entry& e = entries_[entry];
  if (e.result && (!result || result->time_limit_reached)) return;
  e.searched = result.has_value() || !has_room;
  e.has_room = has_room;
  if (entry > 0) {
    if (!e.account) e.result = result;
    e.unscored = std::move(result);
    return;
  }
  // Every other score is measured from this one's.
  e.result = std::move(result);
  own_is_scored_ = false;
  for (Entry& any : entries_) {
    any.account = any.descent = std::nullopt;
    if (&any != &e && !any.unscored) any.unscored = any.result;
  }
}

GroupComparison::Account GroupComparison::fitted(const TwinnedCrystal& start, const gemmi::SpaceGroup& group,
                                                 const Indexing& indexing) const {
  TwinnedFit fit = fit_twinned(start, sample_, threads_);
  const std::optional<Account>& own = entries_[0].account;
  const bool adds_nothing = own && lead_of(fit.llgs, own->score.llgs) == Lead::None;
  return {&group,
          indexing,
          std::move(fit.crystal),
          {.order = static_cast<int>(start.operators.size()), .llgs = std::move(fit.llgs)},
          adds_nothing};
}

LlgDifference GroupComparison::as_twin(const gemmi::Structure& atoms, const Dataset& whole_low) const {
  const auto scaled = [&](const gemmi::Structure& model, const Dataset& dataset) {
    return scale_model(model, dataset.data, dataset.observations, threads_);
  };
  const std::optional<RigidResult>& own = entries_[0].result;
  const bool is_placed = own && own->model;
  const Dataset high = cut_at(limit_for_twins(dataset_), is_placed ? own->dataset : dataset_);
  const Dataset low = cut_at(limit_for_twins(dataset_), whole_low);
  return llg_of_subgroup(high, is_placed ? scaled(*own->model, high) : scaled(one_residue_of(atoms), high),
                         low, scaled(atoms, low), threads_);
}

void GroupComparison::score_own_group() {
  Entry& own = entries_[0];
  if (std::exchange(own_is_scored_, true) || !own.result || !own.result->model) return;
  const Dataset& dataset = own.result->dataset;
  own.account = fitted(twinned_crystal_of(*own.result, own.setting.rotations, sample_, threads_),
                       *dataset.data.space_group, dataset.indexing);
}

void GroupComparison::score_search(Entry& entry) {
  std::optional<RigidResult> result = std::exchange(entry.unscored, std::nullopt);
  const Rotations& whole = entries_[0].setting.rotations;
  if (!result || !has_a_believed_copy(*result) ||
      std::ssize(whole) > kMostTwinDomains * entry.setting.order())
    return;
  const Dataset& dataset = result->dataset;
  Account account = fitted(twinned_crystal_of(*result, whole, sample_, threads_), *dataset.data.space_group,
                           dataset.indexing);
  if (entry.account && lead_of(entry.account->score.llgs, account.score.llgs) != Lead::None) return;
  if (!account.adds_nothing)
    account.score.as_twin = as_twin(atoms_of(*result, account.crystal.pieces, {}), dataset);
  const std::vector<RigidPiece> needed = without_surplus(account.crystal, sample_, threads_).pieces;
  if (needed.size() < account.crystal.pieces.size()) entry.needed_copies = models_of(*result, needed);
  entry.account = std::move(account);
  entry.result = std::move(result);
}

void GroupComparison::score_descent(Entry& entry) {
  const Entry& own = entries_[0];
  if (entry.descent || !own.account || !is_nearly_believed(*own.result)) return;
  // A search that does as well has found this placement again, or a better one.
  if (entry.account && lead_of(own.account->score.llgs, entry.account->score.llgs) == Lead::None) return;
  const Dataset& high = own.result->dataset;
  for (const PointGroupSetting& subgroup : subgroups_of(high.data.cell, *high.data.space_group)) {
    const Indexing indexing{high.indexing.op.combine(subgroup.indexing.op), subgroup.indexing.cell};
    if (subgroup.order() != entry.setting.order() ||
        !lies_within(rotations_before(*subgroup.group, indexing.op), entry.setting.rotations,
                     own.setting.rotations))
      continue;
    const TwinnedCrystal all =
        in_subgroup(own.account->crystal, rotations_in(*high.data.space_group), subgroup.rotations);
    const IdentifiedGroup identified = identify_space_group(subgroup, all.operators);
    Account& descent =
        entry.descent.emplace(fitted(without_surplus(all, sample_, threads_), *identified.group, indexing));
    descent.score.may_be_chosen = false;
    if (descent.adds_nothing) return;
    const std::vector<RigidPiece>& pieces = descent.crystal.pieces;
    Dataset low = expanded(high, subgroup, threads_);
    low.data.space_group = identified.group;
    const gemmi::Transform frame =
        low.data.cell.orth.combine(identified.to_setting).combine(high.data.cell.frac);
    descent.score.as_twin = as_twin(atoms_of(*own.result, pieces, frame), low);
    if (pieces.size() < all.pieces.size() && has_a_better_descent(entry))
      entry.needed_copies = models_of(*own.result, pieces);
  }
}

std::optional<GroupChoice> GroupComparison::rank() const {
  std::vector<GroupScore> scores;
  std::vector<std::size_t> places;
  const auto add = [&](std::size_t i, const Account& account) {
    if (account.adds_nothing) return;
    scores.push_back(account.score);
    places.push_back(i);
  };
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    const Entry& entry = entries_[i];
    if (entry.account) add(i, *entry.account);
    if (i == 0 && entry.result && !entry.account)
      add(i, {.score = {.order = entry.setting.order(), .llgs = std::vector<double>(sample_.rows.size())}});
    if (has_a_better_descent(entry)) add(i, *entry.descent);
  }
  if (!scores.empty()) {
    const GroupChoice among_scores = choose_group(scores);
    GroupChoice choice{places[among_scores.chosen]};
    if (among_scores.rival && places[*among_scores.rival] != choice.chosen)
      choice.rival = places[*among_scores.rival];
    return choice;
  }
  const auto best = std::ranges::min_element(
      entries_, {}, [](const Entry& entry) { return entry.result ? entry.result->verdict : Verdict::Error; });
  if (!best->result || (best->result->verdict == Verdict::NoSolution && !best->result->time_limit_reached))
    return {};
  return GroupChoice{static_cast<std::size_t>(best - entries_.begin())};
}

PointGroupTrial GroupComparison::trial_of(std::size_t entry) const {
  const Entry& e = entries_[entry];
  PointGroupTrial trial{e.setting.group, e.setting.indexing, index_of(entry), e.has_room};
  if (e.result) {
    trial.verdict = e.result->verdict;
    trial.copies = e.result->copies.size();
  }
  if (e.result && (entry == 0 || e.result->verdict != Verdict::NoSolution)) {
    trial.group = e.result->dataset.data.space_group;
    trial.indexing = e.result->dataset.indexing;
  }
  const std::optional<Account>& best = has_a_better_descent(e) ? e.descent : e.account;
  if (!best) return trial;
  trial.group = best->group;
  trial.indexing = best->indexing;
  trial.copies = best->crystal.pieces.size();
  trial.llg = total_llg(best->score.llgs);
  if (entry > 0 && !best->adds_nothing) trial.twin_llg = best->score.as_twin.llg;
  return trial;
}

std::optional<SubgroupFinding> GroupComparison::choose(bool hurry) {
  if (!hurry) {
    score_own_group();
    const std::vector<std::size_t> maximal = next_below(0);
    threads_.for_each(entries_.size() - 1, [&](std::size_t i) {
      score_search(entries_[i + 1]);
      if (std::ranges::count(maximal, i + 1) > 0) score_descent(entries_[i + 1]);
    });
  }
  const std::optional<GroupChoice> choice = rank();
  if (!choice) return {};
  SubgroupFinding finding{.chosen = choice->chosen, .rival = choice->rival};
  for (std::size_t i = 0; i < entries_.size(); ++i) finding.trials.push_back(trial_of(i));
  return finding;
}

RigidResult GroupComparison::result_of(std::size_t entry) const {
  const Entry& e = entries_[entry];
  return entry > 0 && e.account ? with_pieces_moved(*e.result, e.account->crystal) : *e.result;
}

}  // namespace sixfold

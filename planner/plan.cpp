#include "sixfold/planner/plan.hpp"

#include <algorithm>
#include <limits>
#include <tuple>
#include <utility>

namespace sixfold {
namespace {

/// Sizes come from users' files, and an absurd one must not wrap round into one that fits.
Bytes saturating_sum(Bytes a, Bytes b) { return a + std::min(b, std::numeric_limits<Bytes>::max() - a); }

bool take_within_half(CardPlan& card, Bytes bytes) {
  const Bytes planned = saturating_sum(card.standing_bytes, bytes);
  if (planned > card.budget_bytes / 2) return false;
  card.standing_bytes = planned;
  return true;
}

/// Gives one engine to each card in turn until none is wanted or none has room. Returns how many remain.
int deal_engines(std::span<CardPlan> cards, Bytes engine, int wanted) {
  for (bool dealt = true; dealt;) {
    dealt = false;
    for (CardPlan& card : cards) {
      if (wanted == 0) return 0;
      if (card.left_out) continue;
      if (take_within_half(card, engine)) {
        ++card.engines;
        --wanted;
        dealt = true;
      } else {
        card.left_out = {LeftOut::What::Engine, engine};
      }
    }
  }
  return wanted;
}

Plan plan_engines(JobKind kind, std::span<const CardDescription> cards, const JobSizes& sizes) {
  Plan plan;
  plan.needed_bytes = saturating_sum(saturating_sum(sizes.working_set, sizes.transform), sizes.engine);
  if (cards.empty()) return plan;
  for (const CardDescription& card : cards) plan.cards.push_back({.budget_bytes = budget_of(card)});
  CardPlan& own = plan.cards.front();
  const std::span<CardPlan> others = std::span(plan.cards).subspan(1);

  plan.available_bytes = own.budget_bytes;
  plan.fits = plan.needed_bytes <= plan.available_bytes;
  if (!plan.fits) {
    own.left_out = {LeftOut::What::Job, plan.needed_bytes};
    for (CardPlan& card : others) card.left_out = {LeftOut::What::JobOnOwnCard};
    return plan;
  }

  own.engines = 1;
  own.transform = true;
  own.standing_bytes = plan.needed_bytes;
  int remaining = deal_engines({&own, 1}, sizes.engine, std::max(sizes.fits, 1) - 1);
  if (kind == JobKind::Tasks) {
    const int count = static_cast<int>(cards.size());
    remaining = std::max(remaining, (count - 1) * ((sizes.fits + count - 1) / count));
  }
  if (kind != JobKind::Validation) {
    for (CardPlan& card : others) {
      card.transform = take_within_half(card, sizes.transform);
      if (!card.transform) card.left_out = {LeftOut::What::Copy, sizes.transform};
    }
  }
  deal_engines(others, sizes.engine, remaining);

  for (const CardPlan& card : plan.cards) plan.gpu_bytes = std::max(plan.gpu_bytes, card.standing_bytes);
  plan.beside = fits_beside(plan.gpu_bytes, cards);
  return plan;
}

Plan with_room_for_slices(Plan plan, const JobSizes& sizes) {
  if (!plan.fits) return plan;
  for (CardPlan& card : plan.cards) {
    card.planned_bytes = card.standing_bytes;
    const Bytes most = std::min(card.budget_bytes, plan.gpu_bytes);
    if (&card == &plan.cards.front()) {
      card.slice_bytes = sizes.working_set;
    } else if ((card.transform || card.engines > 0 || !card.left_out) && most > sizes.transform) {
      // In a validation, a card with no engine has no copy so far, but needs one for its slices.
      card.slice_bytes = std::min(sizes.working_set, most - sizes.transform);
      card.planned_bytes = std::min(most, std::max(card.standing_bytes, sizes.transform) + card.slice_bytes);
    }
    card.takes_turns = sizes.transform + card.engines * sizes.engine + card.slice_bytes > card.planned_bytes;
  }
  return plan;
}

}  // namespace

Bytes budget_of(const CardDescription& card) {
  const Bytes usable = card.total_bytes / 5 * 4 + card.total_bytes % 5 * 4 / 5;
  return usable - std::min(usable, card.resident_bytes);
}

Plan plan_molecular_replacement(std::span<const CardDescription> cards, const JobSizes& sizes) {
  return with_room_for_slices(plan_engines(JobKind::MolecularReplacement, cards, sizes), sizes);
}

Plan plan_model_validation(std::span<const CardDescription> cards, const JobSizes& sizes) {
  return with_room_for_slices(plan_engines(JobKind::Validation, cards, sizes), sizes);
}

Plan plan_job(JobKind kind, std::span<const CardDescription> cards, const JobSizes& sizes, int own_card) {
  JobSizes counted = sizes;
  // The own card always has an engine, whose copy the score engine shares.
  if (kind == JobKind::Validation)
    counted.engine = saturating_sum(sizes.engine, std::exchange(counted.transform, 0));
  std::vector<CardDescription> own_first(cards.size());
  std::ranges::rotate_copy(cards, cards.begin() + own_card, own_first.begin());
  Plan plan = with_room_for_slices(plan_engines(kind, own_first, counted), sizes);
  std::ranges::rotate(plan.cards, plan.cards.end() - own_card);
  plan.own_card = own_card;
  return plan;
}

bool fits_beside(Bytes gpu_bytes, std::span<const CardDescription> cards) {
  return std::ranges::all_of(cards,
                             [&](const CardDescription& card) { return gpu_bytes <= budget_of(card) / 2; });
}

std::optional<int> choose_own_card(std::span<const CardLoad> cards) {
  const auto best = std::ranges::min_element(cards, {}, [](const CardLoad& card) {
    return std::tuple(!card.admits, card.jobs / card.rate, card.last_turn);
  });
  if (best == cards.end() || !best->admits) return {};
  return static_cast<int>(best - cards.begin());
}

}  // namespace sixfold

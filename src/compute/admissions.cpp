// Which jobs may hold memory at once.
#include <algorithm>
#include <numeric>

#include "sixfold/compute/hardware_state.hpp"

namespace sixfold {
namespace {

/// Other processes take and free memory while this one is idle.
constexpr std::chrono::seconds kMeasurementLasts{2};
constexpr std::chrono::milliseconds kBetweenCancelChecks{100};

}  // namespace

Admissions::Admissions() : measured_until_(Clock::now() + kMeasurementLasts) {}

void Admissions::measure_if_idle(const CardSet& set) {
  if (!running_.empty() || Clock::now() < measured_until_) return;
  for (const std::shared_ptr<Card>& card : set.cards) {
    try {
      card->measure();
    } catch (const CardFault&) {  // NOLINT(bugprone-empty-catch)
      // The job meets the fault, and works round it.
    }
  }
  measured_until_ = Clock::now() + kMeasurementLasts;
}

bool Admissions::has_room(const Plan& plan, std::span<const CardDescription> cards) const {
  if (running_.empty()) return true;
  const Bytes together = std::accumulate(running_.begin(), running_.end(), plan.gpu_bytes);
  return plan.beside &&
         std::ranges::all_of(running_, [&](Bytes bytes) { return fits_beside(bytes, cards); }) &&
         std::ranges::all_of(cards, [&](const CardDescription& card) { return together <= budget_of(card); });
}

Plan Admissions::choose_plan(const CardSet& set, const PlanOn& plan_on, const Hardware::OwnCard& own) {
  const std::vector<CardDescription> cards = set.descriptions();
  if (own.place >= 0) {
    Plan plan = plan_on(cards, own.place);
    if (plan.fits || !own.by_load) return plan;
  }
  std::vector<CardLoad> loads;
  for (const std::shared_ptr<Card>& card : set.cards) {
    const int place = static_cast<int>(loads.size());
    loads.push_back({plan_on(cards, place).fits, card->owners(), card->device().look_ups_per_second(),
                     last_turn_[place]});
  }
  // A refusal names the card that came nearest.
  const auto roomiest = static_cast<int>(std::ranges::max_element(cards, {}, budget_of) - cards.begin());
  return plan_on(cards, choose_own_card(loads).value_or(roomiest));
}

Admissions::Ticket Admissions::admit(const CardSet& set, const PlanOn& plan_on, Hardware::OwnCard& own,
                                     const Monitor& monitor, Plan& plan) {
  std::unique_lock lock(mutex_);
  {
    waiting_.push_back(&plan);
    const std::shared_ptr<void> leave_the_queue(nullptr, [&](void* /*none*/) {
      waiting_.remove(&plan);
      changed_.notify_all();
    });
    for (;; changed_.wait_for(lock, kBetweenCancelChecks)) {
      monitor.check_cancelled();
      measure_if_idle(set);
      plan = choose_plan(set, plan_on, own);
      if (!plan.fits) {
        measured_until_ = {};
        return nullptr;
      }
      if (waiting_.front() == &plan && has_room(plan, set.descriptions())) break;
    }
  }
  const auto place = running_.insert(running_.end(), plan.gpu_bytes);
  if (own.place.exchange(plan.own_card) != plan.own_card) last_turn_[plan.own_card] = ++turns_;
  const std::shared_ptr<Card>& card = set.cards[plan.own_card];
  ++card->owners();
  lock.unlock();
  return {this, [this, place, card](void* /*self*/) {
            const std::lock_guard leaving(mutex_);
            --card->owners();
            running_.erase(place);
            measured_until_ = {};
            changed_.notify_all();
          }};
}

std::size_t Admissions::waiting() {
  const std::lock_guard lock(mutex_);
  return waiting_.size();
}

}  // namespace sixfold

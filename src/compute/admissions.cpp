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

Admissions::Ticket Admissions::admit(const CardSet& set,
                                     const std::function<Plan(std::span<const CardDescription>)>& make_plan,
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
      const std::vector<CardDescription> cards = set.descriptions();
      plan = make_plan(cards);
      if (!plan.fits) {
        measured_until_ = {};
        return nullptr;
      }
      if (waiting_.front() == &plan && has_room(plan, cards)) break;
    }
  }
  const auto place = running_.insert(running_.end(), plan.gpu_bytes);
  lock.unlock();
  return {this, [this, place](void* /*self*/) {
            const std::lock_guard leaving(mutex_);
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

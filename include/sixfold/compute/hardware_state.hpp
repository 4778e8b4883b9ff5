// The inside of Hardware, for the scheduler and the job.
#pragma once

#include <chrono>
#include <condition_variable>
#include <future>
#include <list>
#include <map>
#include <mutex>

#include "sixfold/compute/card.hpp"
#include "sixfold/compute/job_plan.hpp"
#include "sixfold/core/monitor.hpp"

namespace sixfold {

struct CardSet {
  std::vector<std::shared_ptr<Card>> cards;
  std::string choice;

  std::vector<CardDescription> descriptions() const;
  /// A CPU card wants room for a map on each thread, so a job is sized for the one that has most.
  JobSizes sizes(const SizesOn& sizes_on) const;
};

CardInfo info_of(const Card& card);
JobPlan plan_on_cards(const CardSet& set, Plan plan, const JobSizes& sizes);

/// Lets jobs hold memory side by side only where their plans allow it. They start in the order that they
/// asked, so that small ones cannot keep a large one waiting for ever.
class Admissions {
 public:
  /// Gives a job's place back when it goes.
  using Ticket = std::shared_ptr<void>;

  Admissions();

  using PlanOn = std::function<Plan(std::span<const CardDescription>, int own_card)>;

  /// Chooses the own card, plans, and waits until the plan may run. Returns no ticket if `plan.fits` is
  /// false. Throws Cancelled.
  Ticket admit(const CardSet& set, const PlanOn& plan_on, Hardware::OwnCard& own, const Monitor& monitor,
               Plan& plan);
  std::size_t waiting();

 private:
  using Clock = std::chrono::steady_clock;

  Plan choose_plan(const CardSet& set, const PlanOn& plan_on, const Hardware::OwnCard& own);
  void measure_if_idle(const CardSet& set);
  bool has_room(const Plan& plan, std::span<const CardDescription> cards) const;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<Bytes> running_;
  std::list<const Plan*> waiting_;
  std::uint64_t turns_ = 0;
  std::map<int, std::uint64_t> last_turn_;  ///< Of each card as the own one of a job.
  Clock::time_point measured_until_;        ///< When the cards' descriptions go stale.
};

struct Hardware::State {
  explicit State(HardwareOptions chosen);

  /// Waits for the contexts, and rethrows what went wrong in starting them.
  const CardSet& chosen_cards() const { return starting.get(); }
  /// The whole CPU as one card, for jobs that the chosen cards cannot take.
  const CardSet& spare_card();
  /// Tells `on_lost_context`, if that is what the fault was.
  void examine_fault(Card& card, const std::string& what);

  HardwareOptions options;
  std::shared_ptr<ThreadPool> threads;
  std::mutex kept_mutex;
  std::map<std::type_index, std::shared_ptr<void>> kept;
  Admissions chosen_admissions;
  Admissions spare_admissions;
  std::once_flag loss_reported;
  std::once_flag spare_made;
  CardSet spare;
  std::shared_future<CardSet> starting;  ///< Last, since its thread uses the rest.
};

}  // namespace sixfold

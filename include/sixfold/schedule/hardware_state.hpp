// The inside of Hardware, for the scheduler and the job.
#pragma once

#include <condition_variable>
#include <future>
#include <list>
#include <mutex>
#include <thread>

#include "sixfold/card/card.hpp"
#include "sixfold/core/monitor.hpp"
#include "sixfold/schedule/hardware.hpp"
#include "sixfold/schedule/transform_cache.hpp"

namespace sixfold {

struct CardSet {
  std::vector<std::shared_ptr<Card>> cards;  ///< The first is each search's own.
  std::string choice;

  std::vector<CardDescription> descriptions() const;
};

/// Lets jobs hold memory side by side only where their plans allow it.
class Admissions {
 public:
  /// Gives a job's place back when it goes.
  using Ticket = std::shared_ptr<void>;

  /// Plans, and waits until the plan may run. Returns no ticket if `plan.fits` is false. Throws Cancelled.
  Ticket admit(const CardSet& set, const std::function<Plan(std::span<const CardDescription>)>& make_plan,
               const Monitor& monitor, Plan& plan);

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<Bytes> running_;
  bool stale_ = false;  ///< Whether a job has run since the cards were measured.
};

struct Hardware::State {
  explicit State(HardwareOptions chosen);

  /// Waits for the contexts, and rethrows what went wrong in starting them.
  const CardSet& chosen_cards() const { return starting.get(); }
  /// The whole CPU as one card, for jobs that the chosen cards cannot take.
  const CardSet& spare_card();

  HardwareOptions options;
  std::shared_ptr<ThreadPool> threads;
  TransformCache transforms;
  Admissions chosen_admissions;
  Admissions spare_admissions;
  std::once_flag spare_made;
  CardSet spare;
  std::jthread fft_warmer;
  std::shared_future<CardSet> starting;  ///< Last, since its thread uses the rest.
};

}  // namespace sixfold

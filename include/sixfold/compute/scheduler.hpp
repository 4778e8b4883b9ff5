// Runs one job's heavy calls on all of its cards, with the results that one card would give.
#pragma once

#include <chrono>
#include <functional>
#include <mutex>
#include <optional>

#include "sixfold/compute/job_plan.hpp"
#include "sixfold/compute/pool.hpp"
#include "sixfold/core/monitor.hpp"

namespace sixfold {

struct CardSet;

/// A list that is cut into a contiguous slice for each card with room for it, in proportion to its rate.
struct SlicedCall {
  std::size_t count = 0;
  double look_ups = 0;  ///< Of an item, roughly.
  std::function<Bytes(const Device&)> bytes_on;
  /// Slices end on multiples of this, which should be enough items to repay another card's set-up.
  std::function<std::size_t(const Device&)> batch_on;
  /// A slice that a card fails to finish is given again to the others.
  std::function<void(Engine&, std::size_t begin, std::size_t end, const RoundDone&)> run;
};

/// Thrown by a call that is under way, or begins, after the scheduler's cutoff.
class TimeIsUp : public std::exception {};

class Scheduler {
 public:
  using Clock = std::chrono::steady_clock;
  using Task = std::function<void(std::size_t task, Engine&, const RoundDone&)>;

  /// Plans, and waits for its turn. Throws ResourceError, before any upload, if the job fits nowhere.
  Scheduler(Hardware& hardware, JobKind kind, SizesOn sizes, const Monitor& monitor);
  ~Scheduler();
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;

  /// Past the deadline, each RoundDone returns false.
  void set_deadline(std::optional<Clock::time_point> deadline) { deadline_ = deadline; }
  bool past_deadline() const { return deadline_ && Clock::now() > *deadline_; }
  void set_cutoff(std::optional<Clock::time_point> cutoff) { cutoff_ = cutoff; }
  /// Throws Cancelled or TimeIsUp, as every call does between its rounds.
  void check_interrupted() const;
  /// Names the next calls in progress reports.
  void set_step(std::string step) { step_ = std::move(step); }
  /// A rough time for work of so many look-ups.
  double seconds_for(double look_ups) const;

  /// The time of each call is recorded under its `kind`.
  void run_sliced(const std::string& kind, const SlicedCall& call);
  void run_pooled(const std::string& kind, const PooledCall& call);
  /// Runs each of `count` long tasks on one engine of the pool, of at least `bytes`, side by side. A task
  /// calls its RoundDone with zero now and then. If its card fails it is called again, on another.
  void run_tasks(std::size_t count, Bytes bytes, const Task& task);
  /// Runs `work` on the own card, or on a faster one or its successor, in an engine of at least `bytes`.
  void run_on_own_card(const std::string& kind, Bytes bytes, const std::function<void(Engine&)>& work);

  /// With what each card has done so far. There is a second if the job moved to the CPU.
  std::vector<JobPlan> plans() const;

 private:
  struct Reservation;

  bool take_cards(const CardSet& set, bool is_spare, const std::string& why);
  void move_to_cpu(const std::string& why);
  void replace_failed_cards();
  void report_fault(int card, const std::string& what);
  std::vector<Slice> run_slices(const std::string& kind, const SlicedCall& call,
                                std::span<const Slice> slices, const RoundDone& done);
  RoundDone progress_of(std::size_t total);

  Hardware& hardware_;
  JobKind kind_;
  SizesOn sizes_;
  const Monitor& monitor_;
  std::mutex monitor_mutex_;
  std::string step_;
  std::optional<Clock::time_point> deadline_;
  std::optional<Clock::time_point> cutoff_;
  std::vector<JobPlan> abandoned_;
  std::unique_ptr<Reservation> held_;
};

}  // namespace sixfold

#include "sixfold/compute/scheduler.hpp"

#include <algorithm>
#include <deque>
#include <numeric>
#include <utility>

#include <fmt/format.h>

#include "sixfold/compute/hardware_state.hpp"
#include "sixfold/core/bytes.hpp"
#include "sixfold/core/stopwatch.hpp"

namespace sixfold {
namespace {

template <typename T>
std::vector<T> of_each(const Plan& plan, T CardPlan::* member) {
  std::vector<T> values(plan.cards.size());
  std::ranges::transform(plan.cards, values.begin(), member);
  return values;
}

}  // namespace

/// What an admitted job holds on a set of cards.
struct Scheduler::Reservation {
  Reservation(Admissions::Ticket admitted, const CardSet& set, JobPlan planned, const std::string& faults,
              JobCards::OnFault on_fault)
      : ticket(std::move(admitted)),
        job(std::move(planned)),
        cards(set.cards, of_each(job.plan, &CardPlan::planned_bytes), faults, std::move(on_fault)),
        pool(cards) {
    pool.reserve(of_each(job.plan, &CardPlan::engines), job.sizes.engine);
    for (int card = 0; card < cards.size(); ++card) {
      pool.borrow(slice_engines.emplace_back(cards[card], job.plan.cards[card].slice_bytes));
    }
  }

  /// The sound cards with room for a slice of `call`, the own card first.
  std::vector<int> cards_with_room(const SlicedCall& call) const {
    std::vector<int> found;
    for (int card = 0; card < cards.size(); ++card) {
      const Engine& engine = slice_engines[card];
      if (cards.is_sound(card) && call.bytes_on(engine.device()) <= engine.capacity()) found.push_back(card);
    }
    return found;
  }

  JobPlan report() const {
    JobPlan done = job;
    for (int card = 0; card < cards.size(); ++card) {
      done.cards[card].peak_bytes = cards[card].peak_bytes();
      done.cards[card].uploads = cards[card].uploads();
      done.cards[card].items = cards.items_done(card);
    }
    return done;
  }

  Admissions::Ticket ticket;
  JobPlan job;
  JobCards cards;
  std::deque<Engine> slice_engines;  ///< By card. The own card's is the score engine.
  RigidBodyGPUPool pool;
  bool is_spare = false;
};

Scheduler::Scheduler(Hardware& hardware, JobKind kind, SizesOn sizes, const Monitor& monitor)
    : hardware_(hardware), kind_(kind), sizes_(std::move(sizes)), monitor_(monitor) {
  const CardSet& set = hardware.state().chosen_cards();
  if (take_cards(set, false, {})) return;
  const Plan& refused = abandoned_.back().plan;
  move_to_cpu(fmt::format("the job needs {} ({} bytes) and card 0 has {} ({} bytes) available",
                          readable_bytes(refused.needed_bytes), refused.needed_bytes,
                          readable_bytes(refused.available_bytes), refused.available_bytes));
}

Scheduler::~Scheduler() = default;

bool Scheduler::take_cards(const CardSet& set, bool is_spare, const std::string& why) {
  Hardware::State& state = hardware_.state();
  const JobSizes sizes = sizes_(set.cards.front()->device());
  Plan plan;
  Admissions::Ticket ticket =
      (is_spare ? state.spare_admissions : state.chosen_admissions)
          .admit(set, [&](auto cards) { return plan_job(kind_, cards, sizes); }, monitor_, plan);
  JobPlan planned = plan_on_cards(set, std::move(plan), sizes);
  if (!why.empty()) planned.device += ": " + why;
  if (!ticket) {
    abandoned_.push_back(std::move(planned));
    return false;
  }
  const auto on_fault = [this](int card, const std::string& what) {
    const std::lock_guard lock(monitor_mutex_);
    held_->job.cards[card].fault = what;
    monitor_.warning(fmt::format("card {} failed ({}); its work moves elsewhere", card, what));
  };
  held_ = std::make_unique<Reservation>(std::move(ticket), set, std::move(planned),
                                        is_spare ? "" : state.options.faults, on_fault);
  held_->is_spare = is_spare;
  return true;
}

void Scheduler::move_to_cpu(const std::string& why) {
  Hardware::State& state = hardware_.state();
  const Card& own = *state.chosen_cards().cards.front();
  const bool on_whole_cpu = (held_ && held_->is_spare) || (!own.device().is_gpu() && !own.is_virtual());
  if (on_whole_cpu) throw ResourceError(why);
  if (state.options.device != DeviceChoice::Auto)
    throw ResourceError(why + "; --device auto would go on with the whole CPU");
  if (held_) abandoned_.push_back(held_->report());
  held_.reset();
  monitor_.warning(why + "; going on with the CPU");
  if (!take_cards(state.spare_card(), true, why)) {
    throw ResourceError(
        fmt::format("{}; the CPU has {}", why, readable_bytes(abandoned_.back().plan.available_bytes)));
  }
}

std::vector<JobPlan> Scheduler::plans() const {
  std::vector<JobPlan> all = abandoned_;
  if (held_) all.push_back(held_->report());
  return all;
}

double Scheduler::seconds_for(double look_ups) const {
  double rate = 0;
  for (int index = 0; index < held_->cards.size(); ++index) {
    const Card& card = held_->cards[index].card();
    const bool shares_a_gpu = card.is_virtual() && card.device().is_gpu();
    const bool takes_work = held_->cards.is_sound(index) && held_->job.cards[index].plan.slice_bytes > 0;
    if (index == 0 || (takes_work && !shares_a_gpu)) rate += card.device().look_ups_per_second();
  }
  return look_ups / rate;
}

void Scheduler::check_interrupted() const {
  monitor_.check_cancelled();
  if (cutoff_ && Clock::now() > *cutoff_) throw TimeIsUp();
}

RoundDone Scheduler::progress_of(std::size_t total) {
  return [this, total, done = std::make_shared<std::size_t>(0)](std::size_t items) {
    check_interrupted();
    const std::lock_guard lock(monitor_mutex_);
    *done = std::min(*done + items, total);
    monitor_.progress(step_, static_cast<double>(*done) / static_cast<double>(total));
    return !past_deadline();
  };
}

void Scheduler::replace_failed_cards() {
  if (held_->cards.is_sound(0)) throw std::logic_error("a call is larger than the job's plan");
  move_to_cpu("no card is left that can take the work");
}

void Scheduler::run_sliced(const std::string& kind, const SlicedCall& call) {
  check_interrupted();
  const Stopwatch watch;
  const RoundDone done = progress_of(call.count);
  for (std::vector<Slice> waiting{{0, 0, call.count}}; call.count > 0 && !waiting.empty();) {
    const std::vector<int> cards = held_->cards_with_room(call);
    if (cards.empty()) {
      replace_failed_cards();
      continue;
    }
    const Slice whole = waiting.back();
    waiting.pop_back();
    const std::size_t batch = call.batch_on(held_->slice_engines[cards.front()].device());
    std::vector<Slice> slices = cut_slices(whole.end - whole.begin, batch, cards);
    std::vector<char> failed(slices.size());
    run_side_by_side(slices.size(), [&](std::size_t i) {
      Slice& slice = slices[i];
      slice.begin += whole.begin;
      slice.end += whole.begin;
      if (held_->job.plan.cards[slice.card].takes_turns) held_->pool.free_memory(slice.card);
      Engine& engine = held_->slice_engines[slice.card];
      failed[i] = static_cast<char>(!held_->cards.attempt(
          engine, done, [&](const RoundDone& round) { call.run(engine, slice.begin, slice.end, round); }));
    });
    for (std::size_t i = 0; i < slices.size(); ++i) {
      if (failed[i] != 0) waiting.push_back(slices[i]);
    }
  }
  held_->job.seconds[kind] += watch.seconds();
}

void Scheduler::run_on_own_card(const std::string& kind, Bytes bytes,
                                const std::function<void(Engine&)>& work) {
  run_sliced(kind, {1, [&](const Device& /*any*/) { return bytes; }, [](const Device& /*any*/) { return 1; },
                    [&](Engine& engine, std::size_t /*begin*/, std::size_t /*end*/,
                        const RoundDone& /*done*/) { work(engine); }});
}

void Scheduler::run_pooled(const std::string& kind, const PooledCall& call) {
  check_interrupted();
  const RoundDone done = progress_of(call.count);
  std::vector<std::size_t> left(call.count);
  std::iota(left.begin(), left.end(), 0);
  while (!left.empty()) {
    for (int card = 0; card < held_->cards.size(); ++card) {
      if (held_->job.plan.cards[card].takes_turns) held_->slice_engines[card].free_memory();
    }
    const Stopwatch watch;
    left = held_->pool.run(call, std::move(left), done);
    held_->job.seconds[kind] += watch.seconds();
    if (!left.empty()) replace_failed_cards();
  }
}

void Scheduler::run_tasks(std::size_t count, Bytes bytes, const Task& task) {
  run_pooled("tasks", {count, bytes, 0,
                       [&](Engine& engine, std::span<const std::size_t> items, const RoundDone& done) {
                         task(items.front(), engine, done);
                         engine.stream().wait();
                         done(1);
                       }});
}

}  // namespace sixfold

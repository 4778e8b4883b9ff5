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

/// Before a list of this length, cards whose rates are not known are timed on a part of it.
constexpr double kSecondsWorthTiming = 1;
constexpr std::size_t kPartsOfTimedList = 8;

}  // namespace

/// What an admitted job holds on a set of cards.
struct Scheduler::Reservation {
  Reservation(Admissions::Ticket admitted, const CardSet& set, JobPlan planned,
              const HardwareOptions& options, JobCards::OnFault on_fault)
      : ticket(std::move(admitted)),
        job(std::move(planned)),
        cards(set.cards, job.plan, options, std::move(on_fault)),
        pool(cards) {
    std::vector<int> engines(cards.size());
    std::ranges::transform(job.plan.cards, engines.begin(), &CardPlan::engines);
    pool.reserve(engines, job.sizes.engine);
    for (int card = 0; card < cards.size(); ++card) {
      pool.borrow(slice_engines.emplace_back(cards[card], job.plan.cards[card].slice_bytes));
    }
  }

  /// Cuts `part` of a list, or only its start. None if no sound card has room.
  std::vector<Slice> cut(const std::string& kind, const SlicedCall& call, const Slice& part) const {
    std::size_t count = part.end - part.begin;
    const double look_ups = call.look_ups * static_cast<double>(count);
    const std::vector<CardRate> chosen = cards.cards_for(kind, look_ups, [&](int card) {
      return call.bytes_on(slice_engines[card].device()) <= slice_engines[card].capacity();
    });
    if (chosen.empty()) return {};
    const std::size_t batch = call.batch_on(slice_engines[chosen[0].card].device());
    const auto is_timed = [&](const CardRate& one) { return cards[one.card].card().has_rate(kind); };
    if (part.begin == 0 && chosen.size() > 1 && look_ups > kSecondsWorthTiming * chosen[0].rate &&
        !std::ranges::all_of(chosen, is_timed)) {
      count = std::min(count, std::max(count / batch / kPartsOfTimedList, chosen.size()) * batch);
    }
    std::vector<Slice> slices = cut_slices(count, batch, chosen);
    for (Slice& slice : slices) slice = {slice.card, part.begin + slice.begin, part.begin + slice.end};
    return slices;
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
  move_to_cpu(fmt::format("the job needs {} ({} bytes) and card {} has {} ({} bytes) available",
                          readable_bytes(refused.needed_bytes), refused.needed_bytes,
                          set.cards[refused.own_card]->index(), readable_bytes(refused.available_bytes),
                          refused.available_bytes));
}

Scheduler::~Scheduler() = default;

bool Scheduler::take_cards(const CardSet& set, bool is_spare, const std::string& why) {
  Hardware::State& state = hardware_.state();
  const JobSizes sizes = set.sizes(sizes_);
  Plan plan;
  const auto plan_on = [&](auto cards, int own_card) { return plan_job(kind_, cards, sizes, own_card); };
  Hardware::OwnCard only_card;
  Admissions::Ticket ticket =
      is_spare ? state.spare_admissions.admit(set, plan_on, only_card, monitor_, plan)
               : state.chosen_admissions.admit(set, plan_on, hardware_.own_card(), monitor_, plan);
  JobPlan planned = plan_on_cards(set, std::move(plan), sizes);
  if (!why.empty()) planned.device += ": " + why;
  if (!ticket) {
    abandoned_.push_back(std::move(planned));
    return false;
  }
  held_ = std::make_unique<Reservation>(
      std::move(ticket), set, std::move(planned), is_spare ? HardwareOptions() : state.options,
      [this](int card, const std::string& what) { report_fault(card, what); });
  held_->is_spare = is_spare;
  return true;
}

void Scheduler::report_fault(int card, const std::string& what) {
  Card& failed = held_->cards[card].card();
  hardware_.state().examine_fault(failed, what);
  const std::lock_guard lock(monitor_mutex_);
  held_->job.cards[card].fault = what;
  monitor_.warning(fmt::format("card {} failed ({}); its work moves elsewhere", failed.index(), what));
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
    if (index == held_->job.plan.own_card || (takes_work && !shares_a_gpu))
      rate += card.device().look_ups_per_second();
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
  if (held_->cards.is_sound(held_->job.plan.own_card))
    throw std::logic_error("a call is larger than the job's plan");
  move_to_cpu("no card is left that can take the work");
}

/// Returns those that failed.
std::vector<Slice> Scheduler::run_slices(const std::string& kind, const SlicedCall& call,
                                         std::span<const Slice> slices, const RoundDone& done) {
  std::vector<TimedSlice> timed(slices.size());
  run_side_by_side(slices.size(), [&](std::size_t i) {
    const Slice& slice = slices[i];
    if (held_->job.plan.cards[slice.card].takes_turns) held_->pool.free_memory(slice.card);
    Engine& engine = held_->slice_engines[slice.card];
    const Stopwatch watch;
    if (held_->cards.attempt(
            engine, done, [&](const RoundDone& round) { call.run(engine, slice.begin, slice.end, round); }))
      timed[i] = {engine.card().rate(kind), slice.end - slice.begin, watch.seconds()};
  });
  std::vector<Slice> failed;
  for (std::size_t i = 0; i < slices.size(); ++i) {
    if (timed[i].items == 0) failed.push_back(slices[i]);
  }
  if (slices.size() > 1 && failed.empty() && !past_deadline()) {
    const std::vector<double> rates = revised_rates(timed);
    for (std::size_t i = 0; i < slices.size(); ++i)
      held_->cards[slices[i].card].card().set_rate(kind, rates[i]);
  }
  return failed;
}

void Scheduler::run_sliced(const std::string& kind, const SlicedCall& call) {
  check_interrupted();
  const Stopwatch watch;
  const RoundDone done = progress_of(call.count);
  for (std::vector<Slice> waiting{{0, 0, call.count}}; call.count > 0 && !waiting.empty();) {
    const std::vector<Slice> slices = held_->cut(kind, call, waiting.back());
    if (slices.empty()) {
      replace_failed_cards();
      continue;
    }
    waiting.back().begin = slices.back().end;
    if (waiting.back().begin == waiting.back().end) waiting.pop_back();
    std::ranges::copy(run_slices(kind, call, slices, done), std::back_inserter(waiting));
  }
  held_->job.seconds[kind] += watch.seconds();
}

void Scheduler::run_on_own_card(const std::string& kind, Bytes bytes,
                                const std::function<void(Engine&)>& work) {
  run_sliced(kind,
             {1, 0, [&](const Device& /*any*/) { return bytes; }, [](const Device& /*any*/) { return 1; },
              [&](Engine& engine, std::size_t /*begin*/, std::size_t /*end*/, const RoundDone& /*done*/) {
                work(engine);
              }});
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
    left = held_->pool.run(kind, call, std::move(left), done);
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

#include "sixfold/compute/job_cards.hpp"

#include <algorithm>
#include <chrono>
#include <future>
#include <thread>
#include <utility>

namespace sixfold {
namespace {

/// Shorter work stays off the cards of other jobs: they are busy, and each would need its own copies.
constexpr double kSecondsWorthIntruding = 1;

}  // namespace

void run_side_by_side(std::size_t count, const std::function<void(std::size_t)>& task) {
  std::vector<std::future<void>> others;
  for (std::size_t i = 1; i < count; ++i) others.push_back(std::async(std::launch::async, task, i));
  if (count > 0) task(0);
  for (std::future<void>& other : others) other.get();
}

JobCards::JobCards(std::span<const std::shared_ptr<Card>> cards, const Plan& plan,
                   const HardwareOptions& options, OnFault on_fault)
    : own_(plan.own_card), on_fault_(std::move(on_fault)) {
  for (const std::shared_ptr<Card>& card : cards) {
    InjectedFaults injected = faults_for_card(options.faults, card->index());
    if (std::ranges::count(options.lost_cards, card->index()) > 0) injected.lose_in_round = 0;
    const Bytes limit = injected.out_of_memory ? 0 : plan.cards[states_.size()].planned_bytes;
    states_.push_back(std::make_unique<State>(*card, limit, injected));
  }
}

int JobCards::place_of(const Engine& engine) const {
  const auto state =
      std::ranges::find(states_, &engine.allowance(), [](const auto& one) { return &one->allowance; });
  return static_cast<int>(state - states_.begin());
}

std::vector<CardRate> JobCards::cards_for(const std::string& kind, double look_ups,
                                          const std::function<bool(int)>& has_room) const {
  std::vector<CardRate> found;
  for (int turn = 0; turn < size(); ++turn) {
    const int card = (own_ + turn) % size();
    if (is_sound(card) && has_room(card)) found.push_back({card, (*this)[card].card().rate(kind)});
  }
  if (found.empty()) return found;
  if (found[0].card == own_ && look_ups < kSecondsWorthIntruding * found[0].rate) {
    std::erase_if(found, [&](const CardRate& one) {
      return one.card != own_ && (*this)[one.card].card().owners() > 0;
    });
  }
  const auto fastest = std::ranges::max_element(found, {}, &CardRate::rate);
  if (fastest->rate > kClearlyFaster * found[0].rate) std::rotate(found.begin(), fastest, fastest + 1);
  return found;
}

void JobCards::inject_faults(State& state) {
  const int round = ++state.rounds;
  if (state.faults.delay_ms > 0)
    std::this_thread::sleep_for(std::chrono::milliseconds(state.faults.delay_ms));
  if (round == state.faults.fail_in_round) throw CardFault("an injected failure");
  if (round == state.faults.lose_in_round) state.allowance.card().lose_context();
  if (state.allowance.card().was_lost_on_purpose()) throw CardFault("an injected loss");
}

bool JobCards::attempt(Engine& engine, const RoundDone& done,
                       const std::function<void(const RoundDone&)>& work) {
  const int card = place_of(engine);
  State& state = *states_[card];
  if (state.failed) return false;
  try {
    const CurrentCard current(engine.card());
    work([&](std::size_t items) {
      inject_faults(state);
      state.items += items;
      return !done || done(items);
    });
    return true;
  } catch (const CardFault& fault) {
    if (!state.failed.exchange(true)) on_fault_(card, fault.what());
    return false;
  }
}

}  // namespace sixfold

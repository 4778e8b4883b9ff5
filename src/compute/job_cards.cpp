#include "sixfold/compute/job_cards.hpp"

#include <algorithm>
#include <chrono>
#include <future>
#include <thread>
#include <utility>

#include "sixfold/core/thread_pool.hpp"

namespace sixfold {
namespace {

/// A piece should be worth its set-up, about 10 ms. Items differ in length, so cards are given several.
std::size_t count_pieces(const PooledCall& call, std::size_t items, std::span<Engine* const> engines,
                         std::size_t cards) {
  if (call.look_ups == 0) return items;
  const double seconds =
      static_cast<double>(items) * call.look_ups / engines.front()->device().look_ups_per_second();
  const auto worthwhile = static_cast<std::size_t>(std::min(seconds / 0.01, 1e6)) + 1;
  return std::min({worthwhile, cards == 1 ? std::min<std::size_t>(engines.size(), 2) : 6 * cards, items});
}

/// All at once. A CPU card's engines run on its own threads, and those that are left over help them.
void drive(std::span<Engine* const> engines, const std::function<void(Engine&)>& work) {
  std::vector<std::vector<Engine*>> teams;
  for (Engine* engine : engines) {
    const ThreadPool* threads = engine->device().threads();
    const auto team =
        std::ranges::find(teams, threads, [](const auto& some) { return some[0]->device().threads(); });
    (threads == nullptr || team == teams.end() ? teams.emplace_back() : *team).push_back(engine);
  }
  run_side_by_side(teams.size(), [&](std::size_t index) {
    const std::vector<Engine*>& team = teams[index];
    if (team.size() == 1) return work(*team[0]);
    team[0]->device().threads()->for_each(team.size(), [&](std::size_t member) { work(*team[member]); });
  });
}

}  // namespace

void run_side_by_side(std::size_t count, const std::function<void(std::size_t)>& task) {
  std::vector<std::future<void>> others;
  for (std::size_t i = 1; i < count; ++i) others.push_back(std::async(std::launch::async, task, i));
  if (count > 0) task(0);
  for (std::future<void>& other : others) other.get();
}

JobCards::JobCards(std::span<const std::shared_ptr<Card>> cards, std::span<const Bytes> limits,
                   const std::string& faults, OnFault on_fault)
    : on_fault_(std::move(on_fault)) {
  for (const std::shared_ptr<Card>& card : cards) {
    const InjectedFaults injected = faults_for_card(faults, card->index());
    states_.push_back(
        std::make_unique<State>(*card, injected.out_of_memory ? 0 : limits[card->index()], injected));
  }
}

bool JobCards::attempt(Engine& engine, const RoundDone& done,
                       const std::function<void(const RoundDone&)>& work) {
  Card& card = engine.card();
  State& state = *states_[card.index()];
  if (state.failed) return false;
  try {
    const CurrentCard current(card);
    work([&](std::size_t items) {
      if (state.faults.delay_ms > 0)
        std::this_thread::sleep_for(std::chrono::milliseconds(state.faults.delay_ms));
      if (++state.rounds == state.faults.fail_in_round) throw CardFault("an injected failure");
      state.items += items;
      return !done || done(items);
    });
    return true;
  } catch (const CardFault& fault) {
    if (!state.failed.exchange(true)) on_fault_(card.index(), fault.what());
    return false;
  }
}

void RigidBodyGPUPool::reserve(std::span<const int> engines_of_card, Bytes engine_bytes) {
  of_card_.assign(cards_.size(), {});
  owned_.clear();
  for (int card = 0; card < cards_.size(); ++card) {
    for (int i = 0; i < engines_of_card[card]; ++i) {
      of_card_[card].push_back(
          owned_.emplace_back(std::make_unique<Engine>(cards_[card], engine_bytes)).get());
    }
  }
}

void RigidBodyGPUPool::borrow(Engine& engine) {
  std::vector<Engine*>& engines = of_card_.at(engine.card().index());
  if (engines.empty()) engines.push_back(&engine);
}

void RigidBodyGPUPool::free_memory(int card) {
  for (const std::unique_ptr<Engine>& engine : owned_) {
    if (engine->card().index() == card) engine->free_memory();
  }
}

/// The cards take turns. Short items keep all of a CPU card's threads busy in one engine; long tasks run best
/// on a thread each.
std::vector<Engine*> RigidBodyGPUPool::usable_engines(const PooledCall& call, std::size_t& cards) const {
  std::vector<Engine*> usable;
  for (std::size_t turn = 0; turn <= owned_.size(); ++turn) {
    for (int card = 0; card < cards_.size(); ++card) {
      const ThreadPool* threads = cards_[card].card().device().threads();
      const bool wanted = threads == nullptr || std::cmp_less(turn, call.look_ups > 0 ? 1 : threads->size());
      if (wanted && cards_.is_sound(card) && turn < of_card_[card].size() &&
          of_card_[card][turn]->capacity() >= call.bytes) {
        usable.push_back(of_card_[card][turn]);
      }
    }
    if (turn == 0) cards = usable.size();
  }
  return usable;
}

std::vector<std::size_t> RigidBodyGPUPool::run(const PooledCall& call, std::vector<std::size_t> items,
                                               const RoundDone& done) {
  while (!items.empty()) {
    std::size_t cards = 0;
    std::vector<Engine*> engines = usable_engines(call, cards);
    if (engines.empty()) break;
    const std::size_t pieces = count_pieces(call, items.size(), engines, cards);
    engines.resize(std::min(pieces, engines.size()));

    std::atomic<std::size_t> next = 0;
    std::vector<char> finished(pieces, 0);
    drive(engines, [&](Engine& engine) {
      for (std::size_t piece = next++; piece < pieces; piece = next++) {
        std::vector<std::size_t> own;
        for (std::size_t i = piece; i < items.size(); i += pieces) own.push_back(items[i]);
        if (!cards_.attempt(engine, done, [&](const RoundDone& round) { call.run(engine, own, round); }))
          return;
        finished[piece] = 1;
      }
    });
    std::size_t position = 0;
    std::erase_if(items, [&](std::size_t /*item*/) { return finished[position++ % pieces] != 0; });
  }
  return items;
}

}  // namespace sixfold

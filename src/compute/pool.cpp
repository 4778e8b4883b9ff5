#include "sixfold/compute/pool.hpp"

#include <algorithm>
#include <utility>

#include "sixfold/core/thread_pool.hpp"

namespace sixfold {
namespace {

/// A piece should be worth its set-up, about 10 ms. Items differ in length, so each card is given several.
std::size_t count_pieces(const PooledCall& call, std::size_t items, std::size_t engines,
                         std::span<const CardRate> cards) {
  if (call.look_ups == 0) return items;
  const double seconds = static_cast<double>(items) * call.look_ups / cards.front().rate;
  const auto worthwhile = static_cast<std::size_t>(std::min(seconds / 0.01, 1e6)) + 1;
  return std::min(
      {worthwhile, cards.size() == 1 ? std::min<std::size_t>(engines, 2) : 6 * cards.size(), items});
}

/// The fewest pieces that must be waiting for a card to take one. With fewer, the cards that are clearly
/// faster would finish them all before it had finished its one.
std::size_t fewest_waiting(int card, std::span<const CardRate> cards) {
  const double own_rate = std::ranges::find(cards, card, &CardRate::card)->rate;
  double faster = 0;
  for (const CardRate& other : cards) faster += other.rate > kClearlyFaster * own_rate ? other.rate : 0;
  return std::max<std::size_t>(static_cast<std::size_t>(faster / own_rate), 1);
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
  std::vector<Engine*>& engines = of_card_.at(cards_.place_of(engine));
  if (engines.empty()) engines.push_back(&engine);
}

void RigidBodyGPUPool::free_memory(int card) {
  for (const std::unique_ptr<Engine>& engine : owned_) {
    if (cards_.place_of(*engine) == card) engine->free_memory();
  }
}

/// The cards take turns. Short items keep all of a CPU card's threads busy in one engine; long tasks run best
/// on a thread each.
std::vector<Engine*> RigidBodyGPUPool::usable_engines(const PooledCall& call,
                                                      std::span<const CardRate> cards) const {
  std::vector<Engine*> usable;
  for (std::size_t turn = 0; turn <= owned_.size(); ++turn) {
    for (const auto& [card, rate] : cards) {
      const ThreadPool* threads = cards_[card].card().device().threads();
      const bool wanted = threads == nullptr || std::cmp_less(turn, call.look_ups > 0 ? 1 : threads->size());
      if (wanted && turn < of_card_[card].size()) usable.push_back(of_card_[card][turn]);
    }
  }
  return usable;
}

std::vector<std::size_t> RigidBodyGPUPool::run(const std::string& kind, const PooledCall& call,
                                               std::vector<std::size_t> items, const RoundDone& done) {
  const auto has_room = [&](int card) {
    return !of_card_[card].empty() && of_card_[card][0]->capacity() >= call.bytes;
  };
  while (!items.empty()) {
    const std::vector<CardRate> cards =
        cards_.cards_for(kind, call.look_ups * static_cast<double>(items.size()), has_room);
    if (cards.empty()) break;
    std::vector<Engine*> engines = usable_engines(call, cards);
    const std::size_t pieces = count_pieces(call, items.size(), engines.size(), cards);
    engines.resize(std::min(pieces, engines.size()));

    std::atomic<std::size_t> next = 0;
    std::vector<char> finished(pieces, 0);
    drive(engines, [&](Engine& engine) {
      const std::size_t fewest = fewest_waiting(cards_.place_of(engine), cards);
      while (next + fewest <= pieces) {
        const std::size_t piece = next++;
        if (piece >= pieces) return;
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

#include "sixfold/compute/job_cards.hpp"

#include <algorithm>
#include <chrono>
#include <future>
#include <numeric>
#include <thread>

namespace sixfold {

void run_side_by_side(std::size_t count, const std::function<void(std::size_t)>& task) {
  std::vector<std::future<void>> others;
  for (std::size_t i = 1; i < count; ++i) others.push_back(std::async(std::launch::async, task, i));
  if (count > 0) task(0);
  for (std::future<void>& other : others) other.get();
}

Rooms::Rooms(std::span<const std::shared_ptr<Card>> cards, std::span<const Bytes> limits,
             const std::string& faults, OnFault on_fault)
    : on_fault_(std::move(on_fault)) {
  for (const std::shared_ptr<Card>& card : cards) {
    const InjectedFaults injected = faults_for_card(faults, card->index());
    states_.push_back(
        std::make_unique<State>(*card, injected.out_of_memory ? 0 : limits[card->index()], injected));
  }
}

bool Rooms::attempt(Engine& engine, const RoundDone& done,
                    const std::function<void(const RoundDone&)>& work) {
  Card& card = engine.room().card();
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

ScoreEngines::ScoreEngines(Rooms& rooms, std::span<const Bytes> room_of_card) : rooms_(rooms) {
  for (int card = 0; card < rooms.size(); ++card) {
    engines_.push_back(std::make_unique<Engine>(rooms[card], room_of_card[card]));
  }
}

std::vector<int> ScoreEngines::cards_with_room(const std::function<Bytes(const Device&)>& bytes_on) const {
  std::vector<int> cards;
  for (int card = 0; card < rooms_.size(); ++card) {
    if (rooms_.is_sound(card) && bytes_on(rooms_[card].card().device()) <= on(card).capacity())
      cards.push_back(card);
  }
  return cards;
}

void RigidBodyGPUPool::reserve(std::span<const int> engines_of_card, Bytes engine_bytes) {
  of_card_.assign(rooms_.size(), {});
  owned_.clear();
  for (int card = 0; card < rooms_.size(); ++card) {
    for (int i = 0; i < engines_of_card[card]; ++i) {
      of_card_[card].push_back(
          owned_.emplace_back(std::make_unique<Engine>(rooms_[card], engine_bytes)).get());
    }
  }
}

void RigidBodyGPUPool::borrow(Engine& engine) {
  std::vector<Engine*>& engines = of_card_.at(engine.room().card().index());
  if (engines.empty()) engines.push_back(&engine);
}

void RigidBodyGPUPool::free_memory(int card) {
  for (const std::unique_ptr<Engine>& engine : owned_) {
    if (engine->room().card().index() == card) engine->free_memory();
  }
}

/// The cards take turns. One engine keeps all of a CPU card's threads busy.
std::vector<Engine*> RigidBodyGPUPool::usable_engines(const LikelihoodTarget& target,
                                                      std::span<const Fit> fits, std::size_t& cards) const {
  const Bytes bytes =
      bytes_of_call(shape_of(target), fit_shape(static_cast<int>(fits.front().poses.size()), fits.size()));
  std::vector<Engine*> usable;
  for (std::size_t turn = 0; turn <= owned_.size(); ++turn) {
    for (int card = 0; card < rooms_.size(); ++card) {
      const bool wanted = turn == 0 || rooms_[card].card().device().is_gpu();
      if (wanted && rooms_.is_sound(card) && turn < of_card_[card].size() &&
          of_card_[card][turn]->capacity() >= bytes) {
        usable.push_back(of_card_[card][turn]);
      }
    }
    if (turn == 0) cards = usable.size();
  }
  return usable;
}

std::vector<std::size_t> RigidBodyGPUPool::run(const LikelihoodTarget& target,
                                               const kernels::FitOptions& options, std::span<Fit> fits,
                                               const RoundDone& done) {
  std::vector<std::size_t> left(fits.size());
  std::iota(left.begin(), left.end(), 0);
  while (!left.empty()) {
    std::size_t cards = 0;
    const std::vector<Engine*> engines = usable_engines(target, fits, cards);
    if (engines.empty()) break;
    // A piece should be worth its set-up, about 10 ms. Fits differ in length, so cards are given several.
    const double seconds =
        static_cast<double>(left.size()) *
        fit_cost(shape_of(target), static_cast<int>(fits.front().poses.size()), options.evaluations) /
        engines.front()->room().card().device().look_ups_per_second();
    const auto worthwhile = static_cast<std::size_t>(std::min(seconds / 0.01, 1e6)) + 1;
    const std::size_t pieces = std::min(
        {worthwhile, cards == 1 ? std::min<std::size_t>(engines.size(), 2) : 6 * cards, left.size()});

    std::atomic<std::size_t> next = 0;
    std::vector<char> finished(pieces, 0);
    run_side_by_side(std::min(pieces, engines.size()), [&](std::size_t worker) {
      for (std::size_t piece = next++; piece < pieces; piece = next++) {
        // On a copy, so that a piece that fails part of the way can start again.
        std::vector<Fit> own;
        for (std::size_t i = piece; i < left.size(); i += pieces) own.push_back(fits[left[i]]);
        Engine& engine = *engines[worker];
        if (!rooms_.attempt(engine, done,
                            [&](const RoundDone& round) { engine.fit(target, options, own, round); }))
          return;
        for (std::size_t i = 0; i < own.size(); ++i) fits[left[piece + i * pieces]] = std::move(own[i]);
        finished[piece] = 1;
      }
    });
    std::size_t position = 0;
    std::erase_if(left, [&](std::size_t /*fit*/) { return finished[position++ % pieces] != 0; });
  }
  return left;
}

}  // namespace sixfold

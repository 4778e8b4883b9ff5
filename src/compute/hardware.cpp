// Choosing and starting the cards.
#include <algorithm>
#include <cstdlib>
#include <numeric>

#include <fmt/ranges.h>

#include "sixfold/compute/cpu_device.hpp"
#include "sixfold/compute/faults.hpp"
#include "sixfold/compute/gpu_device.hpp"
#include "sixfold/compute/hardware_state.hpp"

namespace sixfold {
namespace {

/// By the index of their cards; null for one that is left out.
using Devices = std::vector<std::shared_ptr<Device>>;

std::vector<int> chosen_ordinals(const HardwareOptions& options, int visible) {
  std::vector<int> ordinals = options.cards;
  for (const int ordinal : ordinals) {
    if (ordinal < 0 || ordinal >= visible) {
      throw InputError(fmt::format("--cards: there is no card {}; CUDA sees {} (see `sixfold devices`)",
                                   ordinal, visible));
    }
    if (std::ranges::count(ordinals, ordinal) > 1) {
      throw InputError(
          fmt::format("--cards: card {} is named twice; --virtual-cards divides a card", ordinal));
    }
  }
  if (ordinals.empty()) {
    ordinals.resize(visible);
    std::iota(ordinals.begin(), ordinals.end(), 0);
  }
  if (!options.virtual_cards.empty()) ordinals = std::vector(options.virtual_cards.size(), ordinals.front());
  return ordinals;
}

/// Cards rest only while the work has somewhere else to go.
bool rests(const HardwareOptions& options, int card, std::size_t cards, std::vector<std::string>& trouble) {
  const bool has_other = options.resting_cards.size() < cards || options.device == DeviceChoice::Auto;
  if (!has_other || std::ranges::count(options.resting_cards, card) == 0) return false;
  trouble.push_back(fmt::format("card {} is resting, as it keeps failing", card));
  return true;
}

/// Says in `trouble` why any, or all, are missing. None if CUDA sees none.
Devices start_gpus(const HardwareOptions& options, std::vector<std::string>& trouble) {
  const GpuCensus census = count_gpus();
  if (census.count == 0) {
    trouble.push_back(census.why_none);
    return {};
  }
  const std::vector<int> ordinals = chosen_ordinals(options, census.count);
  const bool own_contexts = separation_asked_for().contexts;
  std::vector<std::future<std::shared_ptr<Device>>> starting(ordinals.size());
  for (int card = 0; card < std::ssize(ordinals); ++card) {
    if (rests(options, card, ordinals.size(), trouble)) continue;
    starting[card] = std::async(card == 0 ? std::launch::deferred : std::launch::async, make_gpu_device,
                                ordinals[card], own_contexts);
  }
  Devices devices(ordinals.size());
  for (std::size_t card = 0; card < devices.size(); ++card) {
    try {
      if (starting[card].valid()) devices[card] = starting[card].get();
    } catch (const CardFault& fault) {
      trouble.push_back(fmt::format("CUDA device {} did not start ({})", ordinals[card], fault.what()));
    }
  }
  return devices;
}

/// Virtual cards on the CPU share out its threads.
Devices start_cpus(const Hardware::State& state, std::vector<std::string>& trouble) {
  const HardwareOptions& options = state.options;
  const int count = static_cast<int>(options.virtual_cards.size());
  if (count == 0) return {make_cpu_device(state.threads, options.instruction_set)};
  Devices devices(count);
  for (int card = 0; card < count; ++card) {
    if (rests(options, card, count, trouble)) continue;
    const int threads = options.card_threads.empty()
                            ? std::max((state.threads->size() + count - 1 - card) / count, 1)
                            : options.card_threads.at(card);
    devices[card] = make_cpu_device(count == 1 ? state.threads : std::make_shared<ThreadPool>(threads),
                                    options.instruction_set);
  }
  return devices;
}

std::vector<std::shared_ptr<Card>> make_cards(const Devices& devices,
                                              const std::vector<std::uint64_t>& virtual_cards) {
  std::vector<std::shared_ptr<Card>> cards;
  for (std::size_t i = 0; i < devices.size(); ++i) {
    if (!devices[i]) continue;
    std::optional<Bytes> bytes;
    if (!virtual_cards.empty()) {
      devices[i]->make_current();
      bytes =
          virtual_cards[i] > 0 ? virtual_cards[i] : devices[i]->memory().total_bytes / virtual_cards.size();
    }
    cards.push_back(std::make_shared<Card>(static_cast<int>(i), devices[i], bytes));
  }
  return cards;
}

std::string describe_cards(const std::vector<std::shared_ptr<Card>>& cards) {
  const std::string name = cards.front()->device().name();
  if (cards.front()->is_virtual())
    return fmt::format("{} virtual card{} on {}", cards.size(), cards.size() == 1 ? "" : "s", name);
  return cards.size() > 1 ? fmt::format("{} and {} more", name, cards.size() - 1) : name;
}

CardSet start_cards(Hardware::State& state) {
  const HardwareOptions& options = state.options;
  faults_for_card(options.faults, 0);  // Refuses a mistyped list before any work.
  std::vector<std::string> trouble;
  Devices devices;
  if (options.device != DeviceChoice::Cpu) devices = start_gpus(options, trouble);
  if (devices.empty() && options.device != DeviceChoice::Gpu) devices = start_cpus(state, trouble);
  CardSet set{make_cards(devices, options.virtual_cards)};
  if (set.cards.empty() && options.device == DeviceChoice::Gpu) {
    throw ResourceError(fmt::format("--device gpu: {}; --device cpu needs no GPU", fmt::join(trouble, "; ")));
  }
  if (set.cards.empty()) set.cards = state.spare_card().cards;

  const bool on_gpu = set.cards.front()->device().is_gpu();
  if (options.device != DeviceChoice::Auto) {
    trouble.insert(trouble.begin(), "as --device asks");
  } else if (on_gpu) {
    trouble.insert(trouble.begin(), "a GPU is present");
  }
  set.choice = fmt::format("{}: {}", describe_cards(set.cards), fmt::join(trouble, "; "));
  return set;
}

}  // namespace

CardInfo info_of(const Card& card) {
  const CardDescription memory = card.description();
  return {card.index(),       card.device().name(),  card.device().is_gpu(), card.is_virtual(),
          memory.total_bytes, memory.resident_bytes, budget_of(memory)};
}

std::vector<CardDescription> CardSet::descriptions() const {
  std::vector<CardDescription> all(cards.size());
  std::ranges::transform(cards, all.begin(), &Card::description);
  return all;
}

JobSizes CardSet::sizes(const SizesOn& sizes_on) const {
  const auto threads = [](const std::shared_ptr<Card>& card) {
    return card->device().is_gpu() ? 0 : card->device().threads()->size();
  };
  return sizes_on(std::ranges::max(cards, {}, threads)->device());
}

Hardware::State::State(HardwareOptions chosen)
    : options(std::move(chosen)),
      threads(std::make_shared<ThreadPool>(options.threads > 0 ? options.threads : available_threads())) {
  if (const char* faults = std::getenv("SIXFOLD_FAULTS"); faults != nullptr && options.faults.empty()) {
    options.faults = faults;
  }
  starting = std::async(std::launch::async, [this] { return start_cards(*this); }).share();
}

const CardSet& Hardware::State::spare_card() {
  std::call_once(spare_made, [&] {
    spare.cards = make_cards({make_cpu_device(threads, options.instruction_set)}, {});
    spare.choice = spare.cards.front()->device().name();
  });
  return spare;
}

void Hardware::State::examine_fault(Card& card, const std::string& what) {
  if (!options.on_lost_context || !card.has_lost_context()) return;
  // Virtual cards share a context, so another may be the first to notice an injected loss.
  const std::vector<std::shared_ptr<Card>>& cards = chosen_cards().cards;
  const auto target = std::ranges::find_if(cards, &Card::was_lost_on_purpose);
  std::call_once(loss_reported, options.on_lost_context, (target == cards.end() ? card : **target).index(),
                 what);
}

Hardware::Hardware(HardwareOptions options) : state_(std::make_shared<State>(std::move(options))) {}

Hardware::Hardware(std::shared_ptr<State> state, bool by_load)
    : state_(std::move(state)), own_card_{by_load, -1} {}

Hardware::~Hardware() = default;

ThreadPool& Hardware::threads() { return *state_->threads; }

void* Hardware::shared(std::type_index type, std::shared_ptr<void> (*make)()) {
  const std::lock_guard lock(state_->kept_mutex);
  std::shared_ptr<void>& kept = state_->kept[type];
  if (!kept) kept = make();
  return kept.get();
}

std::string Hardware::choice() { return state_->chosen_cards().choice; }

std::vector<CardInfo> Hardware::cards() {
  std::vector<CardInfo> infos;
  for (const std::shared_ptr<Card>& card : state_->chosen_cards().cards) infos.push_back(info_of(*card));
  return infos;
}

}  // namespace sixfold

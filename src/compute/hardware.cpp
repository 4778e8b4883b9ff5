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
  if (!options.virtual_cards.empty()) ordinals.resize(1);
  return ordinals;
}

/// Says in `trouble` why any, or all, are missing.
Devices start_gpus(const HardwareOptions& options, std::vector<std::string>& trouble) {
  const GpuCensus census = count_gpus();
  if (census.count == 0) {
    trouble.push_back(census.why_none);
    return {};
  }
  const std::vector<int> ordinals = chosen_ordinals(options, census.count);
  std::vector<std::future<std::shared_ptr<Device>>> starting;
  starting.reserve(ordinals.size());
  for (const int ordinal : ordinals) {
    starting.push_back(std::async(starting.empty() ? std::launch::deferred : std::launch::async,
                                  [ordinal] { return make_gpu_device(ordinal); }));
  }
  Devices devices;
  for (std::size_t i = 0; i < starting.size(); ++i) {
    try {
      devices.push_back(starting[i].get());
    } catch (const CardFault& fault) {
      trouble.push_back(fmt::format("CUDA device {} did not start ({})", ordinals[i], fault.what()));
    }
  }
  return devices;
}

/// Virtual cards on the CPU share out its threads.
Devices start_cpus(const Hardware::State& state) {
  const int count = static_cast<int>(state.options.virtual_cards.size());
  if (count < 2) return {make_cpu_device(state.threads, state.options.instruction_set)};
  Devices devices;
  for (int i = 0; i < count; ++i) {
    const int threads = std::max((state.threads->size() + count - 1 - i) / count, 1);
    devices.push_back(make_cpu_device(std::make_shared<ThreadPool>(threads), state.options.instruction_set));
  }
  return devices;
}

std::vector<std::shared_ptr<Card>> make_cards(const Devices& devices,
                                              const std::vector<std::uint64_t>& virtual_cards) {
  std::vector<std::shared_ptr<Card>> cards;
  for (std::size_t i = 0; i < std::max(devices.size(), virtual_cards.size()); ++i) {
    const std::shared_ptr<Device>& device = devices[i % devices.size()];
    std::optional<Bytes> bytes;
    if (!virtual_cards.empty()) {
      device->make_current();
      bytes = virtual_cards[i] > 0 ? virtual_cards[i] : device->memory().total_bytes / virtual_cards.size();
    }
    cards.push_back(std::make_shared<Card>(static_cast<int>(i), device, bytes));
  }
  return cards;
}

CardSet start_cards(Hardware::State& state) {
  const HardwareOptions& options = state.options;
  faults_for_card(options.faults, 0);  // Refuses a mistyped list before any work.
  std::vector<std::string> trouble;
  Devices devices;
  if (options.device != DeviceChoice::Cpu) devices = start_gpus(options, trouble);
  if (devices.empty() && options.device == DeviceChoice::Gpu) {
    throw ResourceError(fmt::format("--device gpu: {}; --device cpu needs no GPU", fmt::join(trouble, "; ")));
  }
  if (devices.empty()) {
    devices = start_cpus(state);
  } else {
    state.fft_warmer = std::jthread([device = devices.front()] {
      try {
        device->make_current();
        warm_fft_library();
      } catch (const CardFault&) {  // NOLINT(bugprone-empty-catch): the first real call reports it.
      }
    });
  }

  CardSet set{make_cards(devices, options.virtual_cards), devices.front()->name()};
  if (!options.virtual_cards.empty()) {
    set.choice = fmt::format("{} virtual card{} on {}", set.cards.size(), set.cards.size() == 1 ? "" : "s",
                             set.choice);
  } else if (devices.size() > 1) {
    set.choice += fmt::format(" and {} more", devices.size() - 1);
  }
  if (options.device != DeviceChoice::Auto) {
    trouble.insert(trouble.begin(), "as --device asks");
  } else if (devices.front()->is_gpu()) {
    trouble.insert(trouble.begin(), "a GPU is present");
  }
  set.choice += fmt::format(": {}", fmt::join(trouble, "; "));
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

Hardware::Hardware(HardwareOptions options) : state_(std::make_unique<State>(std::move(options))) {}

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

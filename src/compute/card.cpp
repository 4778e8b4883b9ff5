#include "sixfold/compute/card.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include <fmt/format.h>

#include "sixfold/core/bytes.hpp"

namespace sixfold {
namespace {

thread_local Card* current_card = nullptr;

/// For clean-up, which must go on even if the card has failed.
template <typename Work>
void try_on(Card& card, Work work) noexcept {
  try {
    const CurrentCard current(card);
    work();
  } catch (const CardFault&) {
    work();
  }
}

}  // namespace

void Stream::require_current() const {
  if (card_ != nullptr) card_->require_current();
}

bool ByteCounter::take(Bytes bytes, Bytes limit) {
  const std::lock_guard lock(mutex_);
  if (bytes > limit || held_ > limit - bytes) return false;
  held_ += bytes;
  peak_ = std::max(peak_, held_);
  return true;
}

void ByteCounter::give_back(Bytes bytes) {
  const std::lock_guard lock(mutex_);
  held_ -= bytes;
}

Bytes ByteCounter::held() const {
  const std::lock_guard lock(mutex_);
  return held_;
}

Bytes ByteCounter::peak() const {
  const std::lock_guard lock(mutex_);
  return peak_;
}

Card::Card(int index, std::shared_ptr<Device> device, std::optional<Bytes> virtual_bytes)
    : index_(index), device_(std::move(device)), virtual_bytes_(virtual_bytes) {
  measure();
}

Card::~Card() {
  try_on(*this, [&] { idle_streams_.clear(); });
}

CardDescription Card::description() const {
  const std::lock_guard lock(mutex_);
  return description_;
}

void Card::measure() {
  const CurrentCard current(*this);
  const CardDescription measured =
      virtual_bytes_ ? CardDescription{*virtual_bytes_, bytes_.held()} : device_->memory();
  const std::lock_guard lock(mutex_);
  description_ = measured;
}

double Card::rate(const std::string& kind) const {
  const std::lock_guard lock(mutex_);
  const auto measured = rates_.find(kind);
  return measured == rates_.end() ? latest_rate_ : measured->second;
}

bool Card::has_rate(const std::string& kind) const {
  const std::lock_guard lock(mutex_);
  return rates_.contains(kind);
}

void Card::set_rate(const std::string& kind, double rate) {
  // A card that was slow for a while must still get enough work to show that it has recovered.
  constexpr double kMostSlowing = 64;
  const std::lock_guard lock(mutex_);
  rates_[kind] = latest_rate_ = std::max(rate, device_->look_ups_per_second() / kMostSlowing);
}

bool Card::has_lost_context() {
  try {
    const CurrentCard current(*this);
    return lost_on_purpose_ || device_->has_lost_context();
  } catch (const CardFault&) {
    return true;
  }
}

void Card::lose_context() {
  require_current();
  lost_on_purpose_ = true;
  device_->lose_context();
}

void Card::require_current() const {
  if (current_card == this) return;
  throw std::logic_error(
      fmt::format("card {} was used while {} was current", index_,
                  current_card == nullptr ? "none" : fmt::format("card {}", current_card->index())));
}

std::unique_ptr<Stream> Card::take_stream() {
  require_current();
  {
    const std::lock_guard lock(mutex_);
    if (!idle_streams_.empty()) {
      std::unique_ptr<Stream> stream = std::move(idle_streams_.back());
      idle_streams_.pop_back();
      return stream;
    }
  }
  std::unique_ptr<Stream> stream = device_->new_stream();
  stream->card_ = this;
  return stream;
}

void Card::return_stream(std::unique_ptr<Stream> stream) {
  const std::lock_guard lock(mutex_);
  idle_streams_.push_back(std::move(stream));
}

CurrentCard::CurrentCard(Card& card) : outer_(current_card) {
  card.device_->make_current();
  current_card = &card;
}

CurrentCard::~CurrentCard() {
  current_card = outer_;
  try {
    if (outer_ != nullptr) outer_->device_->make_current();
  } catch (const CardFault&) {
    current_card = nullptr;
  }
}

Buffer::Buffer(Card& card, ByteCounter& job_bytes, Bytes job_limit, std::size_t bytes)
    : card_(card), job_bytes_(job_bytes), bytes_(bytes) {
  card.require_current();
  const auto refusal = [&](const char* what, Bytes limit) {
    return CardFault(
        fmt::format("{} more would pass {} of {}", readable_bytes(bytes), what, readable_bytes(limit)));
  };
  if (!job_bytes.take(bytes, job_limit)) throw refusal("the job's plan", job_limit);
  const Bytes budget = budget_of(card.description());
  if (!card.bytes_.take(bytes, budget)) {
    job_bytes.give_back(bytes);
    throw refusal("its budget", budget);
  }
  try {
    data_ = card.device_->allocate(bytes);
  } catch (...) {
    job_bytes.give_back(bytes);
    card.bytes_.give_back(bytes);
    throw;
  }
}

Buffer::~Buffer() {
  try_on(card_, [&] { card_.device_->release(data_); });
  card_.bytes_.give_back(bytes_);
  job_bytes_.give_back(bytes_);
}

void* Buffer::data() const {
  card_.require_current();
  return data_;
}

}  // namespace sixfold

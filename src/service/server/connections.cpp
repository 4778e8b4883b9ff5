#include "connections.hpp"

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include <poll.h>
#include <sys/socket.h>

namespace sixfold {
namespace {

constexpr double kSlowestBytesPerSecond = 50'000;
constexpr std::size_t kBytesPerReceive = 16384;
/// In a burst, a client that has only just connected is not dropped for the next.
constexpr auto kTimeBeforeDropping = std::chrono::milliseconds(250);
constexpr auto kTimeForLastAnswers = std::chrono::seconds(1);

bool should_retry() { return errno == EAGAIN || errno == EINTR; }

}  // namespace

Connection::Connection(Descriptor socket, double patience_seconds)
    : socket_(std::move(socket)), patience_(patience_seconds) {}

void Connection::enter_turn(short event) {
  if (std::exchange(turn_, event) == event) return;
  turn_began_ = Clock::now();
  sent_in_turn_ = 0;
}

bool Connection::await(short event) {
  enter_turn(event);
  const std::chrono::duration<double> earned(static_cast<double>(sent_in_turn_) / kSlowestBytesPerSecond);
  pollfd watched{descriptor(), event, 0};
  while (!late_) {
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(turn_began_ + patience_ + earned - Clock::now());
    late_ = left.count() <= 0;
    if (late_) break;
    awaited_since_ = turn_began_;
    const int ready = poll(&watched, 1, static_cast<int>(left.count()));
    awaited_since_ = Clock::time_point::max();
    if (ready > 0) return true;
  }
  return false;
}

std::ptrdiff_t Connection::read(std::span<char> bytes) {
  enter_turn(POLLIN);
  while (!has_unread()) {
    if (!await(POLLIN)) return -1;
    received_.resize(kBytesPerReceive);
    const ssize_t count = recv(descriptor(), received_.data(), received_.size(), MSG_DONTWAIT);
    received_.resize(std::max<ssize_t>(count, 0));
    taken_ = 0;
    if (count == 0 || (count < 0 && !should_retry())) return count;
  }
  const std::size_t count = received_.copy(bytes.data(), bytes.size(), taken_);
  taken_ += count;
  return static_cast<std::ptrdiff_t>(count);
}

std::ptrdiff_t Connection::write(std::span<const char> bytes) {
  while (await(POLLOUT)) {
    const ssize_t count = send(descriptor(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count > 0) sent_in_turn_ += count;
    if (count >= 0 || !should_retry()) return count;
  }
  return -1;
}

Connections::Connections(double patience_seconds, std::function<void(Connection&)> converse)
    : patience_seconds_(patience_seconds), converse_(std::move(converse)) {}

Connections::~Connections() {
  std::unique_lock lock(mutex_);
  const auto shut_all = [this](int how) {
    for (const Conversation& open : open_) shutdown(open.connection.descriptor(), how);
  };
  const auto all_ended = [this] { return open_.empty(); };
  shut_all(SHUT_RD);
  one_ended_.wait_for(lock, kTimeForLastAnswers, all_ended);
  shut_all(SHUT_RDWR);
  one_ended_.wait(lock, all_ended);
  join_ended();
}

void Connections::add(Descriptor socket) {
  std::unique_lock lock(mutex_);
  while (std::ssize(open_) >= kMostConnections) {
    drop_slowest();
    one_ended_.wait_for(lock, kTimeBeforeDropping / 10);
  }
  join_ended();
  const auto conversation = open_.emplace(open_.end(), std::move(socket), patience_seconds_);
  try {
    conversation->thread = std::thread(&Connections::run, this, conversation);
  } catch (const std::system_error&) {
    // The system has no thread to spare: this client is turned away, and room is made for the next.
    open_.erase(conversation);
    drop_slowest();
  }
}

bool Connections::is_full() {
  const std::scoped_lock lock(mutex_);
  return std::ssize(open_) >= kMostConnections;
}

void Connections::run(Place conversation) {
  converse_(conversation->connection);
  const std::scoped_lock lock(mutex_);
  ended_.push_back(std::move(conversation->thread));
  open_.erase(conversation);
  one_ended_.notify_all();
}

void Connections::drop_slowest() {
  const auto since = [](const Conversation& open) { return open.connection.awaited_since(); };
  const auto slowest = std::ranges::min_element(open_, {}, since);
  if (slowest != open_.end() && since(*slowest) < Connection::Clock::now() - kTimeBeforeDropping)
    shutdown(slowest->connection.descriptor(), SHUT_RDWR);
}

void Connections::join_ended() {
  for (std::thread& thread : ended_) thread.join();
  ended_.clear();
}

}  // namespace sixfold

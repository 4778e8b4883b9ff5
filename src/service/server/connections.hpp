// The clients of a listener. Each has a thread of its own and a deadline, so none can hold up another, or the
// server's stopping.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <span>
#include <string>
#include <thread>

#include "sixfold/service/batch/system.hpp"

namespace sixfold {

/// Per listener, so that two stay within the usual limit of 1,024 descriptors.
inline constexpr int kMostConnections = 400;

/// The client has `patience_seconds` for each of its turns: to send a whole request, and to take the answer.
/// A long answer earns it more time as it is taken. A missed deadline fails every later call.
class Connection {
 public:
  using Clock = std::chrono::steady_clock;

  Connection(Descriptor socket, double patience_seconds);

  int descriptor() const { return socket_.number(); }
  bool has_unread() const { return taken_ < received_.size(); }
  /// These return the number of bytes moved, which may be fewer, or -1. At the end of the input it is zero.
  std::ptrdiff_t read(std::span<char> bytes);
  std::ptrdiff_t write(std::span<const char> bytes);
  /// Waits for POLLIN or POLLOUT. False if the deadline comes first.
  bool await(short event);

  /// When the client's turn began, if the server is waiting for it; otherwise the end of time. For any
  /// thread.
  Clock::time_point awaited_since() const { return awaited_since_; }

 private:
  void enter_turn(short event);

  Descriptor socket_;
  std::chrono::duration<double> patience_;
  short turn_ = 0;
  Clock::time_point turn_began_;
  std::size_t sent_in_turn_ = 0;
  bool late_ = false;
  std::string received_;
  std::size_t taken_ = 0;
  std::atomic<Clock::time_point> awaited_since_ = Clock::time_point::max();
};

class Connections {
 public:
  /// `converse` is called on each connection's thread, and the socket is closed when it returns.
  Connections(double patience_seconds, std::function<void(Connection&)> converse);
  /// Takes no more requests, and gives the answers under way a second to arrive.
  ~Connections();
  Connections(const Connections&) = delete;
  Connections& operator=(const Connections&) = delete;

  /// If there are too many, the client that has kept the server waiting longest is dropped for this one.
  void add(Descriptor socket);
  /// Whether a new client would have to wait, so that none should keep its connection for another request.
  bool is_full();

 private:
  struct Conversation {
    Conversation(Descriptor socket, double patience_seconds)
        : connection(std::move(socket), patience_seconds) {}
    Connection connection;
    std::thread thread;
  };
  using Place = std::list<Conversation>::iterator;

  void run(Place conversation);
  void drop_slowest();
  void join_ended();

  double patience_seconds_;
  std::function<void(Connection&)> converse_;
  std::mutex mutex_;
  std::condition_variable one_ended_;
  std::list<Conversation> open_;
  std::list<std::thread> ended_;
};

}  // namespace sixfold

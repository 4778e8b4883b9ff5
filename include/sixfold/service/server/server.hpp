// The job server: HTTP and JSON in front, a queue in SQLite, and a supervised worker behind.
#pragma once

#include <atomic>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sixfold/core/monitor.hpp"
#include "sixfold/service/batch/supervisor.hpp"

namespace sixfold {

struct TcpAddress {
  std::string host = "127.0.0.1";
  int port = 0;  ///< For a server, zero takes any that is free.
};

/// "PORT", "HOST:PORT" or "[IPV6]:PORT". Throws InputError.
TcpAddress parse_tcp_address(std::string_view text);

/// $XDG_STATE_HOME/sixfold, or ~/.local/state/sixfold. Throws InputError if there is no home.
std::filesystem::path default_state_folder();

/// The file's one word. Throws InputError.
std::string read_token(const std::filesystem::path& file);

struct ServerOptions {
  std::filesystem::path state;  ///< Holds the queue, and by default the socket and the token.
  std::vector<std::filesystem::path> roots;
  std::vector<std::filesystem::path> read_only_roots;
  std::filesystem::path socket;
  std::optional<TcpAddress> tcp;
  std::filesystem::path token_file;  ///< Made if it is missing.
  int most_queued = 10000;
  int most_request_bytes = 65536;
  double patience_seconds = 10;  ///< For a client to send a request, and again to take the answer.
  int history = 100000;          ///< How many jobs that are over are remembered.
  double drain_seconds = 60;
  WorkerOptions worker;
};

/// Serves until `stop_requests` is above zero. Then it takes and starts no more jobs, and waits for the
/// running ones: for `drain_seconds` at most, or until a second request. What is left runs at the next start.
/// The monitor gets the log. Throws InputError or ResourceError.
void serve(const ServerOptions& options, const std::atomic<int>& stop_requests, const Monitor& monitor = {});

}  // namespace sixfold

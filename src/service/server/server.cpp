#include "sixfold/service/server/server.hpp"

#include <list>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include "dispatcher.hpp"
#include "routes.hpp"
#include "sixfold/core/stopwatch.hpp"
#include "sixfold/service/batch/system.hpp"

namespace sixfold {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kShortestToken = 16;

ServerOptions with_defaults(ServerOptions options) {
  options.state = fs::absolute(options.state.empty() ? default_state_folder() : options.state);
  if (options.socket.empty()) options.socket = options.state / "socket";
  if (options.token_file.empty()) options.token_file = options.state / "token";
  if (options.roots.empty()) {
    // Service managers start programs there.
    if (fs::current_path() == "/") throw InputError("jobs would have the whole file system; give --root");
    options.roots.push_back(fs::current_path());
  }
  for (fs::path& root : options.roots) root = fs::absolute(root);
  return options;
}

/// Whoever can write in the folder can replace the queue or the socket.
Descriptor claim_state(const fs::path& state) {
  if (!fs::exists(state)) {
    create_folder(state);
    fs::permissions(state, fs::perms::owner_all);
  }
  struct stat found{};
  if (stat(state.c_str(), &found) != 0 || found.st_uid != geteuid() ||
      (found.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
    throw InputError(state.string() +
                     ": the state folder must be yours, and writable by nobody else; see chmod go-w");
  }
  Descriptor lock = take_lock(state / "lock");
  if (!lock)
    throw InputError(state.string() + ": a server is running here already; give --state for another");
  return lock;
}

Descriptor create_private_file(const fs::path& file) {
  return Descriptor(open(file.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR));
}

std::string obtain_token(const fs::path& file) {
  if (const Descriptor created = create_private_file(file)) {
    const std::string line = random_token() + '\n';
    if (write(created.number(), line.data(), line.size()) != std::ssize(line)) {
      const std::string cause = last_error();
      fs::remove(file);
      throw ResourceError(fmt::format("cannot write {}: {}", file.string(), cause));
    }
  }
  std::string token = read_token(file);
  if ((fs::status(file).permissions() & fs::perms::others_all) != fs::perms::none) {
    throw InputError(file.string() + ": anyone may read this token; see chmod o=");
  }
  if (token.size() < kShortestToken) {
    throw InputError(fmt::format("{}: a token needs {} characters; remove the file to have one made",
                                 file.string(), kShortestToken));
  }
  return token;
}

/// Returns when the worker has no more jobs, or has had its time.
void dispatch_until_stopped(Queue& queue, Dispatcher& dispatcher, const Supervisor& supervisor,
                            double drain_seconds, const std::atomic<int>& stop_requests,
                            const Monitor& monitor) {
  while (stop_requests == 0) dispatcher.step();
  queue.close();
  if (!supervisor.idle())
    monitor.message(
        fmt::format("waiting up to {} s for the running jobs; signal again to stop now", drain_seconds));
  for (const Stopwatch draining;
       !supervisor.idle() && stop_requests == 1 && draining.seconds() < drain_seconds;)
    dispatcher.step();
}

void run_service(const ServerOptions& options, const Roots& roots, Queue& queue,
                 const std::atomic<int>& stop_requests, const Monitor& monitor) {
  const std::string token = options.tcp ? obtain_token(options.token_file) : "";
  Supervisor supervisor(options.worker);
  supervisor.warm_up();
  Routes routes(queue, roots, options, supervisor);
  std::list<HttpListener> listeners;
  monitor.message("roots: " + roots.describe());
  // The socket is last, so that once it answers the log has every address.
  if (options.tcp) {
    listeners.emplace_back(*options.tcp, token, options, routes.handlers());
    monitor.message(fmt::format("listening on {}, with the token in {}", listeners.back().address(),
                                options.token_file.string()));
  }
  listeners.emplace_back(options.socket, "", options, routes.handlers());
  monitor.message("listening on " + listeners.back().address());

  Dispatcher dispatcher(queue, roots, supervisor, monitor);
  try {
    dispatch_until_stopped(queue, dispatcher, supervisor, options.drain_seconds, stop_requests, monitor);
  } catch (...) {
    queue.release_waiters();
    throw;
  }
  queue.release_waiters();
}

}  // namespace

void serve(const ServerOptions& given, const std::atomic<int>& stop_requests, const Monitor& monitor) {
  const ServerOptions options = with_defaults(given);
  const Roots roots(options);
  const Descriptor lock = claim_state(options.state);
  const fs::path file = options.state / "queue.sqlite";
  create_private_file(file);
  Queue queue(file, options.most_queued, options.history);
  recover(queue, monitor);
  run_service(options, roots, queue, stop_requests, monitor);
  recover(queue, monitor);
  monitor.message(
      fmt::format("stopped, with {} jobs queued", queue.statistics().in_state.at(JobState::Queued)));
}

}  // namespace sixfold

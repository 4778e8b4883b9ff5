#include "http.hpp"

#include <algorithm>
#include <thread>

#include <fcntl.h>
#include <fmt/format.h>
#include <httplib.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "connections.hpp"
#include "refusal.hpp"
#include "sixfold/service/batch/system.hpp"

namespace sixfold {
namespace {

namespace fs = std::filesystem;
using Handled = httplib::Server::HandlerResponse;

constexpr int kAnyPort = 80;  ///< httplib wants one even for a Unix socket.
constexpr int kClientPatienceSeconds = 90;

/// A socket's address holds about 100 bytes, so a longer path is reached through a descriptor of its folder.
class SocketName {
 public:
  explicit SocketName(const fs::path& path) : name_(fs::absolute(path)) {
    if (name_.native().size() < sizeof(sockaddr_un::sun_path)) return;
    folder_ = Descriptor(open(name_.parent_path().c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    name_ = fs::path("/proc/self/fd") / std::to_string(folder_.number()) / name_.filename();
  }
  std::string text() const { return name_; }

 private:
  fs::path name_;
  Descriptor folder_;
};

class ConnectionStream final : public httplib::Stream {
 public:
  explicit ConnectionStream(Connection& connection) : connection_(connection) {}

  bool is_readable() const override { return connection_.has_unread(); }
  bool wait_readable() const override { return is_readable() || connection_.await(POLLIN); }
  bool wait_writable() const override { return connection_.await(POLLOUT); }
  ssize_t read(char* bytes, std::size_t size) override { return connection_.read({bytes, size}); }
  ssize_t write(const char* bytes, std::size_t size) override { return connection_.write({bytes, size}); }
  void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  socket_t socket() const override { return connection_.descriptor(); }
  time_t duration() const override { return 0; }

 private:
  Connection& connection_;
};

/// httplib accepts and parses. Its own pool and time-outs would let a few slow clients take every thread.
class HttpServer final : public httplib::Server {
 public:
  explicit HttpServer(double patience_seconds)
      : connections_(patience_seconds, [this](Connection& connection) { converse(connection); }) {
    new_task_queue = [] { return new NoQueue(); };
  }

 private:
  struct NoQueue final : httplib::TaskQueue {
    bool enqueue(std::function<void()> task) override {
      task();
      return true;
    }
    void shutdown() override {}
  };

  bool process_and_close_socket(socket_t socket) override {
    connections_.add(Descriptor(socket));
    return true;
  }

  void converse(Connection& connection) {
    ConnectionStream stream(connection);
    for (bool closed = false; !closed && stream.wait_readable();) {
      closed = connections_.is_full();
      if (!process_request(stream, "", 0, "", 0, closed, closed, take_body_as_it_is)) return;
    }
  }

  static void take_body_as_it_is(httplib::Request& request) {
    // `curl -d` calls any body a form, which httplib would decode, and limit to 8 kB.
    request.headers.erase("Content-Type");
    // RFC 9112, 6.3. httplib would take the client's next request for the body.
    if (!request.has_header("Content-Length") && !request.has_header("Transfer-Encoding"))
      request.set_header("Content-Length", "0");
  }

  Connections connections_;
};

std::string address_of(const Endpoint& endpoint) {
  const auto* tcp = std::get_if<TcpAddress>(&endpoint);
  if (tcp == nullptr) return std::get<fs::path>(endpoint);
  const bool is_ipv6 = tcp->host.find(':') != std::string::npos;
  return fmt::format("http://{}:{}", is_ipv6 ? "[" + tcp->host + "]" : tcp->host, tcp->port);
}

/// Takes as long wherever the two differ.
bool same_secret(std::string_view given, std::string_view expected) {
  unsigned difference = given.size() == expected.size() ? 0 : 1;
  for (std::size_t i = 0; i < given.size(); ++i)
    difference |= static_cast<unsigned char>(given[i] ^ expected[i % expected.size()]);
  return difference == 0;
}

/// A browser sends its password unasked, also when another site drives it, so that form can only read.
bool is_authorised(const httplib::Request& request, const std::string& token) {
  const std::string given = request.get_header_value("Authorization");
  return same_secret(given, httplib::make_bearer_token_authentication_header(token).second) ||
         (request.method == "GET" &&
          same_secret(given, httplib::make_basic_authentication_header("sixfold", token).second));
}

void put(const HttpResponse& answer, httplib::Response& response) {
  response.status = answer.status;
  response.set_content(answer.body, answer.content_type);
  if (answer.status == status::kQueueFull || answer.status == status::kUnavailable)
    response.set_header("Retry-After", "5");
}

void demand_token(httplib::Server& server, const std::string& token, const HttpHandlers& handlers) {
  server.set_pre_routing_handler(
      [token, handlers](const httplib::Request& request, httplib::Response& response) {
        if (is_authorised(request, token)) return Handled::Unhandled;
        put(handlers.refuse(status::kUnauthorized,
                            "the token is missing or wrong; give --token-file, or set SIXFOLD_TOKEN"),
            response);
        // Browsers read one challenge from each header.
        response.set_header("WWW-Authenticate", R"(Basic realm="sixfold")");
        response.set_header("WWW-Authenticate", R"(Bearer realm="sixfold")");
        return Handled::Handled;
      });
}

void configure(httplib::Server& server, int most_body_bytes, const HttpHandlers& handlers) {
  server.set_payload_max_length(most_body_bytes);
  server.set_keep_alive_timeout(2);
  // Pages may come from a root that others can write to, so they may load and fetch nothing.
  server.set_default_headers({{"Cache-Control", "no-store"},
                              {"X-Content-Type-Options", "nosniff"},
                              {"Content-Security-Policy",
                               "default-src 'none'; img-src data:; style-src 'unsafe-inline'; "
                               "script-src 'unsafe-inline'; form-action 'none'; frame-ancestors 'none'"}});
  const auto answer = [handlers](const httplib::Request& request, httplib::Response& response) {
    put(handlers.answer({request.method == "HEAD" ? "GET" : request.method, request.path, request.body},
                        request.params),
        response);
  };
  server.Get(".*", answer).Post(".*", answer).Put(".*", answer).Patch(".*", answer).Delete(".*", answer);
  server.set_error_handler([=](const httplib::Request& /*request*/, httplib::Response& response) {
    if (!response.body.empty()) return Handled::Unhandled;
    const std::string reason =
        response.status == status::kTooLarge
            ? fmt::format("the request is over the server's limit of {} bytes", most_body_bytes)
            : httplib::status_message(response.status);
    put(handlers.refuse(response.status, reason), response);
    return Handled::Handled;
  });
}

/// Only a socket on which nobody listens is replaced.
void remove_stale_socket(const fs::path& path) {
  const fs::file_status found = fs::symlink_status(path);
  if (!fs::exists(found)) return;
  if (!fs::is_socket(found))
    throw InputError(path.string() + ": exists, and is not a socket; choose another --socket");
  try {
    exchange(path, "", {.path = "/health"});
  } catch (const ServerUnreachable& failure) {
    if (!failure.may_have_arrived && fs::remove(path)) return;
  }
  throw InputError(path.string() + ": another server is listening there; choose another --socket");
}

bool bind_socket(httplib::Server& server, const fs::path& path) {
  remove_stale_socket(path);
  server.set_address_family(AF_UNIX);
  // The file takes its mode from the unbound socket, so it is never open to others.
  server.set_socket_options([](int socket) { fchmod(socket, S_IRUSR | S_IWUSR); });
  return server.bind_to_port(SocketName(path).text(), kAnyPort) &&
         chmod(path.c_str(), S_IRUSR | S_IWUSR) == 0;
}

bool bind_tcp(httplib::Server& server, TcpAddress& address) {
  // Not httplib's default, SO_REUSEPORT, with which two servers would share the port's requests.
  server.set_socket_options([](int socket) { httplib::set_socket_opt(socket, SOL_SOCKET, SO_REUSEADDR, 1); });
  server.set_tcp_nodelay(true);
  if (address.port != 0) return server.bind_to_port(address.host, address.port);
  address.port = server.bind_to_any_port(address.host);
  return address.port > 0;
}

}  // namespace

struct HttpListener::State {
  explicit State(double patience_seconds) : server(patience_seconds) {}

  Endpoint endpoint;
  std::string address;
  HttpServer server;
  std::thread thread;
};

HttpListener::HttpListener(const Endpoint& endpoint, const std::string& token, const ServerOptions& options,
                           const HttpHandlers& handlers)
    : state_(std::make_unique<State>(options.patience_seconds)) {
  httplib::Server& server = state_->server;
  state_->endpoint = endpoint;
  configure(server, options.most_request_bytes, handlers);
  auto* tcp = std::get_if<TcpAddress>(&state_->endpoint);
  if (tcp != nullptr) demand_token(server, token, handlers);
  if (!(tcp != nullptr ? bind_tcp(server, *tcp) : bind_socket(server, std::get<fs::path>(endpoint)))) {
    const std::string cause = last_error();
    throw InputError(fmt::format("cannot listen on {}: {}", address_of(endpoint), cause));
  }
  state_->address = address_of(state_->endpoint);
  state_->thread = std::thread([&server] { server.listen_after_bind(); });
  server.wait_until_ready();
}

HttpListener::~HttpListener() {
  if (const auto* socket = std::get_if<fs::path>(&state_->endpoint)) unlink(socket->c_str());
  state_->server.stop();
  state_->thread.join();
}

const std::string& HttpListener::address() const { return state_->address; }

HttpResponse exchange(const Endpoint& endpoint, const std::string& token, const HttpRequest& request) {
  const auto* tcp = std::get_if<TcpAddress>(&endpoint);
  const SocketName socket(tcp != nullptr ? "/" : std::get<fs::path>(endpoint));
  httplib::Client client(tcp != nullptr ? tcp->host : socket.text(), tcp != nullptr ? tcp->port : kAnyPort);
  if (tcp == nullptr) client.set_address_family(AF_UNIX);
  if (tcp != nullptr && !token.empty()) client.set_bearer_token_auth(token);
  client.set_connection_timeout(10);
  client.set_read_timeout(kClientPatienceSeconds);

  httplib::Request outgoing;
  outgoing.method = request.method;
  outgoing.path = request.path;
  outgoing.body = request.body;
  if (!request.body.empty()) outgoing.set_header("Content-Type", "application/json");
  const httplib::Result result = client.send(outgoing);
  if (result) return {result->status, result->body, result->get_header_value("Content-Type")};
  if (result.error() == httplib::Error::Connection || result.error() == httplib::Error::ConnectionTimeout) {
    throw ServerUnreachable(fmt::format("no server at {}; start one with `sixfold serve`, or give --server",
                                        address_of(endpoint)),
                            false);
  }
  throw ServerUnreachable(fmt::format("{}: {}", address_of(endpoint), httplib::to_string(result.error())),
                          true);
}

}  // namespace sixfold

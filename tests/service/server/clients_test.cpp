// Clients that wait, dawdle or say nothing. Nothing is timed: the server's patience is either far longer than
// the test's, or very short.
#include <algorithm>
#include <array>
#include <list>
#include <string>

#include <arpa/inet.h>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "service/server/test_server.hpp"

namespace sixfold {
namespace {

using Catch::Matchers::ContainsSubstring;
using testing::TestServer;
using testing::wait_until;

constexpr double kEndlessPatience = 3600;
constexpr std::size_t kLongReport = 32 << 20;  ///< More than the sockets' buffers hold.

void start_on_loopback(TestServer& server, double patience_seconds) {
  server.options.tcp = TcpAddress();
  server.options.patience_seconds = patience_seconds;
  server.start();
}

Client tcp_client(const TestServer& server) {
  return Client(server.url, read_token(server.options.state / "token"));
}

/// One connection to the test's server.
class RawClient {
 public:
  explicit RawClient(const TestServer& server)
      : socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)),
        token_(read_token(server.options.state / "token")) {
    const auto port = static_cast<std::uint16_t>(std::stoi(server.url.substr(server.url.rfind(':') + 1)));
    const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    if (connect(socket_.number(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
      throw std::runtime_error("cannot connect: " + last_error());
  }

  /// False once the server has hung up.
  bool say(const std::string& text) const {
    return send(socket_.number(), text.data(), text.size(), MSG_NOSIGNAL) == std::ssize(text);
  }
  void ask(const std::string& method_and_path, const std::string& rest = "Connection: close\r\n\r\n") const {
    say(method_and_path + " HTTP/1.1\r\nAuthorization: Bearer " + token_ + "\r\n" + rest);
  }
  void say_no_more() const { shutdown(socket_.number(), SHUT_WR); }
  bool has_news() const {
    pollfd watched{socket_.number(), POLLIN, 0};
    return poll(&watched, 1, 0) > 0;
  }
  std::string hear_to_end() const {
    std::string text;
    std::array<char, 65536> buffer{};
    for (ssize_t count = 0; (count = recv(socket_.number(), buffer.data(), buffer.size(), 0)) > 0;)
      text.append(buffer.data(), count);
    return text;
  }

 private:
  Descriptor socket_;
  std::string token_;
};

void finish_job_with_long_report(const TestServer& server) {
  server.client().wait(server.submit("long", "solved 1"));
  std::filesystem::resize_file(server.root / "out/long_report.html", kLongReport);
}

TEST_CASE("a burst of waiting clients holds up nobody, and each gets its answer") {
  TestServer server;
  start_on_loopback(server, kEndlessPatience);
  server.submit_and_see_start("a", "await go solved 1");
  std::list<RawClient> waiting;
  for (int i = 0; i < 100; ++i) waiting.emplace_back(server);
  for (const RawClient& client : waiting) client.ask("GET /v1/jobs/1?wait=60");
  CHECK(tcp_client(server).send({.path = "/health"}).status == 200);
  CHECK(std::ranges::none_of(waiting, &RawClient::has_news));
  server.root.write("go", "");
  for (const RawClient& client : waiting)
    CHECK_THAT(client.hear_to_end(), ContainsSubstring(R"("state":"done")"));
}

TEST_CASE(
    "more silent, slow or waiting clients than the server holds shut nobody out, and do not delay its stop") {
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  descriptors.rlim_cur = descriptors.rlim_max;
  setrlimit(RLIMIT_NOFILE, &descriptors);
  const std::string kind = GENERATE("silent", "slow header", "slow body", "waiting");
  CAPTURE(kind);
  TestServer server;
  start_on_loopback(server, kEndlessPatience);
  server.submit_and_see_start("a", "await never");
  std::list<RawClient> crowd;
  for (int i = 0; i < 500; ++i) {
    const RawClient& client = crowd.emplace_back(server);
    if (kind == "slow header") client.say("GET /hea");
    if (kind == "slow body") client.ask("POST /v1/jobs", "Content-Length: 100\r\n\r\n{");
    if (kind == "waiting") client.ask("GET /v1/jobs/1?wait=60", "\r\n");
  }
  CHECK(tcp_client(server).submit(server.job("b", "solved 1")).id == 2);
  server.stop();
  for (const RawClient& client : crowd) wait_until([&] { return client.has_news(); });
}

TEST_CASE("a request has a deadline, however steadily its bytes come") {
  TestServer server;
  start_on_loopback(server, 0.3);
  const RawClient idle(server);
  const RawClient header(server);
  const RawClient body(server);
  header.ask("GET /health", "Slow: ");
  body.ask("POST /v1/jobs", "Content-Length: 60000\r\n\r\n");
  int rounds = 0;
  wait_until([&] {
    ++rounds;
    const bool header_is_heard = header.say("x");
    return !body.say(" ") && !header_is_heard;
  });
  CHECK(rounds < 4000);  // No limit on size ended them.
  CHECK(idle.hear_to_end().empty());
}

TEST_CASE("the time that the server takes does not count against a client") {
  TestServer server;
  start_on_loopback(server, 1);
  server.submit_and_see_start("a", "await never");
  CHECK(tcp_client(server).send({.path = "/v1/jobs/1?wait=1.5"}).status == 200);
}

TEST_CASE("a client that does not take its answer holds up neither others nor the stop") {
  TestServer server;
  start_on_loopback(server, kEndlessPatience);
  finish_job_with_long_report(server);
  const RawClient deaf(server);
  deaf.ask("GET /v1/jobs/1/report");
  wait_until([&] { return deaf.has_news(); });
  CHECK(tcp_client(server).send({.path = "/v1/jobs/1/report"}).body.size() == kLongReport);
  server.stop();
  CHECK(deaf.hear_to_end().size() < kLongReport);
}

TEST_CASE("a body is JSON whatever curl calls it, and a request with no length has none") {
  TestServer server;
  start_on_loopback(server, kEndlessPatience);
  server.root.write("a", "await never");
  const auto post_as_form = [&](std::size_t bytes) {
    std::string body = R"({"arguments": ["run", "a", "--model", "model.pdb", "-o", "out/a&b=%20+"]})";
    body.resize(bytes, ' ');
    const RawClient client(server);
    client.ask("POST /v1/jobs",
               "Connection: close\r\nContent-Type: application/x-www-form-urlencoded\r\n"
               "Content-Length: " +
                   std::to_string(bytes) + "\r\n\r\n" + body);
    client.say_no_more();
    return client.hear_to_end();
  };
  CHECK_THAT(post_as_form(9000), ContainsSubstring("201 Created") && ContainsSubstring("out/a&b=%20+"));
  CHECK_THAT(post_as_form(66000), ContainsSubstring("limit of 65536 bytes"));

  const RawClient client(server);
  client.ask("POST /v1/jobs/1/cancel", "\r\n");
  client.ask("GET /health");
  CHECK_THAT(client.hear_to_end(), ContainsSubstring(R"("id":1)") && ContainsSubstring(R"({"status":"ok"})"));
}

}  // namespace
}  // namespace sixfold

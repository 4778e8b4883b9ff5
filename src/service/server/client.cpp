#include "sixfold/service/server/client.hpp"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <sstream>
#include <thread>
#include <utility>

#include <fmt/format.h>

#include "http.hpp"
#include "refusal.hpp"
#include "routes.hpp"
#include "sixfold/core/stopwatch.hpp"
#include "sixfold/service/batch/fields.hpp"
#include "sixfold/service/batch/system.hpp"
#include "wire.hpp"

namespace sixfold {
namespace {

namespace fs = std::filesystem;

constexpr double kSecondsForRestart = 120;
constexpr auto kPause = std::chrono::milliseconds(200);

Endpoint endpoint_at(std::string_view address) {
  if (address.starts_with("http://")) {
    address.remove_prefix(std::string_view("http://").size());
    return parse_tcp_address(address.substr(0, address.find('/')));
  }
  if (address.starts_with("https://"))
    throw InputError("the client speaks only HTTP; reach a distant server through ssh -L");
  std::error_code error;
  return fs::is_directory(address, error) ? fs::path(address) / "socket" : fs::path(address);
}

std::string accepted(HttpResponse response) {
  if (response.status == status::kOk || response.status == status::kCreated) return std::move(response.body);
  std::string reason = value_in_pair(response.body, "error");
  if (reason.empty()) reason = fmt::format("the server answered with status {}", response.status);
  if (response.status == status::kQueueFull || response.status >= status::kInternal)
    throw ResourceError(reason);
  throw InputError(reason);
}

/// Sends again for as long as a restart may take, if the server is known to have been there.
HttpResponse send_patiently(const Client& client, const HttpRequest& request, bool was_there,
                            const Monitor& monitor) {
  for (const Stopwatch trying;; std::this_thread::sleep_for(kPause)) {
    monitor.check_cancelled();
    try {
      return client.send(request);
    } catch (const ServerUnreachable& failure) {
      was_there = was_there || failure.may_have_arrived;
      if (!was_there || trying.seconds() > kSecondsForRestart) throw;
    }
  }
}

}  // namespace

TcpAddress parse_tcp_address(std::string_view text) {
  TcpAddress address;
  const std::size_t colon = text.rfind(':');
  if (colon != std::string_view::npos && colon > 0) address.host = text.substr(0, colon);
  if (address.host.starts_with('[') && address.host.ends_with(']'))
    address.host = address.host.substr(1, address.host.size() - 2);
  const auto port = parse_field<std::uint16_t>(text.substr(colon + 1));
  if (!port || address.host.empty()) throw InputError(fmt::format("'{}' is not PORT or HOST:PORT", text));
  address.port = *port;
  return address;
}

fs::path default_state_folder() {
  const char* state = std::getenv("XDG_STATE_HOME");
  if (state != nullptr && *state == '/') return fs::path(state) / "sixfold";
  const char* home = std::getenv("HOME");
  if (home == nullptr || *home == '\0')
    throw InputError("HOME is not set; give --state to serve, or --server to a client");
  return fs::path(home) / ".local/state/sixfold";
}

std::string read_token(const fs::path& file) {
  const std::optional<std::string> text = read_whole_file(file);
  if (!text) throw InputError(file.string() + ": the token cannot be read");
  std::istringstream words(*text);
  std::string token;
  std::string extra;
  words >> token >> extra;
  if (token.empty() || !extra.empty()) throw InputError(file.string() + ": a token is one word");
  return token;
}

Client::Client(std::string address, std::string token)
    : address_(std::move(address)), token_(std::move(token)) {}

HttpResponse Client::send(const HttpRequest& request) const {
  return exchange(endpoint_at(address_), token_, request);
}

JobRecord Client::submit(Submission submission) const {
  if (submission.key.empty()) submission.key = random_token();
  return parse_record(
      accepted(send_patiently(*this, {"POST", "/v1/jobs", json_text(submission)}, false, {})));
}

JobRecord Client::job(std::int64_t id) const {
  return parse_record(accepted(send({.path = fmt::format("/v1/jobs/{}", id)})));
}

std::vector<JobRecord> Client::jobs(const JobFilter& filter) const {
  std::vector<JobRecord> records;
  for (std::optional<std::int64_t> before = filter.before; std::ssize(records) < filter.limit;
       before = records.back().id) {
    const int wanted = std::min(filter.limit - static_cast<int>(records.size()), kLongestList);
    std::string path = fmt::format("/v1/jobs?limit={}", wanted);
    if (before) path += fmt::format("&before={}", *before);
    if (filter.state) path += fmt::format("&state={}", name_of(*filter.state));
    const std::vector<JobRecord> page = parse_records(accepted(send({.path = path})));
    records.insert(records.end(), page.begin(), page.end());
    if (std::ssize(page) < wanted) break;
  }
  return records;
}

JobRecord Client::cancel(std::int64_t id) const {
  return parse_record(accepted(send({"POST", fmt::format("/v1/jobs/{}/cancel", id), "{}"})));
}

JobRecord Client::wait(std::int64_t id, const Monitor& monitor) const {
  const HttpRequest request{.path = fmt::format("/v1/jobs/{}?wait=1", id)};
  while (true) {
    const Stopwatch asking;
    JobRecord record = parse_record(accepted(send_patiently(*this, request, true, monitor)));
    if (record.is_over()) return record;
    monitor.progress(record.step.empty() ? name_of(record.state) : record.step, 0);
    // A busy server answers at once.
    if (asking.seconds() < 0.5) std::this_thread::sleep_for(kPause);
  }
}

}  // namespace sixfold

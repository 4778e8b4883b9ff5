// A server whose jobs go to the scripted worker.
#pragma once

#include <future>

#include <nlohmann/json.hpp>

#include "service/batch/scripted_worker/scripts.hpp"
#include "sixfold/service/server/client.hpp"
#include "sixfold/service/server/server.hpp"

namespace sixfold::testing {

using Words = std::vector<std::string>;

/// A server on a thread, with one root. A job's name is that of its script, and of its prefix under out/.
class TestServer {
 public:
  TestServer() {
    // The state is under the root, and too deep for a socket's address.
    options = {.state = root / std::string(110, 's'),
               .roots = {root.path()},
               .worker = {.command = {SCRIPTED_WORKER}, .jobs = 1, .cancel_seconds = 0.3}};
    root.write("model.pdb", "model");
  }
  ~TestServer() {
    stop_requests = 2;
    if (serving_.valid()) serving_.wait();
  }
  TestServer(const TestServer&) = delete;
  TestServer& operator=(const TestServer&) = delete;

  void start() {
    stop_requests = 0;
    listening_ = false;
    serving_ = std::async(std::launch::async, [this] {
      Monitor monitor;
      monitor.on_message = [this](std::string_view line) {
        if (line.starts_with("listening on http")) url = line.substr(13, line.find(',') - 13);
        if (line.starts_with("listening on /")) listening_ = true;
      };
      serve(options, stop_requests, monitor);
    });
    wait_until([this] {
      return listening_ || serving_.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    });
    if (!listening_) serving_.get();
  }
  void stop(int requests = 2) {
    stop_requests = requests;
    serving_.get();
  }

  Client client() const { return Client(options.state); }
  Submission job(const std::string& name, const std::string& script, int priority = 0) const {
    root.write(name, script);
    return {{{"run", name, "--model", "model.pdb", "-o", "out/" + name}, root.path()}, priority};
  }
  std::int64_t submit(const std::string& name, const std::string& script, int priority = 0) const {
    return client().submit(job(name, script, priority)).id;
  }
  std::int64_t submit_and_see_start(const std::string& name, const std::string& script) const {
    const std::int64_t id = submit(name, script);
    wait_until([&] { return starts(root, name) == 1; });
    return id;
  }
  int post(const std::string& body) const { return client().send({"POST", "/v1/jobs", body}).status; }
  int post_words(const Words& words) const { return post(nlohmann::json{{"arguments", words}}.dump()); }
  HttpResponse get(const std::string& path) const { return client().send({.path = path}); }

  ScratchFolder root;
  ServerOptions options;
  std::atomic<int> stop_requests = 0;
  std::string url;

 private:
  std::atomic<bool> listening_ = false;
  std::future<void> serving_;
};

}  // namespace sixfold::testing

#include "sixfold/service/server/server.hpp"

#include <algorithm>
#include <fstream>
#include <future>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <nlohmann/json.hpp>

#include "service/server/test_server.hpp"
#include "sixfold/report/outputs.hpp"
#include "sixfold/service/server/client.hpp"

namespace sixfold {
namespace {

namespace fs = std::filesystem;
using Catch::Matchers::ContainsSubstring;
using testing::starts;
using testing::TestServer;
using testing::wait_until;
using testing::Words;

TEST_CASE("jobs run by priority, then in order of arrival") {
  TestServer server;
  server.start();
  server.submit_and_see_start("first", "await go solved 1");
  const std::int64_t low = server.submit("low", "no_solution 0", -1);
  const std::int64_t early = server.submit("early", "solved 1");
  const std::int64_t late = server.submit("late", "fail 2");
  const std::int64_t high = server.submit("high", "solved 1", 5);
  const Client client = server.client();
  wait_until([&] { return client.job(1).step == "waiting 50%"; });
  server.root.write("go", "");
  CHECK(client.wait(low).outcome->exit_code == ExitCode::NoSolution);
  CHECK(client.job(high).ended <= client.job(early).started);
  CHECK(client.job(early).ended <= client.job(late).started);
  CHECK(client.job(late).ended <= client.job(low).started);
  CHECK(client.job(late).state == JobState::Failed);
  CHECK(client.job(high).outcome->headline.llg == -12.5);
  CHECK(client.jobs({.state = JobState::Done}).size() == 4);
  CHECK(client.jobs({.before = high, .limit = 2}).back().id == early);
  CHECK(server.get("/v1/jobs/1/result").body == testing::read_file(server.root / "out/first.json"));
}

TEST_CASE("a job that kills its worker twice fails, and its neighbour does not") {
  TestServer server;
  server.options.worker.jobs = 2;
  server.start();
  const std::int64_t neighbour = server.submit_and_see_start("neighbour", "await never again solved 1");
  const JobRecord guilty = server.client().wait(server.submit("guilty", "crash"));
  CHECK(guilty.state == JobState::Failed);
  CHECK(guilty.starts == 2);
  CHECK_THAT(guilty.outcome->headline.reason, ContainsSubstring("killed its worker twice"));
  CHECK(server.client().wait(neighbour).state == JobState::Done);
  CHECK(server.client().wait(server.submit("after", "solved 1 crash")).state == JobState::Done);
  CHECK(starts(server.root, "after") == 1);
}

TEST_CASE("queued, running and deaf jobs can be cancelled, at no cost to others") {
  TestServer server;
  server.options.worker.jobs = 2;
  server.start();
  const Client client = server.client();
  const std::int64_t bystander = server.submit_and_see_start("bystander", "await go solved 1");
  const std::int64_t running = server.submit_and_see_start("running", "await never");
  CHECK(client.cancel(server.submit("queued", "solved 1")).state == JobState::Cancelled);
  client.cancel(running);
  CHECK(client.wait(running).state == JobState::Cancelled);
  const std::int64_t deaf = server.submit_and_see_start("deaf", "deaf await never");
  client.cancel(deaf);
  CHECK(client.wait(deaf).state == JobState::Cancelled);
  server.root.write("go", "");
  CHECK(client.wait(bystander).state == JobState::Done);
  CHECK(starts(server.root, "queued") == 0);
  CHECK_THROWS_WITH(client.cancel(bystander), ContainsSubstring("ended already"));
  CHECK_THROWS_WITH(client.cancel(99), ContainsSubstring("no job 99"));
}

TEST_CASE("a drain finishes the running jobs, takes no more, and keeps the queue") {
  TestServer server;
  server.start();
  const std::int64_t running = server.submit_and_see_start("running", "await go solved 1");
  const std::int64_t queued = server.submit("queued", "solved 1");
  server.stop_requests = 1;
  wait_until([&] { return server.get("/health").status == 503; });
  CHECK_THROWS_AS(server.submit("refused", "solved 1"), ResourceError);
  server.root.write("go", "");
  server.stop(1);
  CHECK(starts(server.root, "queued") == 0);
  CHECK_FALSE(fs::exists(server.options.state / "socket"));
  CHECK_THROWS_AS(server.client().job(running), ServerUnreachable);

  auto waiting = std::async(std::launch::async, [&] { return server.client().wait(queued); });
  server.start();
  CHECK(waiting.get().state == JobState::Done);
  CHECK(server.client().job(running).state == JobState::Done);
  CHECK(starts(server.root, "running") == 1);
}

TEST_CASE("of jobs cut off, only those with no result of their own run again") {
  TestServer server;
  server.options.worker.jobs = 2;
  server.options.drain_seconds = 0;
  server.start();
  fs::create_directory(server.root / "out");
  server.root.write("out/unfinished.json",
                    "{\n  \"format\": 1,\n  \"version\": \"0\", \"verdict\": \"no_solution\"}");
  const std::int64_t unfinished = server.submit_and_see_start("unfinished", "await never again solved 1");
  const std::int64_t finished = server.submit("finished", "solved 1 await never");
  wait_until([&] { return fs::exists(server.root / "out/finished.json"); });
  server.stop(1);
  server.start();
  CHECK(server.client().wait(unfinished).outcome->headline.verdict == "solved");
  CHECK(server.client().wait(finished).state == JobState::Done);
  CHECK(starts(server.root, "finished") == 1);
}

TEST_CASE("the queue and the history are bounded, and a key or a prefix is one job's") {
  TestServer server;
  server.options.most_queued = 2;
  server.options.history = 2;
  server.start();
  const Client client = server.client();
  server.submit_and_see_start("a", "await go solved 1");
  CHECK_THROWS_WITH(server.submit("a", "await go solved 1"), ContainsSubstring("job 1 is yet to write"));
  Submission keyed = server.job("b", "solved 1");
  keyed.key = "'); DROP TABLE jobs; --";
  CHECK(client.submit(keyed).id == 2);
  const std::int64_t last = server.submit("c", "solved 1");
  CHECK_THROWS_AS(server.submit("d", "solved 1"), ResourceError);
  CHECK(client.submit(keyed).id == 2);
  keyed.job.words.back() = "other";
  CHECK_THROWS_WITH(client.submit(keyed), ContainsSubstring("has that key"));
  server.root.write("go", "");
  client.wait(last);
  CHECK(client.jobs({}).size() == 2);
  CHECK(server.get("/v1/jobs/1").status == 404);
}

TEST_CASE("a job cut off with a result, and with a file cut short, runs again") {
  TestServer server;
  server.options.drain_seconds = 0;
  server.start();
  const std::int64_t id = server.submit("a", "solved 1 await never again solved 1");
  wait_until([&] { return fs::exists(server.root / "out/a.json"); });
  const fs::path report = server.root / "out/a_report.txt";
  fs::resize_file(report, fs::file_size(report) - 1);
  server.stop(1);
  server.start();
  CHECK(server.client().wait(id).state == JobState::Done);
  CHECK(starts(server.root, "a") == 2);
}

TEST_CASE("prefixes whose files collide are refused, in either order") {
  TestServer server;
  server.start();
  server.submit_and_see_start("first", "await never");
  std::vector<Words> pairs;
  for (const std::string longer : output_paths("x")) {
    pairs.push_back({"x", longer + "/inner"});
    for (const std::string suffix : output_paths("")) {
      if (longer.ends_with(suffix) && longer != "x" + suffix)
        pairs.push_back({"x", longer.substr(0, longer.size() - suffix.size())});
    }
  }
  REQUIRE(std::ranges::count(pairs, Words{"x", "x_run"}) == 1);
  int folder = 0;
  const auto post = [&](const std::string& name) {
    return server.post_words(
        {"run", "first", "--model", "model.pdb", "-o", std::to_string(folder) + "/" + name});
  };
  for (const Words& pair : pairs) {
    for (const int first : {0, 1}) {
      ++folder;
      CAPTURE(pair, first);
      CHECK(post(pair[first]) == 201);
      CHECK(post(pair[1 - first]) == 409);
    }
  }
  ++folder;
  for (const char* name : {"x", "x_run2", "x_ru", "x/x", "x.json0/x", "x.json"}) CHECK(post(name) == 201);
}

TEST_CASE("a finished job's file is not given to another prefix while it is there") {
  TestServer server;
  server.start();
  const auto run = [&](const char* name) {
    return server.client().wait(server.submit(name, "solved 1")).state;
  };
  CHECK(run("x_run") == JobState::Done);
  CHECK_THROWS_WITH(run("x"), ContainsSubstring("x_run.json is an output of job 1"));
  CHECK(run("x_run") == JobState::Done);
  fs::remove(server.root / "out/x_run.json");
  CHECK(run("x") == JobState::Done);
  server.root.write("out/x_run.json", "");
  CHECK_THROWS_WITH(run("x_run"), ContainsSubstring("x_run.json is an output of job 3"));
  CHECK(run("x") == JobState::Done);
}

TEST_CASE("paths that are too deep or too long are refused for that reason") {
  TestServer server;
  server.start();
  const auto repeated = [](const std::string& part, int times) {
    std::string path;
    for (int i = 0; i < times; ++i) path += part;
    return path + "x";
  };
  Submission job = server.job("a", "solved 1");
  const auto submit = [&](std::size_t word, const std::string& path) {
    Submission changed = job;
    changed.job.words[word] = path;
    return server.client().submit(changed).id;
  };
  for (const std::string& path : {repeated("d/", 3000), repeated("d/", 200), repeated("d/../", 3000),
                                  repeated(std::string(200, 'd') + "/", 30)}) {
    for (const std::size_t word : {1, 3, 5})
      CHECK_THROWS_WITH(submit(word, path), ContainsSubstring("at most 100 folders deep"));
  }
  for (const std::string& path : {std::string(245, 'x'), std::string(300, 'd') + "/x"})
    CHECK_THROWS_WITH(submit(5, path), ContainsSubstring("too long for the file system"));
  CHECK_FALSE(fs::exists(server.root / "d"));
  CHECK(server.client().wait(submit(5, repeated("d/", 40))).state == JobState::Done);
}

TEST_CASE("jobs stay under the roots") {
  TestServer server;
  const testing::ScratchFolder outside;
  const std::string secret = outside.write("secret", "solved 1");
  fs::create_directories(server.root / "archive");
  fs::create_symlink(outside.path(), server.root / "door");
  fs::create_symlink(outside / "absent", server.root / "trap_report.txt");
  server.root.write("archive/data", "solved 1");
  server.options.read_only_roots = {server.root / "archive"};
  server.start();

  const std::string up = "../" + outside.path().filename().string();
  for (const std::string& file : Words{secret, "door/secret", up + "/secret", "absent/../door/secret",
                                       server.options.state / "queue.sqlite"}) {
    CAPTURE(file);
    CHECK(server.post_words({"run", file, "--model", "model.pdb", "-o", "x"}) == 403);
    for (const char* option :
         {"--model", "--fixed", "--sequence", "--reference", "--free-from", "--restraints"}) {
      CHECK(server.post_words({"mr", "archive/data", "--model", "model.pdb", option, file, "-o", "x"}) ==
            403);
    }
  }
  fs::create_directories(server.root / "monomers/a");
  fs::create_symlink(secret, server.root / "monomers/a/ATP.cif");
  CHECK(server.post_words(
            {"run", "archive/data", "--model", "model.pdb", "--restraints", "monomers", "-o", "x"}) == 403);
  fs::create_symlink(secret, server.root / "sample.ins");
  CHECK(server.post_words({"run", "sample.hkl.gz", "--model", "model.pdb", "-o", "x"}) == 403);
  const std::string back = up + "/new/../../" + server.root.path().filename().string() + "/x";
  for (const std::string& prefix :
       Words{outside / "x", "door/new/x", up + "/x", "trap", "archive/x", back, server.options.state / "x"}) {
    CAPTURE(prefix);
    CHECK(server.post_words({"run", "archive/data", "--model", "model.pdb", "-o", prefix}) == 403);
  }
  CHECK(server.post_words({"run", "archive/data", "--model", "model.pdb", "-o", "new/deep/x"}) == 201);
  CHECK(server.client().wait(1).state == JobState::Done);
  fs::remove(server.root / "new/deep/x.json");
  fs::create_symlink(secret, server.root / "new/deep/x.json");
  CHECK(server.get("/v1/jobs/1/result").status == 403);

  server.submit_and_see_start("first", "await go solved 1");
  const std::int64_t swapped = server.submit("swapped", "solved 1");
  fs::remove(server.root / "swapped");
  fs::create_symlink(secret, server.root / "swapped");
  server.root.write("go", "");
  CHECK_THAT(server.client().wait(swapped).outcome->headline.reason,
             ContainsSubstring("outside the server's roots"));
  CHECK(std::distance(fs::directory_iterator(outside.path()), {}) == 1);
}

TEST_CASE("a request that is not a job is refused with the reason") {
  TestServer server;
  server.start();
  const std::string job = R"({"arguments": ["run", "d", "--model", "m", "-o", "x"], )";
  for (const std::string& body :
       Words{"[", "[]", "{}", R"({"arguments": "run"})", R"({"arguments": [1]})", std::string(60000, '['),
             R"({"arguments": ["run", "d\u0000", "--model", "m", "-o", "x"]})", job + R"("priority": 1e30})",
             job + R"("priority": 1001})", job + R"("folder": "relative"})", job + R"("colour": 1})"}) {
    CAPTURE(body.substr(0, 80));
    CHECK(server.post(body) == 400);
  }
  for (const Words& words : std::vector<Words>{
           {"serve"}, {"run", "--help"}, {"run", "d", "--model", "m"}, {"run", "d", "-o", "x"}}) {
    CHECK(server.post_words(words) == 400);
  }
  const HttpResponse oversized = server.client().send({"POST", "/v1/jobs", std::string(70000, ' ')});
  CHECK(oversized.status == 413);
  CHECK_THAT(oversized.body, ContainsSubstring("65536 bytes"));
  CHECK(server.get("/v1/jobs?limit=0").status == 400);
  CHECK(server.get("/v1/jobs/1?wait=nan").status == 400);
  CHECK(server.get("/v1/jobs/1/cancel").status == 405);
  CHECK(server.get("/v1/jobs/x").status == 404);
  CHECK(server.client().jobs({}).empty());
}

TEST_CASE("the socket is its owner's, and TCP needs the token on every route that is described") {
  TestServer server;
  server.options.tcp = parse_tcp_address("0");
  server.start();
  for (const char* name : {"", "socket", "token", "queue.sqlite", "queue.sqlite-wal"}) {
    CAPTURE(name);
    CHECK((fs::status(server.options.state / name).permissions() & ~fs::perms::owner_all) == fs::perms::none);
  }
  REQUIRE(server.url.starts_with("http://127.0.0.1:"));
  const std::string token = read_token(server.options.state / "token");
  const Client trusted(server.url, token);
  const JobRecord record = trusted.wait(trusted.submit(server.job("a", "solved 1")).id);

  const auto description = nlohmann::json::parse(server.get("/openapi.json").body);
  CHECK(description.at("paths").size() == 9);
  for (const auto& [route, operations] : description.at("paths").items()) {
    for (const auto& [method, operation] : operations.items()) {
      HttpRequest request{method == "get" ? "GET" : "POST", route};
      if (const std::size_t id = route.find("{id}"); id != std::string::npos)
        request.path.replace(id, 4, "1");
      CAPTURE(method, route);
      for (const std::string& wrong : Words{"", token.substr(1), token + token})
        CHECK(Client(server.url, wrong).send(request).status == 401);
      const int status = trusted.send(request).status;
      CHECK(operation.at("responses").contains(std::to_string(status)));
      if (method == "get") CHECK(status == 200);
    }
  }
  const auto& described = description.at("components").at("schemas").at("Job").at("properties");
  const auto given = nlohmann::json::parse(json_text(record));
  CHECK(given.size() == described.size());
  for (const auto& [key, value] : given.items()) CHECK(described.contains(key));
}

TEST_CASE("the page and the metrics show the jobs") {
  TestServer server;
  server.start();
  server.client().wait(server.submit("<img>", "solved 1"));
  server.get("/absent");
  CHECK_THAT(server.get("/").body, ContainsSubstring("&lt;img&gt;") && !ContainsSubstring("<img>"));
  const std::string metrics = server.get("/metrics").body;
  for (const char* line :
       {"sixfold_jobs{state=\"done\"} 1\n", "sixfold_verdicts_total{verdict=\"solved\"} 1\n",
        "sixfold_refused_requests_total{status=\"404\"} 1\n", "sixfold_running_seconds_count 1\n"}) {
    CHECK_THAT(metrics, ContainsSubstring(line));
  }
}

TEST_CASE("a server does not start on what is not its own") {
  TestServer server;
  server.start();
  TestServer second;
  SECTION("a state folder in use") {
    second.options.state = server.options.state;
    CHECK_THROWS_WITH(second.start(), ContainsSubstring("running here already"));
  }
  SECTION("a socket in use, or a file in its place") {
    second.options.socket = server.options.state / "socket";
    CHECK_THROWS_WITH(second.start(), ContainsSubstring("another server is listening"));
    second.options.socket = second.root / "model.pdb";
    CHECK_THROWS_WITH(second.start(), ContainsSubstring("not a socket"));
    CHECK(server.get("/health").status == 200);
  }
  SECTION("a token that is open or short") {
    second.options.tcp = TcpAddress();
    second.options.token_file = second.root.write("token", "short");
    fs::permissions(second.options.token_file, fs::perms::others_read, fs::perm_options::add);
    CHECK_THROWS_WITH(second.start(), ContainsSubstring("anyone may read"));
    fs::permissions(second.options.token_file, fs::perms::owner_read);
    CHECK_THROWS_WITH(second.start(), ContainsSubstring("16 characters"));
  }
  SECTION("a queue with a later schema") {
    server.stop();
    // SQLite's file format puts user_version in bytes 60 to 63.
    std::fstream(server.options.state / "queue.sqlite", std::ios::in | std::ios::out | std::ios::binary)
        .seekp(63)
        .put(7);
    CHECK_THROWS_WITH(server.start(), ContainsSubstring("schema version 7"));
  }
}

}  // namespace
}  // namespace sixfold

#include <algorithm>
#include <cstdlib>
#include <memory>

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include "console.hpp"
#include "service.hpp"
#include "sixfold/job/options/options.hpp"
#include "sixfold/job/options/values.hpp"
#include "sixfold/report/text.hpp"
#include "sixfold/service/server/client.hpp"
#include "sixfold/service/server/server.hpp"

namespace sixfold::cli {
namespace {

namespace fs = std::filesystem;
using Text = const std::string&;

void run_server(const ServerOptions& options) {
  Console console(false);
  Monitor log;
  log.on_message = console.monitor().on_message;
  // The console remembers its warnings, which in a server would never end.
  log.on_warning = [&](std::string_view line) { log.message(fmt::format("Warning: {}", line)); };
  serve(options, watch_stop_signals().count, log);
}

void add_serve(CLI::App& app) {
  const auto options = std::make_shared<ServerOptions>();
  const auto settings = std::make_shared<WorkerSettings>();
  CLI::App& command = *app.add_subcommand("serve", "Run a job server, for submit, jobs and cancel");
  const auto add_path = [&](Text name, Text placeholder, Text help, fs::path& path) {
    return add_value_option(command, name, placeholder, help,
                            [&path](Text text) { path = parse_path(text); });
  };
  const auto add_roots = [&](Text name, Text help, std::vector<fs::path>& roots) {
    add_value_option(command, name, "DIR", help, [&roots](Text text) { roots.push_back(parse_path(text)); });
  };
  add_roots("--root", "Jobs may read and write under this folder; repeatable (the current folder)",
            options->roots);
  add_roots("--read-only-root", "Jobs may read under this folder; repeatable", options->read_only_roots);
  add_path("--state", "DIR", "The folder for the queue (~/.local/state/sixfold)", options->state);
  add_path("--socket", "FILE", "The Unix socket (socket, in the state folder)", options->socket);
  CLI::Option* tcp = add_value_option(command, "--tcp", "[HOST:]PORT",
                                      "Listen there too, with a token; the host is 127.0.0.1 unless given",
                                      [options](Text text) { options->tcp = parse_tcp_address(text); });
  add_path("--token-file", "FILE", "Made if it is missing (token, in the state folder)", options->token_file)
      ->needs(tcp);
  add_count_option(command, "--max-queue", "The most jobs that may wait (10000)", options->most_queued);
  add_count_option(command, "--max-request", "The most bytes in a request's body (65536)",
                   options->most_request_bytes);
  add_count_option(command, "--history", "How many past jobs are remembered (100000)", options->history);
  add_value_option(command, "--drain", "SECONDS", "How long running jobs may go on after SIGTERM (60)",
                   [options](Text text) { options->drain_seconds = parse_number(text, 0, 1e9); });
  add_worker_options(command, *settings);
  command.callback([options, settings] {
    options->worker = settings->worker();
    run_server(*options);
  });
}

std::string from_environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

struct ClientWords {
  std::string server = from_environment("SIXFOLD_SERVER");
  std::string token = from_environment("SIXFOLD_TOKEN");
  bool json = false;
  bool wait = false;
  Submission submission;
  JobFilter filter;
  std::vector<std::int64_t> ids;

  Client client() const {
    return Client(server.empty() ? (default_state_folder() / "socket").string() : server, token);
  }
};

CLI::App& add_client_command(CLI::App& app, const char* name, const char* help, ClientWords& given) {
  CLI::App& command = *app.add_subcommand(name, help);
  add_value_option(command, "--server", "ADDRESS",
                   "A socket, a state folder or http://HOST:PORT ($SIXFOLD_SERVER, or serve's default)",
                   [&](Text text) { given.server = text; });
  add_value_option(command, "--token-file", "FILE", "For a server on TCP; or set SIXFOLD_TOKEN",
                   [&](Text text) { given.token = read_token(parse_path(text)); });
  return command;
}

CLI::Option* add_ids(CLI::App& command, const char* help, ClientWords& given) {
  return add_value_option(command, "ID", "", help,
                          [&](Text text) { given.ids.push_back(parse_integer(text, 1, INT32_MAX)); })
      ->allow_extra_args();
}

std::string note_on(const JobRecord& record) {
  return printable(record.outcome ? describe(record.outcome->headline) : record.step);
}

ExitCode submit(ClientWords& given, std::vector<std::string> words) {
  if (words.empty())
    throw InputError("submit needs a job, like: sixfold submit run DATA --model MODEL -o PREFIX");
  if (!is_task_name(words[0])) words.insert(words.begin(), "run");
  given.submission.job = {std::move(words), fs::current_path()};
  const Client client = given.client();
  JobRecord record = client.submit(given.submission);
  if (!given.json) print_text(std::to_string(record.id));
  std::fflush(stdout);
  if (given.wait) record = client.wait(record.id);
  if (given.json) print_text(json_text(record));
  if (!given.wait) return ExitCode::Solved;
  if (!record.outcome) throw ResourceError(fmt::format("job {} was cancelled", record.id));
  if (record.outcome->failed()) {
    print_error(record.outcome->headline.reason);
  } else if (!given.json) {
    print_text(fmt::format("{}\nReport: {}_report.html", note_on(record), printable(record.prefix)));
  }
  return record.outcome->exit_code;
}

void list_jobs(const ClientWords& given) {
  const Client client = given.client();
  std::vector<JobRecord> records = given.ids.empty() ? client.jobs(given.filter) : std::vector<JobRecord>();
  std::ranges::reverse(records);
  for (const std::int64_t id : given.ids) records.push_back(client.job(id));
  if (given.json) return print_text(json_text(records));
  std::size_t width = 6;
  for (const JobRecord& record : records) width = std::max(width, record.prefix.size());
  constexpr std::string_view kRow = "{:>6}  {:9}  {:>8}  {:{}}  {}";
  print_text(fmt::format(kRow, "id", "state", "priority", "prefix", width, "result"));
  for (const JobRecord& record : records) {
    print_text(fmt::format(kRow, record.id, name_of(record.state), record.submission.priority,
                           printable(record.prefix), width, note_on(record)));
  }
}

/// One job that cannot be cancelled does not save the others.
ExitCode cancel(const ClientWords& given) {
  ExitCode exit_code = ExitCode::Solved;
  for (const std::int64_t id : given.ids) {
    try {
      print_text(
          fmt::format("job {}: {}", id, given.client().cancel(id).is_over() ? "cancelled" : "stopping"));
    } catch (const InputError& refusal) {
      print_error(refusal.what());
      exit_code = ExitCode::BadInput;
    }
  }
  return exit_code;
}

void add_submit(CLI::App& app, ExitCode& exit_code, const std::shared_ptr<ClientWords>& given) {
  CLI::App& command = add_client_command(app, "submit", "Give a job to the server, and print its id", *given);
  command.usage("sixfold submit [OPTIONS] [run|mr|validate|refine] DATA --model FILE ... -o PREFIX");
  // The server parses the job's own words.
  command.allow_extras()->subcommand_fallthrough(false);
  add_switch(command, "--wait", "Wait for the job, and end with its exit code", given->wait);
  add_value_option(command, "--priority", "N", "From -1000 to 1000; the highest starts first (0)",
                   [given](Text text) { given->submission.priority = parse_integer(text, -1000, 1000); });
  add_value_option(command, "--key", "TEXT", "Submitting again with this key gives the same job",
                   [given](Text text) { given->submission.key = text; });
  add_switch(command, "--json", "Print the job as JSON", given->json);
  command.callback([given, &command, &exit_code] { exit_code = submit(*given, command.remaining()); });
}

}  // namespace

void add_server_commands(CLI::App& app, ExitCode& exit_code) {
  add_serve(app);
  const auto given = std::make_shared<ClientWords>();
  add_submit(app, exit_code, given);

  CLI::App& jobs = add_client_command(app, "jobs", "List the server's jobs", *given);
  add_ids(jobs, "Only these jobs", *given);
  add_value_option(jobs, "--state", "STATE", "Only those queued, running, done, failed or cancelled",
                   [given](Text text) { given->filter.state = job_state_named(text); });
  add_count_option(jobs, "--limit", "How many of the latest to list (100)", given->filter.limit);
  add_switch(jobs, "--json", "Print JSON", given->json);
  jobs.callback([given] { list_jobs(*given); });

  CLI::App& cancel_command = add_client_command(app, "cancel", "Cancel jobs on the server", *given);
  add_ids(cancel_command, "As submit printed it", *given)->required();
  cancel_command.callback([given, &exit_code] { exit_code = cancel(*given); });
}

}  // namespace sixfold::cli

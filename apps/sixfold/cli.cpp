#include "cli.hpp"

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <iostream>

#include <CLI/CLI.hpp>

#include "commands.hpp"
#include "console.hpp"
#include "service_commands.hpp"
#include "sixfold/job/options/options.hpp"
#include "sixfold/job/options/values.hpp"
#include "sixfold/report/outputs.hpp"
#include "sixfold/report/text.hpp"

namespace sixfold {
namespace {

using namespace cli;
using Words = std::vector<std::string>;

constexpr const char* description =
    "Molecular replacement, validation and refinement for X-ray crystallography, on GPUs or the CPU.";
constexpr const char* exit_codes =
    "Exit codes: 0 solved, 1 internal error, 2 bad input or usage, 3 no solution, 4 partial or uncertain, "
    "5 out of resources or time (a retry may help).";

void declare_commands(CLI::App& app, Invocation& invocation) {
  app.set_version_flag("--version", "sixfold " SIXFOLD_VERSION);
  app.footer(exit_codes);
  app.require_subcommand(0, 1);
  app.get_formatter()->column_width(32);
  app.get_formatter()->long_option_alignment_ratio(0.18F);
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  add_job_commands(app, invocation);
  add_dimple_command(app, invocation);
  add_query_commands(app, invocation);
  add_simulate_command(app);
  add_service_commands(app, invocation.exit_code);
  add_manual_commands(app);
}

bool is_job(const Words& words) { return !words.empty() && (is_task_name(words[0]) || words[0] == "screen"); }

/// The prefix of a job whose words could not be parsed; empty if there is none.
std::filesystem::path prefix_among(const Words& words) {
  std::string prefix;
  for (std::size_t i = 1; i < words.size(); ++i) {
    if (words[i].starts_with("--output=")) prefix = words[i].substr(words[i].find('=') + 1);
    if ((words[i - 1] == "-o" || words[i - 1] == "--output") && !words[i].starts_with('-')) prefix = words[i];
  }
  return prefix;
}

/// Whatever might name an input: parts of the words, and a library's files.
std::vector<std::filesystem::path> possible_inputs(const Words& words) {
  std::vector<std::filesystem::path> paths;
  for (const std::string& word : words) {
    const std::vector<std::string> parts = possible_paths(word);
    paths.insert(paths.end(), parts.begin(), parts.end());
    std::error_code not_a_folder;
    for (const auto& entry : std::filesystem::directory_iterator(parts.front(), not_a_folder))
      paths.push_back(entry.path());
  }
  // A value such as "P 21/c" is no path, and must stay whole in the reason.
  std::erase_if(paths, [](const std::filesystem::path& path) {
    std::error_code absent;
    return path.is_relative() && path.has_parent_path() &&
           !std::filesystem::exists(path.parent_path(), absent);
  });
  return paths;
}

/// Scripts read PREFIX.json, so an earlier run's must not outlive a refused command.
/// Returns false if it cannot be written, which is then the lesser fault.
bool record_refusal(const Words& words, const std::string& reason) {
  if (!is_job(words)) return false;
  const std::filesystem::path prefix = prefix_among(words);
  if (std::ranges::count(words, "--json") > 0)
    print_text(failure_json(with_base_names(reason, prefix, possible_inputs(words))));
  if (prefix.empty()) return false;
  try {
    write_failure(prefix, {possible_inputs(words)}, reason);
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

ExitCode run_and_report(const Words& words, CLI::App& app, Invocation& invocation) {
  const bool is_dimple = !words.empty() && words[0] == "dimple";
  try {
    declare_commands(app, invocation);
    parse_words(app, is_dimple ? with_options_spelt_out(*app.get_subcommand("dimple"), words) : words);
    if (!app.get_subcommands().empty()) return invocation.exit_code;
    std::cerr << app.help();
    return ExitCode::BadInput;
  } catch (const CLI::Success& request_for_help) {
    app.exit(request_for_help);
    return ExitCode::Solved;
  } catch (const std::exception&) {
    const JobExit error = current_failure();
    print_error(error.failure);
    if (!invocation.job_started) record_refusal(words, error.failure);
    return is_dimple ? ExitCode::Internal : error.code;  // DIMPLE has one code for every error.
  }
}

}  // namespace

Hardware& cli::Invocation::start_hardware() {
  // One job keeps a card busy through one queue. CUDA's usual eight take 0.08 s more to open and close.
  setenv("CUDA_DEVICE_MAX_CONNECTIONS", "1", 0);
  return hardware.emplace(hardware_options);
}

void run_command_line(const Words& words) {
  // A file that outgrows `ulimit -f` is then an error that can be reported.
  std::signal(SIGXFSZ, SIG_IGN);
  Invocation invocation{words};
  CLI::App app(description, "sixfold");
  ExitCode code = run_and_report(words, app, invocation);
  if ((std::fflush(stdout) != 0 || std::ferror(stdout) != 0) && code == ExitCode::Solved &&
      !invocation.job_started) {
    print_error("standard output cannot be written");
    code = ExitCode::OutOfResources;
  }
  // Every output is in place. Releasing CUDA's contexts in order would only make the user wait.
  std::_Exit(number_of(code));
}

}  // namespace sixfold

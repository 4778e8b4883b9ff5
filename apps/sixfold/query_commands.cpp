#include <CLI/CLI.hpp>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "commands.hpp"
#include "console.hpp"
#include "sixfold/io/inspect.hpp"
#include "sixfold/job/load.hpp"
#include "sixfold/job/options/options.hpp"
#include "sixfold/job/options/values.hpp"
#include "sixfold/job/plans.hpp"
#include "sixfold/report/run_text.hpp"

namespace sixfold::cli {
namespace {

std::string devices_json(const std::vector<CardInfo>& cards, const std::string& choice) {
  nlohmann::ordered_json json{{"choice", choice}, {"cards", nlohmann::ordered_json::array()}};
  for (const CardInfo& card : cards)
    json["cards"].push_back({{"index", card.index},
                             {"name", card.name},
                             {"gpu", card.is_gpu},
                             {"virtual", card.is_virtual},
                             {"total_bytes", card.total_bytes},
                             {"resident_bytes", card.resident_bytes},
                             {"budget_bytes", card.budget_bytes}});
  return json.dump(2);
}

std::string devices_text(const std::vector<CardInfo>& cards, const std::string& choice) {
  const auto gigabytes = [](std::uint64_t bytes) { return static_cast<double>(bytes) / 1e9; };
  std::string text = choice + "\n\ncard  total GB  in use GB  budget GB  name\n";
  for (const CardInfo& card : cards)
    text += fmt::format("{:4}  {:8.2f}  {:9.2f}  {:9.2f}  {}\n", card.index, gigabytes(card.total_bytes),
                        gigabytes(card.resident_bytes), gigabytes(card.budget_bytes), card.name);
  return text;
}

CLI::App& add_query(CLI::App& app, Invocation& invocation, const char* name, const char* help) {
  CLI::App& command = *app.add_subcommand(name, help);
  add_switch(command, "--json", "Print JSON", invocation.json);
  return command;
}

void add_plan_command(CLI::App& app, Invocation& invocation) {
  CLI::App& command =
      add_query(app, invocation, "plan", "Show how a job would use each card, without running it");
  add_model_option(command, invocation.request);
  add_value_option(command, "-o,--output", "PREFIX", "Ignored, so that a job's words can be used unchanged",
                   [](const std::string&) {});
  add_job_options(command, invocation.request);
  add_hardware_options(command, invocation.hardware_options);
  command.callback([&invocation] {
    Hardware& hardware = invocation.start_hardware();
    const RoutePlans plans = plan_routes(load(invocation.request), hardware);
    print_text(invocation.json ? plan_json(plans) : plan_text(plans));
  });
}

void add_devices_command(CLI::App& app, Invocation& invocation) {
  CLI::App& command =
      add_query(app, invocation, "devices", "List cards, memory and budgets, or why there are none");
  add_hardware_options(command, invocation.hardware_options);
  command.callback([&invocation] {
    Hardware& hardware = invocation.start_hardware();
    const std::vector<CardInfo> cards = hardware.cards();
    print_text((invocation.json ? devices_json : devices_text)(cards, hardware.choice()));
  });
}

void add_inspect_command(CLI::App& app, Invocation& invocation) {
  CLI::App& command =
      add_query(app, invocation, "inspect", "Say what is read from a file, and what is guessed");
  Request& request = invocation.request;
  add_value_option(command, "FILE", "", "Reflections, a model or a sequence",
                   [&](const std::string& text) { request.data = parse_path(text); })
      ->required()
      ->multi_option_policy(CLI::MultiOptionPolicy::Throw);
  add_reading_options(command, request);
  command.callback([&] {
    ThreadPool threads(available_threads());
    const Inspection inspection = inspect_file(request.data, reflection_options_of(request), threads);
    print_text(invocation.json ? inspection.json : inspection.text);
  });
}

}  // namespace

void add_query_commands(CLI::App& app, Invocation& invocation) {
  add_plan_command(app, invocation);
  add_devices_command(app, invocation);
  add_inspect_command(app, invocation);
}

}  // namespace sixfold::cli

#include "sixfold/job/options/options.hpp"

#include <algorithm>
#include <utility>

#include <CLI/CLI.hpp>
#include <fmt/ranges.h>

#include "sixfold/core/errors.hpp"
#include "sixfold/job/options/values.hpp"

namespace sixfold {
namespace {

namespace fs = std::filesystem;
using Text = const std::string&;

const std::vector<std::string> device_names{"auto", "cpu", "gpu"};
const std::vector<std::string> task_names{"run", "mr", "validate", "refine"};

const CLI::App& innermost_command(const CLI::App& app) {
  const CLI::App* command = &app;
  while (!command->get_subcommands().empty()) command = command->get_subcommands().front();
  return *command;
}

std::string help_hint(const CLI::App& command) {
  return command.get_parent() == nullptr ? "see sixfold --help"
                                         : fmt::format("see sixfold {} --help", command.get_name());
}

std::string unknown(const char* what, Text word, const std::vector<std::string>& known,
                    const CLI::App& command) {
  const std::string nearest = nearest_word(word, known);
  return fmt::format("unknown {} '{}'; {}", what, word,
                     nearest.empty() ? help_hint(command) : "did you mean " + nearest + "?");
}

/// A stray word usually causes whatever else went wrong, so it is reported first.
std::string explain(const CLI::App& app, const CLI::ParseError& error) {
  const CLI::App& command = innermost_command(app);
  const std::vector<std::string> strays = app.remaining(true);
  std::vector<std::string> known;
  for (const CLI::App* choice :
       command.get_subcommands([](const CLI::App* c) { return !c->get_group().empty(); }))
    known.push_back(choice->get_name());
  if (!known.empty() && !strays.empty() && !strays[0].starts_with('-'))
    return unknown("command", strays[0], known, command);

  known.clear();
  for (const CLI::Option* option : command.get_options())
    for (Text name : option->get_lnames()) known.push_back("--" + name);
  for (Text word : strays)
    if (word.starts_with('-') && word != "--")
      return unknown("option", word.substr(0, word.find('=')), known, command);
  if (!strays.empty())
    return fmt::format("unexpected word '{}'; put quotes round a value that holds spaces", strays.back());
  return fmt::format("{}; {}", error.what(), help_hint(command));
}

void add_path_option(CLI::App& command, Text name, Text help, fs::path& path, const fs::path& base) {
  add_value_option(command, name, "FILE", help, [&path, base](Text text) { path = parse_path(text, base); });
}

void add_data_options(CLI::App& command, Request& request, const fs::path& base) {
  command.option_defaults()->group("Data");
  add_reading_options(command, request);
  add_path_option(command, "--free-from", "Take the free-R flags from this reflection file",
                  request.free_from, base);
  add_value_option(command, "--sequence", "FILE",
                   "The crystal's chains, as FASTA or PIR; models are pruned to them. Several add up",
                   [&request, base](Text text) { request.sequences.push_back(parse_path(text, base)); });
}

void add_search_options(CLI::App& command, Request& request, const fs::path& base) {
  command.option_defaults()->group("Search");
  add_path_option(command, "--fixed", "A part of the structure that is already placed", request.fixed, base);
  add_path_option(command, "--reference", "Write the answer in this structure's frame", request.reference,
                  base);
  add_value_option(command, "--try-space-groups", "all|hand|none|subgroups",
                   "Groups to try besides the data's: all with its point group (the default), its other "
                   "hand, none, or all and those of its subgroups",
                   [&](Text text) {
                     request.settings.try_space_groups = static_cast<SpaceGroupChoice>(
                         parse_choice(text, {"all", "hand", "none", "subgroups"}));
                   });
  add_value_option(
      command, "--depth", "auto|quick|full",
      "How hard to search and prove; auto goes deeper while the verdict is open", [&](Text text) {
        request.settings.depth = static_cast<Depth>(parse_choice(text, {"auto", "quick", "full"}));
      });
  add_value_option(command, "--resolution", "D",
                   "The search's resolution in angstroms; by default, from the expected LLG",
                   [&](Text text) { request.settings.resolution = parse_number(text, 0.3, 100); });
  add_value_option(command, "--time-limit", "SECONDS",
                   "Stop the search, proof or refinement after this long, and write the best so far",
                   [&](Text text) { request.settings.time_limit = parse_number(text, 0.001, 1e9); });
  add_value_option(command, "--transform", "fft|fp64|int8[:N]",
                   "How the molecular transform is computed; N is the number of moduli, from 2 to 20",
                   [&](Text text) { request.settings.transform = parse_transform(text); });
}

void add_refinement_options(CLI::App& command, Request& request, const fs::path& base) {
  command.option_defaults()->group("Refinement");
  add_value_option(
      command, "--refine", "auto|none|standard|thorough",
      "Restrained refinement; auto is standard for run and refine, and none otherwise", [&](Text text) {
        request.settings.refine =
            static_cast<RefineChoice>(parse_choice(text, {"auto", "none", "standard", "thorough"}));
      });
  add_value_option(command, "--restraints", "FILE|DIR",
                   "Ligand dictionaries or a monomer library, before $CLIBD_MON; repeat for several",
                   [&request, base](Text text) { request.restraints.push_back(parse_path(text, base)); });
}

/// Parses `words`, which begin with the name of `command`, once that has the options of its inputs.
void parse_one_job(CLI::App& command, const std::vector<std::string>& words, Request& request,
                   const fs::path& base) {
  add_prefix_option(command, request.prefix, false, base);
  add_overwrite_option(command, request.overwrite);
  HardwareOptions hardware;
  add_hardware_options(command, hardware);
  parse_words(*command.get_parent(), words);
  if (const std::vector<std::string> given = hardware_words(hardware); !given.empty())
    throw InputError(given[0] + " is shared by all jobs; give it to the batch or the server, not to one job");
}

CLI::App& add_only_command(CLI::App& app, Text name) {
  app.set_help_flag();
  return *app.require_subcommand(1)->add_subcommand(name);
}

std::vector<int> parse_cards(Text text) {
  std::vector<int> cards;
  for (Text part : split_at(text, ',')) {
    const int card = parse_integer(part, 0, 1023);
    if (std::ranges::count(cards, card) > 0)
      throw InputError(fmt::format("card {} is named twice; use --virtual-cards to divide a card", card));
    cards.push_back(card);
  }
  return cards;
}

}  // namespace

CLI::Option* add_value_option(CLI::App& command, Text name, Text placeholder, Text help,
                              std::function<void(Text)> read) {
  const auto read_all = [name = name.substr(name.rfind(',') + 1),
                         read = std::move(read)](const CLI::results_t& values) {
    naming_errors(name, [&] { std::ranges::for_each(values, read); });
    return true;
  };
  return command.add_option(name, CLI::callback_t(read_all), help)->type_name(placeholder)->take_all();
}

CLI::Option* add_switch(CLI::App& command, Text name, Text help, bool& value) {
  return command.add_flag_callback(name, [&value] { value = true; }, help);
}

void add_hardware_options(CLI::App& command, HardwareOptions& options) {
  const std::string group = command.option_defaults()->get_group();
  command.option_defaults()->group("Hardware");
  add_value_option(
      command, "--device", "auto|cpu|gpu", "Where to compute; gpu fails rather than fall back",
      [&](Text text) { options.device = static_cast<DeviceChoice>(parse_choice(text, device_names)); });
  add_value_option(command, "--cards", "0,1", "The GPUs to use; by default, all that are visible",
                   [&](Text text) { options.cards = parse_cards(text); });
  add_value_option(command, "--threads", "N", "By default, the CPUs that this process may use",
                   [&](Text text) { options.threads = parse_integer(text, 1, 1024); });
  add_value_option(command, "--virtual-cards", "N[xSIZE]|SIZE,...",
                   "Divide one device into cards with budgets of their own, as in 4x15.6GB or 16GB,8GB",
                   [&](Text text) { options.virtual_cards = parse_virtual_cards(text); });
  command.option_defaults()->group(group);
}

void add_reading_options(CLI::App& command, Request& request) {
  add_value_option(command, "--cell", "\"a b c al be ga\"", "The unit cell, in place of the data file's",
                   [&](Text text) { request.cell = parse_cell(text); });
  add_value_option(command, "--space-group", "NAME", "The space group, in place of the data file's",
                   [&](Text text) { request.space_group = text; });
  add_value_option(command, "--reindex", "H,K,L",
                   "New indices, such as k,l,h, on which --space-group is named",
                   [&](Text text) { request.reindex = text; });
  add_value_option(command, "--labels", "A,B", "The columns to read", [&](Text text) {
    request.labels = split_at(text, ',');
    if (std::ranges::any_of(request.labels, &std::string::empty)) throw InputError("a label is empty");
  });
  add_value_option(command, "--dataset", "NAME", "The data set to read, where the file has several",
                   [&](Text text) { request.dataset = text; });
  add_value_option(command, "--free-value", "N", "The free flag that marks the test set",
                   [&](Text text) { request.free_value = parse_integer(text, -1, 250); });
}

void add_optional_job_options(CLI::App& command, Request& request, const fs::path& base) {
  add_switch(command, "--no-maps", "Write no CCP4 maps; the MTZ files have their coefficients",
             request.no_maps);
  const std::string group = command.option_defaults()->get_group();
  add_data_options(command, request, base);
  add_search_options(command, request, base);
  add_refinement_options(command, request, base);
  command.option_defaults()->group(group);
}

void add_job_options(CLI::App& command, Request& request, const fs::path& base) {
  add_value_option(command, "DATA", "",
                   "Reflections: MTZ, SF-mmCIF, SHELX, XDS, scalepack, CNS, CrystFEL or a table",
                   [&request, base](Text text) { request.data = parse_path(text, base); })
      ->required()
      ->multi_option_policy(CLI::MultiOptionPolicy::Throw);
  add_optional_job_options(command, request, base);
}

void add_model_option(CLI::App& command, Request& request, const fs::path& base) {
  add_value_option(command, "--model", "FILE",
                   "A component, as FILE[,copies=N|auto][,identity=FRACTION][,rms=ANGSTROMS][,b=plddt|rmsd|b]"
                   "[,chain=A+B][,residues=10-200][,pae=FILE][,or=FILE...]; repeat for several",
                   [&request, base](Text text) { request.models.push_back(parse_model(text, base)); })
      ->required();
}

void add_prefix_option(CLI::App& command, fs::path& prefix, bool required, const fs::path& base) {
  add_value_option(command, "-o,--output", "PREFIX",
                   "The start of the output files' names; its folder is created",
                   [&prefix, base](Text text) { prefix = parse_prefix(text, base); })
      ->required(required);
}

void add_overwrite_option(CLI::App& command, bool& overwrite) {
  add_switch(command, "--overwrite", "Replace files that are not sixfold's own too, but never an input",
             overwrite);
}

void parse_words(CLI::App& app, const std::vector<std::string>& words) {
  try {
    app.parse(std::vector(words.rbegin(), words.rend()));
  } catch (const CLI::Success&) {
    throw;
  } catch (const CLI::ParseError& error) {
    throw InputError(explain(app, error));
  }
}

bool is_task_name(const std::string& word) { return std::ranges::count(task_names, word) > 0; }

Request parse_job_words(const std::vector<std::string>& words, const fs::path& base) {
  if (words.empty()) throw InputError("a job starts with run, mr, validate or refine");
  Request request;
  request.settings.task = static_cast<Task>(parse_choice(words[0], task_names));
  CLI::App app;
  CLI::App& command = add_only_command(app, words[0]);
  add_job_options(command, request, base);
  add_model_option(command, request, base);
  parse_one_job(command, words, request, base);
  return request;
}

Request with_option_words(Request request, const std::vector<std::string>& words) {
  naming_errors("DATA", [&] { parse_path(request.data); });
  for (const ModelRequest& model : request.models) {
    naming_errors("--model", [&] {
      check_model_settings(model.settings);
      parse_path(model.file);
      for (const ModelSource& other : model.alternatives) parse_path(other.file);
    });
  }
  if (!request.prefix.empty()) naming_errors("--output", [&] { parse_prefix(request.prefix); });

  const std::vector<ModelRequest> models = std::exchange(request.models, {});
  const fs::path prefix = request.prefix;
  std::vector<std::string> line{task_names[static_cast<int>(request.settings.task)]};
  line.insert(line.end(), words.begin(), words.end());
  CLI::App app;
  CLI::App& command = add_only_command(app, line[0]);
  add_optional_job_options(command, request, {});
  add_model_option(command, request);
  command.get_option("--model")->required(models.empty());
  parse_one_job(command, line, request, {});
  request.models.insert(request.models.end(), models.begin(), models.end());
  if (!prefix.empty()) request.prefix = prefix;
  return request;
}

std::vector<OptionHelp> list_job_options() {
  Request request;
  HardwareOptions hardware;
  CLI::App app;
  app.set_help_flag();
  add_optional_job_options(app, request, {});
  add_overwrite_option(app, request.overwrite);
  add_hardware_options(app, hardware);
  std::vector<OptionHelp> options;
  for (const CLI::Option* option : app.get_options())
    options.push_back({option->get_name(), option->get_expected_max() > 0 ? option->get_type_name() : "",
                       option->get_description(), option->get_group() == "Hardware"});
  return options;
}

std::vector<std::string> hardware_words(const HardwareOptions& options) {
  std::vector<std::string> words;
  const auto add = [&](const char* name, Text value) { words.insert(words.end(), {name, value}); };
  if (options.device != DeviceChoice::Auto) add("--device", device_names[static_cast<int>(options.device)]);
  if (!options.cards.empty()) add("--cards", fmt::to_string(fmt::join(options.cards, ",")));
  if (options.threads != 0) add("--threads", std::to_string(options.threads));
  if (const auto& sizes = options.virtual_cards; !sizes.empty())
    add("--virtual-cards",
        sizes[0] == 0 ? std::to_string(sizes.size()) : fmt::format("{}B", fmt::join(sizes, "B,")));
  return words;
}

HardwareOptions parse_hardware_words(const std::vector<std::string>& words) {
  HardwareOptions options;
  CLI::App app;
  app.set_help_flag();
  add_hardware_options(app, options);
  parse_words(app, words);
  return options;
}

}  // namespace sixfold

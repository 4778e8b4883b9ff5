// DIMPLE's command line.
#include <algorithm>
#include <cstdio>
#include <memory>

#include <CLI/CLI.hpp>
#include <fmt/format.h>
#include <gemmi/util.hpp>

#include "commands.hpp"
#include "console.hpp"
#include "sixfold/job/options/options.hpp"
#include "sixfold/job/options/values.hpp"
#include "sixfold/report/outputs.hpp"
#include "sixfold/service/dimple/dimple.hpp"

namespace sixfold::cli {
namespace {

using Text = const std::string&;

struct ColumnWords {
  std::string value;
  std::string sigma;

  bool given() const { return !value.empty() || !sigma.empty(); }
  std::vector<std::string> labels(Text usual) const {
    const std::string name = value.empty() ? usual : value;
    return {name, sigma.empty() ? "SIG" + name : sigma};
  }
};

struct DimpleWords {
  DimpleRequest request;
  ColumnWords intensity;
  ColumnWords amplitude;
  std::string free_column;
  std::optional<int> free_value;
  int slow = 0;
};

void add_text_option(CLI::App& command, Text name, Text placeholder, Text help, std::string& value) {
  add_value_option(command, name, placeholder, help, [&value](Text text) {
    if (text.empty()) throw InputError("it is empty");
    value = text;
  });
}

void add_dimple_data_options(CLI::App& command, DimpleWords& given) {
  DimpleRequest& request = given.request;
  add_text_option(command, "-I,--icolumn", "COL", "The column of intensities", given.intensity.value);
  add_text_option(command, "--sigicolumn", "COL", "Their sigmas (SIG and its label)", given.intensity.sigma);
  add_text_option(command, "--fcolumn", "COL", "The column of amplitudes", given.amplitude.value);
  add_text_option(command, "--sigfcolumn", "COL", "Their sigmas (SIG and its label)", given.amplitude.sigma);
  add_value_option(command, "-R,--free-r-flags", "FILE",
                   "Take the free set from this file; - is the data's own", [&](Text text) {
                     request.needs_own_flags = text == "-";
                     request.job.free_from = text == "-" ? "" : parse_path(text);
                   });
  add_value_option(command, "--freecolumn", "COL[=N]", "The column of free flags, and the free value",
                   [&](Text text) {
                     const std::size_t equals = text.find('=');
                     given.free_column = text.substr(0, equals);
                     if (given.free_column.empty()) throw InputError("the label is empty");
                     if (equals != std::string::npos)
                       given.free_value = parse_integer(text.substr(equals + 1), -1, 250);
                   });
  add_value_option(command, "--reso", "D", "Use the data to this resolution, in angstroms",
                   [&](Text text) { request.d_min = parse_number(text, 0.3, 100); });
}

void add_dimple_work_options(CLI::App& command, DimpleWords& given) {
  DimpleRequest& request = given.request;
  JobSettings& settings = request.job.settings;
  command.add_flag("-s,--slow", given.slow, "Search deeper and refine thoroughly; twice, for longer still");
  add_value_option(command, "-M,--mr-when-r", "R", "Search when the rigid-body R is above this (0.4)",
                   [&](Text text) { request.mr_when_r = parse_number(text, 0, 100); });
  add_value_option(command, "--mr-num", "N", "The copies to search for; by default the data decide",
                   [&](Text text) { request.mr_copies = parse_integer(text, 1, 1000); });
  add_value_option(command, "--mr-reso", "D", "The search's resolution, in angstroms", [&](Text text) {
    if (const double d = parse_number(text, 0.3, 1e6); d <= 10) {
      settings.resolution = d;
    } else {
      request.warnings.emplace_back("--mr-reso is ignored: above 10 it is an LLG, and sixfold sets its own.");
    }
  });
  add_value_option(command, "--jelly", "N", "The most cycles of jelly-body refinement",
                   [&](Text text) { settings.jelly_cycles = parse_integer(text, 0, 10000); });
  add_value_option(command, "--restr-cycles", "N", "The most cycles of restrained refinement",
                   [&](Text text) { settings.restrained_cycles = parse_integer(text, 0, 10000); });
  add_value_option(command, "--libin", "FILE", "Ligand restraints",
                   [&](Text text) { request.job.restraints.push_back(parse_path(text)); });
  add_switch(command, "--no-hetatm", "Drop the model's HETATM records", request.no_hetatm);
}

void add_dimple_output_options(CLI::App& command, DimpleRequest& request) {
  const auto add_name = [&](Text name, Text help, std::string& value) {
    add_value_option(command, name, "NAME", help,
                     [&value](Text text) { value = std::filesystem::path(text).lexically_normal(); });
  };
  add_name("--hklout", "In place of final.mtz", request.hklout);
  add_name("--xyzout", "In place of final.pdb; mmCIF if it ends in cif", request.xyzout);
  add_value_option(
      command, "-f", "png|jpeg|none", "Three pictures of each of the two top blobs", [&](Text text) {
        const std::size_t choice = parse_choice(text, {"png", "jpeg", "none"});
        request.pictures = choice < 2 ? std::optional(static_cast<ImageFormat>(choice)) : std::nullopt;
      });
  add_switch(command, "--white-bg", "Give the pictures a white background", request.white_pictures);
  add_switch(command, "--no-blob-search", "List no blobs", request.no_blob_search);
  add_switch(command, "--anode", "List the anomalous peaks", request.list_anomalous_peaks);
  add_overwrite_option(command, request.job.overwrite);
}

/// With these ignored, the R factors would not be those that were asked for.
void check_refmac_keyword(Text line) {
  const std::vector<std::string> words = gemmi::split_str_multi(gemmi::to_upper(line), " \t\n;");
  const auto has = [&](const char* start) {
    return std::ranges::any_of(words, [&](Text word) { return word.starts_with(start); });
  };
  if (has("FREE") || has("LABI"))
    throw InputError("REFMAC is not run; choose the columns with -I or --fcolumn, and --freecolumn");
  if (has("RESO")) throw InputError("REFMAC is not run; give the resolution with --reso");
}

void add_ignored_dimple_options(CLI::App& command, std::vector<std::string>& warnings) {
  struct Ignored {
    std::string name;
    std::string placeholder;
    std::string reason;
  };
  static const std::vector<Ignored> options{
      {"--rigid-cycles", "N", "the rigid-body fit runs until it converges"},
      {"--weight", "VALUE", "sixfold steers the weight by the geometry"},
      {"--refmac-key", "TEXT", "sixfold refines by itself, and takes no REFMAC keywords"},
      {"--mr-prog", "NAME", "sixfold does its own molecular replacement"},
      {"--ItoF-prog", "NAME", "sixfold makes its own amplitudes, by French and Wilson's method"},
      {"--no-cleanup", "", "there are no temporary files"},
      {"--cleanup", "", "there are no temporary files"},
      {"--dls-naming", "", "every model is tried, whatever its name"}};
  command.option_defaults()->group("Ignored, with a warning");
  for (const Ignored& option : options) {
    const auto warn = [&](Text text = "") {
      if (option.name == "--refmac-key") check_refmac_keyword(text);
      warnings.push_back(fmt::format("{} is ignored: {}.", option.name, option.reason));
    };
    if (option.placeholder.empty())
      command.add_flag_callback(option.name, warn, option.reason);
    else
      add_value_option(command, option.name, option.placeholder, option.reason, warn);
  }
}

/// Those of `sixfold run` that DIMPLE has no name for, and that leave its steps as they are.
void add_borrowed_options(CLI::App& command, Request& job) {
  add_optional_job_options(command, job);
  for (const char* name : {"--no-maps", "--labels", "--free-value", "--free-from", "--fixed", "--resolution",
                           "--refine", "--restraints"})
    command.remove_option(command.get_option(name));
}

void take_folder(DimpleRequest& request) {
  if (request.files.size() < 3) throw InputError("give the data, a model or more, and last a folder");
  request.folder = request.files.back();
  request.files.pop_back();
  for (const char* extension : {".mtz", ".pdb", ".ent", ".cif"}) {
    if (gemmi::giends_with(request.folder, extension))
      throw InputError(request.folder.string() + ": the last word must be the folder for the outputs");
  }
}

void warn_of_gzip_names(DimpleRequest& request) {
  for (Text name : {request.hklout, request.xyzout}) {
    if (gemmi::iends_with(name, ".gz"))
      request.warnings.push_back(name + " is written without compression, whatever its name.");
  }
}

void settle_columns(DimpleWords& given) {
  Request& job = given.request.job;
  if (given.amplitude.given()) job.labels = given.amplitude.labels("F");
  if (given.intensity.given()) job.labels = given.intensity.labels("IMEAN");
  if (given.amplitude.given() && given.intensity.given())
    given.request.warnings.emplace_back("--fcolumn is ignored: the intensities are named too, and are used.");
  if (given.free_column.empty()) return;
  const bool has_donor = !job.free_from.empty();
  (has_donor ? job.donor_labels : job.labels).push_back(given.free_column);
  (has_donor ? job.donor_free_value : job.free_value) = given.free_value;
}

void settle_effort(DimpleWords& given, bool has_depth) {
  constexpr int kSlowestJellyCycles = 100;
  constexpr int kSlowestRestrainedCycles = 100;
  JobSettings& settings = given.request.job.settings;
  settings.refine = given.slow > 0 ? RefineChoice::Thorough : RefineChoice::Standard;
  if (!has_depth) settings.depth = given.slow > 0 ? Depth::Auto : Depth::Quick;
  if (given.slow < 2) return;
  settings.jelly_cycles = settings.jelly_cycles.value_or(kSlowestJellyCycles);
  settings.restrained_cycles = settings.restrained_cycles.value_or(kSlowestRestrainedCycles);
}

void run_as_dimple(const DimpleRequest& request, Invocation& invocation) {
  const auto console = std::make_shared<Console>(false);
  const auto print_message = [console](std::string_view line) {
    console->erase_bar();
    print_text(line);
    std::fflush(stdout);
  };
  run_one_job(invocation, console, dimple_prefix(request), [&](Hardware& hardware, Monitor monitor) {
    monitor.on_message = print_message;
    run_dimple(request, hardware, monitor);
  });
  console->erase_bar();
}

}  // namespace

void add_dimple_command(CLI::App& app, Invocation& invocation) {
  const auto given = std::make_shared<DimpleWords>();
  DimpleRequest& request = given->request;
  CLI::App& command = *app.add_subcommand("dimple", "Take DIMPLE's arguments, and write its files");
  command.usage("sixfold dimple [OPTIONS] DATA MODEL... DIR");
  command.footer("Exit codes: 0 done, 1 on any error or after \"Giving up\".");
  command.set_version_flag("--version", "sixfold " SIXFOLD_VERSION);
  add_value_option(command, "FILES", "", "The data and the models, in any order, and last the folder",
                   [&](Text text) { request.files.push_back(parse_path(text)); })
      ->required()
      ->allow_extra_args();
  add_dimple_data_options(command, *given);
  add_dimple_work_options(command, *given);
  add_dimple_output_options(command, request);
  add_borrowed_options(command, request.job);
  add_hardware_options(command, invocation.hardware_options);
  add_ignored_dimple_options(command, request.warnings);
  command.callback([given, &command, &invocation] {
    given->request.words.assign(invocation.words.begin() + 1, invocation.words.end());
    take_folder(given->request);
    warn_of_gzip_names(given->request);
    settle_columns(*given);
    settle_effort(*given, command.count("--depth") > 0);
    run_as_dimple(given->request, invocation);
  });
}

std::vector<std::string> with_options_spelt_out(const CLI::App& command, std::vector<std::string> words) {
  for (std::string& word : words) {
    if (word == "--") break;
    if (!word.starts_with("--")) continue;
    const std::string start = word.substr(2, word.find('=') - 2);
    std::vector<std::string> matches;
    for (const CLI::Option* option : command.get_options())
      for (Text name : option->get_lnames())
        if (name.starts_with(start)) matches.push_back(name);
    if (matches.size() == 1) word.replace(2, start.size(), matches.front());
  }
  return words;
}

}  // namespace sixfold::cli

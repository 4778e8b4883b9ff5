#include <memory>

#include <CLI/CLI.hpp>
#include <fmt/ranges.h>

#include "commands.hpp"
#include "console.hpp"
#include "sixfold/core/errors.hpp"
#include "sixfold/job/options/options.hpp"
#include "sixfold/job/options/values.hpp"
#include "sixfold/report/text.hpp"
#include "sixfold/simulate/simulate.hpp"

namespace sixfold::cli {
namespace {

using Text = const std::string&;

// The simulator checks its own ranges; these only keep out what is not a number.
double number(Text text) { return parse_number(text, -1e6, 1e6); }
int count(Text text) { return parse_integer(text, 0, 1'000'000'000); }

/// An option of the first component, and also a key of `--component`. A switch has no placeholder.
struct ComponentSetting {
  std::string name;
  std::string placeholder;
  std::string help;
  void (*read)(Text, SimulatedComponent&);
};

const std::vector<ComponentSetting>& component_settings() {
  using C = SimulatedComponent&;
  static const std::vector<ComponentSetting> settings{
      {"residues", "N", "The chain's length (80)", [](Text text, C c) { c.residues = count(text); }},
      {"copies", "N", "Copies in the asymmetric unit (1)", [](Text text, C c) { c.copies = count(text); }},
      {"model-error", "RMS", "The search model's coordinate error, in angstroms (0.4)",
       [](Text text, C c) { c.model_error = number(text); }},
      {"hinge", "DEGREES", "Make two domains, and bend the search model between them",
       [](Text text, C c) { c.hinge_deg = number(text); }},
      {"members", "N", "Make the search model an ensemble", [](Text text, C c) { c.members = count(text); }},
      {"nucleic-acid", "", "RNA, and not protein", [](Text, C c) { c.nucleic_acid = true; }},
      {"predicted", "", "Give the search model pLDDT, and a misplaced tail",
       [](Text, C c) { c.predicted = true; }},
      {"unrelated", "", "Give the search model another fold", [](Text, C c) { c.unrelated = true; }}};
  return settings;
}

SimulatedComponent parse_component(Text text) {
  std::vector<std::string> names;
  for (const ComponentSetting& setting : component_settings()) names.push_back(setting.name);
  SimulatedComponent component;
  for (Text part : split_at(text, ',')) {
    const std::size_t equals = part.find('=');
    const ComponentSetting& setting = component_settings()[parse_choice(part.substr(0, equals), names)];
    if (setting.placeholder.empty() != (equals == std::string::npos))
      throw InputError(setting.name + (setting.placeholder.empty() ? " takes no value" : " needs a value"));
    setting.read(part.substr(equals + 1), component);
  }
  return component;
}

void add_component_options(CLI::App& command, SimulationRecipe& recipe) {
  command.option_defaults()->group("Molecules");
  for (const ComponentSetting& setting : component_settings()) {
    const auto read = [&](Text text = "") { setting.read(text, recipe.components[0]); };
    if (setting.placeholder.empty())
      command.add_flag_callback("--" + setting.name, read, setting.help);
    else
      add_value_option(command, "--" + setting.name, setting.placeholder, setting.help, read);
  }
  add_value_option(command, "--component", "KEY=VALUE,...",
                   "One more molecule, with the options above as keys: residues=20,copies=2,nucleic-acid",
                   [&](Text text) { recipe.components.push_back(parse_component(text)); });
}

void add_crystal_options(CLI::App& command, SimulationRecipe& recipe) {
  command.option_defaults()->group("Crystal");
  const auto add_number = [&](Text name, Text placeholder, Text help, double& value) {
    add_value_option(command, name, placeholder, fmt::format("{} ({})", help, value),
                     [&value](Text text) { value = number(text); });
  };
  add_value_option(command, "--seed", "N", "Another seed gives another crystal (1)",
                   [&](Text text) { recipe.seed = count(text); });
  add_value_option(command, "--space-group", "NAME", "Any chiral group (P 21 21 21)",
                   [&](Text text) { recipe.space_group = text; });
  add_value_option(command, "--cell", "\"a b c al be ga\"", "By default, sized for the solvent share",
                   [&](Text text) { recipe.cell = parse_cell(text); });
  add_number("--solvent", "FRACTION", "The solvent share; more is taken if the molecules need it",
             recipe.solvent_share);
  add_number("--resolution", "D", "In angstroms", recipe.d_min);
  add_number("--noise", "FRACTION", "Sigma over intensity at middle resolution", recipe.noise);
  add_number("--anisotropy", "B", "The excess B along the c axis", recipe.anisotropic_b);
  add_number("--twin-fraction", "FRACTION", "Needs a lattice with a twin law", recipe.twin_fraction);
  add_value_option(command, "--twin-law", "LAW", "Like k,h,-l; repeat it for more domains of that fraction",
                   [&](Text text) { recipe.twin_laws.push_back(text); });
  add_value_option(command, "--merge-in", "NAME",
                   "Merge the data in a subgroup, or in a supergroup that a perfect twin mimics",
                   [&](Text text) { recipe.merge_in = text; });
  add_value_option(command, "--ncs-offset", "RMS",
                   "Add copies that obey that supergroup but for a move of so many angstroms",
                   [&](Text text) { recipe.ncs_offset = number(text); });
  add_switch(command, "--ligand", "Bind a ligand that the search model lacks", recipe.ligand);
  add_switch(command, "--anomalous", "Bind a zinc atom, and write Bijvoet pairs", recipe.anomalous);
  command.add_flag_callback("--no-free-flags", [&] { recipe.free_flags = false; }, "Write no free-R flags");
}

void add_ncs_options(CLI::App& command, SimulationRecipe& recipe) {
  add_switch(command, "--tncs", "Give pairs of copies one orientation", recipe.tncs);
  add_value_option(command, "--tncs-order", "N", "The same for runs of N evenly spaced copies",
                   [&](Text text) {
                     recipe.tncs = true;
                     recipe.tncs_order = count(text);
                   });
  add_value_option(command, "--tncs-shift", "X,Y,Z",
                   "The same for copies at this fractional shift from the first; repeat it for more",
                   [&](Text text) {
                     const std::vector<std::string> parts = split_at(text, ',');
                     if (parts.size() != 3) throw InputError("give three numbers, such as 0.5,0.13,0");
                     recipe.tncs = true;
                     recipe.tncs_shifts.push_back({number(parts[0]), number(parts[1]), number(parts[2])});
                   });
  add_value_option(command, "--tncs-angle", "DEGREES", "Turn such copies this far from parallel (0)",
                   [&](Text text) { recipe.tncs_angle_deg = number(text); });
  add_value_option(command, "--ring", "N", "Arrange the copies in rings with an N-fold axis",
                   [&](Text text) { recipe.ring = count(text); });
}

void simulate(const SimulationRecipe& recipe, const std::filesystem::path& prefix, bool overwrite) {
  const SimulatedCrystal crystal = simulate_crystal(recipe);
  const SimulatedFiles files = write_simulation(crystal, prefix, overwrite);
  const gemmi::UnitCell& cell = crystal.data.cell;
  print_text(fmt::format("Simulated {} reflections to {} Å in {}, cell {}", crystal.data.reflections.size(),
                         recipe.d_min, crystal.data.space_group->xhm(),
                         fmt::join(cell_parameters(cell), " ")));
  const auto list = [](const char* role, const std::filesystem::path& path) {
    print_text(fmt::format("  {:14}{}", role, printable(path.string())));
  };
  list("data", files.data);
  for (const std::filesystem::path& model : files.search_models) list("search model", model);
  list("placed model", files.placed_model);
  list("sequence", files.sequence);
  list("answer", files.truth);
}

}  // namespace

void add_simulate_command(CLI::App& app) {
  const auto recipe = std::make_shared<SimulationRecipe>();
  const auto prefix = std::make_shared<std::filesystem::path>();
  const auto overwrite = std::make_shared<bool>(false);
  CLI::App& command = *app.add_subcommand("simulate", "Write a simulated crystal with a known answer");
  add_prefix_option(command, *prefix, true);
  add_overwrite_option(command, *overwrite);
  add_component_options(command, *recipe);
  add_crystal_options(command, *recipe);
  add_ncs_options(command, *recipe);
  command.callback([recipe, prefix, overwrite] { simulate(*recipe, *prefix, *overwrite); });
}

}  // namespace sixfold::cli

// The man page and the shell completions are made from the parser, so that they cannot fall out of step.
#include <algorithm>

#include <CLI/CLI.hpp>
#include <fmt/ranges.h>
#include <gemmi/util.hpp>

#include "commands.hpp"
#include "console.hpp"
#include "sixfold/job/options/values.hpp"

namespace sixfold::cli {
namespace {

using Words = std::vector<std::string>;

std::vector<const CLI::App*> visible_commands(const CLI::App& app) {
  return app.get_subcommands([](const CLI::App* command) { return !command->get_group().empty(); });
}

std::vector<const CLI::Option*> visible_options(const CLI::App& command) {
  return command.get_options([](const CLI::Option* option) { return !option->get_group().empty(); });
}

Words flags_of(const CLI::Option& option) {
  Words flags;
  for (const std::string& name : option.get_snames()) flags.push_back("-" + name);
  for (const std::string& name : option.get_lnames()) flags.push_back("--" + name);
  return flags;
}

/// A placeholder like `auto|cpu|gpu` lists the values; any other stands for a number or a file.
Words choices_of(const CLI::Option& option) {
  const std::string placeholder = option.get_type_name();
  if (placeholder.find('|') == std::string::npos || std::islower(placeholder[0]) == 0) return {};
  return split_at(placeholder.substr(0, placeholder.find('[')), '|');
}

std::string roff(std::string text) {
  gemmi::replace_all(text, "\\", "\\e");
  gemmi::replace_all(text, "-", "\\-");
  gemmi::replace_all(text, "\n", " ");
  return "\\&" + text;
}

std::string man_page(const CLI::App& app) {
  std::string page = fmt::format(
      ".TH SIXFOLD 1 \"\" \"{}\"\n.SH NAME\nsixfold \\- molecular replacement, validation and refinement\n"
      ".SH SYNOPSIS\n.B sixfold\n.I COMMAND\n.RI [ OPTIONS ]\n.SH DESCRIPTION\n{}\n.SH COMMANDS\n",
      app.version(), roff(app.get_description()));
  for (const CLI::App* command : visible_commands(app)) {
    page += fmt::format(".SS sixfold {}\n{}\n", command->get_name(), roff(command->get_description()));
    for (const CLI::Option* option : visible_options(*command)) {
      if (option == command->get_help_ptr()) continue;
      const Words names = option->nonpositional() ? flags_of(*option) : Words{option->get_name()};
      page += fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n", roff(gemmi::join_str(names, ", ")),
                          roff(option->get_expected_min() > 0 ? option->get_type_name() : ""),
                          roff(option->get_description()));
    }
  }
  return page + fmt::format(".SH EXIT STATUS\n{}\n.SH SEE ALSO\nThe manual, in share/doc/sixfold.\n",
                            roff(app.get_footer()));
}

/// Bash and zsh share one decision: the words that may follow `$command` and `$previous`, or none for files.
std::string case_statement(const CLI::App& app) {
  std::string text = "  case \"$command $previous $current\" in\n";
  const auto add_case = [&](const std::string& pattern, const Words& offers) {
    text += fmt::format("    {}) offers='{}' ;;\n", pattern, fmt::join(offers, " "));
  };
  Words commands;
  for (const CLI::App* command : visible_commands(app)) {
    commands.push_back(command->get_name());
    Words flags;
    for (const CLI::Option* option : visible_options(*command))
      for (const std::string& flag : flags_of(*option)) {
        flags.push_back(flag);
        if (const Words choices = choices_of(*option); !choices.empty())
          add_case(fmt::format("'{} {} '*", command->get_name(), flag), choices);
      }
    add_case(fmt::format("'{} '*' -'*", command->get_name()), flags);
  }
  add_case("' '*", commands);
  return text + "  esac\n";
}

std::string bash_completions(const CLI::App& app) {
  return "_sixfold() {\n  local command='' previous=$3 current=$2 offers=''\n"
         "  ((COMP_CWORD > 1)) && command=${COMP_WORDS[1]}\n" +
         case_statement(app) +
         "  mapfile -t COMPREPLY < <(compgen -W \"$offers\" -- \"$current\")\n}\n"
         "complete -o default -F _sixfold sixfold\n";
}

std::string zsh_completions(const CLI::App& app) {
  return "#compdef sixfold\n  local command='' previous=$words[CURRENT-1] current=$words[CURRENT] offers=''\n"
         "  ((CURRENT > 2)) && command=$words[2]\n" +
         case_statement(app) + "  if [[ -n $offers ]]; then compadd -- ${=offers}; else _files; fi\n";
}

std::string fish_completions(const CLI::App& app) {
  const auto quoted = [](std::string text) {
    gemmi::replace_all(text, "'", "\\'");
    return "'" + text + "'";
  };
  std::string text;
  for (const CLI::App* command : visible_commands(app)) {
    text += fmt::format("complete -c sixfold -n __fish_use_subcommand -f -a {} -d {}\n", command->get_name(),
                        quoted(command->get_description()));
    for (const CLI::Option* option : visible_options(*command))
      for (const std::string& name : option->get_lnames()) {
        const Words choices = choices_of(*option);
        text += fmt::format("complete -c sixfold -n '__fish_seen_subcommand_from {}' -l {} -d {}{}\n",
                            command->get_name(), name, quoted(option->get_description()),
                            choices.empty() ? "" : " -x -a " + quoted(gemmi::join_str(choices, ' ')));
      }
  }
  return text;
}

}  // namespace

void add_manual_commands(CLI::App& app) {
  app.add_subcommand("manual", "Print the man page")->callback([&app] { print_text(man_page(app)); });

  CLI::App& command = *app.add_subcommand("completions", "Print the completions for a shell");
  add_value_option(command, "SHELL", "bash|zsh|fish", "The shell", [&app](const std::string& shell) {
    constexpr std::array writers{bash_completions, zsh_completions, fish_completions};
    print_text(writers[parse_choice(shell, {"bash", "zsh", "fish"})](app));
  })->required();
}

}  // namespace sixfold::cli

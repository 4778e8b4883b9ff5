// The words of a command line, turned into requests. Manifests and the server use the same words.
// Every function throws InputError, with one line, for words that it cannot accept.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "sixfold/compute/hardware.hpp"
#include "sixfold/job/request.hpp"

namespace CLI {
class App;
}

namespace sixfold {

/// Whether a job's words may begin with it.
bool is_task_name(const std::string& word);

/// `words` are those after `sixfold`: `run|mr|validate|refine DATA --model …`, with or without `-o PREFIX`,
/// and with no hardware option. Relative paths are resolved against `base`.
Request parse_job_words(const std::vector<std::string>& words, const std::filesystem::path& base);

/// `request` with the options among `words`, which are not its command, its data or hardware options. Models
/// that they name come first. Its own values are held to the same limits as words are.
Request with_option_words(Request request, const std::vector<std::string>& words);

struct OptionHelp {
  std::string name;
  std::string placeholder;  ///< Empty for a switch.
  std::string help;
  bool hardware = false;
};

/// Those that `with_option_words` and `parse_hardware_words` take, but for `--model` and `--output`.
std::vector<OptionHelp> list_job_options();

/// The options that give `options` again; none for the defaults.
std::vector<std::string> hardware_words(const HardwareOptions& options);
HardwareOptions parse_hardware_words(const std::vector<std::string>& words);

/// `--device`, `--cards`, `--threads` and `--virtual-cards`.
void add_hardware_options(CLI::App& command, HardwareOptions& options);
/// `--cell`, `--space-group`, `--labels`, `--dataset` and `--free-value`.
void add_reading_options(CLI::App& command, Request& request);
/// The options that say how to read the data, how to search and refine, and what to write.
void add_optional_job_options(CLI::App& command, Request& request, const std::filesystem::path& base = {});
/// DATA, and those.
void add_job_options(CLI::App& command, Request& request, const std::filesystem::path& base = {});
/// `--model`, which is required.
void add_model_option(CLI::App& command, Request& request, const std::filesystem::path& base = {});
/// `-o`.
void add_prefix_option(CLI::App& command, std::filesystem::path& prefix, bool required,
                       const std::filesystem::path& base = {});

/// `--overwrite`.
void add_overwrite_option(CLI::App& command, bool& overwrite);

/// Parses and runs the callbacks. A mistyped command or option is answered with the nearest one.
/// Lets CLI::Success through, which stands for `--help` and `--version`.
void parse_words(CLI::App& app, const std::vector<std::string>& words);

}  // namespace sixfold

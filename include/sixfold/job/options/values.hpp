// The values of options. Numbers are read alike in every locale.
// The parsers throw InputError with the cause alone; `add_value_option` puts the option's name before it.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "sixfold/core/errors.hpp"
#include "sixfold/job/request.hpp"

namespace CLI {
class App;
class Option;
}  // namespace CLI

namespace sixfold {

/// An option, or a positional word, with one value. If it is repeated, `read` is called for each value.
CLI::Option* add_value_option(CLI::App& command, const std::string& name, const std::string& placeholder,
                              const std::string& help, std::function<void(const std::string&)> read);
CLI::Option* add_switch(CLI::App& command, const std::string& name, const std::string& help, bool& value);

/// Returns what `work` does, and puts `name` before the cause of its error.
template <typename Work>
auto naming_errors(std::string_view name, const Work& work) {
  try {
    return work();
  } catch (const InputError& error) {
    throw InputError(std::string(name) + ": " + error.what());
  }
}

double parse_number(std::string_view text, double low, double high);
int parse_integer(std::string_view text, int low, int high);
/// The index of `text` in `choices`.
std::size_t parse_choice(std::string_view text, const std::vector<std::string>& choices);
std::array<double, 6> parse_cell(std::string_view text);
std::filesystem::path parse_path(const std::string& text, const std::filesystem::path& base = {});
std::vector<std::string> model_setting_keys();
/// `FILE[,KEY=VALUE]…`. A text that names an existing file is taken whole.
ModelRequest parse_model(std::string text, const std::filesystem::path& base = {});
/// The values of `chain=` and `residues=`; either may be empty.
Selection parse_selection(std::string_view chains, std::string_view residues);
/// Throws for a value that parse_model would not give.
void check_model_settings(const ModelSettings& settings);
BColumn parse_b_column(std::string_view text);
std::filesystem::path parse_prefix(const std::string& text, const std::filesystem::path& base = {});
TransformMethod parse_transform(std::string_view text);
/// `N[xSIZE]` or `SIZE,SIZE,…`, as HardwareOptions holds them.
std::vector<std::uint64_t> parse_virtual_cards(std::string_view text);

/// Keeps empty parts.
std::vector<std::string> split_at(std::string_view text, char separator);
/// Empty if none is near enough to be what was meant.
std::string nearest_word(std::string_view word, const std::vector<std::string>& candidates);

/// For a word that could not be parsed: whatever part of it might name a file.
std::vector<std::string> possible_paths(std::string word);

}  // namespace sixfold

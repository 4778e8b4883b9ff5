#include "sixfold/job/options/values.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>
#include <optional>
#include <utility>

#include <fmt/ranges.h>
#include <gemmi/util.hpp>

#include "sixfold/core/errors.hpp"

namespace sixfold {
namespace {

constexpr int most_virtual_cards = 64;
constexpr int default_moduli = 8;

template <typename Number>
std::optional<Number> whole_text_as(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  Number value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

/// Insertions, deletions, changes and swaps of neighbours each count one.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector rows(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  std::iota(rows[0].begin(), rows[0].end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    rows[i][0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const bool same = gemmi::lower(a[i - 1]) == gemmi::lower(b[j - 1]);
      rows[i][j] = std::min({rows[i - 1][j] + 1, rows[i][j - 1] + 1, rows[i - 1][j - 1] + (same ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        rows[i][j] = std::min(rows[i][j], rows[i - 2][j - 2] + 1);
    }
  }
  return rows.back().back();
}

/// The values that a number may have.
struct NumberRange {
  double low;
  double high;
  bool whole = false;
  const char* hint = "";

  /// `shown` is the value as the user gave it.
  double checked(std::optional<double> value, std::string_view shown) const {
    if (value && *value >= low && *value <= high) return *value;
    const auto bound = [&](double number) {
      return fmt::format(fmt::runtime(whole ? "{:.0f}" : "{}"), number);
    };
    throw InputError(fmt::format("'{}' is not a {}number from {} to {}{}", shown, whole ? "whole " : "",
                                 bound(low), bound(high), hint));
  }
  double parsed(std::string_view text) const {
    return checked(whole ? std::optional<double>(whole_text_as<int>(text)) : whole_text_as<double>(text),
                   text);
  }
};

constexpr NumberRange copies_range{1, 1000, true, ", or auto"};
constexpr NumberRange identity_range{0.01, 1, false, " (write 35% as 0.35)"};
constexpr NumberRange rms_range{0.01, 10, false, " (in Å)"};

/// Each file of a component has its own.
const std::vector<std::string> keys_of_a_file{"or", "chain", "residues", "pae"};

std::vector<std::string> parse_chains(std::string_view text) {
  std::vector<std::string> chains = split_at(text, '+');
  if (std::ranges::any_of(chains, &std::string::empty) || text.find_first_of(", ") != std::string_view::npos)
    throw InputError(fmt::format("'{}' is not a chain, or chains as in A+B", text));
  return chains;
}

std::vector<ResidueRange> parse_ranges(std::string_view text) {
  std::vector<ResidueRange> ranges;
  for (const std::string& part : split_at(text, '+')) {
    // The first number may be negative.
    const std::size_t dash = part.find('-', 1);
    const std::optional<int> first = whole_text_as<int>(part.substr(0, dash));
    const std::optional<int> last = dash == std::string::npos ? first
                                    : dash + 1 == part.size() ? INT_MAX
                                                              : whole_text_as<int>(part.substr(dash + 1));
    if (!first || !last || *last < *first)
      throw InputError(
          fmt::format("'{}' is not a range of residues, as in 10-200, 10- or 10-90+120-200", text));
    ranges.push_back({*first, *last});
  }
  return ranges;
}

/// The place of its comma. Only a file's own settings may hold slashes or commas.
std::size_t last_setting(std::string_view text) {
  const std::size_t last = text.rfind(',');
  if (text.find('=', last) != std::string_view::npos && text.find('/', last) == std::string_view::npos)
    return last;
  std::optional<std::size_t> latest;
  for (const std::string& key : keys_of_a_file) {
    if (const std::size_t comma = text.rfind("," + key + "="); comma != std::string_view::npos)
      latest = std::max(comma, latest.value_or(0));
  }
  return latest.value_or(std::string_view::npos);
}

void read_model_setting(const std::string& key, const std::string& value, const std::filesystem::path& base,
                        ModelSettings& model, ModelSource& source) {
  parse_choice(key, model_setting_keys());
  naming_errors(key, [&] {
    if (key == "copies" && value != "auto") model.copies = static_cast<int>(copies_range.parsed(value));
    if (key == "identity") model.identity = identity_range.parsed(value);
    if (key == "rms") model.rms = rms_range.parsed(value);
    if (key == "b") model.b_column = parse_b_column(value);
    if (key == "or") source.file = parse_path(value, base);
    if (key == "chain") source.selection.chains = parse_chains(value);
    if (key == "residues") source.selection.residues = parse_ranges(value);
    if (key == "pae") source.pae = parse_path(value, base);
  });
}

std::uint64_t parse_bytes(std::string_view text) {
  static constexpr std::array<std::pair<std::string_view, double>, 9> units{{{"b", 1},
                                                                             {"kb", 1e3},
                                                                             {"mb", 1e6},
                                                                             {"gb", 1e9},
                                                                             {"tb", 1e12},
                                                                             {"kib", 0x1p10},
                                                                             {"mib", 0x1p20},
                                                                             {"gib", 0x1p30},
                                                                             {"tib", 0x1p40}}};
  const std::size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  const std::optional<double> number = whole_text_as<double>(text.substr(0, digits));
  const std::string unit = gemmi::to_lower(std::string(text.substr(digits)));
  for (const auto& [name, bytes] : units)
    if (number && unit == name && *number * bytes >= 1 && *number * bytes < 1e15)
      return std::llround(*number * bytes);
  throw InputError(fmt::format("'{}' is not a size, such as 15.6GB or 500MB", text));
}

}  // namespace

std::vector<std::string> split_at(std::string_view text, char separator) {
  return gemmi::split_str(std::string(text), separator);
}

std::string nearest_word(std::string_view word, const std::vector<std::string>& candidates) {
  constexpr std::size_t longest_typo = 64;
  if (word.size() > longest_typo) return {};
  std::string nearest;
  std::size_t least = std::max<std::size_t>(1, (word.size() + 1) / 3) + 1;
  for (const std::string& candidate : candidates) {
    const bool abbreviates = word.size() >= 4 && candidate.starts_with(word);
    const std::size_t distance = abbreviates ? 1 : edit_distance(word, candidate);
    if (distance >= least) continue;
    least = distance;
    nearest = candidate;
  }
  return nearest;
}

double parse_number(std::string_view text, double low, double high) {
  return NumberRange{low, high}.parsed(text);
}

int parse_integer(std::string_view text, int low, int high) {
  return static_cast<int>(
      NumberRange{static_cast<double>(low), static_cast<double>(high), true}.parsed(text));
}

std::size_t parse_choice(std::string_view text, const std::vector<std::string>& choices) {
  if (const auto found = std::ranges::find(choices, text); found != choices.end())
    return found - choices.begin();
  const std::string nearest = nearest_word(text, choices);
  throw InputError(fmt::format("'{}' is not one of {}{}", text, fmt::join(choices, ", "),
                               nearest.empty() ? "" : "; did you mean " + nearest + "?"));
}

std::array<double, 6> parse_cell(std::string_view text) {
  const std::vector<std::string> parts = gemmi::split_str_multi(std::string(text), " \t,");
  if (parts.size() != 6)
    throw InputError(
        fmt::format("'{}' is not six numbers; put them in quotes, as in \"40 50 60 90 90 90\"", text));
  std::array<double, 6> cell{};
  for (std::size_t i = 0; i < cell.size(); ++i) cell[i] = parse_number(parts[i], 1, i < 3 ? 1e5 : 179);
  return cell;
}

std::filesystem::path parse_path(const std::string& text, const std::filesystem::path& base) {
  if (text.empty()) throw InputError("the path is empty");
  return base / text;
}

std::vector<std::string> model_setting_keys() {
  return {"copies", "identity", "rms", "b", "or", "chain", "residues", "pae"};
}

ModelRequest parse_model(std::string text, const std::filesystem::path& base) {
  ModelRequest model;
  ModelSource source;
  std::vector<std::string> keys;
  std::error_code ignored;
  // Settings come off the end, so that a file's own name may hold commas.
  while (!std::filesystem::exists(parse_path(text, base), ignored)) {
    const std::size_t comma = last_setting(text);
    if (comma == std::string::npos) break;
    const std::size_t equals = text.find('=', comma);
    const std::string key = text.substr(comma + 1, equals - comma - 1);
    if (gemmi::in_vector(key, keys)) throw InputError(key + " is given twice");
    keys.push_back(key);
    read_model_setting(key, text.substr(equals + 1), base, model.settings, source);
    if (key == "or") {
      model.alternatives.insert(model.alternatives.begin(), std::exchange(source, {}));
      std::erase_if(keys, [](const std::string& given) { return gemmi::in_vector(given, keys_of_a_file); });
    }
    text.resize(comma);
  }
  model.file = base / text;
  model.selection = std::move(source.selection);
  model.pae = std::move(source.pae);
  return model;
}

Selection parse_selection(std::string_view chains, std::string_view residues) {
  Selection selection;
  if (!chains.empty()) selection.chains = naming_errors("chain", [&] { return parse_chains(chains); });
  if (!residues.empty())
    selection.residues = naming_errors("residues", [&] { return parse_ranges(residues); });
  return selection;
}

void check_model_settings(const ModelSettings& settings) {
  const auto check = [](const char* key, const NumberRange& range, std::optional<double> value) {
    if (value) naming_errors(key, [&] { range.checked(value, fmt::to_string(*value)); });
  };
  check("rms", rms_range, settings.rms);
  check("copies", copies_range, settings.copies);
  check("identity", identity_range, settings.identity);
}

BColumn parse_b_column(std::string_view text) {
  return static_cast<BColumn>(parse_choice(text, {"plddt", "rmsd", "b"}));
}

std::filesystem::path parse_prefix(const std::string& text, const std::filesystem::path& base) {
  std::filesystem::path prefix = parse_path(text, base);
  if (!prefix.has_filename() || prefix.filename() == "." || prefix.filename() == "..") {
    throw InputError(fmt::format("'{}' is a folder; add a name, as in {}", text,
                                 (std::filesystem::path(text) / "result").string()));
  }
  return prefix;
}

TransformMethod parse_transform(std::string_view text) {
  constexpr std::string_view with_moduli = "int8:";
  if (text.starts_with(with_moduli))
    return {TransformMethod::Kind::Int8, parse_integer(text.substr(with_moduli.size()), 2, 20)};
  const auto kind = static_cast<TransformMethod::Kind>(parse_choice(text, {"fft", "fp64", "int8"}));
  return {kind, kind == TransformMethod::Kind::Int8 ? default_moduli : 0};
}

std::vector<std::uint64_t> parse_virtual_cards(std::string_view text) {
  const std::size_t digits = std::min(text.find_first_not_of("-0123456789"), text.size());
  std::vector<std::uint64_t> cards;
  if (digits == text.size() || text[digits] == 'x') {
    const int count = parse_integer(text.substr(0, digits), 1, most_virtual_cards);
    cards.assign(count, digits == text.size() ? 0 : parse_bytes(text.substr(digits + 1)));
    return cards;
  }
  for (const std::string& size : split_at(text, ',')) cards.push_back(parse_bytes(size));
  if (cards.size() > most_virtual_cards)
    throw InputError(fmt::format("at most {} cards may be given", most_virtual_cards));
  return cards;
}

std::vector<std::string> possible_paths(std::string word) {
  if (word.starts_with("--")) word.erase(0, word.find('=') + 1);
  std::vector<std::string> paths{word};
  // A name may hold commas. After a model's name come settings, such as or=FILE.
  for (auto comma = word.find(','); comma != std::string::npos; comma = word.find(',', comma + 1)) {
    paths.push_back(word.substr(0, comma));
    const std::string setting = word.substr(comma + 1, word.find(',', comma + 1) - comma - 1);
    paths.push_back(setting.substr(setting.find('=') + 1));
  }
  return paths;
}

}  // namespace sixfold

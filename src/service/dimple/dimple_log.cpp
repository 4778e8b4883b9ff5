#include "dimple_log.hpp"

#include <cmath>
#include <ctime>
#include <utility>

#include <fmt/chrono.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "sixfold/report/text.hpp"

namespace sixfold::dimple {
namespace {

std::string local_time() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  localtime_r(&now, &parts);
  return fmt::format("{:%Y-%m-%d %H:%M:%S}", parts);
}

/// As it is, unless configparser would split it, trim it or take it for a comment: then as a JSON string.
std::string as_one_line(const std::string& word) {
  const bool survives =
      !word.empty() && printable(word) == word && word.back() != ' ' && word.find_first_of(" #;\"") != 0;
  return survives ? word
                  : nlohmann::json(word).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace

double as_logged(double figure) { return std::round(10 * figure) / 10; }

Log::Log(const std::vector<std::string>& words, const Monitor& screen)
    : screen_(screen),
      text_(
          "# Written by sixfold, in DIMPLE's layout. sixfold did every step: a section that is named after\n"
          "# another program has that name only for the scripts that read it.\n"
          "[workflow]\n") {
  set("prog", "sixfold dimple");
  set("version", SIXFOLD_VERSION);
  text_ += "args:\n";
  for (const std::string& word : words) text_ += " " + as_one_line(word) + "\n";
}

void Log::begin_step(std::string_view name) {
  end_step();
  text_ += fmt::format("\n[{}]\n", name);
  set("start_time", local_time());
  in_step_ = true;
}

void Log::end_step() {
  if (std::exchange(in_step_, false)) set("end_time", local_time());
}

void Log::set(std::string_view key, std::string_view value) { text_ += fmt::format("{}: {}\n", key, value); }

void Log::set_r(std::string_view key, std::optional<double> r) {
  if (r) set(key, fmt::format("{:.4f}", *r));
}

void Log::set_features(std::string_view positions_key, std::string_view figures_key,
                       std::span<const MapFeature> features, double MapFeature::* figure) {
  std::vector<std::string> positions;
  std::vector<double> figures;
  for (const MapFeature& feature : features) {
    const gemmi::Position& at = feature.position;
    positions.push_back(fmt::format("[{:.2f}, {:.2f}, {:.2f}]", at.x, at.y, at.z));
    figures.push_back(as_logged(feature.*figure));
  }
  set(positions_key, fmt::format("[{}]", fmt::join(positions, ", ")));
  set(figures_key, fmt::format("[{:.1f}]", fmt::join(figures, ", ")));
}

void Log::say(std::string_view text) {
  const std::string line = printable(text);
  screen_text_ += line + "\n";
  screen_.message(line);
}

void Log::warn(const std::string& line) {
  if (!said_once_.insert(line).second) return;
  screen_text_ += "Warning: " + printable(line) + "\n";
  screen_.warning(line);
}

void Log::note_error(std::string_view reason) { screen_text_ += "sixfold: " + printable(reason) + "\n"; }

Monitor Log::job_monitor() {
  Monitor monitor = screen_;
  monitor.on_warning = [this](std::string_view line) { warn(std::string(line)); };
  monitor.on_message = [this](std::string_view line) {
    if (said_once_.emplace(line).second) say(line);
  };
  return monitor;
}

const std::string& Log::finished_text() {
  end_step();
  return text_;
}

}  // namespace sixfold::dimple

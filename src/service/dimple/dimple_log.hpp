// dimple.log, for Python's configparser, and screen.log.
#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "sixfold/core/monitor.hpp"
#include "sixfold/maps/model_fit.hpp"

namespace sixfold::dimple {

class Log {
 public:
  Log(const std::vector<std::string>& words, const Monitor& screen);

  /// Ends the step before it. No two may have one name.
  void begin_step(std::string_view name);
  /// `value` is one line, and none of the user's text.
  void set(std::string_view key, std::string_view value);
  void set_r(std::string_view key, std::optional<double> r);
  /// Two JSON lists: their positions, and `figure` of each.
  void set_features(std::string_view positions_key, std::string_view figures_key,
                    std::span<const MapFeature> features, double MapFeature::* figure);

  void say(std::string_view text);
  /// Each different warning is shown once.
  void warn(const std::string& line);
  /// For screen.log alone, since the caller prints it.
  void note_error(std::string_view reason);
  /// Passes on what a job says. It must not outlive the log.
  Monitor job_monitor();

  /// Ends the last step.
  const std::string& finished_text();
  const std::string& screen_text() const { return screen_text_; }

 private:
  void end_step();

  const Monitor& screen_;
  std::string text_;
  std::string screen_text_;
  bool in_step_ = false;
  std::set<std::string> said_once_;
};

/// To one decimal, as the log's lists have it.
double as_logged(double figure);

}  // namespace sixfold::dimple

// What the program says on standard error.
#pragma once

#include <mutex>
#include <set>
#include <string>
#include <string_view>

#include "sixfold/core/monitor.hpp"
#include "sixfold/core/stopwatch.hpp"

namespace sixfold::cli {

void print_error(std::string_view reason);
/// On standard output, ending with one newline.
void print_text(std::string_view text);

/// Progress is a bar on a terminal, and an occasional line in a log.
class Console {
 public:
  /// If `quiet`, only warnings are shown.
  explicit Console(bool quiet);
  ~Console() { erase_bar(); }
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;

  Monitor monitor();
  /// Each different warning is shown once.
  void warn(std::string_view line);
  void erase_bar();

 private:
  void show_progress(std::string_view step, double done);
  void draw_bar(std::string_view step, double done);
  void print_line(std::string_view line);

  bool quiet_;
  bool is_terminal_;
  bool bar_shown_ = false;
  std::mutex mutex_;
  Stopwatch clock_;
  double next_progress_seconds_;
  std::set<std::string, std::less<>> warnings_;
};

}  // namespace sixfold::cli

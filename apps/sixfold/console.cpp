#include "console.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "sixfold/report/text.hpp"

namespace sixfold::cli {
namespace {

constexpr std::string_view erase_line = "\r\x1b[K";
constexpr double seconds_between_bars = 0.1;
constexpr double seconds_between_lines = 5;

/// A closed or full stream must not end a job, so failures are ignored.
void put(std::string_view text, std::FILE* stream = stderr) {
  std::fwrite(text.data(), 1, text.size(), stream);
}

bool can_redraw() {
  const char* terminal = std::getenv("TERM");
  return isatty(STDERR_FILENO) == 1 && (terminal == nullptr || std::string_view(terminal) != "dumb");
}

int terminal_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

void print_error(std::string_view reason) { put("sixfold: " + printable(reason) + "\n"); }

void print_text(std::string_view text) {
  put(text, stdout);
  if (!text.ends_with('\n')) put("\n", stdout);
}

Console::Console(bool quiet)
    : quiet_(quiet),
      is_terminal_(can_redraw()),
      next_progress_seconds_(is_terminal_ ? 0 : seconds_between_lines) {}

Monitor Console::monitor() {
  Monitor monitor;
  monitor.on_warning = [this](std::string_view line) { warn(line); };
  if (quiet_) return monitor;
  monitor.on_message = [this](std::string_view line) { print_line(line); };
  monitor.on_progress = [this](std::string_view step, double done) { show_progress(step, done); };
  return monitor;
}

void Console::warn(std::string_view line) {
  if (warnings_.emplace(line).second) print_line(fmt::format("Warning: {}", line));
}

void Console::erase_bar() {
  const std::lock_guard lock(mutex_);
  if (bar_shown_) put(erase_line);
  bar_shown_ = false;
}

void Console::print_line(std::string_view line) {
  erase_bar();
  put(printable(line) + "\n");
}

void Console::show_progress(std::string_view step, double done) {
  if (clock_.seconds() < next_progress_seconds_) return;
  next_progress_seconds_ = clock_.seconds() + (is_terminal_ ? seconds_between_bars : seconds_between_lines);
  done = done > 0 ? std::min(done, 1.0) : 0;
  if (is_terminal_)
    draw_bar(step, done);
  else
    print_line(fmt::format("{}: {:.0f}%", step, 100 * done));
}

void Console::draw_bar(std::string_view step, double done) {
  constexpr int width = 20;
  const std::string bar(static_cast<std::size_t>(done * width), '#');
  const std::string line = fmt::format("[{:.<{}}] {:3.0f}% {:4.0f} s  {}", bar, width, 100 * done,
                                       clock_.seconds(), printable(step));
  const std::lock_guard lock(mutex_);
  // A line that wrapped could not be erased.
  put(fmt::format("{}{:.{}}", erase_line, line, terminal_columns() - 1));
  bar_shown_ = true;
}

}  // namespace sixfold::cli

// Feeds gemmi's line-based readers with lines that have been checked or mended first.
#pragma once

#include <functional>
#include <string>

#include <gemmi/input.hpp>

namespace sixfold::io {

class LineStream final : public gemmi::AnyStream {
 public:
  /// `next` stores a line, without its newline, or returns false at the end.
  explicit LineStream(std::function<bool(std::string&)> next) : next_(std::move(next)) {}

  char* gets(char* line, int size) override {
    if (!next_(line_)) return nullptr;
    const std::size_t length = line_.copy(line, static_cast<std::size_t>(size) - 2);
    line[length] = '\n';
    line[length + 1] = '\0';
    return line;
  }
  int getc() override { return EOF; }
  bool read(void* /*buffer*/, std::size_t /*length*/) override { return false; }
  long tell() override { return -1; }
  bool skip(std::size_t /*length*/) override { return false; }

 private:
  std::function<bool(std::string&)> next_;
  std::string line_;
};

}  // namespace sixfold::io

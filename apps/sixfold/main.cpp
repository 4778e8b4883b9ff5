#include <filesystem>

#include "cli.hpp"

int main(int argc, char** argv) {
  std::vector<std::string> words(argv + 1, argv + argc);
  if (std::filesystem::path(argv[0]).filename() == "dimple") words.insert(words.begin(), "dimple");
  sixfold::run_command_line(words);
}

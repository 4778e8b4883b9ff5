// Solves a crystal through sixfold's API, showing progress, and giving up after ten minutes.
#include <chrono>
#include <iostream>

#include <sixfold/sixfold.hpp>

int main(int argc, char** argv) {
  if (argc != 4) {
    std::cerr << "usage: embed DATA MODEL PREFIX\n";
    return 2;
  }
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(10);
  std::stop_source stopper;
  std::string last_step;

  sixfold::Control control;
  control.stop = stopper.get_token();
  control.on_progress = [&](std::string_view step, double /*done*/) {
    if (step != last_step) std::cerr << (last_step = step) << '\n';
    if (std::chrono::steady_clock::now() > deadline) stopper.request_stop();
  };
  const sixfold::Answer answer =
      sixfold::solve({.data = argv[1], .models = {{.file = argv[2]}}, .prefix = argv[3]}, control);

  std::cout << "sixfold " << sixfold::version() << ": " << answer.verdict << ". " << answer.reason << '\n';
  for (const sixfold::Copy& copy : answer.copies)
    std::cout << copy.model << " in " << answer.space_group << ": TFZ " << copy.tfz.value_or(0) << '\n';
  return static_cast<int>(answer.status);
}

#include "interrupts.hpp"

#include <atomic>
#include <csignal>

namespace sixfold::python {
namespace {

std::atomic<unsigned> interrupts = 0;
std::atomic<void (*)(int)> pythons_handler = nullptr;

void count_interrupt(int signal) {
  ++interrupts;
  pythons_handler.load()(signal);
}

}  // namespace

void count_interrupts() {
  struct sigaction action{};
  sigaction(SIGINT, nullptr, &action);
  if ((action.sa_flags & SA_SIGINFO) != 0 || action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN)
    return;
  if (pythons_handler == nullptr) pythons_handler = action.sa_handler;
  // Any other is this one, or a later library's that may pass the signal back here.
  if (action.sa_handler != pythons_handler) return;
  action.sa_handler = count_interrupt;
  sigaction(SIGINT, &action, nullptr);
}

unsigned interrupts_counted() { return interrupts; }

}  // namespace sixfold::python

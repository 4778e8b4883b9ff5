#include "interrupt.hpp"

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <semaphore>
#include <thread>

#include <unistd.h>

namespace sixfold::cli {
namespace {

std::atomic<bool> interrupted = false;
std::binary_semaphore unwound(0);

sigset_t ending_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  struct sigaction hang_up{};
  sigaction(SIGHUP, nullptr, &hang_up);
  if (hang_up.sa_handler != SIG_IGN) sigaddset(&signals, SIGHUP);  // nohup ignores it.
  return signals;
}

/// A shell stops its loop only if the program died of the signal, and not if it merely exited.
[[noreturn]] void die_of(int signal, const sigset_t& blocked) {
  std::signal(signal, SIG_DFL);
  pthread_sigmask(SIG_UNBLOCK, &blocked, nullptr);
  std::raise(signal);
  std::_Exit(128 + signal);
}

}  // namespace

const std::atomic<bool>& watch_for_interrupt(std::function<void()> clean_up) {
  const sigset_t signals = ending_signals();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::thread([signals, clean_up = std::move(clean_up)] {
    int signal = SIGINT;
    sigwait(&signals, &signal);
    interrupted = true;
    static_cast<void>(unwound.try_acquire_for(std::chrono::milliseconds(500)));
    clean_up();
    die_of(signal, signals);
  }).detach();
  return interrupted;
}

void yield_to_interrupt() {
  unwound.release();
  while (true) pause();
}

}  // namespace sixfold::cli

// Ctrl-C, and the other signals that ask a job to end.
#pragma once

#include <atomic>
#include <functional>

namespace sixfold::cli {

/// Call it before any thread starts, so that all inherit its signal mask. Returns the flag that a signal
/// sets. The job then has half a second to unwind; after that `clean_up` runs, and the process dies of the
/// signal.
const std::atomic<bool>& watch_for_interrupt(std::function<void()> clean_up);

/// For the job's thread, once it has unwound: lets the process die at once.
[[noreturn]] void yield_to_interrupt();

}  // namespace sixfold::cli

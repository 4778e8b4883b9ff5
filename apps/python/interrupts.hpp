// Python tells only its main thread of Ctrl-C. Calls on other threads learn of it here.
#pragma once

namespace sixfold::python {

/// Counts each SIGINT from here on, and passes it to Python. Call it with the GIL, while the handler is
/// Python's; setting a handler from Python ends the counting.
void count_interrupts();
unsigned interrupts_counted();

}  // namespace sixfold::python

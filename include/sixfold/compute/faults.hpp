// Faults on demand, so that recovery can be tested on sound hardware.
#pragma once

#include <string>

namespace sixfold {

struct InjectedFaults {
  int fail_in_round = 0;  ///< Counted from 1 in each job; 0 for never.
  int lose_in_round = 0;  ///< Likewise, but only once.
  int delay_ms = 0;       ///< In each round.
  bool out_of_memory = false;
};

/// `text` lists items, with commas between: `fail:CARD@ROUND`, `lose:CARD@ROUND`, `delay:CARD@MILLISECONDS`
/// and `oom:CARD`. Throws InputError.
InjectedFaults faults_for_card(const std::string& text, int card);

/// What tests keep apart, so that mistakes show which sharing would hide.
struct Separation {
  bool contexts = false;  ///< Each card of a GPU has a CUDA context of its own.
  bool buffers = false;   ///< Each of an engine's buffers is an allocation of its own.
};

/// From SIXFOLD_SEPARATE, which lists `contexts`, `buffers` or both. Throws InputError.
Separation separation_asked_for();

}  // namespace sixfold

// Faults on demand, so that recovery can be tested on sound hardware.
#pragma once

#include <string>

namespace sixfold {

struct InjectedFaults {
  int fail_in_round = 0;  ///< Counted from 1 in each job; 0 for never.
  int delay_ms = 0;       ///< In each round.
  bool out_of_memory = false;
};

/// `text` lists items, with commas between: `fail:CARD@ROUND`, `delay:CARD@MILLISECONDS` and `oom:CARD`.
/// Throws InputError.
InjectedFaults faults_for_card(const std::string& text, int card);

}  // namespace sixfold

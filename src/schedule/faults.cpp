#include "sixfold/schedule/faults.hpp"

#include <algorithm>
#include <sstream>

#include "sixfold/core/errors.hpp"

namespace sixfold {

InjectedFaults faults_for_card(const std::string& text, int card) {
  InjectedFaults faults;
  std::istringstream items(text);
  for (std::string item; std::getline(items, item, ',');) {
    std::string spaced = item;
    std::ranges::replace_if(spaced, [](char c) { return c == ':' || c == '@'; }, ' ');
    std::istringstream words(spaced);
    std::string kind;
    int target = 0;
    int amount = 0;
    const bool understood = words >> kind >> target &&
                            (kind == "oom" || ((kind == "fail" || kind == "delay") && words >> amount));
    if (!understood) {
      throw InputError("SIXFOLD_FAULTS: '" + item +
                       "' is not fail:CARD@ROUND, delay:CARD@MILLISECONDS or oom:CARD");
    }
    if (target != card) continue;
    if (kind == "fail") faults.fail_in_round = amount;
    if (kind == "delay") faults.delay_ms = amount;
    if (kind == "oom") faults.out_of_memory = true;
  }
  return faults;
}

}  // namespace sixfold

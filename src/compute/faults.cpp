#include "sixfold/compute/faults.hpp"

#include <charconv>
#include <cstdlib>
#include <optional>
#include <sstream>
#include <string_view>

#include "sixfold/core/errors.hpp"

namespace sixfold {
namespace {

/// Takes `prefix` and the whole number after it off the front of `text`.
std::optional<int> take_number(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return {};
  int number = 0;
  const auto [end, error] = std::from_chars(text.data() + prefix.size(), text.data() + text.size(), number);
  if (error != std::errc() || number < 0) return {};
  text.remove_prefix(end - text.data());
  return number;
}

}  // namespace

InjectedFaults faults_for_card(const std::string& text, int card) {
  InjectedFaults faults;
  std::istringstream items(text);
  for (std::string item; std::getline(items, item, ',');) {
    const std::string kind = item.substr(0, item.find(':'));
    std::string_view rest = std::string_view(item).substr(kind.size());
    const std::optional<int> target = take_number(rest, ":");
    const int amount =
        kind == "fail" || kind == "lose" || kind == "delay" ? take_number(rest, "@").value_or(0) : 0;
    if (!target || !rest.empty() || (kind != "oom" && amount == 0)) {
      throw InputError("SIXFOLD_FAULTS: '" + item +
                       "' is not fail:CARD@ROUND, lose:CARD@ROUND, delay:CARD@MILLISECONDS or oom:CARD");
    }
    if (*target != card) continue;
    if (kind == "fail") faults.fail_in_round = amount;
    if (kind == "lose") faults.lose_in_round = amount;
    if (kind == "delay") faults.delay_ms = amount;
    if (kind == "oom") faults.out_of_memory = true;
  }
  return faults;
}

Separation separation_asked_for() {
  Separation separation;
  const char* text = std::getenv("SIXFOLD_SEPARATE");
  std::istringstream items(text == nullptr ? "" : text);
  for (std::string item; std::getline(items, item, ',');) {
    if (item != "contexts" && item != "buffers")
      throw InputError("SIXFOLD_SEPARATE: '" + item + "' is not contexts or buffers");
    (item == "contexts" ? separation.contexts : separation.buffers) = true;
  }
  return separation;
}

}  // namespace sixfold

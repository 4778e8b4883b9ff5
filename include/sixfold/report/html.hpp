// What every page of the program shares.
#pragma once

#include <string>
#include <string_view>

namespace sixfold {

/// Any bytes as text for an element or a quoted attribute. The result is valid UTF-8.
std::string escape_html(std::string_view text);

}  // namespace sixfold

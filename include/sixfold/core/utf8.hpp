// The one place where a file's bytes become text.
#pragma once

#include <string>
#include <string_view>

namespace sixfold {

/// Whether the bytes start with a byte-order mark of UTF-16, as Windows and spreadsheets write it.
inline bool is_utf16(std::string_view bytes) {
  return bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff");
}

/// UTF-8 with no byte-order mark. Bytes that are not marked as UTF-16 stay as they are.
std::string to_utf8(std::string bytes);

}  // namespace sixfold

#include "sixfold/core/utf8.hpp"

#include <cerrno>
#include <cstdint>
#include <system_error>

#include <iconv.h>

namespace sixfold {

std::string to_utf8(std::string bytes) {
  if (bytes.starts_with("\xef\xbb\xbf")) bytes.erase(0, 3);
  if (!is_utf16(bytes)) return bytes;
  std::string text(bytes.size() / 2 * 3, '\0');
  char* in = bytes.data();
  char* out = text.data();
  std::size_t in_left = bytes.size();
  std::size_t out_left = text.size();
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<std::intptr_t>(converter) == -1)
    throw std::system_error(errno, std::generic_category(), "cannot decode UTF-16");
  // Half a surrogate pair costs only itself.
  while (iconv(converter, &in, &in_left, &out, &out_left) == SIZE_MAX && errno == EILSEQ) {
    in += 2;
    in_left -= 2;
    *out++ = '?';
    --out_left;
  }
  iconv_close(converter);
  text.resize(text.size() - out_left);
  return text;
}

}  // namespace sixfold

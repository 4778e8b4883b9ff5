#include "sixfold/service/batch/fields.hpp"

#include <utility>

namespace sixfold {

std::string encode_fields(const Fields& fields) {
  std::string line;
  for (const std::string& field : fields) {
    for (const char c : field) {
      if (c == '\t' || c == '\n' || c == '\\') line += '\\';
      line += c == '\t' ? 't' : c == '\n' ? 'n' : c;
    }
    line += '\t';
  }
  return line + '\n';
}

std::vector<Fields> decode_lines(std::string_view text) {
  std::vector<Fields> lines;
  Fields fields;
  std::string field;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\t') {
      fields.push_back(std::exchange(field, {}));
    } else if (text[i] == '\n') {
      lines.push_back(std::exchange(fields, {}));
      field.clear();
    } else if (text[i] == '\\' && i + 1 < text.size()) {
      const char escaped = text[++i];
      field += escaped == 't' ? '\t' : escaped == 'n' ? '\n' : escaped;
    } else {
      field += text[i];
    }
  }
  return lines;
}

}  // namespace sixfold

// CNS and X-PLOR reflection files: free-format statements, whose keywords count to four letters.
#include <cmath>

#include <fmt/format.h>

#include "sixfold/io/limits.hpp"
#include "table.hpp"
#include "text.hpp"

namespace sixfold::io {
namespace {

/// Splits at blanks and `=`, and skips comments.
class Tokens {
 public:
  explicit Tokens(std::string_view text) : rest_(text) { advance(); }

  std::string_view peek() const { return next_; }
  std::size_t line() const { return taken_line_; }  ///< Of the token last taken.

  std::string_view take() {
    const std::string_view token = next_;
    taken_line_ = line_;
    advance();
    return token;
  }

  void skip_line() {
    if (line_ != taken_line_) return;
    skip_rest_of_line();
    advance();
  }

 private:
  void skip_rest_of_line() { rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size())); }

  /// Comments in braces nest.
  void skip_braces() {
    for (int depth = 1; depth > 0 && !rest_.empty(); rest_.remove_prefix(1)) {
      depth += rest_[0] == '{' ? 1 : rest_[0] == '}' ? -1 : 0;
      line_ += rest_[0] == '\n' ? 1 : 0;
    }
  }

  void advance() {
    const auto separates = [](char c) {
      return is_blank(c) || c == '=' || c == '{' || c == '}' || c == '!' || c == '#';
    };
    while (!rest_.empty() && separates(rest_[0])) {
      const char c = rest_[0];
      rest_.remove_prefix(1);
      if (c == '\n') ++line_;
      if (c == '{') skip_braces();
      if (c == '!' || c == '#') skip_rest_of_line();
    }
    next_ = rest_.substr(0, std::ranges::find_if(rest_, separates) - rest_.begin());
    rest_.remove_prefix(next_.size());
  }

  std::string_view rest_;
  std::string_view next_;
  std::size_t line_ = 1;
  std::size_t taken_line_ = 0;
};

/// CNS's own scripts leave `sg= P2(1) a= 30.5 b= …` in a remark.
StatedCrystal remarked_crystal(std::string_view content) {
  const std::string head = upper(content.substr(0, 4000));
  const auto value = [&](const std::string& key) {
    const std::size_t place = head.find(key + "=");
    std::string_view rest =
        place == std::string::npos ? "" : std::string_view(head).substr(place + key.size() + 1);
    const std::string_view word = take_word(rest);
    return word.substr(0, word.find_first_of(";}"));
  };
  const std::string numbers = fmt::format("{} {} {} {} {} {}", value(" A"), value(" B"), value(" C"),
                                          value("ALPHA"), value("BETA"), value("GAMMA"));
  std::string_view rest = numbers;
  return {take_cell(rest), std::string(value("SG"))};
}

bool starts_attribute(std::string_view word) {
  const std::string keyword = upper(word.substr(0, 4));
  return keyword == "NAME" || keyword == "DOMA" || keyword == "TYPE" || keyword == "OBJE";
}

struct Entry {
  std::uint32_t row;
  std::uint32_t column;
  float value;
};

class CnsParser {
 public:
  explicit CnsParser(const InputFile& file) : file_(file), tokens_(file.content()) {
    for (const char* label : {"H", "K", "L"}) table_.columns.push_back({label, column_type::index});
  }

  ColumnTable parse_all() {
    std::optional<std::uint64_t> promised;
    while (!tokens_.peek().empty()) {
      const std::string word = upper(tokens_.take());
      const std::string_view keyword = std::string_view(word).substr(0, 4);
      // Above the first reflection, a word of a title may start like a keyword.
      if (keyword == "INDE" && (rows_ > 0 || parse<int>(tokens_.peek())))
        read_index();
      else if (keyword == "NREF")
        promised = parse<std::uint64_t>(tokens_.take());
      else if (keyword == "REMA")
        tokens_.skip_line();
      else if ((keyword == "DECL" || keyword == "GROU") && (rows_ > 0 || starts_attribute(tokens_.peek())))
        while (!tokens_.peek().empty() && upper(tokens_.take()) != "END") continue;
      else if (rows_ > 0 && keyword != "END")
        read_value(word);
    }
    if (promised > rows_)
      file_.fail(fmt::format(
          "its header promises {} reflections (NREFlection), but it has only {}; the file is truncated",
          *promised, rows_));
    if (rows_ * table_.columns.size() > 20 * entries_.size())
      file_.fail("most of its names are given for few reflections; it is not a CNS reflection file");
    table_.values.assign(rows_ * table_.columns.size(), NAN);
    for (const Entry& entry : entries_)
      table_.values[entry.row * table_.columns.size() + entry.column] = entry.value;
    return std::move(table_);
  }

 private:
  void read_index() {
    if (++rows_ > limits::max_reflections)
      file_.fail(fmt::format("has more than the limit of {} reflections", limits::max_reflections));
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const auto index = parse<int>(tokens_.take());
      if (!index)
        file_.fail_at(tokens_.line(), "INDEx needs three whole numbers; the file is truncated or damaged");
      add(axis, static_cast<float>(*index));
    }
  }

  void read_value(const std::string& name) {
    const std::string_view text = tokens_.take();
    const auto value = parse_value(text);
    if (!is_letter(name[0]) || text.empty() || !value)
      file_.fail_at(tokens_.line(), fmt::format("'{} {}' is not a name with a number; mend the line",
                                                printable(name), printable(text)));
    const std::string label = printable(name);
    auto column = std::ranges::find(table_.columns, label, &Column::label) - table_.columns.begin();
    if (column == std::ssize(table_.columns)) {
      if (table_.columns.size() == limits::max_columns)
        file_.fail(fmt::format("has more than the limit of {} columns", limits::max_columns));
      table_.columns.push_back({label, type_from_label(label)});
    }
    add(static_cast<std::size_t>(column), *value);
    if (parse<double>(tokens_.peek())) tokens_.take();  // The phase of a complex value.
  }

  void add(std::size_t column, float value) {
    entries_.push_back({static_cast<std::uint32_t>(rows_ - 1), static_cast<std::uint32_t>(column), value});
  }

  const InputFile& file_;
  Tokens tokens_;
  ColumnTable table_;
  std::vector<Entry> entries_;
  std::size_t rows_ = 0;
};

}  // namespace

RawData parse_cns(const InputFile& file, const Labels& labels) {
  const ColumnTable table = CnsParser(file).parse_all();
  RawData raw;
  raw.result.format = "CNS";
  raw.usual_free_code = 1;  // CNS numbers its test sets from 1.
  raw.crystal = remarked_crystal(file.content());
  extract(file, table, choose_columns(file, table, labels, raw.result), raw);
  return raw;
}

}  // namespace sixfold::io

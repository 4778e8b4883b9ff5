#include "sixfold/service/batch/manifest.hpp"

#include <algorithm>
#include <cctype>
#include <map>
#include <utility>

#include <fmt/format.h>
#include <gemmi/util.hpp>

#include "sixfold/core/errors.hpp"
#include "sixfold/job/options/values.hpp"
#include "sixfold/report/text.hpp"
#include "sixfold/service/batch/fields.hpp"
#include "sixfold/service/batch/system.hpp"
#include "table.hpp"

namespace sixfold {
namespace {

/// Leaves room, in a file name of 255 bytes, for an output's suffix and that of its temporary.
constexpr std::size_t kLongestId = 200;
constexpr std::size_t kAbsent = std::string::npos;

struct Columns {
  explicit Columns(const Fields& header) : count(header.size()) {
    const std::map<std::string, std::size_t*> known{
        {"id", &id}, {"command", &command}, {"data", &data}, {"model", &model}, {"options", &options}};
    for (std::size_t i = 0; i < header.size(); ++i) {
      const std::string name = gemmi::to_lower(header[i]);
      const auto column = known.find(name);
      if (column != known.end() && std::exchange(*column->second, i) != kAbsent) repeated = name;
    }
  }
  bool complete() const { return id != kAbsent && data != kAbsent && model != kAbsent; }

  std::size_t count;
  std::size_t id = kAbsent;
  std::size_t command = kAbsent;
  std::size_t data = kAbsent;
  std::size_t model = kAbsent;
  std::size_t options = kAbsent;
  std::string repeated;
};

/// Passes over a title above it.
std::optional<Columns> read_header(TableReader& reader) {
  constexpr int kMostTitleRows = 10;
  for (int i = 0; i <= kMostTitleRows; ++i) {
    const std::optional<TableRow> row = reader.next(true);
    if (!row) break;
    if (Columns columns(row->cells); columns.complete()) return columns;
  }
  return {};
}

/// The separator is whichever makes sense of the header.
char find_separator(std::string_view text, const std::string& name) {
  for (const char separator : {'\t', ',', ';', ' '}) {
    TableReader reader(text, separator);
    if (read_header(reader)) return separator;
  }
  throw InputError(fmt::format(
      "{}: the first row must name the columns id, data and model, and may name options; save a spreadsheet "
      "as CSV or tab-separated text",
      name));
}

ManifestRow read_row(const TableRow& source, const Columns& columns, char separator) {
  const auto cell = [&](std::size_t column) {
    return column < source.cells.size() ? source.cells[column] : "";
  };
  ManifestRow row{.line = source.line,
                  .id = cell(columns.id),
                  .command = gemmi::to_lower(cell(columns.command)),
                  .data = cell(columns.data),
                  .model = cell(columns.model)};
  try {
    row.options = split_words(cell(columns.options));
  } catch (const InputError& error) {
    row.fault = error.what();
  }
  for (const std::string& key : model_setting_keys()) {
    if (cell(columns.options).starts_with(key + "="))
      row.fault = fmt::format("{}= belongs in the model cell; put that cell in double quotes", key);
  }
  if (row.data.empty()) row.fault = "the data cell is empty";
  if (row.model.empty()) row.fault = "the model cell is empty";
  if (source.cells.size() > columns.count) {
    row.fault =
        fmt::format("the row has {} cells and the header {}; put a cell that holds '{}' in double quotes",
                    source.cells.size(), columns.count, separator == '\t' ? "\\t" : std::string{separator});
  }
  return row;
}

}  // namespace

const char* objection_to_id(const std::string& id) {
  if (id.empty()) return "is empty";
  if (id.size() > kLongestId) return "is longer than 200 bytes";
  if (id.find_first_of("/\\") != std::string::npos) return "has a slash";
  if (id.front() == '.') return "starts with a dot";
  if (std::ranges::any_of(id, [](unsigned char c) { return c < 0x20 || c == 0x7f; })) {
    return "has a control character";
  }
  if (printable(id) != id) return "is not plain UTF-8 text (save the table as CSV UTF-8)";
  const std::string lower = gemmi::to_lower(id);
  if (lower == "summary.tsv" || lower == "summary.html") return "is the name of the summary";
  return nullptr;
}

std::vector<ManifestRow> parse_manifest(std::string_view bytes, const std::string& name) {
  const std::string text = plain_text(bytes);
  const char separator = find_separator(text, name);
  TableReader reader(text, separator);
  const Columns columns = read_header(reader).value();
  if (!columns.repeated.empty()) {
    throw InputError(fmt::format("{}: the header has two columns named {}", name, columns.repeated));
  }
  // In a table typed with spaces, the options are the rest of the line.
  if (separator == ' ' && columns.options == columns.count - 1) reader.keep_rest_from(columns.options);

  std::vector<ManifestRow> rows;
  std::map<std::string, int> line_of_id;
  while (const std::optional<TableRow> source = reader.next()) {
    ManifestRow row = read_row(*source, columns, separator);
    const auto refusal = [&](std::string_view cause) {
      return InputError(fmt::format("{}, line {}: the id '{}' {}; each id names its job's folder", name,
                                    row.line, printable(row.id.substr(0, kLongestId)), cause));
    };
    if (const char* objection = objection_to_id(row.id)) throw refusal(objection);
    if (const auto [first, is_new] = line_of_id.emplace(row.id, row.line); !is_new) {
      throw refusal(fmt::format("is on line {} too", first->second));
    }
    rows.push_back(std::move(row));
  }
  if (rows.empty()) throw InputError(name + ": there are no jobs below the header");
  return rows;
}

std::vector<ManifestRow> read_manifest(const std::filesystem::path& path) {
  const std::optional<std::string> bytes = read_whole_file(path);
  if (!bytes) throw InputError(path.string() + ": not a file that can be read");
  return parse_manifest(*bytes, path.string());
}

std::vector<std::string> split_words(std::string_view text) {
  std::vector<std::string> words;
  bool in_word = false;
  char quote = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    const bool is_no_break_space = text.substr(i).starts_with("\u00a0");  // As pasted from a page.
    if (quote == 0 && (is_no_break_space || std::isspace(static_cast<unsigned char>(c)) != 0)) {
      i += is_no_break_space ? 1 : 0;
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    const bool escapes = c == '\\' && i + 1 < text.size() &&
                         (quote == 0 || (quote == '"' && (text[i + 1] == '"' || text[i + 1] == '\\')));
    if (escapes) {
      words.back() += text[++i];
    } else if (quote != 0 && c == quote) {
      quote = 0;
    } else if (quote == 0 && (c == '"' || c == '\'')) {
      quote = c;
    } else {
      words.back() += c;
    }
  }
  if (quote != 0) throw InputError(fmt::format("the options have an unclosed {}", quote));
  return words;
}

}  // namespace sixfold

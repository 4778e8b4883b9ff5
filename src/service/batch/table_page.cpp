#include "sixfold/service/batch/table_page.hpp"

#include <algorithm>
#include <cctype>

#include <fmt/format.h>
#include <gemmi/util.hpp>

#include "sixfold/report/html.hpp"
#include "sixfold/report/text.hpp"

namespace sixfold {
namespace {

constexpr std::string_view kStyle = R"css(
:root { color-scheme: light dark; }
body { font: 15px/1.45 system-ui, sans-serif; margin: 1.5rem; }
h1 { font-size: 1.4rem; } h2 { font-size: 1.1rem; margin-top: 2rem; }
table { border-collapse: collapse; }
th, td { padding: .25rem .6rem; border-bottom: 1px solid #8884; text-align: left; vertical-align: top; }
td:not(:last-child) { white-space: nowrap; }
td:last-child { min-width: 24rem; }
th { position: sticky; top: 0; background: Canvas; vertical-align: bottom; }
th button { all: unset; cursor: pointer; } th button:focus-visible { outline: 2px solid; }
th[aria-sort=ascending] button::after { content: " \2191"; }
th[aria-sort=descending] button::after { content: " \2193"; }
tbody tr:hover { background: #8882; }
.number { text-align: right; font-variant-numeric: tabular-nums; }
[data-verdict=solved] { background: #2a53; }
[data-verdict=partial], [data-verdict=uncertain] { background: #ea03; }
[data-verdict=no_solution], [data-verdict=error] { background: #e333; }
)css";

// Blank cells go last in either direction.
constexpr std::string_view kSorter = R"js(
for (const heading of document.querySelectorAll("th")) heading.onclick = () => {
  const body = heading.closest("table").tBodies[0];
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const words = new Intl.Collator(undefined, {numeric: true});
  const text = row => row.cells[heading.cellIndex].textContent;
  const order = heading.className === "number" ? (a, b) => a - b : words.compare;
  body.append(...[...body.rows].sort((a, b) =>
    text(a) && text(b) ? sign * order(text(a), text(b)) : !text(a) - !text(b)));
};
)js";

std::string spreadsheet_text(const TableCell& cell) {
  const std::string text = printable(cell.text);
  // A leading quote counts, since a spreadsheet strips it and may find a formula, or run on into the next
  // cell.
  const std::size_t first = text.find_first_not_of(' ');
  const bool is_active = first != std::string::npos && text.find_first_of("=+-@\"") == first;
  return is_active && !cell.is_number ? "'" + text : text;
}

std::string csv_text(const TableCell& cell) {
  std::string text = spreadsheet_text(cell);
  if (text.find_first_of(",;\"") == std::string::npos) return text;
  gemmi::replace_all(text, "\"", "\"\"");
  return '"' + text + '"';
}

std::string separated_by(char separator, const TextTable& table, std::string (*text_of)(const TableCell&)) {
  std::string text = gemmi::join_str(table.header, separator) + '\n';
  for (const std::vector<TableCell>& row : table.rows)
    text += gemmi::join_str(row, separator, text_of) + '\n';
  return text;
}

std::string html_cell(const TableCell& cell) {
  if (!cell.markup.empty()) return "<td>" + cell.markup + "</td>";
  const std::string text = escape_html(cell.text);
  if (cell.is_verdict) return fmt::format(R"(<td data-verdict="{0}">{0}</td>)", text);
  const std::string content =
      cell.link.empty() ? text : fmt::format(R"(<a href="{}">{}</a>)", escape_html(cell.link), text);
  return fmt::format("<td{}>{}</td>", cell.is_number ? R"( class="number")" : "", content);
}

}  // namespace

TableCell number_cell(std::optional<double> value, int decimals) {
  return {.text = value ? fmt::format("{:.{}f}", *value, decimals) : "", .is_number = true};
}

std::string tab_separated(const TextTable& table) { return separated_by('\t', table, spreadsheet_text); }
std::string comma_separated(const TextTable& table) { return separated_by(',', table, csv_text); }

std::string html_table(const TextTable& table) {
  std::string html = "<table>\n<thead><tr>";
  for (std::size_t i = 0; i < table.header.size(); ++i) {
    std::string heading = escape_html(table.header[i]);
    std::ranges::replace(heading, '_', ' ');
    const bool is_number = !table.rows.empty() && table.rows.front().at(i).is_number;
    html += fmt::format("<th{}><button>{}</button></th>", is_number ? R"( class="number")" : "", heading);
  }
  html += "</tr></thead>\n<tbody>\n";
  for (const std::vector<TableCell>& row : table.rows) {
    html += "<tr>";
    for (const TableCell& cell : row) html += html_cell(cell);
    html += "</tr>\n";
  }
  return html + "</tbody>\n</table>\n";
}

std::string html_page(std::string_view title, std::string_view body, int refresh_seconds,
                      std::string_view head) {
  const std::string refresh =
      refresh_seconds > 0 ? fmt::format("<meta http-equiv=\"refresh\" content=\"{}\">\n", refresh_seconds)
                          : "";
  return fmt::format(
      "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
      "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
      "{0}<title>{1}</title>\n<style>{2}</style>\n{5}</head>\n"
      "<body>\n<h1>{1}</h1>\n{3}<script>{4}</script>\n</body>\n</html>\n",
      refresh, escape_html(title), kStyle, body, kSorter, head);
}

std::string url_segment(std::string_view name) {
  std::string segment;
  for (const unsigned char c : name) {
    const bool is_plain = (c < 0x80 && std::isalnum(c) != 0) || c == '-' || c == '_' || c == '.';
    segment += is_plain ? std::string(1, static_cast<char>(c)) : fmt::format("%{:02X}", c);
  }
  return segment;
}

}  // namespace sixfold

// XDS_ASCII files from CORRECT, XSCALE and programs that imitate them.
#include <span>

#include <fmt/format.h>
#include <gemmi/xds_ascii.hpp>

#include "line_stream.hpp"
#include "rows.hpp"
#include "sixfold/io/limits.hpp"

namespace sixfold::io {
namespace {

const Labels usual_items{"H", "K", "L", "IOBS", "SIGMA(IOBS)"};

/// The header's ITEM_ names by position. Leaves `lines` on the last line of the header.
Labels read_items(const InputFile& file, LineReader& lines) {
  Labels items;
  while (lines.next() && !lines.line().starts_with("!END_OF_HEADER")) {
    const std::string_view line = lines.line();
    const std::size_t equals = line.find('=');
    const bool is_item = line.starts_with("!ITEM_");
    if (!is_item && !line.starts_with("!NUMBER_OF_ITEMS")) continue;
    const auto place = parse<std::size_t>(line.substr(equals + 1));
    if (!place || *place == 0 || *place > limits::max_columns)
      refuse_row(file, lines, "the number of a column");
    items.resize(std::max(items.size(), *place), "-");
    if (is_item) items[*place - 1] = line.substr(6, equals - 6);
  }
  if (lines.line().empty()) file.fail("has no !END_OF_HEADER; the file is truncated");
  return std::ranges::count(items, "-") == std::ssize(items) ? usual_items : items;
}

/// gemmi insists on the spacing of XDS's first line, and on further items in unmerged files. So it is shown
/// the header of a merged file with the five usual items, and the rows only if they start with those.
gemmi::XdsAscii read_with_gemmi(const InputFile& file, bool with_rows) {
  LineReader lines(file.content());
  Labels preamble{"!NUMBER_OF_ITEMS_IN_EACH_DATA_RECORD=5",
                  "!FORMAT=XDS_ASCII    MERGE=TRUE     FRIEDEL'S_LAW=FALSE"};
  for (std::size_t i = 0; i < usual_items.size(); ++i)
    preamble.insert(preamble.begin(), fmt::format("!ITEM_{}={}", usual_items[i], i + 1));
  bool in_header = true;
  std::size_t items = 0;
  LineStream stream([&](std::string& line) {
    if (!preamble.empty()) {
      line = preamble.back();
      preamble.pop_back();
      return true;
    }
    while (lines.next()) {
      line = trim(lines.line());
      if (line.starts_with("!END_OF_DATA") || line.starts_with("!SPACE_GROUP_NUMBER=") ||
          line.starts_with("!UNIT_CELL_CONSTANTS="))
        return true;
      in_header = in_header && !line.starts_with("!END_OF_HEADER");
      if (in_header || !with_rows || is_comment(line)) continue;
      // gemmi would read "1.5e3x" as 1500, and a row with a lost item as the next ones.
      const std::size_t count = split_words(line).size();
      if (items == 0) items = count;
      if (count != items || !parse_free_row(line, 2))
        refuse_row(file, lines, fmt::format("a row of {} numbers", items));
      return true;
    }
    file.fail_at(lines.number(), "the file ends without '!END_OF_DATA'; it is truncated");
  });
  gemmi::XdsAscii xds;
  call_gemmi(
      [&] { xds.read_stream(stream, file.name()); },
      [&](std::string_view why) { file.fail_at(lines.number(), printable(why, 150) + "; mend the line"); });
  return xds;
}

}  // namespace

RawData parse_xds(const InputFile& file, const Labels& labels) {
  const std::string_view head = file.content().substr(0, 200);
  if (contains(head, "!OUTPUT_FILE=INTEGRATE.HKL"))
    file.fail(
        "is INTEGRATE.HKL, which is neither corrected nor scaled; give the XDS_ASCII.HKL that CORRECT "
        "writes");
  LineReader lines(file.content());
  const Labels items = read_items(file, lines);
  const bool usual = labels.empty() && items.size() >= usual_items.size() &&
                     std::ranges::equal(usual_items, std::span(items).first(usual_items.size()));
  const gemmi::XdsAscii xds = read_with_gemmi(file, usual);

  RawData raw;
  raw.merged = !contains(head, "MERGE=FALSE");
  raw.result.format = raw.merged ? "XDS_ASCII" : "unmerged XDS_ASCII";
  if (xds.cell_constants[0] != 0) raw.crystal.cell = xds.cell_constants;
  if (xds.spacegroup_number > 0) raw.crystal.symbol = std::to_string(xds.spacegroup_number);
  if (!usual) {
    lines.next();
    const Table table = read_rows(file, lines, items, "!END_OF_DATA");
    extract(file, table, choose_columns(file, table, labels, raw.result), raw);
    return raw;
  }
  raw.quantity = Quantity::Intensity;
  raw.result.columns = {usual_items[3], usual_items[4]};
  raw.place_name = "reflection";
  raw.values.reserve(xds.data.size());
  // XDS marks the observations that it rejects with a negative sigma.
  for (const gemmi::XdsAscii::Refl& r : xds.data)
    raw.add_row(file, raw.rows + 1, r.hkl, {static_cast<float>(r.iobs), static_cast<float>(r.sigma)});
  return raw;
}

}  // namespace sixfold::io

// Other programs keep a file's title, so a mark alone cannot tell a result from the user's work on it. Where
// a seal was recorded, that decides. Release 0.1 recorded none, and files get parted from their records:
// those must have the exact layout that sixfold gives them.
#include "own_files.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <vector>

#include <fmt/format.h>
#include <gemmi/mtz.hpp>
#include <gemmi/util.hpp>
#include <nlohmann/json.hpp>

#include "seals.hpp"
#include "sixfold/report/ownership.hpp"

namespace sixfold {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;

constexpr std::size_t kHeadBytes = 1U << 16U;
constexpr std::string_view kVerdictMark = "sixfold verdict: ";

bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string::npos; }

std::optional<gemmi::Mtz> read_mtz_titled(const fs::path& path, std::string_view title) try {
  if (read_start(path, 4) != "MTZ ") return std::nullopt;
  gemmi::Mtz mtz = gemmi::read_mtz_file(path);
  if (!mtz.title.starts_with(title)) return std::nullopt;
  return mtz;
} catch (const std::exception&) {
  return std::nullopt;
}

/// `labels` has a space before and after each.
bool has_only_columns(const gemmi::Mtz& mtz, std::string_view labels) {
  return std::ranges::all_of(mtz.columns, [&](const gemmi::Mtz::Column& column) {
    return contains(labels, ' ' + column.label + ' ');
  });
}

std::optional<gemmi::Mtz> read_result_mtz(const fs::path& prefix, bool refined = false) {
  constexpr std::string_view kColumnsWritten =
      " H K L FreeR_flag F SIGF I SIGI I(+) SIGI(+) I(-) SIGI(-) F(+) SIGF(+) F(-) SIGF(-) FC PHIC FOM FWT "
      "PHWT DELFWT PHDELWT FAN PHAN ";
  std::optional<gemmi::Mtz> mtz =
      read_mtz_titled(fs::path(prefix) += refined ? "_refined.mtz" : ".mtz", kVerdictMark);
  if (!mtz || mtz->history.empty() || !mtz->history[0].starts_with("From sixfold ") ||
      contains(mtz->history[0], kRefinedMark) != refined || !has_only_columns(*mtz, kColumnsWritten) ||
      mtz->count("F") == 0 || mtz->count("PHDELWT") == 0) {
    return std::nullopt;
  }
  return mtz;
}

struct Candidate {
  fs::path prefix;
  fs::path path;
  std::string head;
  bool is_listed = false;  ///< PREFIX_run.json names it among the outputs.

  std::string whole() const { return read_whole(path); }
};

/// The header is at the end, so only the record can speak for a file that was cut short.
template <bool Refined>
bool looks_like_mtz(const Candidate& file) {
  return contains(read_end(file.path, 80), "MTZENDOFHEADERS")
             ? read_result_mtz(file.prefix, Refined).has_value()
             : file.is_listed;
}

/// HKLF has no room for a mark, and other programs lay it out alike. Ours has the rows of the MTZ beside it.
bool looks_like_hklf(const Candidate& file) {
  constexpr std::size_t kLine = 33;
  constexpr std::size_t kFlagColumn = 3;
  constexpr std::size_t kAmplitudeColumn = 4;
  const std::string text = file.whole();
  for (std::size_t i = 0; i < text.size(); ++i)
    if ((text[i] == '\n') != (i % kLine == kLine - 1)) return false;
  const std::optional<gemmi::Mtz> mtz = read_result_mtz(file.prefix);
  if (!mtz) return file.is_listed;
  std::size_t start = 0;
  for (std::size_t row = 0; row < mtz->data.size() && start + kLine <= text.size();
       row += mtz->columns.size()) {
    if (std::isnan(mtz->data[row + kAmplitudeColumn])) continue;
    const auto [h, k, l] = mtz->get_hkl(row);
    const std::string_view line = std::string_view(text).substr(start, kLine);
    if (!line.starts_with(fmt::format("{:4}{:4}{:4}", h, k, l)) ||
        !line.ends_with(mtz->data[row + kFlagColumn] == 0 ? "  -1\n" : "   1\n")) {
      return false;
    }
    start += kLine;
  }
  return text.size() <= start + kLine;
}

bool has_full_lines(const std::vector<std::string>& lines) {
  return std::all_of(lines.begin(), lines.end() - 1,
                     [](const std::string& line) { return line.size() == 80; });
}

bool looks_like_pdb(const Candidate& file) {
  const std::vector<std::string> lines = gemmi::split_str(file.whole(), '\n');
  const auto is_from_elsewhere = [](const std::string& line) {
    return line.starts_with("REMARK   3") && contains(line, "PROGRAM") && !contains(line, "SIXFOLD");
  };
  return has_full_lines(lines) && std::none_of(lines.begin(), lines.end() - 1, is_from_elsewhere);
}

bool looks_like_cif(const Candidate& file) { return !contains(file.whole(), "\n_software."); }

bool looks_like_map(const Candidate& file) {
  constexpr std::size_t kLabelCount = 220;
  constexpr std::size_t kFirstLabel = 224;
  if (file.head.size() < kFirstLabel + 80) return false;
  return file.head[kLabelCount] == 1 &&
         contains(file.head.substr(kFirstLabel, 80), fmt::format("Fo-DFc map; {}", kVerdictMark));
}

bool looks_like_search_file(const Candidate& file) {
  return std::ranges::all_of(std::array{"verdict\0"sv, "poses\0"sv, "null\0"sv, "steps\0"sv},
                             [&](std::string_view name) { return contains(file.head, name); });
}

/// Nothing may follow the last line, if the file goes as far as that.
bool ends_at(const Candidate& file, std::string_view last_line) {
  const std::string text = file.whole();
  const std::size_t start = text.find(last_line);
  return start == std::string::npos || text.find('\n', start) >= text.size() - 1;
}

struct Layout {
  std::string_view suffix;
  std::string_view opening;
  bool (*fits)(const Candidate&) = [](const Candidate&) { return true; };
};

constexpr std::string_view kSummaryOpening =
    "id\tverdict\troute\tspace_group\tcopies\tllg\ttfz\tr_work\tr_free\tblob_rank\tblob_score\tblob_height\t"
    "blob_near\twarnings\treason";
constexpr std::string_view kPageOpening = "<!DOCTYPE html>\n<html lang=\"en\">\n<head>";

const std::vector<Layout>& result_layouts() {
  using File = const Candidate&;
  static const std::vector<Layout> layouts{
      {".json", "{\n  \"format\": 1,\n  \"version\": \"",
       [](File f) { return contains(f.head, "\"verdict\""); }},
      {"_run.json", "{\n  \"format\": 1,\n  \"seconds\": {"},
      {"_run.json", "{\n  \"checksums\": {\n    \"_report."},
      {"_run.json", "{}\n", [](File) { return false; }},
      {"_report.txt", "Verdict:   ",
       [](File f) { return contains(f.head, "\nReason:    ") && ends_at(f, "Written by sixfold "); }},
      {"_report.html", kPageOpening, [](File f) { return contains(f.head, " · sixfold</title>"); }},
      {"_model.pdb", "TITLE     sixfold verdict: ", looks_like_pdb},
      {"_model.cif", "data_placed_model\n_entry.id ", looks_like_cif},
      {"_sure.pdb", "TITLE     sixfold verdict: partial", looks_like_pdb},
      {"_sure.cif", "data_sure_model\n_entry.id ", looks_like_cif},
      {".mtz", "MTZ ", looks_like_mtz<false>},
      {"_refined.pdb", "TITLE     sixfold verdict: ",
       [](File f) { return contains(f.head, "\nREMARK   3   BOND LENGTHS ") && looks_like_pdb(f); }},
      {"_refined.cif", "data_refined_model\n_entry.id ", looks_like_cif},
      {"_refined.mtz", "MTZ ", looks_like_mtz<true>},
      {".hkl", "", looks_like_hklf},
      {"_2fofc.ccp4", "", looks_like_map},
      {"_fofc.ccp4", "", looks_like_map},
      {".h5", "\x89HDF\r\n", looks_like_search_file},
      {"_coot.py", kCootOpening},
      {"_screen.tsv", "rank\tmodel\tllg\ttfz\tspace_group\tresidues\tnote\n"},
      // A batch's summary.
      {".tsv", kSummaryOpening,
       [](File f) {
         const std::string_view rest = std::string_view(f.head).substr(kSummaryOpening.size());
         return rest.starts_with('\n') || rest.starts_with("\trefined_r_work\trefined_r_free\n");
       }},
      {".html", kPageOpening, [](File f) { return contains(f.head, "<title>sixfold batch</title>"); }},
      // Its campaign page.
      {".html", kPageOpening, [](File f) { return contains(f.head, "<title>sixfold campaign</title>"); }},
      {".csv", "rank,id,verdict,excess,resolution,r_work,r_free,cell_change,volume_change,space_group,",
       [](File f) { return contains(f.head, ",blob3_z,reason\n"); }}};
  return layouts;
}

bool lists_output(const nlohmann::json& record, std::string_view suffix) {
  const nlohmann::json::json_pointer outputs("/paths/outputs");
  return record.contains(outputs) && std::ranges::any_of(record[outputs], [&](const nlohmann::json& path) {
           return path.is_string() && path.get<std::string>().ends_with(suffix);
         });
}

bool looks_like_simulated_pdb(const std::vector<std::string>& lines) {
  constexpr std::string_view kRecords = "HET    CRYST1 MODEL  ATOM   HETATM TER    ENDMDL END    NUMMDL";
  return lines.size() > 1 && has_full_lines(lines) &&
         std::ranges::all_of(lines,
                             [&](const std::string& line) { return contains(kRecords, line.substr(0, 6)); });
}

/// Each record is named for a chain, and has one line.
bool looks_like_simulated_fasta(const std::vector<std::string>& lines) {
  for (std::size_t i = 0; i + 1 < lines.size(); i += 2)
    if (!lines[i].starts_with('>') || lines[i].size() > 3 || lines[i + 1].starts_with('>')) return false;
  return lines.size() % 2 == 1 && lines.back().empty();
}

}  // namespace

bool is_own_result(const fs::path& prefix, std::string_view suffix) {
  constexpr std::size_t kLongestRecord = 1U << 24U;
  Candidate file{.prefix = prefix, .path = fs::path(prefix) += suffix};
  const auto record =
      nlohmann::json::parse(read_start(fs::path(prefix) += "_run.json", kLongestRecord), nullptr, false);
  const nlohmann::json::json_pointer seal(fmt::format("/{}/{}", kSealsKey, suffix));
  if (record.contains(seal) && record[seal].is_string()) return fits_seal(file.path, record[seal]);

  file.head = read_start(file.path, kHeadBytes);
  file.is_listed = lists_output(record, suffix);
  return !file.head.empty() && std::ranges::any_of(result_layouts(), [&](const Layout& layout) {
    if (layout.suffix != suffix) return false;
    return layout.opening.starts_with(file.head) ||
           (file.head.starts_with(layout.opening) && layout.fits(file));
  });
}

bool is_simulated(const fs::path& prefix, std::string_view suffix) {
  const std::optional<gemmi::Mtz> mtz = read_mtz_titled(fs::path(prefix) += ".mtz", kSimulationTitle);
  if (!mtz) return false;
  const fs::path path = fs::path(prefix) += suffix;
  const bool is_mtz = suffix == ".mtz";
  const auto is_seal = [](const std::string& line) { return line.starts_with(kSimulationSealMark); };
  if (is_mtz && !(std::ranges::all_of(mtz->history, is_seal) &&
                  has_only_columns(*mtz, " H K L FreeR_flag IMEAN SIGIMEAN I(+) SIGI(+) I(-) SIGI(-) "))) {
    return false;
  }
  const std::string content =
      is_mtz ? std::string(reinterpret_cast<const char*>(mtz->data.data()), mtz->data.size() * sizeof(float))
             : read_whole(path);
  const std::string seal = simulation_seal(suffix, content);
  for (const std::string& line : mtz->history)
    if (line.starts_with(seal.substr(0, seal.size() - kSealDigits))) return line == seal;
  if (is_mtz) return true;
  const std::vector<std::string> lines = gemmi::split_str(content, '\n');
  return suffix == ".fasta" ? looks_like_simulated_fasta(lines) : looks_like_simulated_pdb(lines);
}

}  // namespace sixfold

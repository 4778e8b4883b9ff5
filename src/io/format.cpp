#include "format.hpp"

#include <array>

#include "input_file.hpp"
#include "rows.hpp"

namespace sixfold {
namespace io {
namespace {

Format cif_format(LineReader lines) {
  bool atoms = false;
  while (lines.next()) {
    std::string_view line = trim(lines.line());
    if (line.starts_with("loop_")) line = trim(line.substr(5));
    if (!line.starts_with('_')) continue;
    const std::string tag = upper(take_word(line));
    if (tag == "_REFLN.INDEX_H" || tag == "_REFLN_INDEX_H" || tag == "_DIFFRN_REFLN.INDEX_H")
      return Format::ReflectionCif;
    atoms = atoms || tag.starts_with("_ATOM_SITE.") || tag.starts_with("_ENTITY_POLY") ||
            tag == "_ATOM_SITE_FRACT_X" || tag.starts_with("_CHEM_COMP_ATOM.");
  }
  return atoms ? Format::ModelCif : Format::OtherCif;
}

/// A table's title or header may begin alike, so further words need a tag or a loop after them.
bool opens_cif_block(LineReader lines) {
  const std::string_view text = trim(lines.line());
  if (upper(text.substr(0, 5)) != "DATA_") return false;
  if (!contains(trim(text.substr(0, text.find('#'))), " ")) return true;
  return next_row(lines) && (trim(lines.line()).starts_with('_') || trim(lines.line()).starts_with("loop_"));
}

Format scalepack_format(LineReader lines) {
  if (!find_scalepack_header(lines)) return Format::Other;
  const auto first = split_words(lines.line().substr(0, 200));
  const bool one_number = leading_numbers(lines.line()) == 1;
  std::array<std::size_t, 2> numbers{};
  std::size_t last_words = 0;
  for (std::size_t& count : numbers) {
    if (next_row(lines)) count = leading_numbers(lines.line());
    last_words = split_words(lines.line().substr(0, 200)).size();
  }
  if (!one_number) return Format::Other;
  if (numbers[0] == 1 && (numbers[1] >= 6 || (first.size() == 1 && last_words >= 6)))
    return Format::Scalepack;
  if (first.size() > 1 && is_letter(first[1][0]) && numbers[0] == 9 && numbers[1] == 3)
    return Format::UnmergedScalepack;
  return Format::Other;
}

bool starts_like_fasta(LineReader lines) {
  while (lines.next()) {
    const std::string_view line = trim(lines.line());
    if (line[0] != '#' && line[0] != ';' && !line.starts_with("C;")) return line[0] == '>';
  }
  return false;
}

bool is_cns_statement(std::string_view line) {
  const std::string start = upper(trim(line).substr(0, 80));
  if (start.starts_with("NREF") || start.starts_with("DECL")) return contains(start, "=");
  if (!start.starts_with("INDE")) return false;
  const auto words = split_words(start);
  return words.size() > 4 && (parse<int>(words[1]) || words[1] == "=");
}

}  // namespace

Format detect_format(std::string_view content) {
  if (content.starts_with("MTZ ")) return Format::Mtz;
  if (const Format format = scalepack_format(LineReader(content)); format != Format::Other) return format;
  if (starts_like_fasta(LineReader(content))) return Format::Sequence;

  // Signatures may follow titles and comments, and a PDB file's atoms follow a header of any length.
  constexpr int enough_rows = 50;
  int numeric_rows = 0;
  bool pdb_header = false;
  for (LineReader lines(content); numeric_rows < enough_rows && lines.next();) {
    const std::string_view line = lines.line();
    const std::string_view text = trim(line);
    if (text[0] == '#') continue;
    if (is_digit(text[0]) || text[0] == '-') {
      if (!pdb_header) ++numeric_rows;
      continue;
    }
    if (opens_cif_block(lines)) return cif_format(lines);
    if (text.starts_with("!FORMAT=XDS_ASCII") || text.starts_with("!OUTPUT_FILE=INTEGRATE.HKL"))
      return Format::Xds;
    if (text.starts_with("CrystFEL reflection list")) return Format::Crystfel;
    if (text.starts_with("CrystFEL stream format")) return Format::CrystfelStream;
    if (line.starts_with("ATOM ") || line.starts_with("HETATM")) return Format::Pdb;
    if (is_cns_statement(line)) return Format::Cns;
    if (numeric_rows == 0 && (line.starts_with("SFAC ") || line.starts_with("LATT ")))
      return Format::ShelxInstructions;
    for (const char* record : {"HEADER ", "CRYST1 ", "REMARK ", "SEQRES ", "MODEL "})
      pdb_header = pdb_header || line.starts_with(record);
  }
  return Format::Other;
}

}  // namespace io

FileKind file_kind(const std::filesystem::path& path) {
  switch (io::detect_format(io::read_beginning(path).content())) {
    case io::Format::Pdb:
    case io::Format::ModelCif:
      return FileKind::Model;
    case io::Format::Sequence:
      return FileKind::Sequence;
    case io::Format::ShelxInstructions:
      return FileKind::Instructions;
    default:
      return FileKind::Reflections;
  }
}

}  // namespace sixfold

// The sequences in a FASTA or PIR file, or in a file of bare letters.
#include <utility>

#include <fmt/format.h>
#include <gemmi/pirfasta.hpp>
#include <gemmi/resinfo.hpp>
#include <gemmi/seqtools.hpp>

#include "format.hpp"
#include "model_parsers.hpp"
#include "text.hpp"

namespace sixfold {
namespace io {
namespace {

/// PIR has a line of description, which writers leave blank, or leave out.
bool starts_with_description(std::string_view text) {
  constexpr std::size_t longest_word = 30;
  const std::string_view line = trim(text.substr(0, text.find('\n')));
  const bool residues = line.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ-*") == std::string_view::npos;
  return !line.empty() && !(residues && (line.size() > longest_word || line.ends_with('*')));
}

/// Without the numbering, comments and gaps that sequences pasted from databases and alignments have.
std::string as_fasta(const InputFile& file) {
  std::string text;
  bool pir = false;
  bool description_follows = false;
  bool ended = false;
  for (LineReader lines(file.content()); lines.next();) {
    std::string_view line = trim(lines.line());
    if (line.starts_with('>')) {
      text += ">\n";
      pir = gemmi::is_pir_format(std::string(line) + " ");
      description_follows = pir && starts_with_description(lines.rest());
      ended = false;
      continue;
    }
    if (std::exchange(description_follows, false) || ended || line.starts_with("C;") ||
        line.starts_with("R;"))
      continue;
    line = line.substr(0, line.find_first_of(";#"));
    // In PIR, annotations may follow the asterisk.
    ended = pir && contains(line, '*');
    if (ended) line = line.substr(0, line.find('*'));
    if (text.empty()) text = ">\n";
    bool in_brackets = false;
    for (const char c : line) {
      in_brackets = c == '(' || (in_brackets && c != ')');
      if (is_letter(c) || c == '(' || c == ')' || (in_brackets && is_digit(c)))
        text += c;
      else if (c == ':' || c == '/' || c == '*')  // The end of a chain.
        text += "\n>\n";
      else if (!is_blank(c) && !is_digit(c) && c != '-' && c != '.')
        file.fail_at(lines.number(), fmt::format("'{}' is not a residue's letter; give a FASTA or PIR file",
                                                 printable({&c, 1})));
    }
    text += '\n';
  }
  return text;
}

Sequence chain_of(const std::string& letters) {
  constexpr double average_amino_acid = 128;  // Before it loses a water to the chain.
  constexpr double average_nucleotide = 335;
  const bool nucleic = letters.find_first_not_of("ACGTUN") == std::string::npos &&
                       2 * std::ranges::count(letters, 'N') < std::ssize(letters) &&
                       letters.find_first_of("CGTU") != std::string::npos;
  const auto kind = !nucleic                 ? gemmi::ResidueKind::AA
                    : contains(letters, "U") ? gemmi::ResidueKind::RNA
                                             : gemmi::ResidueKind::DNA;
  Sequence chain;
  double mass = gemmi::h2o_weight();
  for (std::size_t i = 0; i < letters.size(); ++i) {
    std::string name;
    if (letters[i] == '(') {
      const std::size_t end = letters.find(')', i);
      name = letters.substr(i + 1, end - i - 1);
      i = std::min(end, letters.size());
    } else if (const char* expanded = gemmi::expand_one_letter(letters[i], kind)) {
      name = expanded;
    }
    const gemmi::ResidueInfo& info = gemmi::find_tabulated_residue(name);
    const bool known = info.found() && info.weight > 50 && name != "UNK";
    mass += (known ? info.weight : nucleic ? average_nucleotide : average_amino_acid) - gemmi::h2o_weight();
    chain.residues.push_back(known ? name : "");
  }
  (nucleic ? chain.mass.nucleic_acid : chain.mass.protein) = mass;
  return chain;
}

}  // namespace

std::vector<Sequence> parse_sequences(const InputFile& file) {
  if (const Format format = detect_format(file.content());
      format != Format::Sequence && format != Format::Other)
    file.fail("is not a sequence; give --sequence a FASTA or PIR file");
  const std::string fasta = upper(as_fasta(file));
  std::vector<Sequence> chains;
  if (!fasta.empty())
    for (const gemmi::FastaSeq& chain :
         call_gemmi([&] { return gemmi::read_pir_or_fasta(fasta); },
                    [&](std::string_view why) { file.fail(printable(why) + " in the sequence"); }))
      if (!chain.seq.empty()) chains.push_back(chain_of(chain.seq));
  if (chains.empty()) file.fail("holds no sequence; give a FASTA or PIR file");
  return chains;
}

}  // namespace io

std::vector<Sequence> read_sequences(const std::filesystem::path& path, const MemoryFiles& memory) {
  return io::parse_sequences(io::InputFile(path, FileKind::Sequence, memory));
}

}  // namespace sixfold

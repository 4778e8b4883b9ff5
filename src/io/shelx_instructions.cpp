// CELL, LATT, SYMM and HKLF from a SHELX .ins or .res file.
#include <cstdlib>

#include "raw_data.hpp"
#include "text.hpp"

namespace sixfold::io {
namespace {

/// LATT n: 1 to 7 stand for P, I, R, F, A, B and C, and a positive n adds a centre of inversion.
std::vector<gemmi::Op> all_operators(std::vector<gemmi::Op> listed, int latt) {
  if (latt == 0 || latt < -7 || latt > 7 || listed.size() > 192) return {};
  listed.push_back(gemmi::Op::identity());
  gemmi::Op inversion = gemmi::Op::identity();
  inversion.rot = inversion.negated_rot();
  std::vector<gemmi::Op> all;
  for (const gemmi::Op::Tran& shift : gemmi::centring_vectors("PIRFABC"[std::abs(latt) - 1]))
    for (const gemmi::Op& op : listed) {
      all.push_back(op.translated(shift));
      if (latt > 0) all.push_back(inversion.combine(op).translated(shift));
    }
  return all;
}

/// HKLF n scale r11 … r33
void read_hklf(std::string_view arguments, ShelxInstructions& instructions) {
  const auto words = split_words(arguments);
  if (words.empty()) return;
  instructions.hklf = parse<int>(words[0]).value_or(0);
  if (words.size() < 11) return;
  gemmi::Mat33 matrix;
  for (int i = 0; i < 9; ++i) matrix[i / 3][i % 3] = parse<double>(words[i + 2]).value_or(NAN);
  if (!matrix.is_identity()) instructions.index_matrix = matrix;
}

}  // namespace

ShelxInstructions parse_shelx_instructions(std::string_view text) {
  ShelxInstructions instructions;
  std::optional<int> latt;
  std::vector<gemmi::Op> listed;
  bool readable = true;
  for (LineReader lines(text); lines.next();) {
    const auto instruction = [&] { return trim(lines.line().substr(0, lines.line().find('!'))); };
    std::string line(instruction());
    const std::string keyword = upper(line.substr(0, line.find_first_of(" \t")));
    while (keyword != "REM" && keyword != "TITL" && line.ends_with('=') && lines.next())
      line.replace(line.size() - 1, 1, " ").append(instruction());
    std::string_view arguments = std::string_view(line).substr(std::min(keyword.size(), line.size()));
    if (keyword == "CELL") {
      const auto wavelength = parse<double>(take_word(arguments));
      if (const auto cell = take_cell(arguments)) {
        instructions.crystal.cell = cell;
        instructions.wavelength = wavelength.value_or(0);
      }
    } else if (keyword == "LATT") {
      latt = parse<int>(take_word(arguments)).value_or(0);
    } else if (keyword == "SYMM") {
      const auto op = parse_operator(arguments);
      readable = readable && op;
      if (op) listed.push_back(*op);
    } else if (keyword == "HKLF") {
      read_hklf(arguments, instructions);
      break;
    }
  }
  if (readable && (latt || !listed.empty()))
    instructions.crystal.operators = all_operators(listed, latt.value_or(1));
  return instructions;
}

}  // namespace sixfold::io

// PDB files. gemmi parses them, from lines that are checked and completed here.
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include <fmt/format.h>
#include <gemmi/calculate.hpp>
#include <gemmi/modify.hpp>
#include <gemmi/pdb.hpp>
#include <gemmi/resinfo.hpp>

#include "line_stream.hpp"
#include "model_parsers.hpp"
#include "pdb_names.hpp"
#include "sixfold/core/descriptions.hpp"
#include "sixfold/io/limits.hpp"
#include "text.hpp"

namespace sixfold::io {
namespace {

bool is_atom(std::string_view line) { return line.starts_with("ATOM") || line.starts_with("HETATM"); }
bool is_end(std::string_view line) { return line == "END" || line.starts_with("END "); }
bool is_element(std::string_view symbol) { return gemmi::Element(std::string(symbol)) != gemmi::El::X; }

std::string_view chain_of(std::string_view line) { return trim(field(line, 20, 2)); }

/// An atom's record that is indented, or that follows another where files were joined without a line break.
bool hides_an_atom(std::string_view line) {
  if (line.size() <= 54 || line.starts_with("REMARK")) return false;
  const std::size_t at = std::min(line.find("ATOM  ", 1), line.find("HETATM", 1));
  return at != std::string_view::npos && parse<double>(field(line.substr(at), 30, 8)) &&
         parse<double>(field(line.substr(at), 46, 8));
}

void keep_description(std::string_view line, std::map<std::string, std::string>& descriptions) {
  const std::string_view record = line.substr(0, 6);
  if (record == "COMPND" || record == "SOURCE")
    descriptions[molecule_key(record)].append(line) += '\n';
  else if (record == "HETNAM" || record == "HETSYN")
    descriptions[residue_key(record, trim(field(line, 11, 3)))].append(line) += '\n';
}

struct Survey {
  bool left_justified = false;  ///< Atom names start in column 13 whatever their element.
  bool two_letter_chains = false;
  std::set<std::string_view> chains;
};

/// Checks the limits too.
Survey survey(const InputFile& file) {
  std::size_t atoms = 0;
  std::size_t models = 0;
  Survey found;
  for (LineReader lines(file.content()); lines.next();) {
    const std::string_view line = lines.line();
    if ((line.starts_with("MODEL") || is_end(line)) && ++models > 2 * limits::max_models)
      file.fail_at(lines.number(), fmt::format("more than the limit of {} models", limits::max_models));
    if (hides_an_atom(line))
      file.fail_at(
          lines.number(),
          "an atom's record does not start its line; remove what stands before it, or add a line break");
    if (!is_atom(line)) continue;
    if (++atoms > limits::max_atoms)
      file.fail_at(lines.number(), fmt::format("more than the limit of {} atoms", limits::max_atoms));
    const std::string_view name = field(line, 12, 4);
    found.chains.insert(trim(field(line, 21 + column_shift(line), 1)));
    found.two_letter_chains = found.two_letter_chains || shows_two_letter_chain(line);
    found.left_justified = found.left_justified || name == "N   " || name == "C   " || name == "O   " ||
                           name == "P   " || name == "C1  ";
  }
  return found;
}

/// By convention the element is right-justified in columns 13 and 14, but many programs start there.
std::string infer_element(std::string_view name_field, std::string_view residue, bool left_justified) {
  std::string letters = upper(name_field);
  letters.erase(letters.begin(), std::ranges::find_if(letters, is_letter));
  if (letters.empty()) return "X";
  std::string one = letters.substr(0, 1);
  std::string two = letters.substr(0, 2);
  if (two.size() < 2 || !is_letter(two[1]) || !is_element(two)) return one;
  const gemmi::ResidueInfo info = gemmi::find_tabulated_residue(std::string(residue));
  const bool ion =
      residue.starts_with(two) && trim(letters).size() == 2 && (residue.size() == 2 || is_digit(residue[2]));
  if (ion || (two == "SE" && info.is_amino_acid()) || !is_element(one)) return two;
  if (info.is_standard() || !is_letter(name_field[0])) return one;
  if (one == "H" && name_field[3] != ' ') return one;
  if (!left_justified && !info.is_amino_acid()) return two;
  return contains("CL BR FE SE CU", two) ? two : one;
}

class PdbParser {
 public:
  explicit PdbParser(const InputFile& file) : file_(file), lines_(file.content()), survey_(survey(file)) {}

  bool at_end() const { return trim(lines_.rest()).empty(); }
  std::size_t renamed_chains() const { return renamed_chains_; }
  std::size_t shifted_lines() const { return shifted_lines_; }
  std::size_t inferred_elements() const { return inferred_elements_; }

  /// Reads up to the next END.
  gemmi::Structure read_part() {
    forget_chains();
    std::map<std::string, std::string> descriptions;
    LineStream stream([&](std::string& line) {
      while (lines_.next() && !is_end(lines_.line())) {
        line = lines_.line();
        if (is_atom(line)) {
          mend_atom(line);
        } else if (line.starts_with("ANISOU")) {
          // It repeats its atom's names, and gemmi reads only its numbers.
          if (!shifted_names_.empty() && field(line, 6, shifted_names_.size()) == shifted_names_)
            line.erase(6, shifted_names_.size() - names_width);
        } else if (line.starts_with("DBREF")) {
          line.resize(80, ' ');  // gemmi would take the line's end for an insertion code.
        } else if (line.starts_with("CRYST1")) {
          line.resize(std::min(line.size(), line.find_first_of("#!")));
        } else if (line.starts_with("TER")) {
          after_ter_ = true;
        } else if (line.starts_with("MODEL")) {
          line = fmt::format("MODEL {:8}", ++models_);  // Joined files repeat their numbers.
          forget_chains();
        }
        if (is_atom(line) || is_needed(line)) return true;
        keep_description(line, descriptions);
      }
      return false;
    });
    gemmi::Structure part =
        call_gemmi([&] { return gemmi::read_pdb_from_stream(stream, file_.name(), {}); },
                   [&](std::string_view why) {
                     // gemmi's own count of lines leaves out those that it was not shown.
                     if (why.starts_with("Problem in line")) why.remove_prefix(why.find(':') + 1);
                     file_.fail_at(lines_.number(), printable(why, 150) + "; mend the line");
                   });
    aliases_.restore(part);
    part.info.merge(descriptions);
    return part;
  }

 private:
  static constexpr std::size_t names_width = 20;  ///< From the serial number to the residue's.

  /// A fault in a record that plays no part must not stop a job.
  static bool is_needed(std::string_view line) {
    for (const char* record :
         {"ANISOU", "TER",    "MODEL",  "ENDMDL", "CRYST1", "SCALE",  "MTRIX", "SEQRES", "MODRES", "HEADER",
          "TITLE",  "EXPDTA", "REMARK", "LINK",   "SSBOND", "CISPEP", "HELIX", "SHEET",  "DBREF",  "CONECT"})
      if (line.starts_with(record)) return true;
    return false;
  }

  void forget_chains() {
    residues_.clear();
    renamed_to_ = 0;
    names_tried_ = 0;
  }

  /// A chain that starts again after TER is another molecule, which gemmi would pour into the first.
  void rename_repeated_chain(std::string& line) {
    constexpr std::string_view names = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
    // mmCIF has no segments, so those of an unnamed chain need names of their own.
    const std::string segment = chain_of(line).empty() ? "" : line.substr(72, 4);
    const bool seen = line.starts_with("ATOM") && !residues_.insert(line.substr(20, 7) + segment).second;
    if (std::exchange(after_ter_, false) && line.starts_with("ATOM")) {
      renamed_from_ = chain_of(line);
      renamed_to_ = 0;
      for (; seen && renamed_to_ == 0 && names_tried_ < names.size(); ++names_tried_)
        if (!survey_.chains.contains(names.substr(names_tried_, 1))) renamed_to_ = names[names_tried_];
      if (renamed_to_ != 0) ++renamed_chains_;
    }
    if (renamed_to_ != 0 && chain_of(line) == renamed_from_) line.replace(20, 2, {' ', renamed_to_});
  }

  void check_number(std::string_view line, std::size_t start, std::size_t width, const char* what) const {
    const auto value = parse<double>(field(line, start, width));
    if (!value || !std::isfinite(*value))
      file_.fail_at(lines_.number(),
                    fmt::format("the {} in columns {}-{} is '{}', not a number; mend or delete the atom",
                                what, start + 1, start + width, printable(field(line, start, width))));
  }

  LongNames take_long_names(std::string& line) {
    shifted_names_.clear();
    if (const std::size_t shift = column_shift(line); shift > 0) {
      shifted_names_ = line.substr(6, names_width + shift);
      const std::optional<LongNames> names = remove_shift(line, shift);
      if (!names)
        file_.fail_at(lines_.number(), "the atom's fields are not in their columns; mend or delete it");
      ++shifted_lines_;
      return *names;
    }
    if (survey_.two_letter_chains || line.size() < 22 || line[20] == ' ') return {};
    LongNames names{.residue = std::string(trim(field(line, 17, 4)))};
    line[20] = ' ';
    return names;
  }

  void mend_atom(std::string& line) {
    const LongNames names = take_long_names(line);
    complete_atom(line, names.residue);
    if (!aliases_.write(names, line))
      file_.fail_at(lines_.number(), "too many names overflow their columns; give the model as mmCIF");
    rename_repeated_chain(line);
  }

  void complete_atom(std::string& line, std::string_view long_residue) {
    const bool cut_short = !lines_.terminated() && line.size() < std::min<std::size_t>(66, last_atom_length_);
    if (line.size() < 54 || cut_short)
      file_.fail_at(lines_.number(), "the atom's record is cut short; the file is truncated or damaged");
    last_atom_length_ = line.size();
    line.resize(80, ' ');
    for (const std::size_t start : {30, 38, 46}) check_number(line, start, 8, "coordinate");
    if (trim(field(line, 54, 6)).empty()) line.replace(54, 6, "  1.00");
    if (trim(field(line, 60, 6)).empty()) line.replace(60, 6, " 20.00");
    check_number(line, 54, 6, "occupancy");
    check_number(line, 60, 6, "B factor");

    // Old entries have their code and a line number in columns 73 to 80.
    const bool charge =
        (is_digit(line[78]) && contains("+-", line[79])) || (is_digit(line[79]) && contains("+-", line[78]));
    if (!charge) line.replace(78, 2, "  ");
    const std::string_view symbol = trim(field(line, 76, 2));
    if (symbol == "X" || (!symbol.empty() && std::ranges::all_of(symbol, is_letter) && is_element(symbol)))
      return;
    const std::string_view residue = long_residue.empty() ? trim(field(line, 17, 3)) : long_residue;
    line.replace(76, 2,
                 fmt::format("{:>2}", infer_element(field(line, 12, 4), residue, survey_.left_justified)));
    ++inferred_elements_;
  }

  const InputFile& file_;
  LineReader lines_;
  Survey survey_;
  int models_ = 0;
  std::set<std::string> residues_;  ///< Of this MODEL's polymers: chain, number and segment.
  bool after_ter_ = false;
  std::string renamed_from_;
  char renamed_to_ = 0;
  std::size_t names_tried_ = 0;
  std::size_t renamed_chains_ = 0;
  std::size_t last_atom_length_ = 0;
  std::size_t inferred_elements_ = 0;
  NameAliases aliases_;
  std::string shifted_names_;  ///< Of the last atom, if its line was shifted.
  std::size_t shifted_lines_ = 0;
};

/// Some programs end each frame of an ensemble with END. Such frames lie on top of each other.
bool is_another_frame(const gemmi::Model& first, const gemmi::Model& next) {
  if (first.chains.size() != next.chains.size() || first.chains.empty()) return false;
  return first.chains[0].residues.size() == next.chains[0].residues.size() &&
         centroid(first.chains[0]).dist(centroid(next.chains[0])) < 2;
}

void rename_taken_chains(const gemmi::Model& model, gemmi::Structure& part) {
  std::set<std::string> earlier;
  for (const gemmi::Chain& chain : model.chains) earlier.insert(chain.name);
  std::set<std::string> taken = earlier;
  for (const gemmi::Chain& chain : part.models[0].chains) taken.insert(chain.name);
  std::size_t serial = 0;
  for (const gemmi::Chain& chain : part.models[0].chains) {
    if (!earlier.contains(chain.name)) continue;
    const std::string given = chain.name;
    std::string fresh = given;
    for (; taken.contains(fresh); ++serial)
      fresh = static_cast<char>('A' + serial % 26) + (serial < 26 ? "" : std::to_string(serial / 26));
    if (gemmi::Entity* entity = part.get_entity(given)) entity->name = fresh;
    gemmi::rename_chain(part, given, fresh);
  }
}

void join(gemmi::Structure& whole, gemmi::Structure& part) {
  if (!whole.cell.is_crystal()) {
    whole.cell = part.cell;
    whole.spacegroup_hm = part.spacegroup_hm;
  }
  if (is_another_frame(whole.models[0], part.models[0])) {
    for (gemmi::Model& model : part.models) whole.models.push_back(std::move(model));
    whole.renumber_models();
    return;
  }
  rename_taken_chains(whole.models[0], part);
  // Beside an ensemble, a further molecule joins its first member.
  for (std::size_t i = 0; i < std::min(whole.models.size(), part.models.size()); ++i)
    gemmi::vector_move_extend(whole.models[i].chains, std::move(part.models[i].chains));
  for (gemmi::CisPep& peptide : part.cispeps)
    if (peptide.model_num == part.models[0].num) peptide.model_num = whole.models[0].num;
  for (const auto& entry : part.info)
    if (entry.first.starts_with(kAboutResidue)) whole.info.insert(entry);
  gemmi::vector_move_extend(whole.entities, std::move(part.entities));
  gemmi::vector_move_extend(whole.connections, std::move(part.connections));
  gemmi::vector_move_extend(whole.cispeps, std::move(part.cispeps));
  gemmi::vector_move_extend(whole.helices, std::move(part.helices));
  gemmi::vector_move_extend(whole.sheets, std::move(part.sheets));
  gemmi::vector_move_extend(whole.mod_residues, std::move(part.mod_residues));
}

/// gemmi named them after chains that may since have been renamed. A SEQRES finds its chain again by name.
void forget_subchains(gemmi::Structure& structure) {
  for (gemmi::Entity& entity : structure.entities) entity.subchains.clear();
  for (gemmi::Model& model : structure.models)
    for (gemmi::Chain& chain : model.chains)
      for (gemmi::Residue& residue : chain.residues) residue.subchain.clear();
}

}  // namespace

gemmi::Structure parse_pdb(const InputFile& file, ModelFile& result) {
  PdbParser parser(file);
  gemmi::Structure whole = parser.read_part();
  std::size_t parts = 1;
  while (!parser.at_end()) {
    gemmi::Structure part = parser.read_part();
    if (gemmi::count_atom_sites(part) == 0) continue;
    if (++parts > limits::max_models || whole.models[0].chains.size() > limits::max_joined_chains)
      file.fail(fmt::format("joins more than the limit of {} files or {} chains; give it as one mmCIF file",
                            limits::max_models, limits::max_joined_chains));
    join(whole, part);
  }
  forget_subchains(whole);
  if (parts > 1)
    result.notes.push_back(
        fmt::format("{} is {} files joined, with END between; all are read.", file.name(), parts));
  if (parser.renamed_chains() > 0)
    result.notes.push_back(
        fmt::format("{}: {} chains that repeat the name and numbers of another are renamed.", file.name(),
                    parser.renamed_chains()));
  if (parser.shifted_lines() > 0)
    result.notes.push_back(
        fmt::format("{}: {} lines that an over-long name shifts are read as if they fitted.", file.name(),
                    parser.shifted_lines()));
  if (parser.inferred_elements() > 0)
    result.notes.push_back(fmt::format("{}: the elements of {} atoms are inferred from their names.",
                                       file.name(), parser.inferred_elements()));
  return whole;
}

}  // namespace sixfold::io

#include "pdb_names.hpp"

#include <fmt/format.h>
#include <gemmi/resinfo.hpp>

#include "model_parsers.hpp"
#include "text.hpp"

namespace sixfold::io {
namespace {

constexpr std::string_view base_36 = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";

/// Residue numbers from 10000 on, as gemmi reads them in four columns.
std::string hybrid_36(int number) {
  std::string text(4, ' ');
  number += 10 * 36 * 36 * 36 - 10000;
  for (std::size_t i = 4; i-- > 0; number /= 36) text[i] = base_36[number % 36];
  return text;
}

/// Erases what a word that covers column `end − 1` has beyond it, if `shift` can account for that.
std::string cut_overflow(std::string& line, std::size_t end, std::size_t& shift) {
  const std::size_t excess = line.find(' ', end - 1) - end;
  if (line[end - 1] == ' ' || excess > shift) return {};
  std::string overflow = line.substr(end, excess);
  line.erase(end, excess);
  shift -= excess;
  return overflow;
}

bool write_alias(std::map<std::string, std::string>& aliases, const std::string& name, std::size_t start,
                 std::size_t width, std::string& line) {
  if (name.empty()) return true;
  if (!aliases.contains(name)) {
    std::string alias = "~";
    std::size_t index = aliases.size();
    for (; alias.size() < width; index /= base_36.size()) alias += base_36[index % base_36.size()];
    if (index > 0) return false;
    aliases[name] = alias;
  }
  line.replace(start, width, aliases[name]);
  return true;
}

void restore_name(const std::map<std::string, std::string>& aliases, std::string& name) {
  if (!name.starts_with('~')) return;
  const auto found = std::ranges::find_if(aliases, [&](const auto& entry) { return entry.second == name; });
  if (found != aliases.end()) name = found->first;
}

}  // namespace

std::size_t column_shift(std::string_view line) {
  constexpr std::size_t widest_shift = 20;
  const auto decimals_at = [&](std::size_t point) {
    return line[point] == '.' && std::ranges::all_of(line.substr(point + 1, 3), is_digit);
  };
  for (std::size_t shift = 0; shift <= widest_shift && 54 + shift <= line.size(); ++shift)
    if (decimals_at(34 + shift) && decimals_at(42 + shift) && decimals_at(50 + shift)) return shift;
  return 0;
}

std::optional<LongNames> remove_shift(std::string& line, std::size_t shift) {
  LongNames names;
  cut_overflow(line, 11, shift);
  if (const std::string rest = cut_overflow(line, 16, shift); !rest.empty())
    names.atom = std::string(trim(field(line, 12, 4))) + rest;

  // What is left of the shift lies in the residue's name, the chain's, or the number.
  std::string text = line.substr(17, 5 + shift);
  std::string number = line.substr(22 + shift, 4);
  if (shift == 1 && line[20] == ' ' && !is_digit(line[21]) && is_digit(line[22]) && is_digit(line[23])) {
    const auto value = parse<int>(field(line, 22, 5));
    if (!value || *value < 10000) return std::nullopt;
    number = hybrid_36(*value);
    text.pop_back();
  }
  const std::vector<std::string_view> words = split_words(text);
  if (words.empty() || words.size() > 2) return std::nullopt;
  std::string_view residue = words[0];
  std::string_view chain = words.size() == 2 ? words[1] : "";
  if (words.size() == 1 && text.back() != ' ' && residue.size() > 1) {
    chain = residue.substr(residue.size() - 1);
    residue.remove_suffix(1);
  }
  if (residue.size() > 3) names.residue = residue;
  if (chain.size() > 1) names.chain = chain;
  line.replace(17, 9 + shift, fmt::format("{:>3.3} {:1.1}{}", residue, chain, number));
  return names;
}

bool shows_two_letter_chain(std::string_view line) {
  if (line.size() < 22 || line[20] == ' ' || column_shift(line) > 0) return false;
  if (line[17] == ' ') return true;
  if (!standard_residue_name(field(line, 17, 4)).empty()) return false;
  // Force fields have further variants of the residues that can be modified or charged.
  const std::string name(field(line, 17, 3));
  const gemmi::ResidueInfo& info = gemmi::find_tabulated_residue(name);
  if (info.is_amino_acid()) return contains("ALA GLY ILE LEU PHE VAL UNK", name);
  return info.found() && line[21] != ' ';
}

bool NameAliases::write(const LongNames& names, std::string& line) {
  return write_alias(atoms_, names.atom, 12, 4, line) && write_alias(residues_, names.residue, 17, 3, line) &&
         write_alias(chains_, names.chain, 20, 2, line);
}

void NameAliases::restore(gemmi::Structure& structure) const {
  for (gemmi::Model& model : structure.models)
    for (gemmi::Chain& chain : model.chains) {
      restore_name(chains_, chain.name);
      for (gemmi::Residue& residue : chain.residues) {
        restore_name(residues_, residue.name);
        for (gemmi::Atom& atom : residue.atoms) restore_name(atoms_, atom.name);
      }
    }
}

}  // namespace sixfold::io

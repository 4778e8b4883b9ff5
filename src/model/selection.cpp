#include "sixfold/model/selection.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "preparation.hpp"
#include "sixfold/core/errors.hpp"

namespace sixfold {
namespace {

bool holds(const ResidueRange& range, const gemmi::Residue& residue) {
  return residue.seqid.num.value >= range.first && residue.seqid.num.value <= range.last;
}

std::string text_of(const ResidueRange& range) {
  if (range.first == range.last) return std::to_string(range.first);
  return fmt::format("{}-{}", range.first, range.last == INT_MAX ? "" : std::to_string(range.last));
}

/// Like "A 1-129, B 5-60", by the polymer where a chain has one.
std::string list_chains(const gemmi::Model& model) {
  constexpr std::size_t kMostListed = 12;
  std::vector<std::string> chains;
  for (const gemmi::Chain& chain : model.chains) {
    const gemmi::ConstResidueSpan polymer = chain.get_polymer();
    if (polymer.empty() || chains.size() > kMostListed) continue;
    chains.push_back(
        chains.size() == kMostListed
            ? "…"
            : fmt::format("{} {}-{}", chain.name, polymer.front().seqid.str(), polymer.back().seqid.str()));
  }
  return chains.empty() ? "no polymer" : fmt::to_string(fmt::join(chains, ", "));
}

}  // namespace

gemmi::Structure select_part(gemmi::Structure structure, const Selection& selection) {
  const std::string present = list_chains(structure.models[0]);
  for (const std::string& name : selection.chains) {
    if (structure.models[0].find_chain(name) == nullptr)
      throw InputError(fmt::format("chain={}: there is no such chain; the file has {}", name, present));
  }
  for (gemmi::Model& model : structure.models) {
    std::erase_if(model.chains, [&](const gemmi::Chain& chain) {
      return !selection.chains.empty() && std::ranges::count(selection.chains, chain.name) == 0;
    });
    remove_residues(model, [&](const gemmi::Residue& residue) {
      return !selection.residues.empty() &&
             std::ranges::none_of(selection.residues,
                                  [&](const ResidueRange& r) { return holds(r, residue); });
    });
  }
  for (const ResidueRange& range : selection.residues) {
    auto sites = structure.models[0].all();
    if (std::none_of(sites.begin(), sites.end(),
                     [&](gemmi::CRA site) { return holds(range, *site.residue); }))
      throw InputError(
          fmt::format("residues={}: no residue has such a number; the file has {}", text_of(range), present));
  }
  std::erase_if(structure.models, [](const gemmi::Model& model) { return model.chains.empty(); });
  return structure;
}

std::string setting_of(const Selection& selection) {
  std::vector<std::string> ranges;
  std::ranges::transform(selection.residues, std::back_inserter(ranges), text_of);
  std::vector<std::string> settings;
  if (!selection.chains.empty())
    settings.push_back(fmt::format("chain={}", fmt::join(selection.chains, "+")));
  if (!ranges.empty()) settings.push_back(fmt::format("residues={}", fmt::join(ranges, "+")));
  return fmt::to_string(fmt::join(settings, ","));
}

}  // namespace sixfold

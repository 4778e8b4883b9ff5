// Makes the bodies that a file and the sequences give, and says what was done.
#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "../preparation.hpp"
#include "../records.hpp"
#include "prune_chain.hpp"
#include "sixfold/core/descriptions.hpp"
#include "sixfold/model/search_model.hpp"

namespace sixfold {
namespace {

/// One MODEL, and which of its chains are used.
struct MatchedModel {
  gemmi::Model model;
  ChainMatches matches;
  std::vector<bool> used;
};

/// Links follow their residues' new numbers, and go if a residue has gone or changed.
void renumber_links(std::vector<gemmi::Connection>& links, const PrunedChain& pruned) {
  const auto follow = [&](gemmi::AtomAddress& address) {
    if (address.chain_name != pruned.chain.name) return true;
    const auto found = pruned.new_ids.find(address.res_id.seqid);
    if (found == pruned.new_ids.end() || found->second.name != address.res_id.name) return false;
    address.res_id = found->second;
    return true;
  };
  for (gemmi::Connection& link : std::exchange(links, {})) {
    if (follow(link.partner1) && follow(link.partner2)) links.push_back(std::move(link));
  }
}

/// The chain becomes an instance of the sequence, and no longer of its file's entity.
void set_entity(gemmi::Structure& structure, gemmi::Chain& chain, const Sequence& sequence) {
  gemmi::Entity entity("");
  entity.entity_type = gemmi::EntityType::Polymer;
  entity.subchains = {chain.residues.front().subchain};
  for (const std::string& name : sequence.residues)
    entity.full_sequence.push_back(!name.empty() ? name : sequence.is_nucleic_acid() ? "N" : "UNK");
  for (gemmi::Residue& residue : chain.residues) {
    residue.subchain = entity.subchains[0];
    if (residue.label_seq) entity.full_sequence[*residue.label_seq - 1] = residue.name;
  }
  structure.entities.insert(structure.entities.begin(), std::move(entity));
}

/// Only what still holds when residues are renamed and renumbered.
gemmi::Structure pruned_header(const gemmi::Structure& source) {
  gemmi::Structure header;
  header.name = source.name;
  header.input_format = source.input_format;
  header.shortened_ccd_codes = source.shortened_ccd_codes;
  header.entities = source.entities;
  header.connections = source.connections;
  std::ranges::copy_if(source.info, std::inserter(header.info, header.info.end()),
                       [](const auto& entry) { return entry.first.starts_with(kAboutResidue); });
  return header;
}

class Pruner {
 public:
  Pruner(const Body& body, std::span<const Sequence> sequences) : body_(body), sequences_(sequences) {
    ChainMatcher matcher(sequences);
    for (gemmi::Model model : all_members(body).models) {
      model.merge_chain_parts();
      ChainMatches matches = matcher.match(model);
      models_.push_back({std::move(model), std::move(matches)});
    }
  }

  const ChainMatches& matches() const { return models_[0].matches; }

  /// Returns whether any chain is left out.
  bool choose(ChainChoice choice) {
    for (MatchedModel& one : models_) {
      one.used.assign(one.matches.size(), true);
      if (choice == ChainChoice::All) continue;
      const bool like_first =
          &one != models_.data() && std::ranges::equal(one.model.chains, models_[0].model.chains, {},
                                                       &gemmi::Chain::name, &gemmi::Chain::name);
      one.used = like_first ? models_[0].used : choose_one_set(one.model, one.matches);
    }
    return std::ranges::count(models_[0].used, false) > 0;
  }

  PreparedModel prune(bool keep_domains, std::vector<std::string>& remarks) const;
  /// Says which chains are left out, and why.
  void describe_choice(std::vector<std::string>& remarks) const;

 private:
  gemmi::Model pruned_model(const MatchedModel& one, bool keep_domains, gemmi::Structure* header,
                            std::vector<std::string>* remarks) const;
  std::string describe(const gemmi::Chain& chain, const ChainMatch& match, const PrunedChain& pruned) const;
  std::shared_ptr<const gemmi::Structure> chains_in_use() const;
  Mass mass_stood_for(const gemmi::Model& pruned) const;

  const Body& body_;
  std::span<const Sequence> sequences_;
  std::vector<MatchedModel> models_;
};

std::string Pruner::describe(const gemmi::Chain& chain, const ChainMatch& match,
                             const PrunedChain& pruned) const {
  return fmt::format(
      "chain {} is {:.0f}% identical to residues {}-{} of {}; residues deleted: {}; side chains cut back: {}",
      chain.name, 100 * match.alignment.identity(), match.first + 1, match.last + 1,
      sequences_.size() == 1 ? "the sequence" : fmt::format("sequence {}", match.sequence + 1),
      match.alignment.residues.size() - pruned.chain.residues.size(), pruned.cut_back);
}

gemmi::Model Pruner::pruned_model(const MatchedModel& one, bool keep_domains, gemmi::Structure* header,
                                  std::vector<std::string>* remarks) const {
  gemmi::Model model(one.model.num);
  for (std::size_t c = 0; c < one.matches.size(); ++c) {
    if (!one.used[c]) continue;
    const gemmi::Chain& chain = one.model.chains[c];
    const std::optional<ChainMatch>& match = one.matches[c];
    if (!match) {
      model.chains.push_back(chain);
      if (remarks != nullptr)
        remarks->push_back(fmt::format("chain {} matches no sequence, and is kept as it is", chain.name));
      continue;
    }
    const Sequence& sequence = sequences_[match->sequence];
    PrunedChain pruned = prune_chain(chain, match->alignment, sequence, keep_domains);
    if (pruned.chain.residues.empty()) pruned.chain = chain;
    if (header != nullptr && !pruned.new_ids.empty()) {
      renumber_links(header->connections, pruned);
      set_entity(*header, pruned.chain, sequence);
      remarks->push_back(describe(chain, *match, pruned));
    }
    model.chains.push_back(std::move(pruned.chain));
  }
  return model;
}

std::shared_ptr<const gemmi::Structure> Pruner::chains_in_use() const {
  const MatchedModel& first = models_[0];
  if (std::ranges::count(first.used, false) == 0) return body_.atoms;
  auto structure = std::make_shared<gemmi::Structure>(molecule_header(*body_.atoms));
  // What it says of the molecule names the chains that have gone.
  std::erase_if(structure->info, [](const auto& entry) { return entry.first.starts_with(kAboutMolecule); });
  gemmi::Model& model = structure->models.emplace_back(first.model.num);
  for (std::size_t c = 0; c < first.used.size(); ++c) {
    if (first.used[c]) model.chains.push_back(first.model.chains[c]);
  }
  return structure;
}

Mass Pruner::mass_stood_for(const gemmi::Model& pruned) const {
  const MatchedModel& first = models_[0];
  Mass mass;
  gemmi::Model unaligned = pruned;
  for (std::size_t c = 0; c < first.used.size(); ++c) {
    const std::optional<ChainMatch>& match = first.matches[c];
    if (!first.used[c] || !match) continue;
    const Sequence& sequence = sequences_[match->sequence];
    mass = mass + sequence.mass *
                      ((match->last - match->first + 1.0) / static_cast<double>(sequence.residues.size()));
    std::erase_if(unaligned.find_chain(first.model.chains[c].name)->residues,
                  [](const gemmi::Residue& residue) { return residue.label_seq.has_value(); });
  }
  return mass + mass_of(unaligned);
}

PreparedModel Pruner::prune(bool keep_domains, std::vector<std::string>& remarks) const {
  gemmi::Structure structure = pruned_header(*body_.atoms);
  for (const MatchedModel& one : models_) {
    const bool is_first = structure.models.empty();
    gemmi::Model model =
        pruned_model(one, keep_domains, is_first ? &structure : nullptr, is_first ? &remarks : nullptr);
    if (!model.chains.empty()) structure.models.push_back(std::move(model));
  }
  renumber_atoms(structure.models[0], structure.conect_map, 0, false);
  const Mass mass = mass_stood_for(structure.models[0]);
  PreparedModel prepared{derive_body(body_, std::move(structure))};
  prepared.body.unpruned = chains_in_use();
  stand_for(prepared.body, mass);
  double aligned = 0;
  double identical = 0;
  std::map<std::size_t, const ChainMatch*> first_of_sequence;
  for (std::size_t c = 0; c < matches().size(); ++c) {
    if (!models_[0].used[c] || !matches()[c]) continue;
    const ChainMatch& match = *matches()[c];
    aligned += match.alignment.aligned;
    identical += match.alignment.identical;
    prepared.evidence += match.evidence;
    // The pieces of a cleaved chain are one copy of it.
    if (cover_the_same(match, *first_of_sequence.emplace(match.sequence, &match).first->second))
      prepared.sequences.push_back(match.sequence);
  }
  prepared.identity = identical / aligned;
  return prepared;
}

void Pruner::describe_choice(std::vector<std::string>& remarks) const {
  const MatchedModel& first = models_[0];
  for (const bool matching : {true, false}) {
    std::vector<std::string> names;
    for (std::size_t c = 0; c < first.used.size(); ++c) {
      if (!first.used[c] && first.matches[c].has_value() == matching)
        names.push_back(first.model.chains[c].name);
    }
    if (names.empty()) continue;
    remarks.push_back(fmt::format("chains dropped {}: {}",
                                  matching ? "as repeats" : "for matching no sequence",
                                  fmt::join(names, ", ")));
  }
}

}  // namespace

std::vector<PreparedModel> prune_to_sequences(const Body& body, std::span<const Sequence> sequences,
                                              ChainChoice choice, std::vector<std::string>& notes) {
  if (sequences.empty()) return {{body}};
  Pruner pruner(body, sequences);
  if (std::ranges::none_of(pruner.matches(), &std::optional<ChainMatch>::has_value)) return {{body}};
  std::vector<std::string> remarks;
  const bool drops_chains = pruner.choose(choice);
  std::vector<PreparedModel> models{pruner.prune(false, remarks)};
  pruner.describe_choice(remarks);
  const auto loses_a_domain = [](const std::optional<ChainMatch>& match) {
    return match && has_unaligned_domain(match->alignment);
  };
  const auto is_beyond_doubt = [](const std::optional<ChainMatch>& match) {
    return match && match->evidence >= kEvidenceBeyondDoubt;
  };
  if (std::ranges::none_of(pruner.matches(), is_beyond_doubt)) {
    remarks.emplace_back("its likeness to the sequence may be by chance");
    models.push_back({.body = body, .is_whole_file = true});
  } else if (drops_chains || std::ranges::any_of(pruner.matches(), loses_a_domain)) {
    std::vector<std::string> unsaid;
    pruner.choose(ChainChoice::All);
    models.emplace_back(pruner.prune(true, unsaid)).is_whole_file = true;
  }
  if (models.size() > 1) remarks.emplace_back("the whole file stays a candidate");
  for (const std::string& remark : remarks) notes.push_back(fmt::format("{}: {}", body.model, remark));
  return models;
}

bool has_own_sequence(const Body& body) {
  return std::ranges::any_of(body.atoms->models[0].chains, [](const gemmi::Chain& chain) {
    return ChainProfile(chain).has_own_sequence();
  });
}

}  // namespace sixfold

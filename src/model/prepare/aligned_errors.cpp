// Domains from a PAE: groups of residues whose places the predictor is sure of, relative to each other.
#include "sixfold/model/aligned_errors.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include <fmt/format.h>

#include "../preparation.hpp"
#include "domains.hpp"
#include "sixfold/core/errors.hpp"
#include "sixfold/model/point_grid.hpp"

namespace sixfold {
namespace {

/// Two groups with a greater mean error between them, in Å, are separate domains.
constexpr double kLargestErrorInADomain = 5;

using Token = std::pair<std::string, int>;

/// A residue with a row for each atom is given its first. Nothing unless the tokens of the residues' chains
/// are those very residues.
std::optional<std::vector<std::size_t>> rows_by_token(const std::vector<Token>& tokens,
                                                      const std::vector<Token>& residues,
                                                      const std::set<Token>& ligands) {
  std::set<std::string> chains;
  for (const Token& residue : residues) chains.insert(residue.first);
  std::map<Token, std::size_t> row_of;
  for (std::size_t row = 0; row < tokens.size(); ++row) {
    if (chains.contains(tokens[row].first) && !ligands.contains(tokens[row]))
      row_of.emplace(tokens[row], row);
  }
  std::vector<std::size_t> rows;
  for (const Token& residue : residues) {
    if (const auto found = row_of.find(residue); found != row_of.end()) rows.push_back(found->second);
  }
  return rows.size() == residues.size() && rows.size() == row_of.size() ? std::optional(rows) : std::nullopt;
}

/// A node of the tree of average linkage.
struct Cluster {
  std::size_t size = 1;
  double error = 0;  ///< The mean between its two halves.
  std::array<std::size_t, 2> halves{};
};

/// By the chain of nearest neighbours. The leaves come first, and the root last.
std::vector<Cluster> link_by_mean_error(std::vector<float> errors, std::size_t count) {
  std::vector<Cluster> clusters(count);
  std::vector<std::size_t> cluster_of(count);
  std::iota(cluster_of.begin(), cluster_of.end(), 0);
  std::vector<std::size_t> open = cluster_of;
  std::vector<std::size_t> chain;
  while (open.size() > 1) {
    if (chain.empty()) chain.push_back(open.front());
    const std::size_t a = chain.back();
    std::size_t b = chain.size() > 1 ? chain[chain.size() - 2] : open[open.front() == a ? 1 : 0];
    for (const std::size_t other : open) {
      if (other != a && errors[a * count + other] < errors[a * count + b]) b = other;
    }
    if (chain.size() < 2 || b != chain[chain.size() - 2]) {
      chain.push_back(b);
      continue;
    }
    chain.resize(chain.size() - 2);
    const std::size_t size = clusters[cluster_of[a]].size + clusters[cluster_of[b]].size;
    const float share = static_cast<float>(clusters[cluster_of[b]].size) / static_cast<float>(size);
    clusters.push_back({size, errors[a * count + b], {cluster_of[a], cluster_of[b]}});
    cluster_of[a] = clusters.size() - 1;
    std::erase(open, b);
    for (const std::size_t other : open)
      errors[a * count + other] = errors[other * count + a] =
          std::lerp(errors[a * count + other], errors[b * count + other], share);
  }
  return clusters;
}

std::vector<std::size_t> leaves_of(const std::vector<Cluster>& clusters, std::size_t root) {
  std::vector<std::size_t> leaves;
  for (std::vector<std::size_t> pending{root}; !pending.empty();) {
    const std::size_t node = pending.back();
    pending.pop_back();
    if (clusters[node].size == 1) {
      leaves.push_back(node);
    } else {
      pending.insert(pending.end(), clusters[node].halves.begin(), clusters[node].halves.end());
    }
  }
  return leaves;
}

/// The loosest is divided first. A half too small to be a domain is shed.
std::vector<std::size_t> tight_clusters(const std::vector<Cluster>& clusters, std::size_t most) {
  std::vector<std::size_t> domains{clusters.size() - 1};
  while (!domains.empty() && domains.size() < most) {
    const auto loosest =
        std::ranges::max_element(domains, {}, [&](std::size_t n) { return clusters[n].error; });
    if (clusters[*loosest].error <= kLargestErrorInADomain) break;
    const std::array<std::size_t, 2> halves = clusters[*loosest].halves;
    domains.erase(loosest);
    std::ranges::copy_if(halves, std::back_inserter(domains),
                         [&](std::size_t half) { return clusters[half].size >= kLeastDomain; });
  }
  return domains;
}

}  // namespace

AlignedErrors match_to_residues(ErrorMatrix matrix, const gemmi::Structure& prediction) {
  AlignedErrors errors;
  std::vector<Token> residues;
  std::set<Token> ligands;
  for (gemmi::Chain chain : prediction.models[0].chains) {
    mend_entity_types(chain);
    for_polymer_residues(chain, [&](const gemmi::Residue& residue) {
      residues.emplace_back(chain.name, residue.seqid.num.value);
      errors.positions.push_back(central_atom(residue).pos);
    });
    for (const gemmi::Residue& residue : chain.residues) {
      if (!in_polymer(residue)) ligands.emplace(chain.name, residue.seqid.num.value);
    }
  }
  if (auto rows = rows_by_token(matrix.tokens, residues, ligands); rows && !residues.empty()) {
    errors.rows = std::move(*rows);
  } else if (matrix.size == residues.size()) {
    errors.rows.resize(matrix.size);
    std::iota(errors.rows.begin(), errors.rows.end(), 0);
  } else {
    throw InputError(
        fmt::format("the PAE has {} rows, and the model has {} residues", matrix.size, residues.size()));
  }
  errors.matrix = std::move(matrix);
  return errors;
}

std::vector<std::vector<std::size_t>> find_domains(const AlignedErrors& errors,
                                                   std::span<const gemmi::Vec3> residues, std::size_t most) {
  constexpr double kSearchRadius = 4;
  const std::size_t count = residues.size();
  if (count < 2 * kLeastDomain) return {};
  const PointGrid grid(errors.positions, kSearchRadius);
  std::vector<std::size_t> rows;
  for (const gemmi::Vec3& position : residues) rows.push_back(errors.rows[grid.nearest_anywhere(position)]);
  const auto error = [&](std::size_t a, std::size_t b) {
    return errors.matrix.values[rows[a] * errors.matrix.size + rows[b]];
  };
  std::vector<float> symmetric(count * count);
  for (std::size_t a = 0; a < count; ++a) {
    for (std::size_t b = 0; b < count; ++b) symmetric[a * count + b] = (error(a, b) + error(b, a)) / 2;
  }
  const std::vector<Cluster> clusters = link_by_mean_error(std::move(symmetric), count);
  std::vector<std::vector<std::size_t>> domains;
  for (const std::size_t root : tight_clusters(clusters, most)) domains.push_back(leaves_of(clusters, root));
  return domains;
}

}  // namespace sixfold

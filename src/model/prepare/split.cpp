// Divides a body into chains or domains.
#include <algorithm>
#include <map>
#include <unordered_map>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "../preparation.hpp"
#include "domains.hpp"
#include "sixfold/model/point_grid.hpp"

namespace sixfold {
namespace {

/// A shorter chain cannot be refined by itself, and goes with its neighbour as a ligand does.
constexpr std::ptrdiff_t kLeastChain = 4;
/// A chain that enters a domain for fewer residues than this stays with the one that it came from.
constexpr std::ptrdiff_t kLeastSegment = 10;
constexpr double kNeighbourhood = 8;

/// The part that each residue belongs to.
using Labels = std::unordered_map<const gemmi::Residue*, int>;

/// Gives each residue of `model` without a label that of the nearest labelled atom of `labelled`.
void label_by_nearness(const gemmi::Model& model, const gemmi::Model& labelled, Labels& labels) {
  std::vector<gemmi::Vec3> points;
  std::vector<int> label_of_point;
  for (const gemmi::const_CRA site : labelled.all()) {
    const auto found = labels.find(site.residue);
    if (found == labels.end()) continue;
    points.push_back(site.atom->pos);
    label_of_point.push_back(found->second);
  }
  const PointGrid grid(points, kNeighbourhood);
  for (const gemmi::Chain& chain : model.chains) {
    for (const gemmi::Residue& residue : chain.residues) {
      if (!labels.contains(&residue)) {
        labels[&residue] = label_of_point[grid.nearest_anywhere(central_atom(residue).pos)];
      }
    }
  }
}

/// Conformers follow the first member by residue name and number, and homologues by position.
void label_members(const std::vector<gemmi::Model>& members, Labels& labels) {
  std::map<ResidueKey, int> by_name;
  for (const gemmi::Chain& chain : members[0].chains) {
    for (const gemmi::Residue& residue : chain.residues)
      by_name[residue_key(chain, residue)] = labels.at(&residue);
  }
  for (const gemmi::Model& member : std::span(members).subspan(1)) {
    Labels named;
    for (const gemmi::Chain& chain : member.chains) {
      for (const gemmi::Residue& residue : chain.residues) {
        const auto found = by_name.find(residue_key(chain, residue));
        if (found != by_name.end()) named[&residue] = found->second;
      }
    }
    if (2 * named.size() >= by_name.size()) labels.merge(named);
    label_by_nearness(member, members[0], labels);
  }
}

/// Runs of polymer residues with one label.
std::vector<std::span<const gemmi::Residue>> segments_of(const gemmi::Chain& chain, const Labels& labels) {
  std::vector<std::span<const gemmi::Residue>> segments;
  auto begin = std::ranges::find_if(chain.residues, in_polymer);
  while (begin != chain.residues.end()) {
    const auto end = std::find_if(begin, chain.residues.end(), [&](const gemmi::Residue& residue) {
      return !in_polymer(residue) || labels.at(&residue) != labels.at(&*begin);
    });
    segments.emplace_back(begin, end);
    begin = std::find_if(end, chain.residues.end(), in_polymer);
  }
  return segments;
}

/// The shortest goes first, to the longer of its neighbours.
void absorb_short_segments(const gemmi::Chain& chain, Labels& labels) {
  for (std::size_t before = SIZE_MAX;;) {
    const std::vector<std::span<const gemmi::Residue>> segments = segments_of(chain, labels);
    if (segments.size() < 2 || segments.size() >= std::exchange(before, segments.size())) return;
    const auto shortest = std::ranges::min_element(segments, {}, &std::span<const gemmi::Residue>::size);
    if (std::ssize(*shortest) >= kLeastSegment) return;
    const auto next = shortest + 1;
    const bool forward =
        shortest == segments.begin() || (next != segments.end() && next->size() > (shortest - 1)->size());
    const int label = labels.at((forward ? next : shortest - 1)->data());
    for (const gemmi::Residue& residue : *shortest) labels[&residue] = label;
  }
}

/// Like "A", "A 1-120, 301-340" or "H 1-113; L 1-107".
std::string describe_part(const Body& whole, const gemmi::Model& model, const Labels& labels, int label) {
  // In a domain of a domain, a run of residues may skip what the first cut took away.
  const bool partial_chains = whole.part.find(' ') != std::string::npos;
  std::vector<std::string> chains;
  for (const gemmi::Chain& chain : model.chains) {
    const std::vector<std::span<const gemmi::Residue>> segments = segments_of(chain, labels);
    std::vector<std::string> ranges;
    for (const std::span<const gemmi::Residue> segment : segments) {
      if (labels.at(segment.data()) != label) continue;
      ranges.push_back(segment.front().seqid.str() + "-" + segment.back().seqid.str());
    }
    if (ranges.empty()) continue;
    const bool all = ranges.size() == segments.size() && !partial_chains;
    chains.push_back(all ? chain.name : fmt::format("{} {}", chain.name, fmt::join(ranges, ", ")));
  }
  return fmt::format("{}", fmt::join(chains, "; "));
}

gemmi::Model select(const gemmi::Model& model, const Labels& labels, int label) {
  gemmi::Model part(model.num);
  for (const gemmi::Chain& chain : model.chains) {
    std::ranges::copy_if(chain.residues, std::back_inserter(part.chains.emplace_back(chain.name).residues),
                         [&](const gemmi::Residue& residue) { return labels.at(&residue) == label; });
  }
  gemmi::remove_empty_children(part);
  return part;
}

/// A residue that pruning kept has not moved. The others follow the nearest of those along their chain.
void label_unpruned(const gemmi::Model& unpruned, const gemmi::Model& pruned, Labels& labels) {
  const auto place_of = [](const gemmi::Residue& residue) {
    const gemmi::Position& position = central_atom(residue).pos;
    return std::tuple(position.x, position.y, position.z);
  };
  std::map<std::tuple<double, double, double>, int> label_at;
  for (const gemmi::Chain& chain : pruned.chains) {
    for (const gemmi::Residue& residue : chain.residues) label_at[place_of(residue)] = labels.at(&residue);
  }
  for (const gemmi::Chain& chain : unpruned.chains) {
    const gemmi::Residue* last_kept = nullptr;
    const gemmi::Residue* next = chain.residues.data();
    for (const gemmi::Residue& residue : chain.residues) {
      const auto found = label_at.find(place_of(residue));
      if (found == label_at.end()) continue;
      for (; next <= &residue; ++next)
        labels[next] =
            last_kept != nullptr && next - last_kept < &residue - next ? labels.at(last_kept) : found->second;
      last_kept = &residue;
    }
    for (; last_kept != nullptr && next <= &chain.residues.back(); ++next)
      labels[next] = labels.at(last_kept);
  }
  label_by_nearness(unpruned, pruned, labels);
}

gemmi::Structure select(const gemmi::Structure& source, const Labels& labels, int label) {
  gemmi::Structure part = molecule_header(source);
  for (const gemmi::Model& member : source.models) part.models.push_back(select(member, labels, label));
  return part;
}

/// One body for each label, in the order of the file. Every residue of the first member has a label.
std::vector<Body> make_parts(const Body& whole, Labels labels) {
  const gemmi::Structure& source = all_members(whole);
  std::vector<int> order;
  for_polymer_residues(source.models[0], [&](const gemmi::Residue& residue) {
    if (std::ranges::count(order, labels.at(&residue)) == 0) order.push_back(labels.at(&residue));
  });
  if (order.size() < 2) return {whole};
  if (whole.ensemble) label_members(source.models, labels);
  if (whole.unpruned) label_unpruned(whole.unpruned->models[0], source.models[0], labels);
  std::vector<Body> parts;
  for (const int label : order) {
    Body& part = parts.emplace_back(derive_body(whole, select(source, labels, label)));
    part.part = describe_part(whole, (whole.unpruned ? *whole.unpruned : source).models[0], labels, label);
    if (whole.unpruned)
      part.unpruned = std::make_shared<gemmi::Structure>(select(*whole.unpruned, labels, label));
    stand_for(part, part.mass * (1 / whole.completeness));
  }
  return parts;
}

/// `domains` hold indices of `owners`, the residue of each trace atom.
std::vector<Body> make_domains(const Body& body, const std::vector<const gemmi::Residue*>& owners,
                               const std::vector<std::vector<std::size_t>>& domains) {
  if (domains.size() < 2) return {body};
  const gemmi::Model& model = all_members(body).models[0];
  Labels labels;
  for (std::size_t domain = 0; domain < domains.size(); ++domain) {
    for (const std::size_t point : domains[domain]) labels[owners[point]] = static_cast<int>(domain);
  }
  label_by_nearness(model, model, labels);
  for (const gemmi::Chain& chain : model.chains) absorb_short_segments(chain, labels);
  // Ligands follow their neighbours, and so does what is left of a domain that was mostly short segments.
  std::vector<std::size_t> sizes(domains.size());
  for (const gemmi::Residue* owner : owners) ++sizes[labels.at(owner)];
  std::erase_if(labels, [&](const auto& entry) {
    return !in_polymer(*entry.first) || 2 * sizes[entry.second] < kLeastDomain;
  });
  label_by_nearness(model, model, labels);
  return make_parts(body, std::move(labels));
}

}  // namespace

std::vector<Body> split_into_chains(const Body& body) {
  const gemmi::Model& model = all_members(body).models[0];
  std::map<std::string, int> label_of_name;
  Labels labels;
  for (const gemmi::Chain& chain : model.chains) {
    const auto counts = [](const gemmi::Residue& r) { return in_polymer(r) && central_atom(r).occ > 0; };
    if (std::ranges::count_if(chain.residues, counts) < kLeastChain) continue;
    const int label = label_of_name.emplace(chain.name, label_of_name.size()).first->second;
    for (const gemmi::Residue& residue : chain.residues) {
      if (in_polymer(residue)) labels[&residue] = label;
    }
  }
  if (label_of_name.size() < 2) return {body};
  label_by_nearness(model, model, labels);
  return make_parts(body, std::move(labels));
}

std::vector<Body> split_into_domains(const Body& body, std::size_t most) {
  const gemmi::Model& model = all_members(body).models[0];
  std::vector<gemmi::Vec3> trace;
  std::vector<const gemmi::Residue*> owners;
  for_polymer_residues(model, [&](const gemmi::Residue& residue) {
    append_trace(residue, trace);
    owners.resize(trace.size(), &residue);
  });
  if (body.aligned_errors) {
    std::vector<gemmi::Vec3> centres;
    centres.reserve(owners.size());
    for (const gemmi::Residue* owner : owners) centres.push_back(central_atom(*owner).pos);
    std::vector<Body> predicted =
        make_domains(body, owners, find_domains(*body.aligned_errors, centres, most));
    if (predicted.size() > 1) return predicted;
  }
  for (gemmi::Vec3& point : trace) point = body.to_body_frame.apply(point);
  std::vector<Body> compact = make_domains(body, owners, find_domains(trace, most));
  for (Body& domain : compact) domain.aligned_errors.reset();
  return compact;
}

}  // namespace sixfold

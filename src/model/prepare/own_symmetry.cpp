// The point symmetry of an oligomer. Poses that differ by it put the same atoms in the same places.
#include <algorithm>
#include <map>

#include <gemmi/qcp.hpp>

#include "../preparation.hpp"
#include "sixfold/model/point_grid.hpp"

namespace sixfold {
namespace {

constexpr double kCoincidence = 2;
constexpr double kLeastMatchedShare = 0.85;
constexpr std::size_t kSampledAtoms = 200;

using Residues = std::vector<const gemmi::Residue*>;

/// The move that takes `from` onto `to`, if they are copies of one chain. Residues pair by order if
/// there are equally many, and else by number.
std::optional<gemmi::Transform> move_between(const Residues& from, const Residues& to) {
  std::map<int, const gemmi::Residue*> by_number;
  for (const gemmi::Residue* residue : to) by_number.emplace(residue->seqid.num.value, residue);
  std::vector<gemmi::Position> moving;
  std::vector<gemmi::Position> fixed;
  for (std::size_t n = 0; n < from.size(); ++n) {
    const gemmi::Residue* partner = by_number[from[n]->seqid.num.value];
    if (from.size() == to.size() && (partner == nullptr || partner->name != from[n]->name)) partner = to[n];
    if (partner == nullptr || partner->name != from[n]->name) continue;
    moving.push_back(central_atom(*from[n]).pos);
    fixed.push_back(central_atom(*partner).pos);
  }
  if (fixed.size() < 3 || 2 * fixed.size() < from.size()) return std::nullopt;
  const gemmi::Transform move =
      gemmi::superpose_positions(fixed.data(), moving.data(), fixed.size(), nullptr).transform;
  return move.has_nan() ? std::nullopt : std::optional(move);
}

bool maps_onto_itself(const gemmi::Transform& move, std::span<const gemmi::Vec3> trace,
                      const PointGrid& grid) {
  double tried = 0;
  double matched = 0;
  for (std::size_t n = 0; n < trace.size(); n += trace.size() / kSampledAtoms + 1) {
    ++tried;
    matched += grid.nearest(move.apply(trace[n])) ? 1 : 0;
  }
  return matched >= kLeastMatchedShare * tried;
}

}  // namespace

std::vector<gemmi::Transform> find_own_symmetries(const gemmi::Model& model, const Body& body) {
  std::vector<Residues> chains;
  for (const gemmi::Chain& chain : model.chains) {
    Residues residues;
    for (const gemmi::Residue& residue : chain.residues) {
      if (in_polymer(residue)) residues.push_back(&residue);
    }
    if (!residues.empty()) chains.push_back(std::move(residues));
  }
  if (chains.size() < 2) return {};
  const Residues& longest = *std::ranges::max_element(chains, {}, &Residues::size);
  const PointGrid grid(body.trace, kCoincidence);
  const gemmi::Transform to_file_frame = body.to_body_frame.inverse();
  std::vector<gemmi::Transform> symmetries;
  for (const Residues& chain : chains) {
    const std::optional<gemmi::Transform> move =
        &chain == &longest ? std::nullopt : move_between(longest, chain);
    if (!move) continue;
    const gemmi::Transform symmetry = body.to_body_frame.combine(*move).combine(to_file_frame);
    if (maps_onto_itself(symmetry, body.trace, grid)) symmetries.push_back(symmetry);
  }
  return symmetries;
}

}  // namespace sixfold

#include "pieces.hpp"

#include <algorithm>

#include <gemmi/modify.hpp>

namespace sixfold {
namespace {

using ChainNames = std::vector<std::string>;

/// Domains that were placed apart are copies that share their chains.
std::vector<ChainNames> molecules_of(const RigidResult& result) {
  std::vector<ChainNames> molecules;
  for (const PlacedCopy& copy : result.copies) {
    if (std::ranges::count(molecules, copy.chains) == 0) molecules.push_back(copy.chains);
  }
  return molecules;
}

std::shared_ptr<const gemmi::Structure> with_chains_moved(const gemmi::Structure& model,
                                                          std::span<const ChainNames> molecules,
                                                          std::span<const gemmi::Transform> moves) {
  auto moved = std::make_shared<gemmi::Structure>(model);
  for (gemmi::Chain& chain : moved->models.front().chains) {
    for (std::size_t i = 0; i < molecules.size(); ++i) {
      if (std::ranges::count(molecules[i], chain.name) > 0) gemmi::transform_pos_and_adp(chain, moves[i]);
    }
  }
  return moved;
}

}  // namespace

Body body_of_chains(const gemmi::Structure& model, std::span<const std::string> chains) {
  gemmi::Structure part;
  part.entities = model.entities;
  gemmi::Model& atoms = part.models.emplace_back(1);
  for (const gemmi::Chain& chain : model.models.front().chains) {
    if (std::ranges::count(chains, chain.name) > 0) atoms.chains.push_back(chain);
  }
  const bool has_polymer = std::ranges::any_of(
      atoms.chains, [](const gemmi::Chain& chain) { return !chain.get_polymer().empty(); });
  std::vector<std::string> notes;
  return make_body(part, model.name, has_polymer ? AtomChoice::Polymer : AtomChoice::All, notes, BColumn::B);
}

TwinnedCrystal twinned_crystal_of(const RigidResult& result, const Rotations& whole,
                                  const ReflectionSample& sample, ThreadPool& threads) {
  const ReflectionData& data = result.dataset.data;
  const gemmi::Op& indexing = result.dataset.indexing.op;
  TwinnedCrystal crystal{data.cell, operator_transforms(*data.space_group)};
  for (const gemmi::Op& law : domain_rotations(rotations_before(*data.space_group, indexing), whole))
    crystal.domains.push_back(gemmi::rot_as_mat33(law).multiply(gemmi::rot_as_mat33(indexing)));
  for (const ChainNames& chains : molecules_of(result)) {
    crystal.pieces.push_back(rigid_piece(body_of_chains(*result.model, chains), sample, threads));
    crystal.pieces.back().molecule = crystal.pieces.size() - 1;
  }
  return crystal;
}

gemmi::Structure atoms_of(const RigidResult& result, std::span<const RigidPiece> pieces,
                          const gemmi::Transform& frame) {
  const std::vector<ChainNames> molecules = molecules_of(result);
  gemmi::Structure atoms;
  std::vector<gemmi::Chain>& chains = atoms.models.emplace_back(1).chains;
  for (const RigidPiece& piece : pieces) {
    for (const gemmi::Chain& chain : result.model->models.front().chains) {
      if (std::ranges::count(molecules[piece.molecule], chain.name) > 0)
        gemmi::transform_pos_and_adp(chains.emplace_back(chain), frame.combine(piece.move()));
    }
  }
  return atoms;
}

std::vector<std::string> models_of(const RigidResult& result, std::span<const RigidPiece> pieces) {
  const std::vector<ChainNames> molecules = molecules_of(result);
  std::vector<std::string> names;
  for (const RigidPiece& piece : pieces)
    names.push_back(std::ranges::find(result.copies, molecules[piece.molecule], &PlacedCopy::chains)->model);
  return names;
}

RigidResult with_pieces_moved(RigidResult result, const TwinnedCrystal& fitted) {
  const std::vector<ChainNames> molecules = molecules_of(result);
  std::vector<gemmi::Transform> moves;
  moves.reserve(fitted.pieces.size());
  for (const RigidPiece& piece : fitted.pieces) moves.push_back(piece.move());
  for (PlacedCopy& copy : result.copies) {
    const gemmi::Transform& move = moves[std::ranges::find(molecules, copy.chains) - molecules.begin()];
    copy.transform = move.combine(copy.transform);
    for (PlacedPart& part : copy.parts) part.transform = move.combine(part.transform);
  }
  for (std::shared_ptr<const gemmi::Structure>* model : {&result.model, &result.searched_model}) {
    if (*model) *model = with_chains_moved(**model, molecules, moves);
  }
  return result;
}

}  // namespace sixfold

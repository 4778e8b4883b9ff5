// From folds to gemmi's chains: the true molecule, and the imperfect search model of it.
#pragma once

#include <string>

#include <gemmi/model.hpp>

#include "fold.hpp"

namespace sixfold::simulation {

/// In the molecule's frame. B factors rise outwards, from a level that suits the resolution.
gemmi::Chain chain_of(const Fold& fold, const SimulatedComponent& component, double d_min, Random& random);

/// One member of the search model: `truth` with the component's error, hinge and predicted tail.
gemmi::Chain imperfect_copy(gemmi::Chain truth, const SimulatedComponent& component, Random& random);

/// The chain, moved, under the name of the `index`-th chain: A to Z, a to z, 0 to 9, then two characters.
gemmi::Chain moved_chain(gemmi::Chain chain, const gemmi::Transform& transform, std::size_t index);

gemmi::Atom make_atom(const std::string& name, gemmi::Element element, const gemmi::Position& position,
                      double b);

}  // namespace sixfold::simulation

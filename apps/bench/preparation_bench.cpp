// From five raw models and a sequence to the bodies that a search takes.
#include <gemmi/model.hpp>
#include <gemmi/resinfo.hpp>

#include "bench.hpp"
#include "sixfold/core/random.hpp"
#include "sixfold/model/search_model.hpp"
#include "sixfold/mr/rigid_body/bodies.hpp"
#include "sixfold/simulate/simulate.hpp"

namespace sixfold::bench {
namespace {

/// Each MODEL as a file of its own, with this share of its residues' names changed at random.
std::vector<gemmi::Structure> relatives_of(const gemmi::Structure& conformers, double changed) {
  std::vector<gemmi::Structure> files;
  Random random(1);
  for (gemmi::Model model : conformers.models) {
    for (gemmi::Residue& residue : model.chains[0].residues) {
      if (random.uniform() < changed)
        residue.name =
            gemmi::expand_one_letter("ACDEFGHIKLMNPQRSTVWY"[random.below(20)], gemmi::ResidueKind::AA);
    }
    files.emplace_back().models.push_back(std::move(model));
  }
  return files;
}

void prepare_five(Context& context) {
  const int residues = context.small ? 60 : 300;
  const SimulatedCrystal crystal =
      simulate_crystal({.space_group = "P 1",
                        .components = {{.residues = residues, .model_error = 0.8, .members = 5}},
                        .d_min = 6});
  Sequence sequence{.mass = {110.0 * residues}};
  for (const gemmi::Residue& residue : crystal.structure->models[0].chains[0].residues)
    sequence.residues.push_back(residue.name);
  const std::vector<gemmi::Structure> files = relatives_of(*crystal.search_models[0], 0.55);

  std::size_t members = 0;
  const double seconds = best_time(5, [&] {
    std::vector<std::string> notes;
    std::vector<PreparedModel> models;
    for (const gemmi::Structure& file : files) {
      const Body body = make_body(file, "model", AtomChoice::Polymer, notes);
      models.push_back(prune_to_sequences(body, {&sequence, 1}, ChainChoice::Matching, notes).front());
    }
    const PreparedModel ensemble = join_as_ensemble(models, notes).value();
    members = ensemble.body.members.size();
    Bodies bodies;
    bodies.add(ensemble.body, Splitting::ChainsAndDomains, {1});
    for (const PreparedModel& model : models) bodies.add(model.body, Splitting::None, {1});
  });
  context.report("Align, prune, superpose, trim, split and weight", seconds, "s");
  context.report("Members of the ensemble", static_cast<double>(members), "models");
}

const Registration preparation("preparation", "Five models of 300 residues, on one core", prepare_five);

}  // namespace
}  // namespace sixfold::bench

#include "sixfold/job/plans.hpp"

#include "refinement.hpp"
#include "routes.hpp"

namespace sixfold {

RoutePlans plan_routes(const Inputs& inputs, Hardware& hardware) {
  if (inputs.models.empty()) throw InputError("no model was given: use --model");
  const Monitor silent;
  RunRecord record;
  const JobContext job{hardware, silent, record};
  const Dataset dataset = dataset_of(inputs, hardware.threads());
  const SearchRoute search(inputs, dataset, job);

  // A model with another cell, or none, is planned for as if it had the data's.
  InputModel model = inputs.models.front();
  std::vector<Indexing> indexings = indexings_that_fit(model.file, dataset.data);
  const bool is_placed = !indexings.empty() && inputs.models.size() == 1 && !inputs.fixed &&
                         model.settings.copies.value_or(1) == 1;
  if (indexings.empty()) {
    indexings.push_back(dataset.indexing);
    model.file = in_cell_of(model.file, dataset.data);
  }
  const ValidationRoute validation(inputs, model, dataset, indexings, job);
  const std::optional<SearchRoute> largest = search.with_largest_models();
  RoutePlans plans{
      plan_on_hardware(hardware, JobKind::MolecularReplacement, (largest ? *largest : search).sizes()),
      plan_on_hardware(hardware, JobKind::Validation, validation.sizes())};
  if (!wants_refinement(inputs.settings)) return plans;

  const Dataset refined_on =
      is_placed ? reindexed(search.dataset(), indexings.front(), *model.file.space_group) : search.dataset();
  const auto atoms = is_placed ? as_it_stands(model, refined_on.data) : search.likely_contents();
  try {
    plans.refinement =
        plan_on_hardware(hardware, JobKind::Tasks, refinement_sizes(*atoms, refined_on, inputs));
  } catch (const InputError& error) {
    plans.refinement_obstacle = error.what();
  }
  return plans;
}

}  // namespace sixfold

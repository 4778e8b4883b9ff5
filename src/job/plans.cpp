#include "sixfold/job/plans.hpp"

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
  if (indexings.empty()) {
    indexings.push_back(dataset.indexing);
    model.file = in_cell_of(model.file, dataset.data);
  }
  const ValidationRoute validation(inputs, model, dataset, indexings, job);
  return {plan_on_hardware(hardware, JobKind::MolecularReplacement, search.sizes()),
          plan_on_hardware(hardware, JobKind::Validation, validation.sizes())};
}

}  // namespace sixfold

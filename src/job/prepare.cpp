#include "prepare.hpp"

#include <algorithm>

#include <gemmi/stats.hpp>

#include "sixfold/core/errors.hpp"
#include "sixfold/crystal/free_flags.hpp"
#include "sixfold/model/placement.hpp"

namespace sixfold {
namespace {

/// The correlation of the amplitudes that two data sets of one indexing share; zero if there are too few.
double amplitude_correlation(const ReflectionData& first, const ReflectionData& second) {
  const auto amplitude = [](const ReflectionData& data, const Reflection& reflection) {
    const double value = std::max(reflection.mean.value, 0.0F);
    return data.quantity == Quantity::Intensity ? std::sqrt(value) : value;
  };
  gemmi::Correlation correlation;
  for (const Reflection& one : first.reflections) {
    const auto other = std::ranges::lower_bound(second.reflections, one.hkl, {}, &Reflection::hkl);
    if (other != second.reflections.end() && other->hkl == one.hkl)
      correlation.add_point(amplitude(first, one), amplitude(second, *other));
  }
  return std::isfinite(correlation.coefficient()) ? correlation.coefficient() : 0;
}

/// A flag belongs to a reflection and not to its indices, so the donor takes the indexing in which its
/// amplitudes are the data's. Another must do clearly better than the plainest.
ReflectionData indexed_like(const ReflectionData& donor, const ReflectionData& data) {
  constexpr double kClearlyBetter = 0.02;
  std::optional<ReflectionData> best;
  double highest = 0;
  for (const Indexing& indexing :
       find_indexings(donor.cell, *donor.space_group, data.cell, *data.space_group)) {
    ReflectionData moved = donor;
    reindex(moved, indexing, *data.space_group);
    const double correlation = amplitude_correlation(moved, data);
    if (best && correlation < highest + kClearlyBetter) continue;
    best = std::move(moved);
    highest = correlation;
  }
  return std::move(best).value_or(donor);
}

}  // namespace

Dataset dataset_of(const Inputs& inputs, ThreadPool& threads) {
  try {
    return prepare_dataset(inputs.data, threads);
  } catch (const InputError& error) {
    throw InputError(inputs.data_name + ": " + error.what());
  }
}

FlaggedDataset with_free_flags(Dataset dataset, const Inputs& inputs) {
  std::optional<ReflectionData> donor;
  if (inputs.flag_donor) donor = indexed_like(*inputs.flag_donor, dataset.data);
  std::string note = complete_free_flags(dataset.data, donor ? &*donor : nullptr);
  return {std::move(dataset), std::move(note)};
}

std::vector<Indexing> indexings_that_fit(const ModelFile& model, const ReflectionData& data) {
  if (model.space_group == nullptr) return {};
  return find_indexings(data.cell, *data.space_group, model.cell, *model.space_group);
}

std::shared_ptr<const gemmi::Structure> as_it_stands(const Body& body, const ModelFile& file,
                                                     const ReflectionData& data) {
  gemmi::Transform to_crystal = body.to_body_frame.inverse();
  to_crystal.vec = data.cell.orth.mat.multiply(file.cell.frac.mat.multiply(to_crystal.vec));
  const PlacedBody placed{{&body, to_crystal}};
  return assemble({&placed, 1}, data.cell, *data.space_group).structure;
}

std::shared_ptr<const gemmi::Structure> as_it_stands(const InputModel& model, const ReflectionData& data) {
  const ModelFile& file = model.file;
  std::vector<std::string> notes;
  return as_it_stands(make_body(*file.structure, file.name, AtomChoice::All, notes, model.settings.b_column),
                      file, data);
}

ModelFile in_cell_of(ModelFile model, const ReflectionData& data) {
  model.cell = data.cell;
  model.space_group = data.space_group;
  return model;
}

}  // namespace sixfold

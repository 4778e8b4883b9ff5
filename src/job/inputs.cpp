#include "inputs.hpp"

#include <algorithm>

#include <gemmi/stats.hpp>

#include "sixfold/core/errors.hpp"
#include "sixfold/crystal/free_flags.hpp"
#include "sixfold/crystal/indexing.hpp"
#include "sixfold/io/read_reflections.hpp"
#include "sixfold/report/outputs.hpp"

namespace sixfold {
namespace {

template <typename File>
void list_input(Result& result, const char* role, const std::filesystem::path& path, const File& file) {
  result.inputs.push_back({role, path.filename().string(), file.format, file.notes});
  result.warnings.insert(result.warnings.end(), file.warnings.begin(), file.warnings.end());
}

/// Only reading shows whether the MTZ beside a file is an input too.
ReflectionFile read_sparing_companion(const Request& request, const std::filesystem::path& path,
                                      const ReflectionOptions& options) {
  ReflectionFile file = read_reflections(path, options);
  if (request.prefix.empty() || file.companion_mtz.empty()) return file;
  for (const std::filesystem::path& output : output_paths(request.prefix))
    refuse_to_replace_input(output, {file.companion_mtz});
  return file;
}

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

std::vector<std::filesystem::path> input_paths(const Request& request) {
  std::vector<std::filesystem::path> paths{request.data, request.fixed, request.reference, request.free_from};
  paths.insert(paths.end(), request.sequences.begin(), request.sequences.end());
  for (const ModelRequest& model : request.models) paths.push_back(model.file);
  std::erase(paths, std::filesystem::path());
  return paths;
}

ModelFile read_listed_model(const std::filesystem::path& path, const char* role, Result& result) {
  ModelFile file = read_model(path);
  list_input(result, role, path, file);
  return file;
}

Inputs read_inputs(const Request& request, Result& result) {
  Inputs inputs;
  for (const ModelRequest& model : request.models)
    inputs.models.push_back(read_listed_model(model.file, "model", result));
  if (!request.fixed.empty()) inputs.fixed = read_listed_model(request.fixed, "fixed", result);
  if (!request.reference.empty())
    inputs.reference = read_listed_model(request.reference, "reference", result);
  for (const std::filesystem::path& path : request.sequences) {
    inputs.sequence_mass = inputs.sequence_mass.value_or(Mass()) + read_sequence_mass(path);
    result.inputs.push_back({"sequence", path.filename().string(), "sequence", {}});
  }

  ReflectionOptions options{request.cell, request.space_group, request.labels,    {},
                            nullptr,      request.dataset,     request.free_value};
  const ModelFile* placed = inputs.fixed            ? &*inputs.fixed
                            : inputs.models.empty() ? nullptr
                                                    : &inputs.models.front();
  if (placed != nullptr && placed->space_group != nullptr) {
    options.model_cell = placed->cell;
    options.model_space_group = placed->space_group;
  }
  ReflectionFile file = read_sparing_companion(request, request.data, options);
  list_input(result, "data", request.data, file);
  std::ranges::rotate(result.inputs, result.inputs.end() - 1);
  result.data = std::move(file.data);

  if (!request.free_from.empty()) {
    ReflectionFile donor = read_sparing_companion(request, request.free_from,
                                                  {{}, {}, {}, result.data.cell, result.data.space_group});
    const std::string name = request.free_from.filename().string();
    if (std::ranges::count(donor.data.reflections, FreeFlag::Free, &Reflection::flag) == 0) {
      throw InputError(name + ": it has no free flags for --free-from to take");
    }
    if (find_indexings(donor.data.cell, *donor.data.space_group, result.data.cell, *result.data.space_group)
            .empty()) {
      throw InputError(name +
                       ": its cell or point group is not the data's, so --free-from cannot take its flags");
    }
    result.inputs.push_back({"free flags", name, donor.format, {}});
    inputs.flag_donor = std::move(donor.data);
  }
  return inputs;
}

void prepare_data(const Request& request, Result& result, ThreadPool& threads) {
  try {
    if (!result.data.space_group->is_sohncke()) {
      throw InputError("its space group, " + result.data.space_group->xhm() +
                       ", has a mirror or a centre of inversion and cannot hold a chiral molecule; see "
                       "--space-group");
    }
    result.observations = prepare_observations(result.data, threads);
  } catch (const InputError& error) {
    throw InputError(request.data.filename().string() + ": " + error.what());
  }
}

std::string assign_free_flags(ReflectionData& data, const Inputs& inputs) {
  if (!inputs.flag_donor) return complete_free_flags(data);
  const ReflectionData donor = indexed_like(*inputs.flag_donor, data);
  return complete_free_flags(data, &donor);
}

void add_notes(Result& result, const std::string& role, const std::string& name,
               const std::vector<std::string>& notes) {
  for (InputSummary& input : result.inputs) {
    if (input.role != role || (!name.empty() && input.name != name)) continue;
    input.notes.insert(input.notes.end(), notes.begin(), notes.end());
    return;
  }
}

}  // namespace sixfold

#include "dimple_inputs.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <gemmi/model.hpp>
#include <gemmi/modify.hpp>
#include <gemmi/util.hpp>

#include "sixfold/io/file_kind.hpp"
#include "sixfold/io/read_reflections.hpp"
#include "sixfold/job/load.hpp"

namespace sixfold::dimple {
namespace {

namespace fs = std::filesystem;

/// The name comes first, so that a missing or damaged file is blamed as what it was meant to be.
bool is_data(const fs::path& path) {
  if (gemmi::giends_with(path, ".pdb") || gemmi::giends_with(path, ".ent")) return false;
  return gemmi::giends_with(path, ".mtz") || file_kind(path) == FileKind::Reflections;
}

void drop_hetatm(ModelFile& file) {
  auto structure = std::make_shared<gemmi::Structure>(*file.structure);
  for (gemmi::Model& model : structure->models) {
    for (gemmi::Chain& chain : model.chains)
      std::erase_if(chain.residues, [](const gemmi::Residue& residue) { return residue.het_flag == 'H'; });
    gemmi::remove_empty_children(model);
  }
  const gemmi::Model& first = structure->models.front();
  if (first.chains.empty()) throw InputError(file.name + ": --no-hetatm leaves no atom of it");
  std::erase_if(structure->connections, [&](const gemmi::Connection& link) {
    return first.find_cra(link.partner1, true).atom == nullptr ||
           first.find_cra(link.partner2, true).atom == nullptr;
  });
  file.structure = std::move(structure);
}

void cut_at(double d_min, Inputs& inputs) {
  ReflectionData& data = inputs.data;
  std::erase_if(data.reflections,
                [&](const Reflection& one) { return data.cell.calculate_d(one.hkl) < d_min; });
  if (data.reflections.empty()) throw InputError(fmt::format("--reso {} leaves no reflection", d_min));
  inputs.remarks.add_notes("data", "", {fmt::format("The data are cut at {} Å.", d_min)});
}

/// A named mean is read without its Bijvoet pairs. They come along if the reader would choose it anyway.
void add_bijvoet_pairs(const Request& job, ReflectionData& data) {
  ReflectionOptions options = reflection_options_of(job);
  options.labels.clear();
  options.model_cell = data.cell;
  options.model_space_group = data.space_group;
  const ReflectionFile whole = read_reflections(job.data, options);
  if (!whole.data.has_bijvoet_pairs || whole.columns.front() != job.labels.front()) return;
  const std::vector<Reflection>& paired = whole.data.reflections;
  for (Reflection& reflection : data.reflections) {
    const auto same = std::ranges::lower_bound(paired, reflection.hkl, {}, &Reflection::hkl);
    if (same == paired.end() || same->hkl != reflection.hkl) continue;
    reflection.plus = same->plus;
    reflection.minus = same->minus;
  }
  data.has_bijvoet_pairs = true;
}

}  // namespace

SortedFiles sort_files(const DimpleRequest& request, Log& log) {
  SortedFiles sorted;
  std::vector<fs::path> models;
  for (const fs::path& path : request.files) {
    if (!is_data(path)) {
      if (std::ranges::count(models, path) == 0) models.push_back(path);
    } else if (sorted.data.empty()) {
      sorted.data = path;
    } else {
      throw InputError(fmt::format("{} and {} are both reflection files; give one, or use `sixfold batch`",
                                   sorted.data.string(), path.string()));
    }
  }
  if (sorted.data.empty()) throw InputError("no reflection file is given before the folder");
  for (const fs::path& path : models) {
    try {
      read_model(path);
      sorted.models.push_back(path);
    } catch (const InputError& error) {
      if (models.size() == 1) throw;
      log.warn(fmt::format("A model is left out: {}.", error.what()));
    }
  }
  if (sorted.models.empty()) throw InputError("no model that can be read is given before the folder");
  return sorted;
}

Inputs load_with(const DimpleRequest& request, const fs::path& data, const fs::path& model) {
  Request job = request.job;
  job.data = data;
  job.models = {{model}};
  Inputs inputs = load(job);
  if (request.needs_own_flags &&
      std::ranges::count(inputs.data.reflections, FreeFlag::Free, &Reflection::flag) == 0)
    throw InputError(data.string() + ": it has no free flags for -R - to take");
  if (request.list_anomalous_peaks && !inputs.data.has_bijvoet_pairs && !job.labels.empty())
    add_bijvoet_pairs(job, inputs.data);
  if (request.d_min) cut_at(*request.d_min, inputs);
  if (request.no_hetatm) drop_hetatm(inputs.models.front().file);
  return inputs;
}

}  // namespace sixfold::dimple
